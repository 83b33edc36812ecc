"""A cache with expiry times and a bound in bytes."""

from collections import OrderedDict
from typing import Final, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

# The dictionary's slot and link, the tuple, the expiry time and a key.
ENTRY_BYTES: Final = 360


class ExpiringCache(Generic[K, V]):
    """When it is full, the least recently used entry goes."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: OrderedDict[K, tuple[V, float, int]] = OrderedDict()
        self._max_bytes = max_bytes
        self.bytes_used = 0

    def get(self, key: K, now: float) -> V | None:
        entry = self._entries.get(key)
        if entry is None or entry[1] <= now:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, expires: float, size: int = 0) -> None:
        self.discard(key)
        size += ENTRY_BYTES
        self._entries[key] = (value, expires, size)
        self.bytes_used += size
        while self.bytes_used > self._max_bytes:
            self.bytes_used -= self._entries.popitem(last=False)[1][2]

    def discard(self, key: K) -> None:
        entry = self._entries.pop(key, None)
        if entry is not None:
            self.bytes_used -= entry[2]
