"""Fuzzes skill archives and the review of the files inside them."""

import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["engine.skills", "tarfile", "zipfile"]):
    from engine.skills.bundle import Bundle
    from engine.skills.github import find_blobs
    from engine.skills.review import review
    from tests.skills import samples
    from tests.skills.packing import as_tar, as_zip

CHECKSUM = slice(148, 156)


def with_checksums(data):
    """Tar drops a header whose checksum is wrong, which would stop nearly every mutation at the door."""
    blocks = [bytearray(data[start : start + 512]) for start in range(0, len(data), 512)]
    for block in blocks:
        if block[257:262] == b"ustar":
            block[CHECKSUM] = b" " * 8
            block[CHECKSUM] = b"%06o\0 " % sum(block)
    return b"".join(blocks)


def read(data):
    data = with_checksums(data)
    find_blobs(data, {"0" * 40: 4})
    for source in (data, Bundle(files=[("SKILL.md" if len(data) % 2 else "a.py", data)])):
        json.dumps([flag.as_json() for flag in review(source).flags], ensure_ascii=False).encode()


def seed(folder):
    files = {
        "a/SKILL.md": b"text",
        "é" * 60: samples.PIPE.encode(),
        "link": "a/..",
        "in": as_zip({"b": b"text"}),
    }
    seeds = [
        as_zip(files),
        as_zip(files, 0),
        *(as_tar(files, kind)[:6144] for kind in ("", "gz", "bz2", "xz")),
    ]
    for number, data in enumerate(seeds + [text.encode() for _, _, text in samples.HARMFUL]):
        (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    seed(Path(sys.argv[-1]))
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
