"""Asks other resolvers: the upstreams, or the servers of a [[forward]] zone."""

import asyncio
from collections.abc import Awaitable, Container
from typing import Any, Final, Protocol

from resolver.answer import Budget, Clock
from resolver.errors import ResolveError
from resolver.lookup.loops import LoopProbes
from resolver.lookup.reply import Reply, scrub
from resolver.lookup.work import Work
from resolver.wire.codes import (
    EDE_BLOCKED,
    EDE_FILTERED,
    EDE_OTHER,
    EDE_SIGNATURE_EXPIRED,
    EDE_SIGNATURE_NOT_YET_VALID,
    NXDOMAIN,
    TXT,
)
from resolver.wire.message import Message
from resolver.wire.names import parent

TLSA: Final = 52
DATE_ERRORS: Final = (EDE_SIGNATURE_EXPIRED, EDE_SIGNATURE_NOT_YET_VALID)
LOOP_TEXT: Final = "forwarding loop: the upstream sends this query back to us"
# A looped query waits for itself until a time-out, so a quick failure is no sign of a loop.
SLOW_FAILURE_SECONDS: Final = 0.5
PROBE_INTERVAL_SECONDS: Final = 60.0
LOOP_MEMORY_SECONDS: Final = 180.0
MAX_BLOCK_TEXT: Final = 120


class Pool(Protocol):
    def ask(self, name: bytes, rtype: int, budget: Budget) -> Awaitable[Message]: ...

    def health(self) -> list[Any]: ...

    def close(self) -> None: ...


class Forwarder:
    def __init__(
        self,
        zone: bytes,
        pool: Pool,
        private_zones: Container[bytes] | None,
        probes: LoopProbes,
        clock: Clock,
    ) -> None:
        self.zone = zone
        self.pool = pool
        self.fails_by_dates = False  # Whether certificates were last refused for their dates.
        self._private_zones = private_zones
        self._probes = probes
        self._clock = clock
        self._probe: asyncio.Task[None] | None = None
        self._next_probe = float("-inf")
        self._loops_until = float("-inf")

    async def fetch(self, name: bytes, rtype: int, work: Work, avoid: tuple[str, ...] = ()) -> Reply:
        started = self._clock.monotonic()
        try:
            message = await self.pool.ask(name, rtype, work)
        except ResolveError as error:
            self.fails_by_dates = error.ede in DATE_ERRORS
            self._suspect_loop(name, started)
            if self.loops_back():
                raise ResolveError(EDE_OTHER, LOOP_TEXT) from None
            raise
        self.fails_by_dates = False
        if message.options:
            for code, text in message.extended_errors():
                if EDE_BLOCKED <= code <= EDE_FILTERED:
                    return _blocked(name, rtype, code, text)
        return scrub(message, name, rtype, self.zone, self._private_zones)

    def referred_ds(self, name: bytes) -> Reply | None:
        return None

    def signed_cut(self, zone: bytes, name: bytes) -> bytes | None:
        return None

    def loops_back(self) -> bool:
        return self._clock.monotonic() < self._loops_until

    def close(self) -> None:
        if self._probe is not None:
            self._probe.cancel()
        self.pool.close()

    def _suspect_loop(self, name: bytes, started: float) -> None:
        now = self._clock.monotonic()
        if now >= self._next_probe and (now - started >= SLOW_FAILURE_SECONDS or self.loops_back()):
            self._next_probe = now + PROBE_INTERVAL_SECONDS
            # A sibling of the failed name takes the same route through the upstream's rules.
            sibling = self._probes.name_below(name if name == self.zone else parent(name))
            self._probe = asyncio.create_task(self._send_probe(sibling))

    async def _send_probe(self, name: bytes) -> None:
        try:
            message = await self.pool.ask(name, TXT, Budget(self._clock.monotonic()))
        except ResolveError:
            return
        looped = self._probes.came_back(name, message)
        self._loops_until = self._clock.monotonic() + LOOP_MEMORY_SECONDS if looped else float("-inf")


def _blocked(name: bytes, rtype: int, code: int, text: str) -> Reply:
    """Whatever the upstream put in place of the real answer is dropped, as it cannot be validated."""
    reason = "blocked by the upstream" + (f": {text[:MAX_BLOCK_TEXT]}" if text else "")
    if rtype == TLSA:  # An unproven denial would turn DANE off (RFC 7672 2.2).
        raise ResolveError(code, reason)
    reply = Reply(name, rtype)
    reply.rcode = NXDOMAIN
    reply.ede = code
    reply.ede_text = reason
    return reply
