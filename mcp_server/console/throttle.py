"""Slows password guessing, for each client and for the node as a whole. Held in memory only."""

import threading
from collections import OrderedDict, deque

from feeds.addresses import InvalidAddress, pack

FREE_ATTEMPTS = 5
FIRST_WAIT_SECONDS = 15
LONGEST_WAIT_SECONDS = 900
FORGET_SECONDS = 86_400
ATTEMPTS_PER_MINUTE = 60  # from all clients that have never logged in: each costs 64 MB and some CPU
MAX_CLIENTS = 10_000


class Throttle:
    def __init__(self) -> None:
        self._clients: OrderedDict[bytes, tuple[int, float]] = OrderedDict()
        self._known: deque[bytes] = deque(maxlen=100)
        self._recent: deque[float] = deque(maxlen=ATTEMPTS_PER_MINUTE)
        self._lock = threading.Lock()

    def attempt(self, client: str, now: float) -> float:
        """Return the seconds left to wait, or 0 and count the attempt, so parallel guesses count too."""
        network = _network(client)
        with self._lock:
            attempts, last = self._clients.get(network, (0, now))
            if now - last > FORGET_SECONDS:
                attempts = 0
            allowed_at = now
            if attempts >= FREE_ATTEMPTS:
                delay = FIRST_WAIT_SECONDS << min(attempts - FREE_ATTEMPTS, 10)
                allowed_at = last + min(delay, LONGEST_WAIT_SECONDS)
            if len(self._recent) == ATTEMPTS_PER_MINUTE and network not in self._known:
                allowed_at = max(allowed_at, self._recent[0] + 60)
            if allowed_at > now:
                return allowed_at - now
            self._recent.append(now)
            self._clients[network] = (attempts + 1, now)
            self._clients.move_to_end(network)
            if len(self._clients) > MAX_CLIENTS:
                self._clients.popitem(last=False)
            return 0

    def succeeded(self, client: str) -> None:
        network = _network(client)
        with self._lock:
            self._clients.pop(network, None)
            self._known.append(network)


def _network(client: str) -> bytes:
    """An IPv6 host chooses freely within its /64."""
    try:
        return pack(client)[:8]
    except InvalidAddress:
        return b""
