"""One query on its way to one server, and the single timer that watches them all."""

import asyncio
import time
from typing import Final, Protocol

from resolver.wire.codes import FORMERR, HEADER_BYTES, NOTIMP, REFUSED, SERVFAIL

TICK_SECONDS: Final = 0.025


class Holder(Protocol):
    """The connection that carries an attempt, or the channel in whose queue it waits for one."""

    def forget(self, attempt: "Attempt") -> None: ...

    def overdue(self, attempt: "Attempt") -> None: ...


class Attempt:
    """Several attempts at one question can share a waiter, so that whichever ends first wakes the asker."""

    __slots__ = (
        "error",
        "holder",
        "key",
        "may_resend",
        "query",
        "question_end",
        "reply",
        "sent_at",
        "waiter",
    )

    def __init__(self, query: bytes, question_end: int, now: float, waiter: "asyncio.Future[None]") -> None:
        self.query = query
        self.question_end = question_end
        self.sent_at = now
        self.waiter = waiter
        self.holder: Holder | None = None  # None once it has ended.
        self.key = 0
        self.may_resend = True
        self.reply = b""
        self.error: OSError | None = None

    def is_answered_by(self, reply: bytes) -> bool:
        """RFC 5452 9.1. The connection has matched the addresses and the ID."""
        if len(reply) < HEADER_BYTES or reply[2] & 0xF8 != 0x80:
            return False
        if reply[5] == 0:
            # Servers that cannot or will not read a query often leave the question out.
            return reply[3] & 15 in (FORMERR, SERVFAIL, NOTIMP, REFUSED)
        end = self.question_end
        asked = self.query[HEADER_BYTES:end]
        echoed = reply[HEADER_BYTES:end]
        return echoed == asked or (echoed[-4:] == asked[-4:] and echoed.lower() == asked.lower())

    def finish(self, reply: bytes, error: OSError | None = None) -> None:
        self.holder = None
        self.reply = reply
        self.error = error
        if not self.waiter.done():
            self.waiter.set_result(None)

    def abandon(self) -> None:
        holder, self.holder = self.holder, None
        if holder is not None:
            holder.forget(self)


class Alarms:
    """Wakes each waiter at its time. A timer handle for every query would cost as much as sending it."""

    def __init__(self) -> None:
        self.due: dict[asyncio.Future[None], float] = {}
        self._ticking_in: asyncio.AbstractEventLoop | None = None

    def set(self, when: float) -> "asyncio.Future[None]":
        """The caller removes the waiter from `due` when it wakes."""
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        self.due[waiter] = when
        if self._ticking_in is not loop:
            self._ticking_in = loop
            loop.call_later(TICK_SECONDS, self._tick, loop)
        return waiter

    def _tick(self, loop: asyncio.AbstractEventLoop) -> None:
        now = time.monotonic()
        for waiter, when in self.due.items():
            if when <= now and not waiter.done():
                waiter.set_result(None)
        if self.due:
            loop.call_later(TICK_SECONDS, self._tick, loop)
        else:
            self._ticking_in = None
