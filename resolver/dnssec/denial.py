"""Proofs that something does not exist, by NSEC or NSEC3 alike.

Each proof raises Bogus if it fails, and returns False if it holds only as far as an opt-out span
lets it: an unsigned delegation may hide in such a span (RFC 5155 9.2).
"""

import asyncio
from typing import Final, Protocol

from feeds.names import to_text
from resolver.dnssec.bitmaps import Types
from resolver.dnssec.keys import KeyRing
from resolver.dnssec.nsec import NsecRecords
from resolver.dnssec.nsec3 import Nsec3Records
from resolver.dnssec.signatures import WILDCARD, Verifier, describe, signer_of
from resolver.errors import Bogus
from resolver.lookup.work import Work
from resolver.wire.codes import (
    ANY,
    CNAME,
    DS,
    EDE_BOGUS,
    EDE_NSEC3_ITERATIONS,
    EDE_NSEC_MISSING,
    NSEC,
    NSEC3,
    NXNAME,
    RRSIG,
    SOA,
)
from resolver.wire.message import RRset
from resolver.wire.names import ROOT, MalformedPacket, lineage

# Between the configured limit and this one a proof is insecure; above, a failure (RFC 9276 3.2, A).
MAX_ITERATIONS: Final = 500
CHECKS_BETWEEN_PAUSES: Final = 8


class Records(Protocol):
    def types_at(self, name: bytes) -> Types | None:
        """The types at a name that is shown to exist."""

    def closest_encloser(self, name: bytes) -> tuple[bytes, bool] | None:
        """For a name that is shown not to exist: its nearest ancestor that does, and the opt-out flag."""

    def absence(self, name: bytes) -> bool | None:
        """The opt-out flag of the span that covers the name; None if none does."""


class TooManyIterations(Exception):
    """The records are authentic but too costly to read, which leaves what they prove insecure."""


def pause_is_due(work: Work) -> bool:
    """Whether this query has checked so many signatures that other clients should get a turn."""
    if work.checks_at_pause - work.signature_checks < CHECKS_BETWEEN_PAUSES:
        return False
    work.checks_at_pause = work.signature_checks
    return True


async def verified_proofs(
    authority: list[RRset], zone: bytes, keys: KeyRing, verifier: Verifier, work: Work
) -> list[RRset]:
    """The NSEC and NSEC3 sets that claim to be the zone's. Raises Bogus if one is not."""
    proofs = [rrset for rrset in authority if rrset.rtype != SOA and signer_of(rrset, rrset.name) == zone]
    for rrset in proofs:
        if pause_is_due(work):
            await asyncio.sleep(0)
        if verifier.verify(rrset, zone, keys, work):
            raise Bogus(
                EDE_BOGUS, f"{describe(rrset.name, rrset.rtype)} comes from a wildcard and proves nothing"
            )
    return proofs


def read_proofs(zone: bytes, proofs: list[RRset], max_iterations: int, work: Work) -> Records:
    try:
        plain = [rrset for rrset in proofs if rrset.rtype == NSEC]
        if plain:
            return NsecRecords(zone, plain)
        hashed = Nsec3Records(zone, [rrset for rrset in proofs if rrset.rtype == NSEC3], work)
    except (MalformedPacket, IndexError):
        raise Bogus(
            EDE_BOGUS, f"the proofs of {to_text(zone)} are malformed or do not fit together"
        ) from None
    if hashed.iterations > max_iterations:
        text = f"{to_text(zone)} uses {hashed.iterations} NSEC3 iterations"
        if hashed.iterations > MAX_ITERATIONS:
            raise Bogus(EDE_NSEC3_ITERATIONS, text)
        raise TooManyIterations(text)
    return hashed


def prove_no_name(records: Records, name: bytes) -> bool:
    encloser, opt_out = _encloser(records, name, f"{to_text(name)} does not exist")
    if records.absence(WILDCARD + encloser) is None:
        raise _unproven(f"no wildcard covers {to_text(name)}")
    return not opt_out


def prove_no_data(records: Records, name: bytes, rtype: int) -> bool:
    types = records.types_at(name)
    opt_out = False
    if types is None:
        found = records.closest_encloser(name)
        if found is not None:
            opt_out = found[1]
            types = records.types_at(WILDCARD + found[0])
        if types is None and opt_out:
            return False  # RFC 5155 8.6, and erratum 3441 for empty non-terminals.
    if types is None or not _denies(types, name, rtype):
        raise _unproven(f"{describe(name, rtype)} does not exist")
    return not opt_out


def prove_wildcard(records: Records, name: bytes, encloser: bytes) -> bool:
    """That nothing closer than the wildcard below `encloser` exists (RFC 4035 5.3.4, RFC 5155 8.8)."""
    names = lineage(name)
    opt_out = records.absence(names[names.index(encloser) - 1])
    if opt_out is None:
        raise _unproven(f"the wildcard of {to_text(encloser)} applies to {to_text(name)}")
    return not opt_out


def prove_no_ds(records: Records, name: bytes) -> bool:
    """Return True if an unsigned zone begins, or may begin, at the name, and False if no zone does."""
    types = records.types_at(name)
    claim = f"{to_text(name)} has no DS record"
    if types is None:
        return _encloser(records, name, claim)[1]
    if DS in types or SOA in types:
        raise _unproven(claim)
    return types.is_delegation()


def _denies(types: Types, name: bytes, rtype: int) -> bool:
    if rtype in types or CNAME in types:
        return False
    if rtype == ANY:
        return types.count() == sum(own in types for own in (RRSIG, NSEC, NXNAME))
    # At a zone cut, the parent speaks for DS alone and the child for all the rest (RFC 6840 4.4).
    if rtype == DS:
        return SOA not in types or name == ROOT
    return not types.is_delegation()


def _encloser(records: Records, name: bytes, claim: str) -> tuple[bytes, bool]:
    found = records.closest_encloser(name)
    if found is None:
        raise _unproven(claim)
    return found


def _unproven(claim: str) -> Bogus:
    return Bogus(EDE_NSEC_MISSING, f"there is no signed proof that {claim}")
