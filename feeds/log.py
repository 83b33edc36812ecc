"""What a running server says. It never holds a queried name or a client's address.

A full disk or a closed pipe under the log must not stop DNS or the front.
"""

import contextlib
import sys


def say(text: str) -> None:
    with contextlib.suppress(OSError):
        print(f"lookfirst: {text}", file=sys.stderr, flush=True)


def announce(text: str) -> None:
    with contextlib.suppress(OSError):
        print(text, flush=True)
