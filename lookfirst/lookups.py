"""The engine's `Lookup`, over an embedded resolver, the running workers or remote nodes."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

import dns.exception
import dns.name
import dns.rcode
import dns.rdata
import dns.rdataclass
import dns.rdatatype

from engine.lookup import Caller, DnsAnswer, DnsRecord, Dnssec, ExtendedError, ResolverUnavailable
from feeds.errors import UserError
from feeds.names import to_text, to_wire
from resolver.answer import Budget
from resolver.dnssec.bitmaps import Types
from resolver.errors import ResolveError
from resolver.policy.special_zones import special_zone
from resolver.upstreams.pool import UpstreamPool
from resolver.wire import codes
from resolver.wire.message import Message, RRset, parse_message
from resolver.wire.names import MalformedPacket, read_name
from resolver.wire.outgoing import build_query

Exchange = Callable[[bytes, Caller, bool], Awaitable[bytes]]

# A resolver that failed is asked last for this long. Not for ever: those after it may filter less.
SET_BACK_SECONDS = 30

_BLOCK_CODES = (codes.EDE_BLOCKED, codes.EDE_CENSORED, codes.EDE_FILTERED)
_BOGUS_CODES = range(codes.EDE_BOGUS, codes.EDE_NSEC_MISSING + 1)
_PROHIBITED = DnsAnswer("REFUSED", extended_errors=(ExtendedError(codes.EDE_PROHIBITED, ""),))


class OwnLookup:
    def __init__(self, exchange: Exchange, timeout_seconds: float) -> None:
        self._exchange = exchange
        self._timeout_seconds = timeout_seconds

    async def resolve(
        self, name: str, record_type: str, caller: Caller, *, past_ads: bool = False
    ) -> DnsAnswer:
        query = build_query(0, to_wire(name), _type_number(record_type), codes.RD | codes.AD)
        try:
            async with asyncio.timeout(self._timeout_seconds):
                reply = await self._exchange(query, caller, past_ads)
        except TimeoutError:
            raise ResolverUnavailable("the resolver did not answer in time") from None
        return _interpret(parse_message(reply), foreign=False)


class RemoteLookup:
    """Other nodes' public listeners. They apply their own groups, and never pass a block.

    They see our address, not the caller's, so keeping private names from strangers is left to us.
    """

    def __init__(
        self,
        urls: Sequence[str],
        ca_file: Path | None,
        bootstrap: Sequence[str],
        timeout_seconds: float,
        is_private: Callable[[bytes], bool],
    ) -> None:
        self._is_private = is_private
        self._pools = [UpstreamPool([url], ca_file, bootstrap=bootstrap) for url in urls]
        self._timeout_seconds = timeout_seconds
        self._set_back_until: dict[UpstreamPool, float] = {}

    async def resolve(
        self, name: str, record_type: str, caller: Caller, *, past_ads: bool = False
    ) -> DnsAnswer:
        wire, rtype = to_wire(name), _type_number(record_type)
        if not caller.trusted and self._is_private(wire):
            return _PROHIBITED
        now = time.monotonic()
        deadline = now + self._timeout_seconds
        failed: DnsAnswer | None = None
        reason = "no resolver answered in time"
        pools = sorted(self._pools, key=lambda pool: max(now, self._set_back_until.get(pool, now)))
        for tried, pool in enumerate(pools):
            try:
                async with asyncio.timeout((deadline - time.monotonic()) / (len(pools) - tried)):
                    message = await pool.ask_validated(wire, rtype, Budget(time.monotonic()))
            except (ResolveError, TimeoutError) as error:
                reason = str(error) or reason
                self._set_back_until[pool] = time.monotonic() + SET_BACK_SECONDS
                continue
            answer = _interpret(message, foreign=True)
            if not caller.trusted and answer.records and self._reveals_private_data(message):
                return _PROHIBITED
            if answer.dnssec != "unknown" or answer.blocked:
                return answer
            failed = answer
        if failed is None:
            raise ResolverUnavailable(reason)
        return failed

    def _reveals_private_data(self, message: Message) -> bool:
        """A resolver claims authority only for its own records, and explains a rewrite with an EDE."""
        return (bool(message.flags & codes.AA) and not message.extended_errors()) or any(
            special_zone(rrset.name) or self._is_private(rrset.name) for rrset in message.answer
        )

    def close(self) -> None:
        for pool in self._pools:
            pool.close()


def _type_number(record_type: str) -> int:
    try:
        return dns.rdatatype.from_text(record_type.strip())
    except (dns.exception.DNSException, ValueError):
        raise UserError(f"{record_type[:40]!r} is not a record type; use one such as A, MX or TXT") from None


def _interpret(message: Message, *, foreign: bool) -> DnsAnswer:
    errors = tuple(ExtendedError(code, text) for code, text in message.extended_errors())
    blocked = any(error.code in _BLOCK_CODES for error in errors) or (
        foreign
        and message.rcode == codes.NXDOMAIN
        and all(each.rtype != codes.SOA for each in message.authority)
    )
    dnssec: Dnssec = "unknown"
    if message.rcode in (codes.NOERROR, codes.NXDOMAIN) and not blocked:
        dnssec = "secure" if message.flags & codes.AD else "insecure"
    elif any(error.code in _BOGUS_CODES for error in errors):
        dnssec = "bogus"
    records = (
        [] if blocked else [record_of(rrset, rdata) for rrset in message.answer for rdata in rrset.rdatas]
    )
    is_missing = message.rcode == codes.NOERROR and any(map(_is_compact_denial, message.authority))
    rcode = dns.rcode.to_text(dns.rcode.Rcode(codes.NXDOMAIN if is_missing else message.rcode))
    return DnsAnswer(rcode, tuple(records), dnssec, blocked, errors)


def _is_compact_denial(rrset: RRset) -> bool:
    """Zones that sign on the fly say NOERROR for a missing name, and mark its proof instead (RFC 9824)."""
    rdata = rrset.rdatas[0]
    with suppress(MalformedPacket, IndexError):
        if rrset.rtype == codes.NSEC:
            return codes.NXNAME in Types(rdata[read_name(rdata, 0)[1] :])
        if rrset.rtype == codes.NSEC3:
            hash_length_at = 5 + rdata[4]
            return codes.NXNAME in Types(rdata[hash_length_at + 1 + rdata[hash_length_at] :])
    return False


def record_of(rrset: RRset, rdata: bytes) -> DnsRecord:
    rtype = dns.rdatatype.RdataType(rrset.rtype)
    try:
        text = dns.rdata.from_wire(dns.rdataclass.IN, rtype, rdata, 0, len(rdata)).to_text()
    except dns.exception.DNSException:
        text = dns.rdata.GenericRdata(dns.rdataclass.IN, rtype, rdata).to_text()
    return DnsRecord(to_text(rrset.name), dns.rdatatype.to_text(rtype), rrset.ttl, text)
