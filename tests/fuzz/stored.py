"""Backups, lengths of time and expiries: anything but UserError is a fault."""

import contextlib
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mcp_server"]):
    from feeds.errors import UserError
    from mcp_server.store import backup
    from mcp_server.store.durations import parse_expiry

SAMPLE = (Path(__file__).parent.parent / "store" / "format1" / "backup.json").read_bytes().splitlines()


def one_input(data):
    with contextlib.suppress(UserError):
        parse_expiry(data.decode(errors="replace"), 0)
    # Random bytes are seldom JSON, so they replace the value on one line of a real backup.
    lines = list(SAMPLE)
    number = int.from_bytes(data[:1]) % len(lines)
    name, colon, _ = lines[number].partition(b":")
    lines[number] = (name + colon if colon else b"") + data[1:] + b"," * lines[number].endswith(b",")
    try:
        once = backup.encode(backup.decode(b"\n".join(lines)))
    except UserError:
        return
    assert backup.encode(backup.decode(once)) == once


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
