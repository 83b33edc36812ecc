"""Follows referrals from the root down to the servers that hold a name (RFC 1034 5.3.3)."""

from collections.abc import Container
from contextlib import suppress
from typing import Final

from feeds.names import to_text
from resolver.answer import Clock
from resolver.dnssec.signatures import describe
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.reply import Reply, scrub, way_down
from resolver.lookup.work import Work
from resolver.recursion.addresses import AddressFilter
from resolver.recursion.canvass import Canvass, Response, Unreachable
from resolver.recursion.classify import Kind, gather_strays, is_from_child, referred_servers
from resolver.recursion.delegations import Delegation, Delegations, read_delegation
from resolver.recursion.exchange import Exchanger, Network
from resolver.recursion.hosts import Hosts
from resolver.recursion.minimise import next_name
from resolver.recursion.servers import Servers
from resolver.wire.codes import DS, NS, NXDOMAIN, A
from resolver.wire.message import Message
from resolver.wire.names import ROOT, parent

NO_CUT_BYTES: Final = 1 << 20
NO_CUT_SECONDS: Final = 300.0
UNPRIMED_SECONDS: Final = 60.0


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
        self._hints = hints
        self._addresses = addresses
        self._minimise = minimise
        self._private_zones = private_zones
        self._clock = clock
        self._servers = Servers(clock)
        self._exchanger = Exchanger(network, self._servers, clock)
        self._delegations = Delegations()
        self._hosts = Hosts(self._iterate, self._delegations, addresses, clock)
        self._no_cut: ExpiringCache[bytes, bool] = ExpiringCache(NO_CUT_BYTES)

    async def fetch(self, name: bytes, rtype: int, work: Work, avoid: tuple[str, ...] = ()) -> Reply:
        referred = self.referred_ds(name) if rtype == DS and not avoid else None
        if referred is not None and referred.records:
            referred.server = "the referral"
            return referred
        return await self._iterate(name, rtype, work, avoid, ())

    def referred_ds(self, name: bytes) -> Reply | None:
        now = self._clock.monotonic()
        delegation = self._delegations.at(name, now)
        return None if delegation is None else delegation.ds_reply(now)

    def signed_cut(self, zone: bytes, name: bytes) -> bytes | None:
        now = self._clock.monotonic()
        for above in way_down(zone, name):
            delegation = self._delegations.at(above, now)
            if delegation is not None:
                return above if delegation.signer == zone else None
        return None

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
            canvass = Canvass(
                self._exchanger, self._servers, self._hosts, delegation, work, avoid, needed_for
            )
            if asked == name:
                response = await canvass.ask(name, rtype)
            else:
                steps += 1
                try:
                    response = await canvass.ask(asked, step_type, tentative=True)
                except Unreachable:
                    if step_type == A and canvass.met_only_errors():
                        step_type = NS  # Try the older form (RFC 7816) before revealing the whole name.
                    else:
                        shown = name
                    continue
            message = response.message
            if response.kind is Kind.REFERRAL:
                delegation = self._follow(response, delegation, work)
                shown = delegation.zone
            elif asked == name:
                if rtype != DS or step_type == NS or zone == holder or not is_from_child(message):
                    break
                # The server holds the child and a zone further up, but not the parent (RFC 4035 4.2).
                step_type, shown = NS, zone
            elif message.rcode == NXDOMAIN:
                is_proven = not message.answer and any(rrset.signatures for rrset in message.authority)
                if zone == ROOT and is_proven and not avoid:
                    break  # RFC 8020
                shown = name  # Other servers may wrongly deny an empty non-terminal.
            else:
                shown = asked
                if step_type == NS:
                    delegation = self._servers_in_answer(message, delegation) or delegation
                else:
                    expires = min(delegation.expires, self._clock.monotonic() + NO_CUT_SECONDS)
                    self._no_cut.put(asked, True, expires, len(asked))

        if delegation.child_names is None and zone != ROOT and delegation.unlisted(message.authority):
            await self._ask_for_more_servers(response.address, delegation, work)
        gather_strays(message)
        # The target of an alias may lie in a zone that this server only delegates, so it is asked for anew.
        reply = scrub(message, name, rtype, zone, self._private_zones, single_alias=True)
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

    async def _ask_for_more_servers(self, address: str, delegation: Delegation, work: Work) -> None:
        """An NS set that we did not ask for is not believed, but it can show that the parent's is short."""
        delegation.child_names = []
        message = await self._exchanger.ask(address, delegation.zone, NS, 0, work)
        if isinstance(message, Message):
            delegation.child_names = delegation.unlisted(message.answer)
            self._delegations.keep(delegation)

    def _servers_in_answer(self, message: Message, above: Delegation) -> Delegation | None:
        for rrset in message.answer:
            if rrset.rtype == NS and rrset.name == message.qname:
                return read_delegation(rrset, message, above, self._addresses, self._clock.monotonic())
        return None

    async def _prime(self, work: Work) -> Delegation:
        """Ask the hinted servers for the current ones (RFC 9609). If none says, the hints will do."""
        now = self._clock.monotonic()
        root = Delegation(ROOT, now, now + UNPRIMED_SECONDS)
        root.hints = self._hints
        canvass = Canvass(self._exchanger, self._servers, self._hosts, root, work, (), ())
        with suppress(Unreachable):
            response = await canvass.ask(ROOT, NS, tentative=True)
            root = self._servers_in_answer(response.message, root) or root
            work.note("referral", ROOT, f"{response.address} lists {len(root.names)} root servers")
        root.hints = self._hints
        self._delegations.keep(root)
        return root
