"""Questions being resolved. Identical ones are merged, and their number is bounded."""

import asyncio
from collections.abc import Awaitable
from typing import Final, Protocol

from feeds import faults
from resolver import counters
from resolver.answer import Answer, Clock
from resolver.cache import Cache, Entry, failure
from resolver.counters import Counters
from resolver.errors import Bogus, ResolveError
from resolver.wire import codes
from resolver.wire.names import lineage

MAX_FLIGHTS: Final = 4096
MAX_WAITERS: Final = 16384
MAX_WAITERS_A_FLIGHT: Final = 2048
# Past this many flights each zone and each client gets only a share, so a flood starves only itself.
CROWDED_FLIGHTS: Final = 1024
ZONE_SHARE: Final = 128
CLIENT_SHARE: Final = 1024
STALE_AFTER_SECONDS = 1.8  # RFC 8767 5

_BUSY: Final = ResolveError(codes.EDE_OTHER, "too many queries are waiting")
_LOOP: Final = ResolveError(codes.EDE_OTHER, "forwarding loop")
_BROKEN: Final = ResolveError(codes.EDE_OTHER, "internal error")


class Waiter(Protocol):
    def proceed(self, entry: Entry, /) -> None: ...


class Source(Protocol):
    def resolve(self, name: bytes, rtype: int, checking_disabled: bool, /) -> Awaitable[Answer]: ...

    def is_private(self, name: bytes, /) -> bool: ...

    def loops_back(self, name: bytes, /) -> bool: ...


class _Flight:
    __slots__ = ("shares", "stale", "task", "timer", "waiters")

    def __init__(self) -> None:
        self.waiters: list[Waiter] = []
        self.shares: tuple[bytes, ...] = ()
        self.task: asyncio.Task[None] | None = None
        self.timer: asyncio.TimerHandle | None = None
        self.stale: Entry | None = None  # Set once clients have waited long enough.


def _site(name: bytes) -> bytes:
    """Roughly the registered domain. A short second label is taken for a suffix such as co.uk."""
    names = lineage(name)[-4:]
    return names[1] if len(names) == 4 and names[1][0] > 3 else names[0]


class Flights:
    def __init__(self, source: Source, cache: Cache, tally: Counters, clock: Clock) -> None:
        self.source = source
        self.now = 0
        self.stale_seconds = 0
        self.minimal_any = True
        self.prefetches = 0
        self.waiting = 0
        self._cache = cache
        self._tally = tally
        self._monotonic = clock.monotonic
        self._flights: dict[bytes, _Flight] = {}
        self._shares: dict[bytes, int] = {}

    def wait(self, key: bytes, name: bytes, rtype: int, client: bytes, waiter: Waiter) -> None:
        """Resolve, and let `waiter` proceed exactly once."""
        flight = self._flights.get(key)
        if flight is None:
            flight = self._start(key, name, rtype, client)
        elif self.source.loops_back(name):
            waiter.proceed(failure(name, _LOOP, self.now))
            return
        if flight is None or self.waiting >= MAX_WAITERS or len(flight.waiters) >= MAX_WAITERS_A_FLIGHT:
            waiter.proceed(self._stand_in(key) or failure(name, _BUSY, self.now))
        elif flight.stale is not None:
            waiter.proceed(flight.stale)
        else:
            flight.waiters.append(waiter)
            self.waiting += 1
            if flight.timer is None and key in self._cache.entries:
                loop = asyncio.get_running_loop()
                flight.timer = loop.call_later(STALE_AFTER_SECONDS, self._answer_stale, key, flight)

    def prefetch(self, key: bytes, entry: Entry, rtype: int) -> None:
        entry.refreshing = True
        if key not in self._flights and len(self._flights) < CROWDED_FLIGHTS:
            self.prefetches += 1
            self._start(key, entry.name, rtype, b"")

    def cancel(self) -> None:
        for flight in self._flights.values():
            if flight.task is not None:
                flight.task.cancel()

    def _start(self, key: bytes, name: bytes, rtype: int, client: bytes) -> _Flight | None:
        flight = _Flight()
        if len(self._flights) >= CROWDED_FLIGHTS:
            zone, asker = b"z" + _site(name), b"c" + client
            if (
                len(self._flights) >= MAX_FLIGHTS
                or self._shares.get(zone, 0) >= ZONE_SHARE
                or self._shares.get(asker, 0) >= CLIENT_SHARE
            ):
                return None
            flight.shares = (zone, asker)
            for share in flight.shares:
                self._shares[share] = self._shares.get(share, 0) + 1
        self._flights[key] = flight
        flight.task = asyncio.get_running_loop().create_task(self._fly(key, name, rtype, flight))
        return flight

    async def _fly(self, key: bytes, name: bytes, rtype: int, flight: _Flight) -> None:
        source = self.source
        started = self._monotonic()
        try:
            entry = self._entry_for(name, rtype, await source.resolve(name, rtype, key[-1] == 1))
        except Exception as error:
            entry = self._entry_after(error, key, name)
        self._tally.add_latency(self._monotonic() - started)
        # An answer that was asked for under earlier settings must not outlive them.
        if source is self.source:
            self._cache.store(key, entry)
        del self._flights[key]
        flight.task = None
        for share in flight.shares:
            self._shares[share] -= 1
            if not self._shares[share]:
                del self._shares[share]
        if flight.timer is not None:
            flight.timer.cancel()
        self._release(flight, entry)

    def _entry_for(self, name: bytes, rtype: int, answer: Answer) -> Entry:
        self._tally.dnssec["secure" if answer.secure else "insecure"] += 1
        if rtype == codes.ANY and self.minimal_any:
            # RFC 8482 4.1. A DNAME needs the CNAME that it stands for.
            kept = 2 if answer.records and answer.records[0].rtype == codes.DNAME else 1
            answer.records = answer.records[:kept]
        entry = Entry(name, answer, self.now)
        entry.usable_until += self.stale_seconds
        return entry

    def _entry_after(self, error: Exception, key: bytes, name: bytes) -> Entry:
        if isinstance(error, Bogus):
            self._tally.dnssec["bogus"] += 1
            return failure(name, error, self.now)
        if isinstance(error, ResolveError):
            return self._stand_in(key) or failure(name, error, self.now)
        faults.report(error)
        return failure(name, _BROKEN, self.now)

    def _stand_in(self, key: bytes) -> Entry | None:
        old = self._cache.entries.get(key)
        if old is None or old.outcome == counters.FAILED or self.now >= old.usable_until:
            return None
        if self.now < old.expires:
            old.age(self.now)
            return old
        return old.as_stale(self.now)

    def _answer_stale(self, key: bytes, flight: _Flight) -> None:
        flight.stale = self._stand_in(key)
        if flight.stale is not None:
            self._release(flight, flight.stale)

    def _release(self, flight: _Flight, entry: Entry) -> None:
        waiters, flight.waiters = flight.waiters, []
        self.waiting -= len(waiters)
        for waiter in waiters:
            try:
                waiter.proceed(entry)
            except Exception as error:
                faults.report(error)
