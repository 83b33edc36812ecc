"""A short memory, bounded in age and in size."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    def __init__(self, seconds: float, max_size: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._max_size = max_size
        self._clock = clock
        self._entries: OrderedDict[Hashable, tuple[float, int, Value]] = OrderedDict()
        self._size = 0

    def get(self, key: Hashable) -> Value | None:
        self._trim()
        entry = self._entries.get(key)
        return entry[2] if entry else None

    def put(self, key: Hashable, value: Value, size: int = 1) -> None:
        if old := self._entries.pop(key, None):
            self._size -= old[1]
        self._entries[key] = (self._clock() + self._seconds, size, value)
        self._size += size
        self._trim()

    def clear(self) -> None:
        self._entries.clear()
        self._size = 0

    def _trim(self) -> None:
        now = self._clock()
        while self._entries and (self._size > self._max_size or next(iter(self._entries.values()))[0] <= now):
            self._size -= self._entries.popitem(last=False)[1][1]
