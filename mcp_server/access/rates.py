"""Calls a minute, for each key and each anonymous network."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable

MAX_CALLERS = 100_000


class RateLimiter:
    """Token buckets that hold a minute's calls. The caller silent for longest is forgotten first."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def take(self, caller: Hashable, per_minute: int) -> int:
        """Count one call and return 0, or return the seconds until one is allowed."""
        now = self._clock()
        tokens, then = self._buckets.pop(caller, (per_minute, now))
        tokens = min(per_minute, tokens + (now - then) * per_minute / 60)
        self._buckets[caller] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > MAX_CALLERS:
            self._buckets.popitem(last=False)
        return 0 if tokens >= 1 else math.ceil((1 - tokens) * 60 / per_minute)
