"""python -m tests.replay FILE..."""

import argparse
import sys
from pathlib import Path

from tests.replay.runner import replay


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.replay", description="Replay .rpl scenarios.")
    parser.add_argument(
        "files", nargs="+", type=Path, help="files, or folders of them; unbound/ gives that dialect"
    )
    parser.add_argument("--seed", type=int, default=0, help="for the choice among servers")
    parser.add_argument("--verbose", action="store_true", help="show every outgoing query")
    arguments = parser.parse_args()
    paths = [
        path
        for given in arguments.files
        for path in (sorted(given.glob("*.rpl")) if given.is_dir() else [given])
    ]
    failed = 0
    for path in paths:
        log = []
        try:
            faults = replay(path, arguments.seed, log)
        except Exception as error:
            faults = [f"cannot be replayed: {error!r}"]
        failed += bool(faults)
        print("FAIL" if faults else "ok  ", path)
        for line in faults + (log if arguments.verbose else []):
            print("    ", line)
    print(f"{len(paths) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
