"""Zone cuts as parents describe them.

A child's own NS records are only a last resort, and never prolong its delegation.
"""

import random
from typing import Final

from resolver.dnssec.signatures import signer_of
from resolver.lookup.aliases import aged, size_of
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.reply import MAX_PROOFS, MAX_TTL, Reply
from resolver.recursion.addresses import AddressFilter
from resolver.wire.codes import AAAA, DS, NS, NSEC, NSEC3, A
from resolver.wire.message import Message, RRset
from resolver.wire.names import ROOT, is_within, lineage, parent

CACHE_BYTES: Final = 8 << 20
MAX_SERVERS: Final = 13
MAX_ADDRESSES_PER_SET: Final = 4


class Delegation:
    __slots__ = ("child_names", "expires", "glue", "hints", "names", "proof", "received", "signer", "zone")

    def __init__(self, zone: bytes, received: float, expires: float) -> None:
        self.zone = zone
        self.received = received
        self.expires = expires
        self.names: list[bytes] = []
        self.glue: dict[bytes, list[str]] = {}
        self.child_names: list[bytes] | None = None  # Servers that only the zone itself lists, once asked.
        self.hints: list[str] = []  # The root's last resort.
        self.proof: list[RRset] = []  # The DS set or its denial, unverified, as the referral brought it.
        self.signer = b""

    def size(self) -> int:
        names = self.names + (self.child_names or [])
        glue = sum(100 + 80 * len(addresses) for addresses in self.glue.values())
        return 500 + sum(50 + len(name) for name in names) + glue + size_of(self.proof)

    def unlisted(self, section: list[RRset]) -> list[bytes]:
        """The zone's servers that this section names and the parent did not."""
        listed = [rrset for rrset in section if rrset.rtype == NS and rrset.name == self.zone]
        names = [rdata.lower() for rrset in listed for rdata in rrset.rdatas]
        return [name for name in names if name not in self.names][:MAX_SERVERS]

    def ds_reply(self, now: float) -> Reply | None:
        """The referral as the reply to a DS query, which spares the validator one."""
        age = int(now - self.received)
        if not self.proof or any(rrset.ttl <= age for rrset in self.proof):
            return None
        reply = Reply(self.zone, DS)
        reply.denied = self.proof[0].rtype != DS
        (reply.authority if reply.denied else reply.records).extend(aged(self.proof, age))
        return reply


def read_delegation(
    servers: RRset, message: Message, above: Delegation, addresses: AddressFilter, now: float
) -> Delegation:
    """Glue counts only for the named servers, and only from the zone that it lies in."""
    named = dict.fromkeys(rdata.lower() for rdata in servers.rdatas)
    names = list(named)
    glue = [
        rrset
        for rrset in message.additional
        if rrset.rtype in (A, AAAA) and rrset.name in named and is_within(rrset.name, above.zone)
    ]
    if len(names) > MAX_SERVERS:
        glued = {rrset.name for rrset in glue}
        names = sorted(names, key=lambda name: (name not in glued, random.random()))[:MAX_SERVERS]
        glue = [rrset for rrset in glue if rrset.name in names]
    expires = now + min(MAX_TTL, servers.ttl, *(rrset.ttl for rrset in glue))
    # Or a zone could live on through its subdomains after its own delegation is gone.
    delegation = Delegation(servers.name, now, expires if above.zone == ROOT else min(expires, above.expires))
    delegation.names = names
    for rrset in glue:
        delegation.glue.setdefault(rrset.name, []).extend(
            addresses.usable(rrset.rdatas[:MAX_ADDRESSES_PER_SET])
        )
    signed = [rrset for rrset in message.authority if rrset.signatures and is_within(rrset.name, above.zone)]
    ds = [rrset for rrset in signed if rrset.rtype == DS and rrset.name == servers.name]
    delegation.proof = ds or [rrset for rrset in signed if rrset.rtype in (NSEC, NSEC3)][:MAX_PROOFS]
    for rrset in delegation.proof:
        rrset.ttl = min(rrset.ttl, MAX_TTL)
        delegation.signer = signer_of(rrset, parent(servers.name))
    return delegation


class Delegations:
    def __init__(self) -> None:
        self._cache: ExpiringCache[bytes, Delegation] = ExpiringCache(CACHE_BYTES)

    def at(self, zone: bytes, now: float) -> Delegation | None:
        return self._cache.get(zone, now)

    def closest(self, name: bytes, now: float) -> Delegation | None:
        for above in lineage(name):
            delegation = self._cache.get(above, now)
            if delegation is not None:
                return delegation
        return None

    def glue_for(self, host: bytes, now: float) -> list[str]:
        found = (self._cache.get(above, now) for above in lineage(host))
        return [address for delegation in found if delegation for address in delegation.glue.get(host, ())]

    def keep(self, delegation: Delegation) -> None:
        self._cache.put(delegation.zone, delegation, delegation.expires, delegation.size())
