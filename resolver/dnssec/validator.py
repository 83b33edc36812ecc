"""Decides whether a scrubbed reply is secure, insecure or bogus (RFC 4035 5)."""

import asyncio

from feeds.names import to_text
from resolver.dnssec import denial
from resolver.dnssec.chain import Chain
from resolver.dnssec.keys import KeyRing
from resolver.dnssec.signatures import describe, signer_of, unsigned
from resolver.dnssec.trust import EXEMPT, UNANCHORED, Trust
from resolver.errors import Bogus
from resolver.lookup.reply import Reply
from resolver.lookup.work import Work
from resolver.wire.codes import (
    DNAME,
    DS,
    EDE_BOGUS,
    EDE_NSEC3_ITERATIONS,
    NOERROR,
    NXDOMAIN,
    RRSIG,
    SOA,
)
from resolver.wire.message import RRset
from resolver.wire.names import is_within, parent


class Validator:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self._verifier = chain.verifier

    async def validate(self, reply: Reply, work: Work) -> Reply:
        """Raise Bogus, or return the reply with `secure` set and no unchecked record from a secure zone."""
        reply.secure = reply.denied or (bool(reply.records) and reply.rcode == NOERROR)
        proofs: list[RRset] = []
        dname: RRset | None = None
        for rrset in reply.records:
            if dname is not None and rrset.name != dname.name:  # This is the CNAME that we made from it.
                rrset.ttl = dname.ttl
                dname = None
                continue
            dname = rrset if rrset.rtype == DNAME else None
            name = parent(rrset.name) if rrset.rtype == DS else rrset.name
            signer = signer_of(rrset, name) if rrset.signatures else b""
            trust = self.chain.known(name)
            if trust is None or trust.broken or (trust.keys is not None and trust.zone != signer):
                if rrset.rtype == RRSIG:  # Nothing signs signatures (RFC 4035 2.2).
                    reply.secure = False
                    continue
                trust = await self._trust_for(name, signer, work)
            if trust.keys is None:
                _mark_insecure(reply, trust, name, work)
                continue
            if denial.pause_is_due(work):
                await asyncio.sleep(0)
            encloser = self._verifier.verify(rrset, trust.zone, trust.keys, work)
            if rrset is reply.contradicted:
                raise Bogus(EDE_BOGUS, f"the CNAME that came with {describe(name, DNAME)} does not fit it")
            if encloser:
                proofs += await self._prove(reply, trust.zone, trust.keys, work, rrset, encloser)
            elif reply.unfinished and reply.authority and is_within(reply.target, trust.zone):
                proofs += await self.chain.note_unsigned_cut(trust.zone, trust.keys, reply, work)
            if work.trace is not None:
                work.note("secure", rrset.name, f"{describe(rrset.name, rrset.rtype)} has a valid signature")
        if reply.denied:
            proofs += await self._validate_denial(reply, work)
        if reply.authority:
            reply.authority = [
                rrset for rrset in reply.authority if rrset in proofs or self._is_insecure(rrset.name)
            ]
        return reply

    async def _trust_for(self, name: bytes, signer: bytes, work: Work) -> Trust:
        """A signer counts only from the name's own anchor down. With none, the name must prove insecure."""
        return await self.chain.trust_at(
            signer if len(signer) >= len(self.chain.anchor_of(name)) else name, work
        )

    async def _validate_denial(self, reply: Reply, work: Work) -> list[RRset]:
        name = parent(reply.target) if reply.rtype == DS else reply.target
        offered = reply.authority
        soa = next((rrset for rrset in offered if rrset.rtype == SOA), None)
        signer = max((signer_of(rrset, name) for rrset in ([soa] if soa else offered)), key=len, default=b"")
        trust = self.chain.known(name)
        if trust is None or trust.broken or (trust.keys is not None and trust.zone != signer):
            trust = await self._trust_for(name, signer, work)
        if trust.keys is None:
            _mark_insecure(reply, trust, name, work)
            return [soa] if soa else []
        if soa is not None:
            if soa.name != trust.zone:
                raise unsigned(soa, trust.zone) if not signer else _foreign_soa(soa, trust.zone)
            self._verifier.verify(soa, trust.zone, trust.keys, work)
        proofs = await self._prove(reply, trust.zone, trust.keys, work, soa, b"")
        if reply.secure and work.trace is not None:
            work.note("secure", reply.target, "its absence has a valid proof")
        return [soa, *proofs] if soa else proofs

    async def _prove(
        self,
        reply: Reply,
        zone: bytes,
        keys: KeyRing,
        work: Work,
        subject: RRset | None,
        encloser: bytes,
    ) -> list[RRset]:
        """Prove that `subject` rightly came from the wildcard at `encloser`, or else the reply's denial."""
        proofs = await denial.verified_proofs(reply.authority, zone, keys, self._verifier, work)
        try:
            records = denial.read_proofs(zone, proofs, self.chain.max_iterations, work)
        except denial.TooManyIterations as costly:
            reply.secure = False
            reply.ede, reply.ede_text = EDE_NSEC3_ITERATIONS, str(costly)
            work.note("insecure", zone, reply.ede_text)
            return proofs
        if subject is not None and encloser:
            proven = denial.prove_wildcard(records, subject.name, encloser)
        elif reply.rcode == NXDOMAIN and records.types_at(reply.target) is None:
            proven = denial.prove_no_name(records, reply.target)
        else:
            # The rcode is not signed, and some servers give NXDOMAIN for an empty non-terminal.
            proven = denial.prove_no_data(records, reply.target, reply.rtype)
            reply.rcode = NOERROR
        if not proven:
            reply.secure = False
            work.note("insecure", zone, "its proof is an opt-out span, where unsigned zones may lie")
        if subject is not None:  # It must not outlive its proof (RFC 9077 3).
            subject.ttl = min([subject.ttl] + [rrset.ttl for rrset in proofs])
        return proofs

    def _is_insecure(self, name: bytes) -> bool:
        trust = self.chain.known(name)
        return trust is not None and trust.keys is None and not trust.broken


def _mark_insecure(reply: Reply, trust: Trust, name: bytes, work: Work) -> None:
    reply.secure = False
    if trust.ede >= 0:
        reply.ede, reply.ede_text = trust.ede, trust.reason
    if work.trace is not None:
        work.note("insecure", name if trust in (UNANCHORED, EXEMPT) else trust.name, trust.reason)


def _foreign_soa(soa: RRset, zone: bytes) -> Bogus:
    return Bogus(EDE_BOGUS, f"the denial carries the SOA of {to_text(soa.name)}, not of {to_text(zone)}")
