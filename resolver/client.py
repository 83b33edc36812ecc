"""One sender of queries, with what policy has worked out about it."""

from typing import Final

from resolver.policy.admission import Standing
from resolver.policy.view import View

_ENCRYPTED: Final = ("dot", "doh", "doq")


class Client:
    def __init__(self, address: bytes, transport: str, token: str, tally: list[int]) -> None:
        self.address = address
        self.token = token
        self.tally = tally
        self.datagram = transport == "udp"
        self.encrypted = transport in _ENCRYPTED
        # The engine's look-ups bring their own standing, and ignore pauses.
        self.for_tool = transport == "tool"
        self.past_ads = False
        # The rest is worked out again whenever `epoch` falls behind the service's.
        self.epoch = -1
        self.standing: Standing | None = None
        self.view: View | None = None  # None: not allowed to ask.
        self.limited = False
        # The last query that `view` let through to be resolved, which need not be judged twice.
        self.passed = b""
        self.cookie_option = b""
        self.cookie_minute = -1
