"""Answers NXDOMAIN from validated NSEC records that earlier answers brought (RFC 8198 5.1)."""

from bisect import bisect_right
from collections.abc import Container
from typing import Final

from resolver.dnssec.denial import prove_no_name
from resolver.dnssec.nsec import NsecRecords, canonical_order
from resolver.dnssec.signatures import WILDCARD, signer_of
from resolver.errors import Bogus
from resolver.lookup.aliases import aged, size_of
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.reply import Reply
from resolver.wire.codes import NSEC, NXDOMAIN, SOA
from resolver.wire.message import RRset
from resolver.wire.names import lineage

CACHE_BYTES: Final = 2 << 20
MAX_GAPS_PER_ZONE: Final = 256


class _Zone:
    def __init__(self) -> None:
        self.soa: tuple[RRset, float] | None = None
        self.gaps: list[tuple[list[bytes], RRset, float]] = []  # In canonical order, with when each came.

    def before(self, name: bytes, now: float) -> list[RRset]:
        """The NSEC set that could cover the name, if it is still alive."""
        index = bisect_right(self.gaps, canonical_order(name), key=lambda gap: gap[0])
        return _alive(*self.gaps[index - 1][1:], now) if index else []


def _alive(rrset: RRset, received: float, now: float) -> list[RRset]:
    return aged([rrset], int(now - received)) if now - received < rrset.ttl else []


class Gaps:
    def __init__(self, anchors: Container[bytes]) -> None:
        self._anchors = anchors
        self._zones: ExpiringCache[bytes, _Zone] = ExpiringCache(CACHE_BYTES)

    def remember(self, reply: Reply, now: float) -> None:
        soa = next((rrset for rrset in reply.authority if rrset.rtype == SOA), None)
        if soa is None or not reply.secure or reply.rcode != NXDOMAIN:
            return
        zone = self._zones.get(soa.name, now) or _Zone()
        zone.soa = (soa, now)
        for rrset in reply.authority:
            if rrset.rtype == NSEC and signer_of(rrset, rrset.name) == soa.name:
                others = [gap for gap in zone.gaps if gap[1].name != rrset.name]
                others.sort(key=lambda gap: gap[2])
                newest = (canonical_order(rrset.name), aged([rrset], max(0, rrset.ttl - soa.ttl))[0], now)
                zone.gaps = sorted([*others[1 - MAX_GAPS_PER_ZONE :], newest], key=lambda gap: gap[0])
        if zone.gaps:
            self._zones.put(soa.name, zone, now + soa.ttl, size_of([soa, *(gap[1] for gap in zone.gaps)]))

    def recall(self, name: bytes, rtype: int, now: float) -> Reply | None:
        for above in lineage(name):
            zone = self._zones.get(above, now)
            if zone is not None:
                return _deny(above, zone, name, rtype, now)
            if above in self._anchors:  # The zones further up have no say below an anchor.
                break
        return None


def _deny(apex: bytes, zone: _Zone, name: bytes, rtype: int, now: float) -> Reply | None:
    proofs = zone.before(name, now)
    found = NsecRecords(apex, proofs).closest_encloser(name)
    if found is None or zone.soa is None:
        return None
    proofs += [rrset for rrset in zone.before(WILDCARD + found[0], now) if rrset.name != proofs[0].name]
    try:
        prove_no_name(NsecRecords(apex, proofs), name)
    except Bogus:
        return None
    reply = Reply(name, rtype)
    reply.rcode, reply.denied, reply.secure = NXDOMAIN, True, True
    reply.authority = _alive(*zone.soa, now) + proofs
    return reply
