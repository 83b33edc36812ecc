"""Validated aliases, so that recursion fetches each once for all the types and names that pass through it."""

from typing import Final

from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.reply import Reply, scrub
from resolver.wire.codes import ANY, CNAME, DNAME, DS, NSEC, RRSIG
from resolver.wire.message import Message, RRset
from resolver.wire.names import ROOT, lineage

CACHE_BYTES: Final = 2 << 20
# As in Unbound, a TTL of zero does not make every name of a burst fetch and check the same DNAME.
MIN_DNAME_SECONDS: Final = 1.5
# These may stand beside a CNAME (RFC 4035 2.5), or are the parent's to answer.
NOT_ALIASED: Final = (ANY, RRSIG, NSEC, DS)


def aged(rrsets: list[RRset], seconds: int) -> list[RRset]:
    return [
        RRset(old.name, old.rtype, max(0, old.ttl - seconds), old.rdatas, old.signatures) for old in rrsets
    ]


def size_of(rrsets: list[RRset]) -> int:
    return sum(400 + sum(40 + len(data) for data in rrset.rdatas + rrset.signatures) for rrset in rrsets)


class Aliases:
    def __init__(self) -> None:
        # The alias, then its proofs; whether it is secure; and when it came.
        self._cache: ExpiringCache[tuple[bytes, int], tuple[list[RRset], bool, float]] = ExpiringCache(
            CACHE_BYTES
        )

    def remember(self, reply: Reply, now: float) -> None:
        """Take the alias from a reply that holds no more than one."""
        # If data behind the alias is insecure, the reply does not say whether the alias is too.
        if (
            not reply.records
            or reply.rtype == ANY
            or reply.ede >= 0
            or (reply.aliases and not (reply.unfinished or reply.secure))
        ):
            return
        first = reply.records[0]
        # One forged DNAME would capture a whole tree of names.
        if first.rtype == CNAME or (first.rtype == DNAME and reply.secure):
            rrsets = aged([first, *reply.authority], 0)
            expires = now + min(rrset.ttl for rrset in rrsets)
            if first.rtype == DNAME:
                expires = max(expires, now + MIN_DNAME_SECONDS)
            self._cache.put((first.name, first.rtype), (rrsets, reply.secure, now), expires, size_of(rrsets))

    def recall(self, name: bytes, rtype: int, now: float) -> Reply | None:
        if rtype in NOT_ALIASED:
            return None
        for above in lineage(name):
            found = self._cache.get((above, CNAME if above == name else DNAME), now)
            if found is not None:
                rrsets, secure, received = found
                message = Message(0, 0)
                alias, *message.authority = aged(rrsets, int(now - received))
                message.answer = [alias]
                reply = scrub(message, name, rtype, ROOT, single_alias=True)
                reply.secure = secure and not reply.rcode
                return reply
        return None
