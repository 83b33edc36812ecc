import argparse
import os
import sys
import tempfile
from pathlib import Path

from bench.dns import chart, cpu, footprint, latency, soak
from bench.dns.world import world
from tests import isolation

TABLES = {
    "footprint": footprint.measure,
    "latency": latency.at_half_load,
    "busy": latency.under_heavy_work,
    "soak": soak.measure,
}
PARTS = [*cpu.ROWS, *TABLES]


def main():
    parser = argparse.ArgumentParser(description="Measure lookfirst beside Unbound, dnsdist and dnsmasq.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all but soak")
    parser.add_argument("--python", default=sys.executable, help="measure the lookfirst installed there")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the ratios")
    args = parser.parse_args()
    parts = args.parts or PARTS[:-1]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    isolation.enter()
    # Installed programs start from cached bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    ratios = {}
    with tempfile.TemporaryDirectory() as folder, world(Path(folder), os.path.abspath(args.python)) as made:
        if rows := [part for part in parts if part in cpu.ROWS]:
            ratios |= cpu.measure(made, rows)
        for part in filter(TABLES.get, parts):
            print()
            ratios |= TABLES[part](made) or {}
    if args.chart:
        args.chart.write_text(chart.draw(ratios))


main()
