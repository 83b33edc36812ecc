"""Compiling and matching: `python -m bench.lists [MILLIONS_OF_NAMES]`. Reads ../shared/data/lists."""

import gc
import lzma
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from feeds.filter import Filter
from feeds.names import to_wire
from feeds.policy import Policy
from feeds.settings import FeedSettings, FilterSettings, GroupSettings
from feeds.status import feed_status
from resolver.wire.codes import NXDOMAIN
from tests.node import Node

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ADGUARD = DATA / "lists" / "adblock" / "adguard2026_AdGuard_DNS_filter.txt.xz"
SAMPLE = 100_000
SERVED = 20_000
FEEDS = "feeds = [{name = 'names', source = 'names.txt'}]"


def write_names(path: Path, millions: int) -> list[str]:
    """Two million real names, then copies of them with another first label. Returns a sample."""
    names = lzma.decompress((DATA / "lists" / "two-million.txt.xz").read_bytes()).decode().split()
    random.Random(1).shuffle(names)
    sample = []
    with path.open("w") as file:
        for copy in range(millions // 2):
            batch = [
                f"v{copy}{name[1:]}" if copy and len(name.partition(".")[0]) < 60 else name for name in names
            ]
            file.write("\n".join(batch) + "\n")
            sample += batch[: SAMPLE * 2 // millions]
    random.Random(2).shuffle(sample)
    return sample


def measure_command(config: Path, *arguments: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes. A small launcher keeps our own size out of the child's peak."""
    launcher = (
        "import resource, subprocess, sys; subprocess.check_output(sys.argv[1:]);"
        "use = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(use.ru_utime + use.ru_stime, use.ru_maxrss)"
    )
    command = [sys.executable, "-m", "lookfirst", *arguments, "--offline", "--config", str(config)]
    seconds, kilobytes = subprocess.check_output([sys.executable, "-c", launcher, *command]).split()
    return float(seconds), int(kilobytes) / 1000


def microseconds_each(rules: Filter, names: Sequence[str]) -> float:
    wires = [to_wire(name) for name in names]
    best = float("inf")
    for _ in range(3):
        start = time.process_time()
        for wire in wires:
            rules.decide(wire, 1)
        best = min(best, time.process_time() - start)
    return best / len(wires) * 1e6


def serve(folder: Path, listed: Sequence[str]) -> str:
    start = time.monotonic()
    with Node(folder, FEEDS, web=False) as node:
        seconds = time.monotonic() - start
        assert all(node.query(name).rcode() == NXDOMAIN for name in listed[:SERVED])
        rollups = [
            Path(f"/proc/{pid}/smaps_rollup").read_text()
            for pid in (node.process.pid, *node.children("worker"))
        ]
    return f"{seconds:.1f} s, {sum(int(text.split('Pss:')[1].split()[0]) for text in rollups) / 1000:.0f} MB"


def report(folder: Path, millions: int) -> None:
    listed = write_names(folder / "names.txt", millions)
    hosts = (
        lzma.decompress((DATA / "names" / "measure" / "service-hosts.txt.xz").read_bytes()).decode().split()
    )
    state, config = folder / "state", folder / "lookfirst.toml"
    config.write_text(f"state_dir = 'state'\n{FEEDS}\n")
    feeds = [FeedSettings(name="names", source=(str(folder / "names.txt"),))]

    seconds, megabytes = measure_command(config, "feeds", "refresh")
    (status,) = feed_status(state, feeds)
    size = sum(path.stat().st_size for path in state.glob("index/*.bin"))
    print(f"| {status['entries']:,} names, {status['skipped']} lines skipped | |\n|---|---:|")
    print(f"| Compile: CPU, peak memory | {seconds:.1f} s, {megabytes:.0f} MB |")
    print(f"| Index | {size / 1e6:.1f} MB |")
    start = time.process_time()
    Policy.open(state, feeds, FilterSettings(), ())
    print(f"| Open and verify | {(time.process_time() - start) * 1000:.0f} ms |")
    seconds, megabytes = min(measure_command(config, "why", listed[0]) for _ in range(5))
    print(f"| `lookfirst why`: CPU, peak memory | {seconds * 1000:.0f} ms, {megabytes:.0f} MB |")
    gc.collect()  # Our own mapping of the index would take a share of the server's memory.
    print(f"| `serve`: start, then PSS after {SERVED:,} blocked names | {serve(folder, listed)} |")

    filters = {"": Policy.open(state, feeds, FilterSettings(), ()).filter()}
    assert all(filters[""].decide(to_wire(name), 1) for name in listed)
    if millions == 2:
        feeds.append(FeedSettings(name="adguard", source=(str(ADGUARD),)))
        group = GroupSettings(name="kids", allow=("school.example",), deny=("games.example",))
        policy = Policy.current(state, feeds, FilterSettings(deny=("own.example",)), [group])
        filters[", in a group with the AdGuard DNS filter too"] = policy.filter("kids")
    for title, rules in filters.items():
        unlisted = [host for host in hosts if host[0] != "." and not rules.decide(to_wire(host), 1)]
        kinds = {
            "listed name": listed,
            "subdomain of one": [f"www.{n}" for n in listed],
            "unlisted name": unlisted,
        }
        for kind, names in kinds.items():
            print(f"| Decide: {kind}{title} | {microseconds_each(rules, names):.2f} us |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(scratch), max(2, int(sys.argv[1]) // 2 * 2) if len(sys.argv) > 1 else 2)
