"""Puts one question to one server, with the fallbacks to TCP and to plain DNS."""

import errno
from functools import partial
from typing import Protocol

from resolver.answer import Clock
from resolver.errors import BudgetSpent, ResolveError
from resolver.lookup.flights import Flights
from resolver.lookup.work import Work
from resolver.recursion.servers import Servers
from resolver.wire.codes import BADVERS, EDE_OTHER, FORMERR, NOERROR, NOTIMP, NXDOMAIN, TC
from resolver.wire.message import Message, parse_message
from resolver.wire.names import MalformedPacket
from resolver.wire.outgoing import build_query


class Network(Protocol):
    async def exchange(self, address: str, query: bytes, *, tcp: bool, timeout: float) -> bytes:
        """Raises TimeoutError or OSError. It picks the ID and the source port, and checks them."""


class NoReply:
    def __init__(self, reason: str, worth_retrying: bool = False) -> None:
        self.reason = reason
        self.worth_retrying = worth_retrying


class Exchanger:
    def __init__(self, network: Network, servers: Servers, clock: Clock) -> None:
        self._network = network
        self._servers = servers
        self._clock = clock
        # Several copies of a query in flight would give a forger several IDs to hit (RFC 5452 5).
        self._flights: Flights[tuple[str, bytes, int, int], Message | NoReply] = Flights()

    async def ask(
        self, address: str, name: bytes, rtype: int, flags: int, work: Work, tcp: bool = False
    ) -> Message | NoReply:
        job = partial(self._ask, address, name, rtype, flags, work, tcp)
        return await self._flights.run((address, name, rtype, flags), job)

    async def _ask(
        self, address: str, name: bytes, rtype: int, flags: int, work: Work, tcp: bool
    ) -> Message | NoReply:
        edns = tried_edns = self._servers.speaks_edns(address)
        while True:
            message = await self._send(address, build_query(0, name, rtype, flags, edns=edns), work, tcp)
            if isinstance(message, NoReply):
                return message
            # Silence is never taken for a lack of EDNS: dropping packets would then strip signatures.
            if edns and (
                message.rcode == BADVERS or (message.rcode in (FORMERR, NOTIMP) and message.options is None)
            ):
                edns = False  # RFC 6891 7
            elif message.flags & TC:
                if tcp:
                    return NoReply("a truncated reply over TCP")
                tcp = True
            elif message.qname != name or message.qtype != rtype:
                return NoReply("a reply without our question")
            else:
                if tried_edns and not edns and message.rcode in (NOERROR, NXDOMAIN):
                    self._servers.note_no_edns(address)
                return message

    async def _send(self, address: str, query: bytes, work: Work, tcp: bool) -> Message | NoReply:
        started = self._clock.monotonic()
        work.spend_query(started)
        patience = self._servers.timeout(address)
        timeout = 1 + 2 * patience if tcp else patience
        try:
            packet = await self._network.exchange(
                address, query, tcp=tcp, timeout=min(timeout, work.deadline - started)
            )
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):  # No fault of the server's.
                raise ResolveError(EDE_OTHER, "too many queries are waiting") from None
            silent = isinstance(error, TimeoutError)
            if silent and started + timeout > work.deadline:
                raise BudgetSpent("seconds") from None
            self._servers.note_silence(address, patience)
            return NoReply("no reply" if silent else "it cannot be reached", silent)
        if not tcp:
            self._servers.note_reply(address, self._clock.monotonic() - started)
        try:
            return parse_message(packet)
        except MalformedPacket:
            return NoReply("a malformed reply")
