"""Answers one question: routes it, follows its aliases and has each step validated."""

import asyncio
from collections.abc import Callable
from typing import Any, Final, Protocol

from feeds.names import to_text
from resolver.answer import Answer, Clock
from resolver.dnssec.chain import Chain
from resolver.dnssec.clock_watch import CLOCK_STEP_SECONDS
from resolver.dnssec.validator import Validator
from resolver.errors import ResolveError
from resolver.lookup.forwarder import DATE_ERRORS, Forwarder
from resolver.lookup.loops import LoopProbes
from resolver.lookup.reply import MAX_ALIASES, Reply, too_many_aliases
from resolver.lookup.source import Source, fetch_valid
from resolver.lookup.work import Event, Work
from resolver.policy.special_zones import special_answer, special_zone
from resolver.wire.codes import TXT
from resolver.wire.message import RRset
from resolver.wire.names import is_within

# RFC 5011 2.3 asks for a look at the root's keys no more than hourly, and at least twice in their TTL.
ANCHOR_CHECK_SECONDS = 6 * 3600.0
UNDATED_TTL: Final = 30


class Memory(Protocol):
    """Keeps parts of validated replies that can answer other questions too."""

    def remember(self, reply: Reply, now: float) -> None: ...

    def recall(self, name: bytes, rtype: int, now: float) -> Reply | None: ...


class Route:
    """The source of public names, and the validator of its replies."""

    def __init__(self, source: Source, validator: Validator | None, memories: list[Memory]) -> None:
        self.source = source
        self.validator = validator
        self.memories = memories

    def recall(self, name: bytes, rtype: int, now: float) -> Reply | None:
        return next(filter(None, (memory.recall(name, rtype, now) for memory in self.memories)), None)


