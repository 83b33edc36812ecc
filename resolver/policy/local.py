"""Answers from the operator's own records."""

from collections.abc import Iterable
from typing import Final

from resolver.policy.ruling import NO_DATA, Ruling
from resolver.wire import codes
from resolver.wire.names import lineage

# Owner, type, TTL and data, in wire form.
LocalRecord = tuple[bytes, int, int, bytes]

WILDCARD: Final = b"\1*"


class LocalNames:
    def __init__(self, records: Iterable[LocalRecord] = (), *, special_zones: bool = True) -> None:
        self.special_zones = special_zones
        sets: dict[tuple[bytes, int], dict[bytes, int]] = {}
        for owner, rtype, ttl, rdata in records:
            sets.setdefault((owner, rtype), {})[rdata] = ttl
        self._names: dict[bytes, dict[int, Ruling]] = {}
        for (owner, rtype), ttls in sets.items():
            ruling = Ruling(codes.NOERROR, rtype, list(ttls), ttl=min(ttls.values()))
            self._names.setdefault(owner, {})[rtype] = ruling
        self._has_wildcards = any(owner.startswith(WILDCARD) for owner in self._names)
        # Names that exist only because one below them does (RFC 8020).
        self.ancestors = {above for owner in self._names for above in lineage(owner)[1:]}

    def answer(self, name: bytes, rtype: int) -> Ruling | None:
        """A local name is ours for every type, so that no other type of it leaks upstream."""
        types = self._names.get(name)
        if types is None and self._has_wildcards:
            for above in lineage(name)[1:]:
                types = self._names.get(WILDCARD + above)
                if types is not None:
                    break
        if types is None:
            return None
        if rtype == codes.ANY:
            return next(iter(types.values()))
        return types.get(rtype) or types.get(codes.CNAME) or NO_DATA
