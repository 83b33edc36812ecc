"""Gets one question answered by one of several upstreams: retries, failover and their limits."""

import asyncio
import time
from typing import Final

from resolver.answer import Budget, Clock, ResolveError
from resolver.upstreams.attempt import Alarms, Attempt
from resolver.upstreams.channel import Channel
from resolver.upstreams.trust import WrongDates
from resolver.upstreams.upstream import Upstream, describe
from resolver.wire import codes
from resolver.wire.codes import CD, FORMERR, HEADER_BYTES, NOERROR, NXDOMAIN, SERVFAIL, TC, YXDOMAIN
from resolver.wire.message import Message, parse_message
from resolver.wire.names import MalformedPacket
from resolver.wire.outgoing import build_query

# Under the five seconds that stub resolvers wait, so that they hear why.
GIVE_UP_SECONDS: Final = 4.5
MAX_TRIES_PER_UPSTREAM: Final = 3
RCODE_NAMES: Final = {1: "FORMERR", 2: "SERVFAIL", 4: "NOTIMP", 5: "REFUSED"}
# Extended errors with which a validating or filtering resolver fails a name on purpose.
FILTERED: Final = frozenset(range(codes.EDE_BLOCKED, codes.EDE_FILTERED + 1))
BOGUS_OR_FILTERED: Final = FILTERED.union(range(codes.EDE_BOGUS, codes.EDE_NSEC_MISSING + 1))


class Route:
    """A way to put the question to an upstream."""

    __slots__ = ("channel", "edns", "tries", "upstream")

    def __init__(self, upstream: Upstream, channel: Channel, edns: bool = True) -> None:
        self.upstream = upstream
        self.channel = channel
        self.edns = edns
        self.tries = 0


class Inquiry:
    """An overdue attempt stays open while the next is made, so a slow answer still counts."""

    __slots__ = ("_failure", "_flags", "_name", "_open", "_refusal", "_routes", "_rtype")

    def __init__(self, name: bytes, rtype: int, flags: int) -> None:
        self._name = name
        self._rtype = rtype
        self._flags = flags
        self._routes: list[Route] = []
        self._open: dict[Attempt, Route] = {}
        self._failure: tuple[int, str] | None = None
        self._refusal: Message | None = None

    async def run(self, upstreams: list[Upstream], budget: Budget, clock: Clock, alarms: Alarms) -> Message:
        loop = asyncio.get_running_loop()
        now = time.monotonic()
        give_up = now + min(GIVE_UP_SECONDS, budget.deadline - clock.monotonic())
        untried = iter(upstreams)
        attempts = self._open
        retries: list[Route] = []
        try:
            while True:
                if self._routes:
                    route: Route | None = self._routes.pop()
                elif (upstream := next(untried, None)) is not None:
                    route = Route(upstream, upstream.channel)
                else:
                    route = retries.pop(0) if retries else None
                if route is not None:
                    budget.spend_query(clock.monotonic())
                    route.tries += 1
                    waiter = alarms.set(loop, min(give_up, now + route.upstream.patience() * route.tries))
                elif attempts:
                    waiter = alarms.set(loop, give_up)
                else:
                    break
                for attempt in attempts:
                    attempt.waiter = waiter
                latest = None if route is None else self._send(route, now, waiter)
                try:
                    await waiter
                finally:
                    del alarms.due[waiter]
                now = time.monotonic()
                ended = [attempt for attempt in attempts if attempt.holder is None]
                for attempt in ended:
                    message = self._judge(attempt, attempts.pop(attempt), now)
                    if message is not None:
                        return message
                if route is not None and latest is not None and latest.holder is not None and not ended:
                    latest.holder.overdue(latest)
                    route.upstream.failed(TimeoutError("no reply"), latest.sent_at, now)
                    if route.tries < MAX_TRIES_PER_UPSTREAM:
                        retries.append(route)
                elif retries:
                    retries = [retry for retry in retries if retry in attempts.values()]
                if now >= give_up:
                    break
        finally:
            for attempt in attempts:
                attempt.abandon()
        if self._refusal is not None:
            return self._refusal
        raise ResolveError(
            *self._failure or (codes.EDE_NO_REACHABLE_AUTHORITY, "no upstream replied in time")
        )

    def _send(self, route: Route, now: float, waiter: "asyncio.Future[None]") -> Attempt:
        upstream = route.upstream
        upstream.queries += 1
        query = build_query(0, self._name, self._rtype, self._flags, edns=route.edns, padded=upstream.padded)
        attempt = Attempt(query, HEADER_BYTES + len(self._name) + 4, now, waiter)
        self._open[attempt] = route
        route.channel.send(attempt)
        return attempt

    def _judge(self, attempt: Attempt, route: Route, now: float) -> Message | None:
        """Returns the message if it settles the question. Otherwise notes why not, or what to try next."""
        upstream = route.upstream
        error = attempt.error
        if error is None:
            try:
                message = parse_message(attempt.reply)
            except MalformedPacket as problem:
                error = ConnectionError(f"a malformed reply: {problem}")
            else:
                if not message.flags & TC and self._settles(message):
                    upstream.succeeded(attempt.sent_at, now)
                    return message
                error = self._follow_up(message, route)
        if error is None:
            return None
        if route.channel is upstream.channel:
            upstream.failed(error, attempt.sent_at, now)
        if isinstance(error, WrongDates):
            self._failure = (error.ede, f"upstream {upstream.label}: {error}")
        self._note(upstream, describe(error))
        return None

    def _settles(self, message: Message) -> bool:
        rcode = message.rcode
        if rcode in (NOERROR, NXDOMAIN, YXDOMAIN):
            return True
        verdicts = FILTERED if self._flags & CD else BOGUS_OR_FILTERED
        return any(code in verdicts for code, _ in message.extended_errors())

    def _follow_up(self, message: Message, route: Route) -> OSError | None:
        """Returns an error if the reply counts against the upstream's health."""
        upstream = route.upstream
        if message.flags & TC:
            if upstream.after_truncation is None or route.channel is upstream.after_truncation:
                return ConnectionError("a truncated reply on a stream")
            self._routes.append(Route(upstream, upstream.after_truncation, route.edns))
            return None
        if message.rcode == FORMERR and message.options is None and route.edns:
            self._routes.append(Route(upstream, route.channel, edns=False))  # RFC 6891 7
            return None
        if not self._flags & CD:
            self._refusal = message
        answered = f"answered {RCODE_NAMES.get(message.rcode, f'rcode {message.rcode}')}"
        if message.rcode != SERVFAIL:
            return ConnectionError(answered)
        self._note(upstream, answered)  # More likely the name's fault than the upstream's.
        return None

    def _note(self, upstream: Upstream, problem: str) -> None:
        self._failure = self._failure or (codes.EDE_NETWORK_ERROR, f"upstream {upstream.label}: {problem}")
