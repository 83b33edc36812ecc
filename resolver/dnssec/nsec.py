"""What a zone's verified NSEC records say about names (RFC 4035 5.4)."""

from resolver.dnssec.bitmaps import Types
from resolver.wire.message import RRset
from resolver.wire.names import is_within, lineage, read_name


def canonical_order(name: bytes) -> list[bytes]:
    """Sorts names canonically (RFC 4034 6.1)."""
    return [above[1 : above[0] + 1] for above in reversed(lineage(name))]


class _Span:
    __slots__ = ("end", "following", "owner", "start", "types")

    def __init__(self, owner: bytes, rdata: bytes) -> None:
        following, bitmap_at = read_name(rdata, 0)
        self.owner = owner
        self.following = following.lower()
        self.start = canonical_order(owner)
        self.end = canonical_order(self.following)
        self.types = Types(rdata[bitmap_at:])


class NsecRecords:
    def __init__(self, zone: bytes, rrsets: list[RRset]) -> None:
        self._zone = zone
        spans = [_Span(rrset.name, rrset.rdatas[0]) for rrset in rrsets]
        self._spans = [span for span in spans if is_within(span.following, zone)]

    def types_at(self, name: bytes) -> Types | None:
        for span in self._spans:
            if span.owner == name:
                return span.types
        around = self._around(name)
        if around is not None and is_within(around.following, name):
            return Types(b"")  # An empty non-terminal.
        return None

    def closest_encloser(self, name: bytes) -> tuple[bytes, bool] | None:
        span = self._around(name)
        if span is None or is_within(span.following, name):
            return None
        shared = (
            above
            for above in lineage(name)
            if is_within(span.owner, above) or is_within(span.following, above)
        )
        return next(shared), False

    def absence(self, name: bytes) -> bool | None:
        span = self._around(name)
        return None if span is None or is_within(span.following, name) else False

    def _around(self, name: bytes) -> _Span | None:
        place = canonical_order(name)
        for span in self._spans:
            # The zone's last record points back to its apex.
            if (
                span.start < place
                and (place < span.end or span.following == self._zone)
                and not (is_within(name, span.owner) and span.types.hides_descendants())
            ):
                return span
        return None
