"""Gets one question answered by one of several upstreams: retries, failover and their limits."""

import asyncio
import time
from typing import Final

from resolver.answer import Budget, Clock
from resolver.errors import ResolveError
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
GIVE_UP_SECONDS = 4.5
MAX_TRIES_PER_UPSTREAM: Final = 3
ANSWERS: Final = frozenset([NOERROR, NXDOMAIN, YXDOMAIN])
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

    __slots__ = (
        "_failure",
        "_flags",
        "_name",
        "_open",
        "_refusal",
        "_routes",
        "_rtype",
        "_tried",
        "_upstreams",
    )

    def __init__(self, upstreams: list[Upstream], name: bytes, rtype: int, flags: int) -> None:
        self._upstreams = upstreams
        self._name = name
        self._rtype = rtype
        self._flags = flags
        self._tried = 0
        self._routes: list[Route] = []  # Follow-ups at the front, and retries at the back.
        self._open: dict[Attempt, Route] = {}
        self._failure: tuple[int, str] | None = None
        self._refusal: Message | None = None

    async def run(self, budget: Budget, clock: Clock, alarms: Alarms) -> Message:
        now = time.monotonic()
        # The budget's clock may not be the real one.
        skew = clock.monotonic() - now
        give_up = now + GIVE_UP_SECONDS
        if budget.deadline - skew < give_up:
            give_up = budget.deadline - skew
        attempts = self._open
        try:
            while True:
                route = self._next_route()
                due = give_up
                if route is not None:
                    budget.spend_query(now + skew)
                    route.tries += 1
                    due = now + route.upstream.patience * route.tries
                elif not attempts:
                    break
                waiter = alarms.set(due if due < give_up else give_up)
                for attempt in attempts:
                    attempt.waiter = waiter
                latest = None if route is None else self._send(route, now, waiter)
                try:
                    await waiter
                finally:
                    del alarms.due[waiter]
                now = time.monotonic()
                for attempt in list(attempts):
                    if attempt.holder is None:
                        latest = None
                        message = self._judge(attempt, attempts.pop(attempt), now)
                        if message is not None:
                            return message
                if latest is not None:
                    self._overdue(latest, now)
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

    def _next_route(self) -> Route | None:
        """A follow-up to a reply, else an upstream not yet asked, else a retry."""
        routes = self._routes
        if self._tried < len(self._upstreams) and (not routes or routes[0].tries):
            upstream = self._upstreams[self._tried]
            self._tried += 1
            return Route(upstream, upstream.channel)
        return routes.pop(0) if routes else None

    def _overdue(self, attempt: Attempt, now: float) -> None:
        route = self._open[attempt]
        if attempt.holder is not None:
            attempt.holder.overdue(attempt)
        route.upstream.failed(TimeoutError("no reply"), attempt.sent_at, now)
        if route.tries < MAX_TRIES_PER_UPSTREAM:
            self._routes.append(route)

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
                if not message.flags & TC and (message.rcode in ANSWERS or self._is_verdict(message)):
                    upstream.succeeded(attempt.sent_at, now)
                    return message
                error = self._follow_up(message, route)
        if route in self._routes:
            self._routes.remove(route)  # It was not silent after all.
        if error is None:
            return None
        if route.channel is upstream.channel:
            upstream.failed(error, attempt.sent_at, now)
        if isinstance(error, WrongDates):
            self._failure = (error.ede, f"upstream {upstream.label}: {error}")
        self._note(upstream, describe(error))
        return None

    def _is_verdict(self, message: Message) -> bool:
        verdicts = FILTERED if self._flags & CD else BOGUS_OR_FILTERED
        return any(code in verdicts for code, _ in message.extended_errors())

    def _follow_up(self, message: Message, route: Route) -> OSError | None:
        """Returns an error if the reply counts against the upstream's health."""
        upstream = route.upstream
        if message.flags & TC:
            if upstream.after_truncation is None or route.channel is upstream.after_truncation:
                return ConnectionError("a truncated reply on a stream")
            self._routes.insert(0, Route(upstream, upstream.after_truncation, route.edns))
            return None
        if message.rcode == FORMERR and message.options is None and route.edns:
            self._routes.insert(0, Route(upstream, route.channel, edns=False))  # RFC 6891 7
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
