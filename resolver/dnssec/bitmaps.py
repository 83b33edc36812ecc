"""The type bitmaps of NSEC and NSEC3 records (RFC 4034 4.1.2)."""

from resolver.wire.codes import DNAME, NS, SOA
from resolver.wire.names import MalformedPacket


class Types:
    __slots__ = ("_windows",)

    def __init__(self, bitmap: bytes) -> None:
        self._windows: dict[int, bytes] = {}
        offset = 0
        previous = -1
        while offset < len(bitmap):
            window = bitmap[offset]
            end = offset + 2 + int.from_bytes(bitmap[offset + 1 : offset + 2], "big")
            # Windows must rise, which bounds this loop at 256 turns.
            if window <= previous or end > len(bitmap) or end > offset + 34:
                raise MalformedPacket("a bad type bitmap")
            self._windows[window] = bitmap[offset + 2 : end]
            previous, offset = window, end

    def __contains__(self, rtype: int) -> bool:
        bits = self._windows.get(rtype >> 8, b"")
        index = (rtype & 255) >> 3
        return index < len(bits) and bool(bits[index] & 128 >> (rtype & 7))

    def count(self) -> int:
        return sum(int.from_bytes(bits, "big").bit_count() for bits in self._windows.values())

    def is_delegation(self) -> bool:
        """Whether this is the parent's side of a zone cut."""
        return NS in self and SOA not in self

    def hides_descendants(self) -> bool:
        """Such a record proves nothing about the names below it (RFC 6840 4.1)."""
        return DNAME in self or self.is_delegation()
