"""Follows referrals from the root down to the servers that hold a name (RFC 1034 5.3.3)."""

from collections.abc import Container
from typing import Final

from feeds.names import to_text
from resolver.answer import BudgetSpent, Clock, ResolveError
from resolver.dnssec.signatures import describe
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.reply import MAX_ALIASES, Reply, reopen, scrub
from resolver.lookup.work import Work
from resolver.recursion.addresses import AddressFilter
from resolver.recursion.canvass import Canvass, Response, Unreachable
from resolver.recursion.classify import Kind, referred_servers
from resolver.recursion.delegations import MAX_ADDRESSES_PER_SET, Delegation, Delegations, read_delegation
from resolver.recursion.exchange import Exchanger, Network
from resolver.recursion.minimise import next_name
from resolver.recursion.servers import Servers
from resolver.wire.codes import AAAA, DS, NS, NXDOMAIN, SOA, A
from resolver.wire.names import ROOT, lineage, parent

CACHE_BYTES: Final = 2 << 20
# How deep the search for a server's address may need the address of yet another server.
MAX_DEPTH: Final = 5
FAILURE_SECONDS: Final = 5.0
UNPRIMED_SECONDS: Final = 60.0
NO_CUT_SECONDS: Final = 300.0


class Iterator:
    def __init__(
        self,
        network: Network,
        hints: list[str],
        addresses: AddressFilter,
        minimise: bool,
        private_zones: Container[bytes] | None,
        clock: Clock,
    ) -> None:
        self.types = addresses.types
        self._hints = hints
        self._addresses = addresses
        self._minimise = minimise
        self._private_zones = private_zones
        self._clock = clock
        self._servers = Servers(clock)
        self._exchanger = Exchanger(network, self._servers, clock)
        self._delegations = Delegations()
        self._hosts: ExpiringCache[tuple[bytes, int], list[str]] = ExpiringCache(CACHE_BYTES)
        self._no_cut: ExpiringCache[bytes, bool] = ExpiringCache(CACHE_BYTES)

    async def fetch(self, name: bytes, rtype: int, work: Work, avoid: tuple[str, ...] = ()) -> Reply:
        return await self._iterate(name, rtype, work, avoid, ())

    def referred_ds(self, name: bytes) -> Reply | None:
        now = self._clock.monotonic()
        delegation = self._delegations.at(name, now)
        return None if delegation is None else delegation.ds_reply(now)

    def signed_cut(self, zone: bytes, name: bytes) -> bytes | None:
        now = self._clock.monotonic()
        for above in reversed(lineage(name)):
            delegation = self._delegations.at(above, now) if len(above) > len(zone) else None
            if delegation is not None:
                return above if delegation.signer == zone else None
        return None

    def cached(self, name: bytes, rtype: int) -> list[str] | None:
        return self._hosts.get((name, rtype), self._clock.monotonic())

    async def look_up(self, name: bytes, rtype: int, work: Work, needed_for: tuple[bytes, ...]) -> list[str]:
        """A name server's addresses. They are not validated, as whatever the server says will be."""
        if name in needed_for or len(needed_for) >= MAX_DEPTH:
            return []
        work.spend_server_lookup()
        target = name
        records = []
        try:
            while True:
                reply = await self._iterate(target, rtype, work, (), (*needed_for, name))
                records += reply.records
                if not reply.unfinished or len(records) > MAX_ALIASES:
                    break
                target = reply.target
        except BudgetSpent:
            raise
        except ResolveError:
            if not needed_for:  # Deeper down, it may have failed only for lack of the names above it.
                self._hosts.put((name, rtype), [], self._clock.monotonic() + FAILURE_SECONDS)
            return []
        rdatas = [rdata for rrset in records if rrset.rtype == rtype for rdata in rrset.rdatas]
        addresses = self._addresses.usable(rdatas[:MAX_ADDRESSES_PER_SET])
        ttl = min((rrset.ttl for rrset in records + reply.authority), default=FAILURE_SECONDS)
        for family in (A, AAAA) if reply.rcode == NXDOMAIN else (rtype,):
            self._hosts.put(
                (name, family), addresses, self._clock.monotonic() + ttl, len(name) + 80 * len(addresses)
            )
        return addresses

    async def _iterate(
        self, name: bytes, rtype: int, work: Work, avoid: tuple[str, ...], needed_for: tuple[bytes, ...]
    ) -> Reply:
        holder = parent(name) if rtype == DS else name
        delegation = self._delegations.closest(holder, self._clock.monotonic()) or await self._prime(work)
        shown = delegation.zone
        step_type = A if self._minimise else 0  # What shortened names are asked with; 0 for not at all.
        steps = 0
        while True:
            zone = delegation.zone
            asked = next_name(name, shown, steps) if step_type else name
            if asked != name and step_type == A and self._no_cut.get(asked, self._clock.monotonic()):
                shown = asked
                continue
            canvass = Canvass(self._exchanger, self._servers, self, delegation, work, avoid, needed_for)
            if asked == name:
                response = await canvass.ask(name, rtype)
            else:
                steps += 1
                try:
                    response = await canvass.ask(asked, step_type, tentative=True)
                except Unreachable:
                    shown = name
                    continue
            if response.kind is Kind.REFERRAL:
                delegation = self._follow(response, delegation, work)
                shown = delegation.zone
            elif asked == name:
                if rtype == DS and step_type != NS and zone != holder and _is_from_child(response):
                    # The server holds the child and a zone further up, but not the parent (RFC 4035 4.2).
                    step_type, shown = NS, zone
                    continue
                return self._read_answer(response, name, rtype, zone, work)
            elif step_type == NS:
                delegation = self._servers_in_answer(response, delegation) or delegation
                shown = asked
            elif response.message.rcode != NXDOMAIN:
                self._no_cut.put(
                    asked, True, min(delegation.expires, self._clock.monotonic() + NO_CUT_SECONDS)
                )
                shown = asked
            elif zone == ROOT and not avoid and _is_signed_denial(response):
                return self._read_answer(response, name, rtype, zone, work)  # RFC 8020
            else:
                shown = name  # Some servers wrongly deny empty non-terminals.

    def _read_answer(self, response: Response, name: bytes, rtype: int, zone: bytes, work: Work) -> Reply:
        reply = scrub(response.message, name, rtype, zone, self._private_zones)
        if reply.aliases and reply.denied:
            reopen(reply)  # The target may lie in a zone that this server only delegates.
        reply.server = response.address
        if work.trace is not None:
            work.note("answer", zone, f"{response.address} answered {describe(name, rtype)}")
        return reply

    def _follow(self, response: Response, above: Delegation, work: Work) -> Delegation:
        servers = referred_servers(response.message, above.zone)
        assert servers is not None
        delegation = read_delegation(
            servers, response.message, above, self._addresses, self._clock.monotonic()
        )
        self._delegations.keep(delegation)
        if work.trace is not None:
            names = ", ".join(sorted(to_text(name) for name in delegation.names))
            work.note("referral", delegation.zone, f"{response.address} refers to {names}")
        return delegation

    def _servers_in_answer(self, response: Response, above: Delegation) -> Delegation | None:
        message = response.message
        for rrset in message.answer:
            if rrset.rtype == NS and rrset.name == message.qname:
                return read_delegation(rrset, message, above, self._addresses, self._clock.monotonic())
        return None

    async def _prime(self, work: Work) -> Delegation:
        """Ask the hinted servers for the current ones (RFC 9609). If none says, the hints will do."""
        now = self._clock.monotonic()
        hinted = Delegation(ROOT, now, float("inf"))
        hinted.hints = self._hints
        try:
            response = await Canvass(self._exchanger, self._servers, self, hinted, work, (), ()).ask(
                ROOT, NS, tentative=True
            )
            root = self._servers_in_answer(response, hinted)
        except Unreachable:
            root = None
        root = root or Delegation(ROOT, now, now + UNPRIMED_SECONDS)
        root.hints = self._hints
        self._delegations.keep(root)
        work.note(
            "referral", ROOT, "the root hints" + (" were primed" if root.names else " are used as they are")
        )
        return root


def _is_from_child(response: Response) -> bool:
    message = response.message
    return any(rrset.rtype == SOA and rrset.name == message.qname for rrset in message.authority) or any(
        rrset.rtype != DS for rrset in message.answer
    )


def _is_signed_denial(response: Response) -> bool:
    return not response.message.answer and any(rrset.signatures for rrset in response.message.authority)
