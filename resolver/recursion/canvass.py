"""Goes round one zone's servers until one of them gives a usable reply."""

import random
from typing import Final, NamedTuple

from feeds.names import to_text
from resolver.errors import ResolveError
from resolver.lookup.work import Work
from resolver.recursion.classify import Kind, classify, complaint
from resolver.recursion.delegations import Delegation
from resolver.recursion.exchange import Exchanger, NoReply
from resolver.recursion.hosts import Hosts
from resolver.recursion.servers import ERROR_WEIGHT, Servers
from resolver.wire.codes import CD, EDE_NO_REACHABLE_AUTHORITY, RA, RD
from resolver.wire.message import Message
from resolver.wire.names import is_within

# A delegation to many names that do not exist must not turn us into an amplifier (CVE-2020-12662).
MAX_FRUITLESS_LOOKUPS: Final = 5
MAX_TENTATIVE_TRIES: Final = 3


class Response(NamedTuple):
    kind: Kind
    message: Message
    address: str


class Unreachable(ResolveError):
    """None of a zone's servers gave a usable reply."""


class Canvass:
    """One question to one zone. It tries known addresses, then finds more, then retries the silent ones."""

    def __init__(
        self,
        exchanger: Exchanger,
        servers: Servers,
        hosts: Hosts,
        delegation: Delegation,
        work: Work,
        avoid: tuple[str, ...],
        needed_for: tuple[bytes, ...],
    ) -> None:
        self._exchanger = exchanger
        self._servers = servers
        self._hosts = hosts
        self._delegation = delegation
        self._work = work
        self._needed_for = needed_for
        self._tried = set(avoid)
        self._silent: list[str] = []
        self._second_best: Response | None = None
        self._complaint = "its servers have no usable address"
        self._tentative = False

    async def ask(self, name: bytes, rtype: int, tentative: bool = False) -> Response:
        """A `tentative` question is one that we can do without, and that sound servers may refuse."""
        self._tentative = tentative
        delegation = self._delegation
        glue = [address for addresses in delegation.glue.values() for address in addresses]
        response = (
            await self._try_each(glue, name, rtype)
            or await self._try_each(delegation.hints, name, rtype)
            or await self._try_by_name(delegation.names, name, rtype)
            or await self._try_by_name(delegation.child_names or [], name, rtype)
        )
        if response is None and not tentative:
            for tcp in (False, True):
                silent, self._silent = self._silent, []
                self._tried.difference_update(silent)
                response = response or await self._try_each(silent, name, rtype, tcp)
            response = response or await self._settle(name, rtype)
        if response is None:
            zone = to_text(delegation.zone)
            raise Unreachable(EDE_NO_REACHABLE_AUTHORITY, f"no server of {zone} answers: {self._complaint}")
        return response

    def met_only_errors(self) -> bool:
        return bool(self._tried) and not self._silent

    async def _try_by_name(self, hosts: list[bytes], name: bytes, rtype: int) -> Response | None:
        zone = self._delegation.zone
        hosts = random.sample(hosts, len(hosts))
        hosts.sort(key=lambda host: is_within(host, zone))
        wanted = [(host, family) for family in self._hosts.types for host in hosts]
        known = [address for host, family in wanted for address in self._hosts.cached(host, family) or ()]
        response = await self._try_each(known, name, rtype)
        fruitless = 0
        for host, family in wanted:
            if response is not None or fruitless == MAX_FRUITLESS_LOOKUPS or self._has_tried_enough():
                break
            # Only the zone's own servers know the addresses of hosts inside it.
            if is_within(host, zone) and (self._silent or not self._tried or self._tentative):
                continue
            addresses = self._hosts.cached(host, family)
            if addresses is None:
                addresses = await self._hosts.look_up(host, family, self._work, self._needed_for)
                fruitless += not addresses
            response = await self._try_each(addresses, name, rtype)
        # A host's own zone may be wrong about it, where the glue for that zone is right.
        glue = [] if response else [address for host in hosts for address in self._hosts.glue_for(host)]
        return response or await self._try_each(glue, name, rtype)

    async def _try_each(
        self, addresses: list[str], name: bytes, rtype: int, tcp: bool = False
    ) -> Response | None:
        zone = self._delegation.zone
        while not self._has_tried_enough():
            untried = [address for address in addresses if address not in self._tried]
            address = self._servers.best(untried, zone)
            if address is None:
                if untried and not self._tried:
                    self._complaint = "they failed a moment ago"
                break
            self._tried.add(address)
            message = await self._exchanger.ask(address, name, rtype, 0, self._work, tcp)
            if isinstance(message, NoReply):
                if message.worth_retrying:
                    self._silent.append(address)
                self._note_failure(address, message.reason, 1)
                continue
            kind = classify(message, zone)
            if kind is Kind.ANSWER or kind is Kind.REFERRAL:
                self._servers.note_success(address, zone)
                return Response(kind, message, address)
            if kind is Kind.CACHED or kind is Kind.EMPTY or message.flags & RA:
                self._second_best = Response(kind, message, address)
                self._note_failure(address, complaint(kind, message), 0)
            else:
                self._note_failure(address, complaint(kind, message), 0 if self._tentative else ERROR_WEIGHT)
        return None

    async def _settle(self, name: bytes, rtype: int) -> Response | None:
        """With nothing better, believe a delegated server that does not claim authority."""
        if self._second_best is None:
            return None
        kind, message, address = self._second_best
        if message.flags & RA:
            again = await self._exchanger.ask(address, name, rtype, RD | CD, self._work)
            if isinstance(again, NoReply):
                return None
            kind, message = classify(again, self._delegation.zone), again
        if kind is Kind.LAME or kind is Kind.ERROR:
            self._note_failure(address, complaint(kind, message), ERROR_WEIGHT)
            return None
        return Response(kind if kind is Kind.REFERRAL else Kind.ANSWER, message, address)

    def _has_tried_enough(self) -> bool:
        return self._tentative and len(self._tried) >= MAX_TENTATIVE_TRIES

    def _note_failure(self, address: str, reason: str, weight: float) -> None:
        self._complaint = f"{address}: {reason}"
        self._work.note("server_failed", self._delegation.zone, self._complaint)
        if weight:
            self._servers.note_failure(address, self._delegation.zone, weight)
