"""What a connection and the protocol spoken on it know of each other."""

from collections.abc import Callable
from typing import Any, Final, Protocol

# Real queries stay under 600 bytes, padding included.
MAX_QUERY_BYTES: Final = 4096
# A session stops reading when either is reached, until replies have been resolved or sent.
MAX_WAITING: Final = 256
WRITE_BYTES: Final = 65536


# A session only hands back what `Answerer.admit` gave it.
Admitted = Any


class Answerer(Protocol):
    """The part of `resolver.service.Service` that sessions use."""

    def is_trusted_proxy(self, address: bytes, /) -> bool: ...

    def admit(self, address: bytes, transport: str, token: str, /) -> Admitted: ...

    def answer_now(self, packet: bytes, client: Admitted, /) -> bytes | None: ...

    def answer_later(self, packet: bytes, client: Admitted, respond: Callable[[bytes], None], /) -> None: ...


class Link(Protocol):
    session: "Session | None"
    out: bytearray
    waiting: int
    asked: bool  # Set for each whole query, to show that the client is not idle.

    def wake(self) -> None:
        """Sends `out` soon, together with whatever else this turn of the loop adds to it."""

    def close(self) -> None:
        """Sends `out` and closes."""


class Session:
    """Reads queries from bytes and appends replies to the link's `out`. It owns no socket."""

    def feed(self, data: bytes) -> int:
        """Returns how many bytes it used. The rest are offered again, with more or when there is room."""
        raise NotImplementedError

    def is_full(self) -> bool:
        """Whether it has a reason of its own to take no more bytes for now."""
        return False

    def held_bytes(self) -> int:
        """The size of its unfinished requests and responses."""
        return 0

    def say_goodbye(self) -> None:
        """Tells the client to ask nothing more, where the protocol has a way to."""
