"""The open connections of one worker, and the limits that they share."""

import asyncio
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from typing import Final, Protocol

from feeds.addresses import is_private

FIRST_QUERY_SECONDS: Final = 10.0
MAX_HELD_BYTES: Final = 16 << 20
# One public address, or IPv6 /64, may hold this share of the connections.
SOURCE_SHARE: Final = 0.1
MIN_PER_SOURCE: Final = 8
TURNS_PER_LOOP: Final = 4


class Member(Protocol):
    waiting: int  # Queries that are being resolved for it.

    def finish(self) -> None:
        """Answers what has been asked, then closes."""

    def is_settled(self) -> bool:
        """Whether nothing is left to resolve or send."""

    def drop(self) -> None:
        """Closes at once, and leaves the roster."""


class Roster:
    """Only a whole query counts as activity, so a client that dribbles bytes is as idle as a silent one."""

    def __init__(self, max_connections: int, idle_seconds: float) -> None:
        self.max_connections = max_connections
        self.idle_seconds = idle_seconds
        self.draining = False
        # Both run from the longest idle to the latest.
        self._newcomers: OrderedDict[Member, float] = OrderedDict()
        self._regulars: OrderedDict[Member, float] = OrderedDict()
        self._sources: dict[Member, bytes] = {}
        self._per_source: Counter[bytes] = Counter()
        self._held: dict[Member, int] = {}
        self._held_bytes = 0
        self._turns: deque[Callable[[], None]] = deque()
        self.loop = asyncio.get_running_loop()
        self._sweeper: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._newcomers) + len(self._regulars)

    def members(self) -> list[Member]:
        return [*self._newcomers, *self._regulars]

    def join(self, member: Member) -> None:
        """When full, the larger group gives up its longest idle, so neither can crowd out the other."""
        if len(self) >= self.max_connections:
            larger = self._newcomers if len(self._newcomers) >= len(self._regulars) else self._regulars
            next(iter(larger)).drop()
        self._newcomers[member] = time.monotonic()
        if self._sweeper is None:
            self._sweep()

    def claim(self, member: Member, address: bytes) -> bool:
        """Counts the connection against its client's share, unless that is used up."""
        if is_private(address):
            return True
        source = address[:8]
        if self._per_source[source] >= max(MIN_PER_SOURCE, self.max_connections * SOURCE_SHARE):
            return False
        self._per_source[source] += 1
        self._sources[member] = source
        return True

    def touch(self, member: Member) -> None:
        if member in self._regulars:
            self._regulars.move_to_end(member)
        elif self._newcomers.pop(member, None) is None:
            return
        self._regulars[member] = time.monotonic()

    def hold(self, member: Member, size: int) -> None:
        """Records what a connection has in buffers. Past the total, those that hold most are dropped."""
        self._held_bytes += size - self._held.pop(member, 0)
        if size:
            self._held[member] = size
        while self._held_bytes > MAX_HELD_BYTES:
            max(self._held, key=self._held.__getitem__).drop()

    def leave(self, member: Member) -> None:
        self._newcomers.pop(member, None)
        self._regulars.pop(member, None)
        self._held_bytes -= self._held.pop(member, 0)
        source = self._sources.pop(member, None)
        if source is not None:
            self._per_source[source] -= 1
            if not self._per_source[source]:
                del self._per_source[source]

    def await_turn(self, work: Callable[[], None]) -> None:
        """Connections with more to do go round in turns, a few at a time, between everyone else's queries."""
        if not self._turns:
            self.loop.call_soon(self._give_turns)
        self._turns.append(work)

    def close(self) -> None:
        for member in self.members():
            member.drop()
        if self._sweeper is not None:
            self._sweeper.cancel()

    def _give_turns(self) -> None:
        turns = [self._turns.popleft() for _ in range(min(TURNS_PER_LOOP, len(self._turns)))]
        if self._turns:
            self.loop.call_soon(self._give_turns)
        for work in turns:
            work()

    def _sweep(self) -> None:
        now = time.monotonic()
        idle = []
        for group, seconds in (
            (self._newcomers, min(FIRST_QUERY_SECONDS, self.idle_seconds)),
            (self._regulars, self.idle_seconds),
        ):
            for member, since in group.items():
                if now - since < seconds:
                    break
                if not member.waiting:
                    idle.append(member)
        for member in idle:
            member.finish()
            member.drop()
        interval = min(1.0, self.idle_seconds / 4)
        self._sweeper = self.loop.call_later(interval, self._sweep) if len(self) else None
