import argparse
import tempfile
from pathlib import Path

from bench.dns import cpu, footprint
from bench.dns.world import world
from tests import isolation

PARTS = [*cpu.ROWS, "footprint"]


def main():
    parser = argparse.ArgumentParser(description="Measure lookfirst beside Unbound, dnsdist and dnsmasq.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    args = parser.parse_args()
    parts = args.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    isolation.enter()
    ratios = {}
    with tempfile.TemporaryDirectory() as folder, world(Path(folder)) as made:
        if rows := [part for part in parts if part in cpu.ROWS]:
            ratios |= cpu.measure(made, rows)
            print()
        if "footprint" in parts:
            ratios |= footprint.measure(made)
            print()


main()
