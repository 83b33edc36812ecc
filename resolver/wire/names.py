"""Names in wire form: length-prefixed labels, uncompressed, ending in the root's zero byte."""

from typing import Final

from resolver.wire.codes import MAX_NAME_BYTES

ROOT: Final = b"\0"
# A name has at most 127 labels, and a sane encoder puts at most one pointer after each.
MAX_POINTERS: Final = 127


class MalformedPacket(Exception):
    """The bytes are not a DNS message."""


def read_name(packet: bytes, offset: int) -> tuple[bytes, int]:
    """Return the name at `offset`, in its own letter case, and the offset after it (RFC 1035 4.1.4)."""
    name = b""
    start = offset
    after = 0
    pointers = 0
    try:
        while True:
            length = packet[offset]
            if length == 0:
                name += packet[start : offset + 1]
                break
            if length < 64:
                offset += length + 1
                continue
            target = (length & 63) << 8 | packet[offset + 1]
            pointers += 1
            if length < 192 or target >= start or pointers > MAX_POINTERS or len(name) > MAX_NAME_BYTES:
                raise MalformedPacket("bad name compression")
            name += packet[start:offset]
            after = after or offset + 2
            start = offset = target
    except IndexError:
        raise MalformedPacket("a name runs past the end") from None
    if len(name) > MAX_NAME_BYTES:
        raise MalformedPacket("a name is too long")
    return name, after or offset + 1


def parent(name: bytes) -> bytes:
    """The name less its first label. The root is its own parent."""
    return name[name[0] + 1 :] or ROOT


def lineage(name: bytes) -> list[bytes]:
    """The name, then each of its ancestors, ending with the root."""
    names = [name]
    while name[0]:
        name = name[name[0] + 1 :]
        names.append(name)
    return names


def label_count(name: bytes) -> int:
    """Labels, not counting the root."""
    count = offset = 0
    while name[offset]:
        offset += name[offset] + 1
        count += 1
    return count


def is_within(name: bytes, zone: bytes) -> bool:
    """Whether `name` is `zone` or lies below it. Both are in lower case."""
    if not name.endswith(zone):
        return False
    boundary = len(name) - len(zone)
    offset = 0
    while offset < boundary:
        offset += name[offset] + 1
    return offset == boundary
