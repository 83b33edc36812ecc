"""The live view of queries: off until an admin asks for it, bounded, and only ever in memory."""

from collections import deque
from typing import Final

from feeds.addresses import unpack
from feeds.names import to_text
from resolver.counters import OUTCOMES

MAX_SECONDS: Final = 3600
MAX_ROWS: Final = 1000


class Watch:
    def __init__(self) -> None:
        self.until = 0  # Zero while it is off.
        self._rows: deque[tuple[float, bytes, str, bytes, int, int, str]] = deque(maxlen=MAX_ROWS)

    def switch(self, seconds: float, now: int) -> None:
        self.until = now + int(min(seconds, MAX_SECONDS)) if seconds > 0 else 0
        if not self.until:
            self._rows.clear()

    def add(
        self, time: float, client: bytes, group: str, name: bytes, rtype: int, outcome: int, feed: str
    ) -> None:
        self._rows.append((time, client, group, name, rtype, outcome, feed))

    def rows(self) -> list[dict[str, object]]:
        if not self._rows:
            return []
        from dns.rdatatype import RdataType

        return [
            {
                "time": time,
                "client": unpack(client) if client else "agent tools",
                "group": group,
                "name": to_text(name),
                "type": RdataType.to_text(RdataType(rtype)),
                "outcome": OUTCOMES[outcome],
                "feed": feed,
            }
            for time, client, group, name, rtype, outcome, feed in self._rows
        ]
