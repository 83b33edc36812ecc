"""The sending half of a connection: whole messages in, frames out as flow control allows (RFC 9113 5.2)."""

from typing import Final

from resolver.http2.frames import (
    DATA,
    DEFAULT_WINDOW,
    EMPTY_TABLE,
    END_HEADERS,
    END_STREAM,
    FLOW_CONTROL_ERROR,
    HEAD,
    HEADERS,
    MAX_31_BITS,
    MAX_FRAME_BYTES,
    Http2Error,
    frame,
)

_head: Final = HEAD.pack


class Sender:
    __slots__ = ("_initial", "_opening", "_window", "blocked", "blocked_bytes", "credits", "out")

    def __init__(self, out: bytearray) -> None:
        self.out = out
        self.blocked: dict[int, bytes] = {}
        self.blocked_bytes = 0
        # For each stream that we have yet to finish, how far its window is from the initial size.
        self.credits: dict[int, int] = {}
        self._window = DEFAULT_WINDOW
        self._initial = DEFAULT_WINDOW
        self._opening = EMPTY_TABLE

    def send(self, stream: int, block: bytes, body: bytes) -> None:
        if self._opening:
            block = self._opening + block
            self._opening = b""
        out = self.out
        out += _head(len(block) << 8 | HEADERS, END_HEADERS if body else END_HEADERS | END_STREAM, stream)
        out += block
        self._send_body(stream, body)

    def drop(self, stream: int) -> None:
        self.credits.pop(stream, None)
        self.blocked_bytes -= len(self.blocked.pop(stream, b""))

    def widen(self, stream: int, increment: int) -> None:
        if stream == 0:
            window = self._window = self._window + increment
        elif stream in self.credits:
            self.credits[stream] += increment
            window = self._initial + self.credits[stream]
        else:
            return
        if window > MAX_31_BITS:
            raise Http2Error(FLOW_CONTROL_ERROR, "a window overflowed")
        self._unblock([stream] if stream else list(self.blocked))

    def set_initial_window(self, size: int) -> None:
        if size > MAX_31_BITS:
            raise Http2Error(FLOW_CONTROL_ERROR, "the initial window is too large")
        self._initial = size
        self._unblock(list(self.blocked))

    def _unblock(self, streams: list[int]) -> None:
        for stream in streams:
            if self._window > 0 and stream in self.blocked and self._initial + self.credits[stream] > 0:
                body = self.blocked.pop(stream)
                self.blocked_bytes -= len(body)
                self._send_body(stream, body)

    def _send_body(self, stream: int, body: bytes) -> None:
        room = self._initial + self.credits.pop(stream, 0)
        while body:
            size = len(body)
            if size <= room and size <= self._window and size <= MAX_FRAME_BYTES:
                self._window -= size
                self.out += _head(size << 8 | DATA, END_STREAM, stream) + body
                return
            size = min(room, self._window, MAX_FRAME_BYTES)
            if size <= 0:
                self.blocked[stream] = body
                self.blocked_bytes += len(body)
                self.credits[stream] = room - self._initial
                return
            self.out += frame(DATA, 0, stream, body[:size])
            self._window -= size
            room -= size
            body = body[size:]
