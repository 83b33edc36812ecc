"""What we have learned about name servers: how fast they are, and which are failing."""

from random import random
from typing import Final

from resolver.answer import Clock
from resolver.lookup.expiring import ExpiringCache

CACHE_BYTES: Final = 2 << 20
MEMORY_SECONDS: Final = 900.0
FIRST_TIMEOUT_SECONDS: Final = 0.5
MIN_TIMEOUT_SECONDS: Final = 0.15
MAX_TIMEOUT_SECONDS: Final = 3.0
# An untried server draws its rank from this range, so the slower the known ones, the likelier its turn.
UNTRIED_SECONDS: Final = 0.3
FAILURES_BEFORE_REST: Final = 3
# An error in reply is more often the fault of one name than of the server.
ERROR_WEIGHT: Final = 0.25
MAX_REST_SECONDS: Final = 30.0


class Servers:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._round_trips: ExpiringCache[str, float] = ExpiringCache(CACHE_BYTES)
        self._without_edns: ExpiringCache[str, bool] = ExpiringCache(CACHE_BYTES // 8)
        # Failures in a row, and when to try again. They are kept by zone, as lameness is, and so that one
        # zone's owner cannot take a shared server away from the others.
        self._failures: ExpiringCache[tuple[str, bytes], tuple[float, float]] = ExpiringCache(CACHE_BYTES)
        # By "is IPv6": how often that family has been silent lately. Many networks carry only one.
        self._silence = [0.0, 0.0]

    def best(self, addresses: list[str], zone: bytes) -> str | None:
        """The address to try next; None if all are resting after failures (RFC 9520 3.2)."""
        now = self._clock.monotonic()
        best = None
        best_rank = float("inf")
        for address in addresses:
            failures, rests_until = self._failures.get((address, zone), now) or (0, now)
            if rests_until > now:
                continue
            round_trip = self._round_trips.get(address, now)
            if round_trip is None:
                rank = random() * UNTRIED_SECONDS + self._silence[":" in address]
            else:
                rank = round_trip * (1 + random() / 4)
            if rank + failures < best_rank:
                best, best_rank = address, rank + failures
        return best

    def timeout(self, address: str) -> float:
        round_trip = self._round_trips.get(address, self._clock.monotonic())
        if round_trip is None:
            return FIRST_TIMEOUT_SECONDS
        return min(MAX_TIMEOUT_SECONDS, MIN_TIMEOUT_SECONDS + 2 * round_trip)

    def note_reply(self, address: str, seconds: float) -> None:
        now = self._clock.monotonic()
        before = self._round_trips.get(address, now)
        smoothed = seconds if before is None else 0.6 * before + 0.4 * seconds
        self._round_trips.put(address, smoothed, now + MEMORY_SECONDS)
        self._silence[":" in address] *= 0.5

    def note_silence(self, address: str, timeout: float) -> None:
        self._round_trips.put(address, timeout, self._clock.monotonic() + MEMORY_SECONDS)
        self._silence[":" in address] = 0.1 + 0.9 * self._silence[":" in address]

    def note_success(self, address: str, zone: bytes) -> None:
        self._failures.discard((address, zone))

    def note_failure(self, address: str, zone: bytes, weight: float) -> None:
        now = self._clock.monotonic()
        failures, rests_until = self._failures.get((address, zone), now) or (0, now)
        if rests_until > now:  # Queries that were in flight together count once.
            return
        excess = min(failures + weight - FAILURES_BEFORE_REST, 8)
        rest = min(MAX_REST_SECONDS, 2.0**excess) if excess >= 0 else 0
        self._failures.put((address, zone), (failures + weight, now + rest), now + MEMORY_SECONDS, len(zone))

    def speaks_edns(self, address: str) -> bool:
        return self._without_edns.get(address, self._clock.monotonic()) is None

    def note_no_edns(self, address: str) -> None:
        self._without_edns.put(address, True, self._clock.monotonic() + MEMORY_SECONDS)
