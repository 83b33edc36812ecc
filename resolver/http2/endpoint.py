"""One end of a connection: it reads frames, answers the connection's own, and hands on the streams'."""

from typing import Final

from resolver.http2 import frames
from resolver.http2.frames import (
    ACK,
    CONTINUATION,
    DATA,
    END_HEADERS,
    END_STREAM,
    HAS_PRIORITY,
    HEAD_BYTES,
    HEADERS,
    MAX_31_BITS,
    MAX_FRAME_BYTES,
    PADDED,
    PROTOCOL_ERROR,
    Http2Error,
    frame,
    word,
)
from resolver.http2.headers import MAX_HEADER_BYTES, Decoder, Headers
from resolver.http2.sender import Sender

# No stream's body is allowed to grow this large, so only the connection's window ever needs topping up.
RECEIVE_WINDOW: Final = 1 << 20

# Frames that bring no query or answer spend credit, and each exchange earns some back. A peer that runs out
# is flooding us with resets (CVE-2023-44487), pings, settings, continuations or empty frames.
MAX_CREDIT: Final = 4000
EXCHANGE_CREDIT: Final = 10
RESET_COST: Final = 12

_read_head: Final = frames.HEAD.unpack_from
_PAYLOAD_BYTES: Final = {frames.PRIORITY: 5, frames.RST_STREAM: 4, frames.PING: 8, frames.WINDOW_UPDATE: 4}
_ON_CONNECTION: Final = (frames.SETTINGS, frames.PING, frames.GOAWAY)
_ON_STREAM: Final = (frames.PRIORITY, frames.RST_STREAM)


