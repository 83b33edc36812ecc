"""What a connection and the protocol spoken on it know of each other."""

from typing import Final, Protocol

# Real queries stay under 600 bytes, padding included.
MAX_QUERY_BYTES: Final = 4096
# A session stops reading when either is reached, until replies have been resolved or sent.
MAX_WAITING: Final = 256
WRITE_BYTES: Final = 65536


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
