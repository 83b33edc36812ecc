"""The connections to one server: opened on demand, shared, and replaced when they age or go silent."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Final

from resolver.upstreams.attempt import Attempt

MAX_CONNECTIONS: Final = 32
# NAT routers forget an idle connection without telling either end.
IDLE_SECONDS: Final = 60.0
CLOSED: Final = "the upstream is no longer in use"


class Connection(asyncio.Protocol):
    """Carries many attempts at once. A subclass frames the queries and calls `answer` with each reply."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.pending: dict[int, Attempt] = {}
        self.expires = time.monotonic() + IDLE_SECONDS
        self.heard_at = 0.0
        self.retired = False
        self.channel: Channel | None = None
        self.transport: asyncio.BaseTransport | None = None

    def transmit(self, attempt: Attempt) -> None:
        """Calls `hold`, then sends the query."""
        raise NotImplementedError

    def hold(self, key: int, attempt: Attempt) -> None:
        attempt.key = key
        attempt.holder = self
        self.pending[key] = attempt

    def heard(self) -> None:
        self.heard_at = time.monotonic()
        self.expires = self.heard_at + IDLE_SECONDS

    def answer(self, key: int, reply: bytes) -> None:
        """For transports on which a stray or forged reply may precede the real one."""
        attempt = self.pending.get(key)
        if attempt is not None and attempt.is_answered_by(reply):
            del self.pending[key]
            attempt.finish(reply)
            self._freed()

    def conclude(self, key: int, reply: bytes, problem: str = "") -> None:
        """For transports with a stream for each query, where nothing else can follow."""
        attempt = self.pending.pop(key, None)
        if attempt is None:
            return
        if not problem and attempt.is_answered_by(reply):
            attempt.finish(reply)
        else:
            attempt.finish(b"", ConnectionError(problem or "the reply is not for our question"))
        self._freed()

    def hand_back(self, key: int, error: OSError) -> None:
        """Servers close idle and long-lived connections as they please: that is worth one more try."""
        attempt = self.pending.pop(key)
        if attempt.may_resend and self.heard_at and self.channel is not None:
            # Some servers take only a few queries on each connection, so progress earns another try.
            attempt.may_resend = self.heard_at > attempt.sent_at
            self.channel.send(attempt)
        else:
            attempt.finish(b"", error)

    def forget(self, attempt: Attempt) -> None:
        del self.pending[attempt.key]
        self._freed()

    def overdue(self, attempt: Attempt) -> None:
        if self.heard_at < attempt.sent_at:
            self.retire()

    def retire(self) -> None:
        """Takes no more queries, and closes once those in flight have ended."""
        if not self.retired:
            self.retired = True
            if self.channel is not None:
                self.channel.open.remove(self)
                self.channel.retiring.add(self)
        self._freed()

    def fail(self, error: OSError) -> None:
        self.retire()
        while self.pending:
            self.hand_back(next(iter(self.pending)), error)
        self._freed()

    def hang_up(self) -> None:
        transport, self.transport = self.transport, None
        if transport is not None:
            transport.abort()  # type: ignore[attr-defined]  # Stream and datagram transports both have it.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self.transport = None
        self.fail(exc if isinstance(exc, OSError) else ConnectionError("the server closed the connection"))

    def _freed(self) -> None:
        channel = self.channel
        if self.retired and not self.pending:
            self.hang_up()
            if channel is not None:
                channel.retiring.discard(self)
        if channel is not None and channel.queue:
            channel.dispatch()


class Channel:
    def __init__(self, dial: Callable[[], Awaitable[Connection]]) -> None:
        self.open: list[Connection] = []
        self.retiring: set[Connection] = set()
        self.queue: dict[Attempt, None] = {}
        self._dial = dial
        self._dialling: asyncio.Task[None] | None = None
        self._dispatching = False
        self._closed = False

    def send(self, attempt: Attempt) -> None:
        connection = self._with_room(attempt.sent_at)
        if connection is not None:
            connection.transmit(attempt)
        elif self._closed:
            attempt.finish(b"", ConnectionError(CLOSED))
        else:
            attempt.holder = self
            self.queue[attempt] = None
            self._grow()

    def dispatch(self) -> None:
        if self._dispatching:
            return
        self._dispatching = True
        now = time.monotonic()
        while self.queue and (connection := self._with_room(now)) is not None:
            connection.transmit(self._dequeue())
        self._dispatching = False
        self._grow()

    def forget(self, attempt: Attempt) -> None:
        del self.queue[attempt]

    def overdue(self, attempt: Attempt) -> None:
        """Dialling has its own time limit."""

    def close(self) -> None:
        self._closed = True
        error = ConnectionError(CLOSED)
        if self._dialling is not None:
            self._dialling.cancel()
        self._fail_queue(error)
        for connection in [*self.open, *self.retiring]:
            connection.channel = None
            connection.fail(error)
        self.open.clear()
        self.retiring.clear()

    def _with_room(self, now: float) -> Connection | None:
        for connection in self.open:
            if now > connection.expires:
                connection.retire()
                return self._with_room(now)
            if len(connection.pending) < connection.capacity:
                return connection
        return None

    def _dequeue(self) -> Attempt:
        attempt = next(iter(self.queue))
        del self.queue[attempt]
        return attempt

    def _fail_queue(self, error: OSError) -> None:
        while self.queue:
            self._dequeue().finish(b"", error)

    def _grow(self) -> None:
        if self.queue and self._dialling is None and len(self.open) < MAX_CONNECTIONS:
            self._dialling = asyncio.get_running_loop().create_task(self._connect())

    async def _connect(self) -> None:
        try:
            connection = await self._dial()
            if connection.retired:
                raise ConnectionError("the server closed the connection")
        except OSError as error:
            if not self.open:
                self._fail_queue(error)
            return
        finally:
            self._dialling = None
        connection.channel = self
        self.open.append(connection)
        self.dispatch()
