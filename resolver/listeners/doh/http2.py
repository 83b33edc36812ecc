"""DoH over HTTP/2."""

from functools import lru_cache, partial
from typing import Final

from resolver.http2 import frames
from resolver.http2.endpoint import EXCHANGE_CREDIT, RESET_COST, Endpoint
from resolver.http2.frames import Http2Error, word
from resolver.http2.headers import Headers, header_block
from resolver.listeners.doh.requests import Refusal, Requests, answer_headers, too_large, unanswered
from resolver.listeners.session import (
    MAX_QUERY_BYTES,
    MAX_WAITING,
    WRITE_BYTES,
    Admitted,
    Answerer,
    Link,
    Session,
)
from resolver.wire.reply import lifetime

MAX_STREAMS: Final = MAX_WAITING
# Roughly what Python spends on keeping a stream open.
STREAM_BYTES: Final = 256


@lru_cache(maxsize=1024)
def _answer_block(length: int, seconds: int) -> bytes:
    return header_block((b":status", b"200"), *answer_headers(length, seconds))


class Http2Server(Endpoint):
    """A stream is open for as long as the sender has an entry for it in `credits`."""

    def __init__(self, link: Link, service: Answerer, requests: Requests) -> None:
        super().__init__(link.out, {frames.MAX_CONCURRENT_STREAMS: MAX_STREAMS})
        self.uploads: dict[int, tuple[Admitted, bytes]] = {}
        self._link = link
        self._service = service
        self._requests = requests
        self._final_stream = frames.MAX_31_BITS

    def has_room(self) -> bool:
        # A query counts as waiting even after its stream is reset, so resets buy no extra work.
        return len(self.out) < WRITE_BYTES and self._link.waiting < MAX_WAITING

    def on_headers(self, stream: int, headers: Headers, ended: bool) -> None:
        if stream <= self.last_stream:
            self.spend(1)
            self.on_data(stream, b"", ended)  # Trailers.
            return
        if not stream & 1:
            raise Http2Error(frames.PROTOCOL_ERROR, "a client's streams are odd")
        self.last_stream = stream
        open_streams = self.sender.credits
        if len(open_streams) >= MAX_STREAMS or stream > self._final_stream:
            self.spend(RESET_COST)
            self.reset(stream, frames.REFUSED_STREAM)
            return
        open_streams[stream] = 0
        method = target = content_type = b""
        for name, value in headers:
            if name == b":path":
                target = value
            elif name == b":method":
                method = value
            elif name == b"content-type":
                content_type = value
        try:
            client, query = self._requests.read(method, target, content_type, headers)
        except Refusal as refusal:
            self._refuse(stream, refusal, with_body=method != b"HEAD")
            return
        if query is not None or ended:
            self._ask(stream, query or b"", client)
        else:
            self.uploads[stream] = (client, b"")

    def on_data(self, stream: int, data: bytes, ended: bool) -> None:
        upload = self.uploads.pop(stream, None)
        if upload is None:
            self.spend(1)
            return
        body = upload[1] + data
        if len(body) > MAX_QUERY_BYTES:
            self._refuse(stream, too_large())
            if not ended and stream not in self.sender.blocked:
                self.reset(stream, frames.NO_ERROR)  # RFC 9113 8.1
        elif ended:
            self._ask(stream, body, upload[0])
        else:
            self.uploads[stream] = (upload[0], body)

    def on_reset(self, stream: int, code: int) -> None:
        self.uploads.pop(stream, None)

    def on_goaway(self, last_stream: int) -> None:
        """It concerns streams that we open, and we open none."""

    def go_away(self, code: int) -> None:
        self._final_stream = min(self._final_stream, self.last_stream)
        self.out += frames.frame(frames.GOAWAY, 0, 0, word(self._final_stream) + word(code))

    def _ask(self, stream: int, query: bytes, client: Admitted) -> None:
        self._link.asked = True
        self.credit += EXCHANGE_CREDIT
        reply = self._service.answer_now(query, client)
        if reply is None:
            self._link.waiting += 1
            self._service.answer_later(query, client, partial(self._resolved, stream, query))
        else:
            self._answer(stream, query, reply)

    def _resolved(self, stream: int, query: bytes, reply: bytes) -> None:
        self._link.waiting -= 1
        if stream in self.sender.credits:
            self._answer(stream, query, reply)
        self._link.wake()

    def _answer(self, stream: int, query: bytes, reply: bytes) -> None:
        if reply:
            self.sender.send(stream, _answer_block(len(reply), lifetime(reply)), reply)
        else:
            self._refuse(stream, unanswered(query))

    def _refuse(self, stream: int, refusal: Refusal, *, with_body: bool = True) -> None:
        self.credit += EXCHANGE_CREDIT
        block = header_block((b":status", b"%d" % refusal.status), *refusal.headers())
        self.sender.send(stream, block, refusal.body if with_body else b"")


class Http2Session(Session):
    def __init__(self, link: Link, service: Answerer, requests: Requests) -> None:
        self._link = link
        self._server = Http2Server(link, service, requests)

    def feed(self, data: bytes) -> int:
        try:
            return self._server.receive(data)
        except Http2Error as error:
            self._server.go_away(error.code)
            self._link.close()
            return len(data)

    def held_bytes(self) -> int:
        server = self._server
        held = server.sender.blocked_bytes + len(server.unfinished_block)
        for _, body in server.uploads.values():
            held += STREAM_BYTES + len(body)
        return held

    def say_goodbye(self) -> None:
        self._server.go_away(frames.NO_ERROR)
