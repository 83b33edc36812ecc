"""Maps a segment of the index into memory, checks it and looks keys up in it. See `build` for the layout."""

import json
import mmap
import zlib
from array import array
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

from xxhash import xxh3_64_intdigest

from feeds.formats.rules import Form
from feeds.matching.precedence import Listed
from feeds.matching.table import Bundle, Table

_CHECK_BYTES: Final = 1 << 20


def map_file(path: Path) -> mmap.mmap:
    """The mapping outlives the file, so a newer index can replace it at any time."""
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def is_intact(data: mmap.mmap, record: dict[str, Any]) -> bool:
    """A damaged table would open without complaint and miss names."""
    if len(data) != record["bytes"]:
        return False
    checksum = 0
    for start in range(0, len(data), _CHECK_BYTES):
        checksum = zlib.crc32(data[start : start + _CHECK_BYTES], checksum)
        if hasattr(data, "madvise"):
            data.madvise(mmap.MADV_DONTNEED)  # Only the pages that look-ups touch should stay resident.
    return bool(checksum == record["crc32"])


def read_table(data: mmap.mmap | bytes, listed: Callable[[str, Form], Listed | None]) -> Table:
    """`listed` gives a rule its feed's standing, or None if that feed is not wanted from this segment."""
    contents = json.loads(data[-8 - int.from_bytes(data[-8:]) : -8])
    rules = [
        listed(feed_id, Form._make(tuple(field) if isinstance(field, list) else field for field in fields))
        for feed_id, fields in contents["entries"]
    ]
    bundles = [
        Bundle(wanted) if (wanted := [rule for number in numbers if (rule := rules[number])]) else None
        for numbers in contents["bundles"]
    ]
    seed, slots, slot_width = contents["seed"], contents["slots"], contents["slot_width"]
    bundle_bytes = slots * array(contents["bundle_type"]).itemsize
    hashes = memoryview(data)[: 8 * slots].cast("Q")
    bundle_of_slot = memoryview(data)[8 * slots : 8 * slots + bundle_bytes].cast(contents["bundle_type"])

    def find(key: bytes) -> Bundle | None:
        digest = xxh3_64_intdigest(key, seed)
        slot = digest // slot_width
        while (held := hashes[slot]) < digest:
            slot += 1
        return bundles[bundle_of_slot[slot]] if held == digest else None

    return Table(
        find,
        rules=[rule for rule in rules if rule],
        floating=[rule for number in contents["floating"] if (rule := rules[number])],
        network_sizes=contents["network_sizes"],
        has_top_level=contents["has_top_level"],
    )
