"""Cold recursion beside Unbound, on a hierarchy that NSD serves on loopback. Needs root, for port 53."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bench.dns.load import dnsperf
from bench.dns.servers import Server
from tests import isolation
from tests.hierarchy.servers import Hierarchy
from tests.hierarchy.zones import Signing, Zone
from tests.node import Node

IN_FLIGHT = 16


def zones(count, hosts):
    many = "".join(f"h{number} A 192.0.2.1\n" for number in range(hosts))
    return [
        Zone(".", signing=Signing(algorithm="RSASHA256")),
        Zone("example.", signing=Signing(opt_out=True)),
        *(Zone(f"plain{number}.example.", "www A 192.0.2.1", None) for number in range(count)),
        *(Zone(f"signed{number}.example.", "www A 192.0.2.1") for number in range(count)),
        Zone("plain.example.", many, None),
        Zone("signed.example.", many),
    ]


def rows(count, hosts):
    return {
        "New unsigned zone": [f"www.plain{number}.example" for number in range(count)],
        "New signed zone": [f"www.signed{number}.example" for number in range(count)],
        "New name in a known unsigned zone": [f"h{number}.plain.example" for number in range(1, hosts)],
        "New name in a known signed zone": [f"h{number}.signed.example" for number in range(1, hosts)],
    }


def measure(process, port, ask, work, folder):
    server = Server("", process=process)
    started = time.perf_counter()
    assert ask("h0.signed.example").answer
    figures = {"First answer from an empty cache (wall time)": time.perf_counter() - started}
    assert ask("h0.plain.example").answer
    for row, names in work.items():
        queries = folder / "queries"
        queries.write_text("".join(f"{name} A\n" for name in names))
        before = server.cpu_seconds()
        outcome = dnsperf(port, queries, "-n", 1, "-q", IN_FLIGHT, "-D")
        if outcome.rcodes != {"NOERROR": len(names)}:
            raise RuntimeError(f"{row}: {outcome}")
        figures[row] = (server.cpu_seconds() - before) / len(names)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zones", type=int, default=300, help="of each kind")
    parser.add_argument("--hosts", type=int, default=5000, help="in each known zone")
    args = parser.parse_args()
    isolation.enter()
    if not isolation.in_namespace:
        sys.exit("This benchmark needs a private network namespace: run it as root on Linux.")
    work = rows(args.zones, args.hosts)
    with (
        tempfile.TemporaryDirectory() as folder,
        Hierarchy(folder, zones(args.zones, args.hosts), port_53=True) as hierarchy,
    ):
        settings = f"""
            upstream.servers = ["recursive"]
            upstream.root_hints = {list(hierarchy.root_hints)}
            upstream.allow_loopback = true
            dnssec.trust_anchors = ["{hierarchy.anchor}"]
        """
        with Node(Path(folder, "node"), settings, web=False) as node:
            ours = measure(node.process, node.dns_port, node.query, work, Path(folder))
        with hierarchy.unbound(validate=True) as unbound:
            theirs = measure(unbound.process, unbound.port, unbound.query, work, Path(folder))
    print("| Recursion, CPU us an answer | lookfirst | Unbound | Our speed |\n|---|---|---|---|")
    for row in ours:
        print(
            f"| {row} | {ours[row] * 1e6:,.0f} | {theirs[row] * 1e6:,.0f} | {theirs[row] / ours[row]:.2f}x |"
        )


if __name__ == "__main__":
    main()
