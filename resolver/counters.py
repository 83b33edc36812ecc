"""Plain integers that hold no name and no client. The front collects them when asked."""

from bisect import bisect_left
from typing import Final

OUTCOMES: Final = (
    "cached",
    "resolved",
    "stale",
    "blocked",
    "local",
    "failed",
    "refused",
    "limited",
    "malformed",
)
CACHED: Final = 0
RESOLVED: Final = 1
STALE: Final = 2
BLOCKED: Final = 3
LOCAL: Final = 4
FAILED: Final = 5
REFUSED: Final = 6
LIMITED: Final = 7
MALFORMED: Final = 8

TRANSPORTS: Final = ("udp", "tcp", "dot", "doh", "doq", "tool")
LATENCY_BOUNDS_SECONDS: Final = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)


class Counters:
    def __init__(self) -> None:
        self.answers = {transport: [0] * len(OUTCOMES) for transport in TRANSPORTS}
        self.blocked_by_feed: dict[str, int] = {}
        self.dnssec = {"secure": 0, "insecure": 0, "bogus": 0}
        self._latency_counts = [0] * (len(LATENCY_BOUNDS_SECONDS) + 1)
        self._latency_sum = 0.0

    def add_latency(self, seconds: float) -> None:
        self._latency_counts[bisect_left(LATENCY_BOUNDS_SECONDS, seconds)] += 1
        self._latency_sum += seconds

    def as_json(self) -> dict[str, object]:
        return {
            "answers": {
                transport: dict(zip(OUTCOMES, tally, strict=True))
                for transport, tally in self.answers.items()
            },
            "blocked_by_feed": dict(self.blocked_by_feed),
            "dnssec": dict(self.dnssec),
            "resolve_seconds": {
                "bounds": list(LATENCY_BOUNDS_SECONDS),
                "counts": list(self._latency_counts),
                "sum": self._latency_sum,
            },
        }
