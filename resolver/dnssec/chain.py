"""Follows the chain of trust down from an anchor, one label at a time (RFC 4035 5.2)."""

import asyncio
import contextlib
from functools import partial
from typing import Final

from feeds.names import to_text
from resolver.answer import Clock
from resolver.dnssec.algorithms import algorithm_name
from resolver.dnssec.anchors import Anchors
from resolver.dnssec.denial import TooManyIterations, pause_is_due, prove_no_ds, read_proofs, verified_proofs
from resolver.dnssec.keys import ZONE_KEY, KeyRing, key_ring, read_keys, strongest_ds, usable_ds
from resolver.dnssec.signatures import Verifier
from resolver.dnssec.trust import EXEMPT, UNANCHORED, Trust
from resolver.errors import Bogus, BrokenChain, BudgetSpent, ResolveError
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.flights import Flights
from resolver.lookup.reply import Reply, way_down
from resolver.lookup.source import Source, fetch_valid
from resolver.lookup.work import Work
from resolver.wire.codes import (
    DNSKEY,
    DS,
    EDE_BOGUS,
    EDE_DNSKEY_MISSING,
    EDE_NO_ZONE_KEY_BIT,
    EDE_NSEC3_ITERATIONS,
    EDE_NSEC_MISSING,
    EDE_UNSUPPORTED_ALGORITHM,
    EDE_UNSUPPORTED_DIGEST,
)
from resolver.wire.message import RRset
from resolver.wire.names import ROOT, lineage

CACHE_BYTES: Final = 6 << 20
# Long enough to spare a broken zone's servers (RFC 9520 3.4), short enough to see it mended.
BROKEN_SECONDS: Final = 5.0
MAX_UNPROVEN_LABELS: Final = 3
UNSIGNED: Final = "its parent proves that it is not signed"


