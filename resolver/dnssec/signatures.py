"""Checks the signatures over one record set (RFC 4035 5.3)."""

import hashlib
import struct
import time
from collections.abc import Mapping
from typing import Final

from feeds.names import to_text
from resolver.answer import Clock
from resolver.dnssec.algorithms import Algorithm
from resolver.dnssec.clock_watch import ClockWatch
from resolver.dnssec.keys import Key, KeyRing
from resolver.errors import Bogus
from resolver.lookup.work import Work
from resolver.wire.codes import (
    EDE_BOGUS,
    EDE_DNSKEY_MISSING,
    EDE_RRSIGS_MISSING,
    EDE_SIGNATURE_EXPIRED,
    EDE_SIGNATURE_NOT_YET_VALID,
    IN,
    NSEC,
    NSEC3,
    SOA,
)
from resolver.wire.message import RRset
from resolver.wire.names import is_within, label_count, lineage
from resolver.wire.rdata import NAME_LAYOUTS, canonical

MAX_CHECKS_PER_SET: Final = 8
# Some signers date a signature from the very second that they make it.
INCEPTION_SLACK_SECONDS: Final = 60
MAX_REMEMBERED: Final = 4096
WILDCARD: Final = b"\1*"

_SIGNER_AT: Final = 18
_read_fields: Final = struct.Struct("!2xBBIIIH").unpack_from
_pack_record: Final = struct.Struct("!HHIH").pack


def signer_of(rrset: RRset, name: bytes) -> bytes:
    """The deepest signer that the set's signatures name at or above `name`, or b"" if there is none."""
    deepest = b""
    for signature in rrset.signatures:
        end = _SIGNER_AT
        while signature[end]:
            end += signature[end] + 1
        signer = signature[_SIGNER_AT : end + 1].lower()
        if len(signer) > len(deepest) and is_within(name, signer):
            deepest = signer
    return deepest


def describe(name: bytes, rtype: int) -> str:
    from dns.rdatatype import RdataType

    return f"{to_text(name)} {RdataType.to_text(RdataType.make(rtype))}"


def unsigned(rrset: RRset, zone: bytes) -> Bogus:
    what = describe(rrset.name, rrset.rtype)
    return Bogus(EDE_RRSIGS_MISSING, f"{what} has no signature by its zone, {to_text(zone)}, which is signed")


class Verifier:
    def __init__(self, algorithms: Mapping[int, Algorithm], clock: Clock, check_dates: bool = True) -> None:
        self.algorithms = algorithms
        self.check_dates = check_dates
        self.clock_watch = ClockWatch(clock)
        self._clock = clock
        self._remembered: set[bytes] = set()

    def verify(self, rrset: RRset, zone: bytes, keys: KeyRing, work: Work) -> bytes:
        """Raise Bogus unless one of the zone's keys signed the set. Cap its TTL (RFC 4035 5.3.3).

        Return the name whose wildcard the set was expanded from, or b"" if it was not.
        """
        name = rrset.name
        owner_labels = label_count(name)
        zone_labels = label_count(zone)
        signer_end = _SIGNER_AT + len(zone)
        now = int(self._clock.time())
        checks = 0
        ede, when = EDE_RRSIGS_MISSING, 0
        for signature in rrset.signatures if is_within(name, zone) else ():
            if signature[_SIGNER_AT:signer_end].lower() != zone:
                continue
            algorithm, labels, original_ttl, expiration, inception, tag = _read_fields(signature)
            candidates = keys.get((tag, algorithm))
            if candidates is None or algorithm not in self.algorithms:
                if ede == EDE_RRSIGS_MISSING:
                    ede = EDE_DNSKEY_MISSING
                continue
            if not zone_labels <= labels <= owner_labels:
                ede = EDE_BOGUS
                continue
            remaining = _seconds_between(now, expiration)
            if not self.check_dates:
                remaining = original_ttl
            elif remaining < 0:
                ede, when = EDE_SIGNATURE_EXPIRED, now + remaining
                continue
            elif _seconds_between(now, inception) > INCEPTION_SLACK_SECONDS:
                ede, when = EDE_SIGNATURE_NOT_YET_VALID, now + _seconds_between(now, inception)
                continue
            ede = EDE_BOGUS
            if checks >= MAX_CHECKS_PER_SET:
                break
            owner = name if labels == owner_labels else WILDCARD + lineage(name)[owner_labels - labels]
            data = signature[:_SIGNER_AT] + zone + _signed_records(owner, rrset, original_ttl)
            # These come back with the answers to many different questions.
            recurs = rrset.rtype in (SOA, NSEC, NSEC3)
            for key in candidates[: MAX_CHECKS_PER_SET - checks]:
                checks += 1
                if self._signed_by(key, signature[signer_end:], data, recurs, work):
                    rrset.ttl = min(rrset.ttl, original_ttl, remaining)
                    self.clock_watch.note_success()
                    return b"" if owner == name else owner[len(WILDCARD) :]
        if when and ede != EDE_BOGUS:
            self.clock_watch.note_date_failure(zone)
        failure = _failure(rrset, zone, ede, when)
        work.note("broken", name, failure.text)
        raise failure

    def _signed_by(self, key: Key, signature: bytes, data: bytes, recurs: bool, work: Work) -> bool:
        if recurs:
            sizes = b"%d %d " % (len(key.rdata), len(signature))
            digest = hashlib.sha256(sizes + key.rdata + signature + data).digest()
            if digest in self._remembered:
                return True
        work.spend_signature_check()
        if not key.signed(signature, data, self.algorithms[key.algorithm]):
            return False
        if recurs:
            if len(self._remembered) >= MAX_REMEMBERED:
                self._remembered.clear()
            self._remembered.add(digest)
        return True


def _seconds_between(now: int, moment: int) -> int:
    """Signature dates wrap around every 136 years (RFC 4034 3.1.5)."""
    return (moment - now + 0x8000_0000) % 0x1_0000_0000 - 0x8000_0000


def _signed_records(owner: bytes, rrset: RRset, ttl: int) -> bytes:
    """The records in canonical form and order (RFC 4034 6)."""
    rtype = rrset.rtype
    rdatas = {canonical(rtype, rdata) for rdata in rrset.rdatas} if rtype in NAME_LAYOUTS else rrset.rdatas
    parts = []
    for rdata in sorted(rdatas):
        parts.append(owner + _pack_record(rtype, IN, ttl, len(rdata)) + rdata)
    return b"".join(parts)


def _failure(rrset: RRset, zone: bytes, ede: int, when: int) -> Bogus:
    if ede == EDE_RRSIGS_MISSING:
        return unsigned(rrset, zone)
    date = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(max(when, 0)))
    fault = {
        EDE_SIGNATURE_EXPIRED: f"expired on {date}",
        EDE_SIGNATURE_NOT_YET_VALID: f"is not valid until {date}",
        EDE_DNSKEY_MISSING: f"was not made with a trusted key of {to_text(zone)}",
        EDE_BOGUS: "does not match the records",
    }[ede]
    return Bogus(ede, f"the signature over {describe(rrset.name, rrset.rtype)} {fault}")
