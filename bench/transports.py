"""One worker under each kind of abuse, while a well-behaved client asks over UDP, TCP, DoT and DoH."""

import argparse
import tempfile
from pathlib import Path

from tests import isolation
from tests.hierarchy.standard import standard_internet
from tests.transports import abuse


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="how long each kind lasts")
    seconds = parser.parse_args().seconds
    isolation.enter()
    print("| Abuse | Good queries answered | Slowest, s | Worker's MB, before and peak | Descriptors |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, standard_internet(Path(folder) / "zones") as internet:
        for kind in abuse.KINDS:
            with abuse.target(Path(folder), internet) as target:
                before, _ = target.usage()
                outcome = abuse.endure(target, kind, seconds)
            print(
                f"| {kind} | {outcome.answered} of {outcome.asked} | {outcome.slowest_seconds:.2f} "
                f"| {before:.0f}, {outcome.peak_megabytes:.0f} | {outcome.peak_descriptors} |",
                flush=True,
            )


main()
