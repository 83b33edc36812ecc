"""What `serve` says on standard error. It never holds a queried name or a client's address."""

import contextlib
import sys


def say(text: str) -> None:
    # A full disk or a closed pipe under the log must not stop DNS.
    with contextlib.suppress(OSError):
        print(f"lookfirst: {text}", file=sys.stderr, flush=True)
