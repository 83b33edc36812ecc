"""What every server gets: the same list, the same zones, the same upstream and the same certificate."""

import lzma
import os
import random
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme

from bench.dns import load
from tests.hierarchy.servers import Hierarchy
from tests.hierarchy.standard import Internet
from tests.hierarchy.zones import Zone

LISTS = Path(__file__).resolve().parents[3] / "shared/data/lists"
CACHED_NAMES = 2000
MISS_NAMES = 30_000


@dataclass(frozen=True)
class World:
    folder: Path
    internet: Internet
    listed: list[str]
    python: str  # The interpreter whose lookfirst is measured.

    def queries(self, label, lines):
        path = self.folder / f"{label}.queries"
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    def warm_upstream(self, lines):
        load.dnsperf(self.internet.upstream.port, self.queries("warm", lines), "-D", "-n", 1)


def cached_names():
    return [f"host{number}.plain.example" for number in range(CACHED_NAMES)]


def miss_names(zone):
    return [f"m{number}.{zone}.example" for number in range(MISS_NAMES)]


def read_list(relative):
    return lzma.decompress((LISTS / relative).read_bytes()).decode()


@contextmanager
def world(folder, python):
    listed = read_list("two-million.txt.xz").split()
    random.Random(1).shuffle(listed)
    (folder / "list.txt").write_text("\n".join(listed) + "\n")
    certificate = trustme.CA().issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    wildcard = '* A 192.0.2.1\n* AAAA 2001:db8::1\n* HTTPS 1 . alpn=h2\n* TXT "v=spf1 -all"\n'
    signed = "".join(f"m{number} A 192.0.2.1\n" for number in range(MISS_NAMES))
    zones = [
        Zone("."),
        Zone("example."),
        Zone("plain.example.", wildcard, signing=None),
        Zone("p256.example.", signed),
    ]
    # Upstreams share the load generator's core, and inherit that from us.
    os.sched_setaffinity(0, {load.LOAD_CORE})
    options = "msg-cache-size: 256m\nrrset-cache-size: 512m\nminimal-responses: yes\nso-rcvbuf: 4m"
    with Hierarchy(folder / "zones", zones) as hierarchy, hierarchy.unbound(options=options) as upstream:
        made = World(folder, Internet(hierarchy, upstream), listed, python)
        names = cached_names() + miss_names("plain") + miss_names("p256")
        made.warm_upstream(f"{name} A" for name in names)
        yield made