class Chain:
    def __init__(
        self, source: Source, anchors: Anchors, verifier: Verifier, max_iterations: int, clock: Clock
    ) -> None:
        self.anchors = anchors
        self.verifier = verifier
        self.max_iterations = max_iterations
        self._source = source
        self._clock = clock
        self._cache: ExpiringCache[bytes, Trust] = ExpiringCache(CACHE_BYTES)
        self._flights: Flights[bytes, Trust] = Flights()

    def known(self, name: bytes) -> Trust | None:
        """The nearest verdict at or above the name. None if its anchor's keys have yet to be fetched."""
        now = self._clock.monotonic()
        while True:
            trust = self._cache.get(name, now)
            if trust is not None:
                return trust
            if name in self.anchors.names:
                return EXEMPT if name in self.anchors.negative else None
            if not name[0]:
                return UNANCHORED
            name = name[name[0] + 1 :]

    def anchor_of(self, name: bytes) -> bytes:
        return next((above for above in lineage(name) if above in self.anchors.names), ROOT)

    async def trust_at(self, name: bytes, work: Work) -> Trust:
        """Follow the chain to the name, or to where it ends above it. Raises BrokenChain."""
        trust = self.known(name)
        if trust is None:
            trust = await self._learn(self.anchor_of(name), None, work)
        while trust.name != name:
            if trust.keys is not None:
                child = self._source.signed_cut(trust.zone, name)
                if child is None or len(child) <= len(trust.name):
                    child = way_down(trust.name, name)[0]
                trust = await self._learn(child, trust, work)
            elif (below := await self._past_missing_proof(trust, name, work)) is not None:
                trust = below
            else:
                break
        if trust.broken:
            raise BrokenChain(trust.ede, trust.reason)
        return trust

    async def note_unsigned_cut(self, zone: bytes, keys: KeyRing, reply: Reply, work: Work) -> list[RRset]:
        """An alias into an unsigned child zone may bring the proof of that along. Return it if it holds."""
        with contextlib.suppress(Bogus, TooManyIterations):
            proofs = await verified_proofs(reply.authority, zone, keys, self.verifier, work)
            records = read_proofs(zone, proofs, self.max_iterations, work)
            for name in way_down(zone, reply.target):
                if prove_no_ds(records, name):
                    if self.anchor_of(name) == self.anchor_of(zone):
                        expires = self._clock.monotonic() + min(rrset.ttl for rrset in proofs)
                        self._keep(Trust(name, name, expires, reason=UNSIGNED))
                    return proofs
        return []

    async def refresh_root(self) -> None:
        """Look at the root's keys, keeping the cached ones if that fails."""
        if self.anchors.rollover is not None and ROOT not in self.anchors.negative:
            with contextlib.suppress(ResolveError):
                self._keep(await self._start(ROOT, Work(self._clock.monotonic())))

    async def _past_missing_proof(self, broken: Trust, name: bytes, work: Work) -> Trust | None:
        """For an empty non-terminal in an opt-out span NSD proves too little; for the cut below, enough."""
        if broken.above is not None:
            with contextlib.suppress(ResolveError):
                for child in way_down(broken.name, name)[:MAX_UNPROVEN_LABELS]:
                    trust = await self._learn(child, broken.above, work)
                    if not trust.broken:
                        return trust
        return None

    async def _learn(self, name: bytes, above: Trust | None, work: Work) -> Trust:
        async def judge() -> Trust:
            try:
                trust = await (
                    self._descend(above, above.keys, name, work)
                    if above and above.keys
                    else self._start(name, work)
                )
            except Bogus as bogus:
                expires = self._clock.monotonic() + BROKEN_SECONDS
                trust = Trust(name, name, expires, broken=True, ede=bogus.ede, reason=bogus.text)
                trust.above = above if bogus.ede == EDE_NSEC_MISSING else None
            except BudgetSpent:
                raise
            except ResolveError as error:  # This is no verdict, so it is not kept.
                text = f"the chain of trust cannot be followed to {to_text(name)}: {error.text}"
                raise ResolveError(error.ede, text) from None
            self._keep(trust)
            if trust.keys is None:
                work.note("broken" if trust.broken else "insecure", name, trust.reason)
            return trust

        if pause_is_due(work):
            await asyncio.sleep(0)
        return self._cache.get(name, self._clock.monotonic()) or await self._flights.run(name, judge)

    def _keep(self, trust: Trust) -> None:
        self._cache.put(trust.name, trust, trust.expires, trust.size())

    async def _start(self, zone: bytes, work: Work) -> Trust:
        ds_records = self.anchors.ds_records(zone)
        if not ds_records:
            raise Bogus(EDE_DNSKEY_MISSING, "every root anchor has been revoked; set dnssec.trust_anchors")
        usable = usable_ds(ds_records, self.verifier.algorithms)
        if not usable:
            return self._unsupported(zone, list(ds_records), float("inf"))
        return await fetch_valid(
            self._source, zone, DNSKEY, work, partial(self._read_keys, zone, None, float("inf"))
        )

    async def _descend(self, above: Trust, keys: KeyRing, name: bytes, work: Work) -> Trust:
        read_ds = partial(self._read_ds, above, keys, name)
        found = None
        if (referred := self._source.referred_ds(name)) is not None:
            with contextlib.suppress(Bogus):
                found = await read_ds(referred, work)
        found = found or await fetch_valid(self._source, name, DS, work, read_ds)
        if isinstance(found, Trust):
            return found
        expires = self._clock.monotonic() + found.ttl
        usable = strongest_ds(usable_ds(found.rdatas, self.verifier.algorithms))
        if not usable:
            return self._unsupported(name, found.rdatas, expires)
        return await fetch_valid(
            self._source, name, DNSKEY, work, partial(self._read_keys, name, usable, expires)
        )

    async def _read_ds(
        self, above: Trust, keys: KeyRing, name: bytes, reply: Reply, work: Work
    ) -> RRset | Trust:
        """The name's verified DS set, or what follows from its having none."""
        zone = above.zone
        now = self._clock.monotonic()
        if reply.ede >= 0:
            raise Bogus(reply.ede, f"the DS record of {to_text(name)} is {reply.ede_text}")
        if reply.records:
            first = reply.records[0]
            from_wildcard = self.verifier.verify(first, zone, keys, work)
            if first.rtype != DS:  # No zone begins at an alias.
                return Trust(name, zone, min(above.expires, now + first.ttl), keys)
            if from_wildcard:
                raise Bogus(EDE_BOGUS, f"the DS record of {to_text(name)} comes from a wildcard")
            return first
        proofs = await verified_proofs(reply.authority, zone, keys, self.verifier, work)
        expires = now + min((rrset.ttl for rrset in reply.authority), default=0)
        try:
            if prove_no_ds(read_proofs(zone, proofs, self.max_iterations, work), name):
                return Trust(name, name, expires, reason=UNSIGNED)
        except TooManyIterations as costly:
            return Trust(name, name, expires, ede=EDE_NSEC3_ITERATIONS, reason=str(costly))
        return Trust(name, zone, min(above.expires, expires), keys)

    async def _read_keys(
        self, zone: bytes, ds_records: set[bytes] | None, expires: float, reply: Reply, work: Work
    ) -> Trust:
        """Trust the key set if a key that matches `ds_records`, or else the zone's anchors, signed it."""
        if not reply.records or reply.records[0].rtype != DNSKEY:
            raise Bogus(EDE_DNSKEY_MISSING, f"{to_text(zone)} should be signed, but has no DNSKEY record")
        dnskeys = reply.records[0]
        rollover = self.anchors.rollover if zone == ROOT and self.verifier.check_dates else None
        if rollover is not None:
            rollover.note_revocations(dnskeys, self.verifier, work)
        voucher = "the DS record in its parent" if ds_records else "its trust anchor"
        ds_records = ds_records or self.anchors.ds_records(zone)
        keys = read_keys(dnskeys.rdatas)
        entry_keys = [key for key in keys if key.is_among(zone, ds_records)]
        if not entry_keys:
            raise Bogus(EDE_DNSKEY_MISSING, f"no key of {to_text(zone)} matches {voucher}")
        if not any(key.flags & ZONE_KEY for key in entry_keys):
            raise Bogus(
                EDE_NO_ZONE_KEY_BIT, f"the key of {to_text(zone)} that matches {voucher} is no zone key"
            )
        self.verifier.verify(dnskeys, zone, key_ring(key for key in entry_keys if key.may_sign()), work)
        if rollover is not None:
            rollover.note_keys(keys, self._clock.time())
        if work.trace is not None:
            named = ", ".join(f"{key.tag} ({algorithm_name(key.algorithm)})" for key in entry_keys)
            work.note("secure", zone, f"key {named} matches {voucher} and signs the zone's keys")
        expires = min(expires, self._clock.monotonic() + dnskeys.ttl)
        return Trust(zone, zone, expires, key_ring(key for key in keys if key.may_sign()))

    def _unsupported(self, zone: bytes, ds_records: list[bytes], expires: float) -> Trust:
        algorithms = {ds[2] for ds in ds_records if len(ds) > 4}
        if algorithms & self.verifier.algorithms.keys():
            ede, what = EDE_UNSUPPORTED_DIGEST, "an unknown DS digest"
        else:
            ede, what = EDE_UNSUPPORTED_ALGORITHM, algorithm_name(min(algorithms, default=0))
        return Trust(
            zone, zone, expires, ede=ede, reason=f"{to_text(zone)} uses {what}, which is not accepted"
        )
