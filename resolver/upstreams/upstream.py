"""One upstream: its channels, and what we know of its health."""

import os
from functools import partial
from typing import Final, TypedDict

from resolver.upstreams.address import ENCRYPTED, UpstreamAddress
from resolver.upstreams.channel import Channel
from resolver.upstreams.dial import Bootstrap, Dialer
from resolver.upstreams.trust import Trust

MIN_PATIENCE_SECONDS = 0.8
MAX_PATIENCE_SECONDS: Final = 2.0
# Any upstream is slow for some names. This many slow replies in a row mean that it is slow for all.
SLOW_SECONDS = 0.5
SLOW_REPLIES: Final = 3
FIRST_PROBE_SECONDS = 1.0
MAX_PROBE_SECONDS: Final = 30.0


class UpstreamHealth(TypedDict):
    server: str
    healthy: bool
    latency_ms: float | None
    queries: int
    failures: int
    last_error: str


def describe(error: OSError) -> str:
    if type(error).__module__ == "builtins" and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or "the server closed the connection"


class Upstream:
    def __init__(self, address: UpstreamAddress, trust: Trust, bootstrap: Bootstrap) -> None:
        self.label = address.label
        self.padded = address.scheme in ENCRYPTED
        self._dialer = Dialer(address, trust, bootstrap)
        dial = self._dialer.dial
        self.channel = Channel(partial(dial, address.scheme))
        self.after_truncation = Channel(partial(dial, "tcp")) if address.scheme == "udp" else None
        self.error: OSError | None = None  # None while it is healthy.
        self.in_favour = True  # Healthy, and not slow.
        self.probe_at = 0.0
        self.answered_at = 0.0
        self.queries = 0
        self.patience = MIN_PATIENCE_SECONDS  # How long to wait before asking elsewhere too.
        self._slow_replies = 0
        self._failures = 0
        self._last_error = ""
        self._probe_seconds = FIRST_PROBE_SECONDS
        self._latency = 0.0

    def succeeded(self, sent_at: float, now: float) -> None:
        self._latency += (now - sent_at - self._latency) / (8 if self.answered_at else 1)
        seconds = 4 * self._latency
        self.patience = (
            MIN_PATIENCE_SECONDS if seconds < MIN_PATIENCE_SECONDS else min(seconds, MAX_PATIENCE_SECONDS)
        )
        self.answered_at = now
        self.error = None
        self._slow_replies = self._slow_replies + 1 if now - sent_at > SLOW_SECONDS else 0
        if self._slow_replies < SLOW_REPLIES:
            self.in_favour = True
        else:
            self._lose_favour(now)

    def failed(self, error: OSError, sent_at: float, now: float) -> None:
        self._failures += 1
        self._last_error = describe(error)
        if self.answered_at > sent_at:
            return  # It has answered others since, so the trouble lies with the name or one packet.
        self._lose_favour(now)
        self.error = error
        if self.after_truncation is not None:
            self._dialer.locator.distrust()  # Dialling cannot tell that a UDP address is dead.

    def _lose_favour(self, now: float) -> None:
        if self.in_favour:
            self.in_favour = False
            self._probe_seconds = FIRST_PROBE_SECONDS
            self.probe_at = now + FIRST_PROBE_SECONDS

    def postpone_probe(self, now: float) -> None:
        self._probe_seconds = min(2 * self._probe_seconds, MAX_PROBE_SECONDS)
        self.probe_at = now + self._probe_seconds

    def health(self) -> UpstreamHealth:
        return {
            "server": self.label,
            "healthy": self.error is None,
            "latency_ms": round(self._latency * 1000, 2) if self.answered_at else None,
            "queries": self.queries,
            "failures": self._failures,
            "last_error": self._last_error,
        }

    def close(self) -> None:
        self._dialer.locator.close()
        for channel in (self.channel, self.after_truncation):
            if channel is not None:
                channel.close()