class Endpoint:
    def __init__(self, out: bytearray, settings: dict[int, int]) -> None:
        self.out = out
        self.sender = Sender(out)
        self.credit = MAX_CREDIT
        self.last_stream = 0  # The highest that the client has opened.
        self.unfinished_block = b""
        self._continuing = 0
        self._continuing_flags = 0
        self._greeted = False
        self._received = 0
        self._decoder = Decoder()
        settings = settings | {
            frames.INITIAL_WINDOW_SIZE: RECEIVE_WINDOW,
            frames.MAX_HEADER_LIST_SIZE: MAX_HEADER_BYTES,
        }
        out += frame(frames.SETTINGS, 0, 0, b"".join(frames.SETTING.pack(*pair) for pair in settings.items()))
        out += frame(frames.WINDOW_UPDATE, 0, 0, word(RECEIVE_WINDOW - frames.DEFAULT_WINDOW))

    def on_headers(self, stream: int, headers: Headers, ended: bool) -> None:
        raise NotImplementedError

    def on_data(self, stream: int, data: bytes, ended: bool) -> None:
        raise NotImplementedError

    def on_reset(self, stream: int, code: int) -> None:
        raise NotImplementedError

    def on_goaway(self, last_stream: int) -> None:
        raise NotImplementedError

    def on_stream_limit(self, streams: int) -> None:
        """Only a client opens streams, so a server may ignore this."""

    def has_room(self) -> bool:
        return True

    def receive(self, data: bytes) -> int:
        """Handles whole frames while there is room, and returns the bytes used. Raises Http2Error."""
        offset = 0
        size = len(data)
        while offset + HEAD_BYTES <= size:
            first, flags, stream = _read_head(data, offset)
            length = first >> 8
            end = offset + HEAD_BYTES + length
            if length > MAX_FRAME_BYTES:
                raise Http2Error(frames.FRAME_SIZE_ERROR, "a frame is too large")
            if end > size or not self.has_room():
                break
            payload = data[offset + HEAD_BYTES : end]
            offset = end
            kind = first & 0xFF
            stream &= MAX_31_BITS
            if kind > HEADERS or self._continuing or not stream or not self._greeted:
                self._control(kind, flags, stream, payload)
                continue
            if flags & PADDED:
                payload = frames.unpadded(payload)
            if kind == HEADERS:
                self._headers(flags, stream, payload[5:] if flags & HAS_PRIORITY else payload)
                continue
            self._received += length
            if stream > self.last_stream:
                raise Http2Error(PROTOCOL_ERROR, "data on a stream that was never opened")
            if not flags & END_STREAM:
                self.spend(1)
            self.on_data(stream, payload, flags & END_STREAM != 0)
        if self._received > RECEIVE_WINDOW // 2:
            self.out += frame(frames.WINDOW_UPDATE, 0, 0, word(self._received))
            self._received = 0
        return offset

    def spend(self, cost: int) -> None:
        self.credit = min(self.credit, MAX_CREDIT) - cost
        if self.credit < 0:
            raise Http2Error(frames.ENHANCE_YOUR_CALM, "too many frames that do no work")

    def reset(self, stream: int, code: int) -> None:
        self.sender.drop(stream)
        self.out += frame(frames.RST_STREAM, 0, stream, word(code))

    def _headers(self, flags: int, stream: int, block: bytes) -> None:
        if len(block) > MAX_HEADER_BYTES:
            raise Http2Error(frames.ENHANCE_YOUR_CALM, "the headers are too large")
        if not flags & END_HEADERS:
            self._continuing = stream
            self._continuing_flags = flags
            self.unfinished_block = block
            return
        self.on_headers(stream, self._decoder.decode(block), flags & END_STREAM != 0)

    def _control(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        self.spend(RESET_COST if kind == frames.RST_STREAM else 1)
        self._check(kind, stream, len(payload))
        if kind == CONTINUATION:
            block, self.unfinished_block = self.unfinished_block + payload, b""
            self._continuing = 0
            self._headers(self._continuing_flags | flags & END_HEADERS, stream, block)
        elif kind == frames.WINDOW_UPDATE:
            increment = int.from_bytes(payload, "big") & MAX_31_BITS
            if not increment:
                raise Http2Error(PROTOCOL_ERROR, "a window update of nothing")
            self.sender.widen(stream, increment)
        elif kind == frames.RST_STREAM:
            self.sender.drop(stream)
            self.on_reset(stream, int.from_bytes(payload, "big"))
        elif kind == frames.SETTINGS and not flags & ACK:
            self._apply(dict(frames.SETTING.iter_unpack(payload)))
        elif kind == frames.PING and not flags & ACK:
            self.out += frame(frames.PING, ACK, 0, payload)
        elif kind == frames.GOAWAY:
            self.on_goaway(int.from_bytes(payload[:4], "big") & MAX_31_BITS)

    def _check(self, kind: int, stream: int, length: int) -> None:
        if self._continuing:
            in_place = kind == CONTINUATION and stream == self._continuing
        else:
            in_place = kind not in (DATA, HEADERS, CONTINUATION, frames.PUSH_PROMISE)
        if (
            not in_place
            or not (self._greeted or kind == frames.SETTINGS)
            or kind in (_ON_CONNECTION if stream else _ON_STREAM)
            or (stream > self.last_stream and kind in (frames.RST_STREAM, frames.WINDOW_UPDATE))
        ):
            raise Http2Error(PROTOCOL_ERROR, "a frame is out of place")
        if (
            length != _PAYLOAD_BYTES.get(kind, length)
            or (kind == frames.SETTINGS and length % frames.SETTING.size)
            or (kind == frames.GOAWAY and length < 8)
        ):
            raise Http2Error(frames.FRAME_SIZE_ERROR, "a frame has the wrong size")

    def _apply(self, settings: dict[int, int]) -> None:
        frame_size = settings.get(frames.MAX_FRAME_SIZE, MAX_FRAME_BYTES)
        if settings.get(frames.ENABLE_PUSH, 0) > 1 or not MAX_FRAME_BYTES <= frame_size < 1 << 24:
            raise Http2Error(PROTOCOL_ERROR, "a setting is out of range")
        self._greeted = True
        self.out += frame(frames.SETTINGS, ACK, 0)
        if frames.INITIAL_WINDOW_SIZE in settings:
            self.sender.set_initial_window(settings[frames.INITIAL_WINDOW_SIZE])
        if frames.MAX_CONCURRENT_STREAMS in settings:
            self.on_stream_limit(settings[frames.MAX_CONCURRENT_STREAMS])