class Resolver:
    def __init__(
        self,
        new_route: Callable[[bool], Route],
        private: dict[bytes, Forwarder],
        time_servers: tuple[bytes, ...],
        probes: LoopProbes,
        clock: Clock,
        special_zones: bool,
    ) -> None:
        """`new_route` takes whether to check dates. The route that does not is for `time_servers` alone."""
        self._new_route = new_route
        self._public = public = new_route(True)
        self._undated = new_route(False)
        self._clock_offset = clock.time() - clock.monotonic()
        self._private = private
        self._time_servers = time_servers
        self._probes = probes
        self._special_zones = special_zones
        self._clock = clock
        self._upstream = public.source if isinstance(public.source, Forwarder) else None
        self._forwarders = [*([self._upstream] if self._upstream else []), *private.values()]

    async def resolve(
        self, name: bytes, rtype: int, checking_disabled: bool = False, trace: list[Event] | None = None
    ) -> Answer:
        if rtype == TXT and (probe_answer := self._probes.answer(name)):
            return probe_answer
        now = self._clock.monotonic()
        offset = self._clock.time() - now
        # The monotonic clock stands still while a laptop sleeps, so what was cached may have expired unseen.
        if offset - self._clock_offset > CLOCK_STEP_SECONDS:
            self._public, self._undated = self._new_route(True), self._new_route(False)
        self._clock_offset = offset
        work = Work(now, trace)
        try:
            return await self._follow_aliases(self._public, name, rtype, checking_disabled, work)
        except ResolveError as error:
            if error.ede not in DATE_ERRORS or not any(is_within(name, zone) for zone in self._time_servers):
                raise
        # A machine that boots with a wrong clock needs its time server's address to put it right.
        work.note("insecure", name, "it is in dnssec.time_servers, so it is checked again without dates")
        answer = await self._follow_aliases(self._undated, name, rtype, checking_disabled, work)
        answer.secure = False
        for rrset in answer.records + answer.authority:
            rrset.ttl = min(rrset.ttl, UNDATED_TTL)
        return answer

    def is_private(self, name: bytes) -> bool:
        return bool(self._private) and self._forwarder_for(name) is not None

    def loops_back(self, name: bytes) -> bool:
        """Whether the servers that we would ask are known to send our queries back to us."""
        forwarder = self._forwarder_for(name) or self._upstream
        return forwarder is not None and forwarder.loops_back()

    def health(self) -> dict[str, Any]:
        loops = [to_text(forwarder.zone) for forwarder in self._forwarders if forwarder.loops_back()]
        clock_suspect = (self._upstream is not None and self._upstream.fails_by_dates) or (
            self._chain is not None and self._chain.verifier.clock_watch.is_suspect()
        )
        problems = [
            f"Forwarding loop: the servers for {'all names' if zone == '.' else zone} send queries back to "
            "this resolver. Remove the rule at one end."
            for zone in loops
        ]
        if clock_suspect:
            problems.append(
                "This machine's clock looks wrong: signatures or certificates are out of date by it. "
                "Names in dnssec.time_servers still resolve, so that it can be set."
            )
        if self._chain is not None:
            problems += self._chain.anchors.problems()
        return {
            "upstreams": [row for forwarder in self._forwarders for row in forwarder.pool.health()],
            "clock_suspect": clock_suspect,
            "forwarding_loops": loops,
            "problems": problems,
        }

    async def maintain(self) -> None:
        """Keep an idle resolver's root anchors current. Runs until it is cancelled."""
        while True:
            await asyncio.sleep(ANCHOR_CHECK_SECONDS)
            if self._chain is not None:
                await self._chain.refresh_root()

    def close(self) -> None:
        for forwarder in self._forwarders:
            forwarder.close()
        if isinstance(self._undated.source, Forwarder):
            self._undated.source.close()

    @property
    def _chain(self) -> Chain | None:
        return None if self._public.validator is None else self._public.validator.chain

    async def _follow_aliases(
        self, route: Route, name: bytes, rtype: int, checking_disabled: bool, work: Work
    ) -> Answer:
        validator = None if checking_disabled else route.validator
        memories = None if checking_disabled else route.memories
        earlier: Reply | None = None
        while True:
            forwarder = self._forwarder_for(name) if self._private else None
            if forwarder is not None:
                work.note("insecure", name, "it is in a [[forward]] zone, which is private and not validated")
                reply = await forwarder.fetch(name, rtype, work)
            elif earlier is not None and self._special_zones and (zone := special_zone(name)):
                work.note("insecure", name, "it is a special-use name, which is never sent upstream")
                reply = _special_reply(name, rtype, zone)
            elif memories and (recalled := route.recall(name, rtype, self._clock.monotonic())):
                reply = recalled
            else:
                if validator is None:
                    reply = await route.source.fetch(name, rtype, work)
                else:
                    reply = await fetch_valid(route.source, name, rtype, work, validator.validate)
                for memory in memories or ():
                    memory.remember(reply, self._clock.monotonic())
            if earlier is not None:
                _prepend(earlier, reply)
            if not reply.unfinished:
                return reply
            name = reply.target
            earlier = reply

    def _forwarder_for(self, name: bytes) -> Forwarder | None:
        while True:
            forwarder = self._private.get(name)
            if forwarder is not None or not name[0]:
                return forwarder
            name = name[name[0] + 1 :]


def _special_reply(name: bytes, rtype: int, zone: bytes) -> Reply:
    ruling = special_answer(name, rtype, zone)
    reply = Reply(name, rtype)
    reply.rcode, reply.authority = ruling.rcode, ruling.authority(name)
    if ruling.rdatas:
        reply.records = [RRset(name, rtype, ruling.ttl, ruling.rdatas)]
    return reply


def _prepend(earlier: Reply, reply: Reply) -> None:
    reply.aliases += earlier.aliases
    if reply.aliases > MAX_ALIASES:
        raise too_many_aliases()
    reply.records = _distinct(earlier.records + reply.records)
    reply.authority = _distinct(reply.authority + earlier.authority)
    reply.secure = reply.secure and earlier.secure
    if reply.ede < 0:
        reply.ede, reply.ede_text = earlier.ede, earlier.ede_text


def _distinct(rrsets: list[RRset]) -> list[RRset]:
    return list({(rrset.name, rrset.rtype): rrset for rrset in rrsets}.values())
