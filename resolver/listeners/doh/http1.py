"""DoH over HTTP/1.1. Responses must keep the order of requests, so one is resolved at a time."""

from collections import deque
from functools import lru_cache
from http import HTTPStatus
from typing import Final

import httptools

from resolver.http2.headers import MAX_HEADER_BYTES, MAX_HEADERS, Headers
from resolver.listeners.doh.requests import Refusal, Requests, answer_headers, too_large, unanswered
from resolver.listeners.session import MAX_QUERY_BYTES, WRITE_BYTES, Answerer, Link, Session
from resolver.wire.reply import lifetime

MAX_REQUEST_BYTES: Final = MAX_HEADER_BYTES + MAX_QUERY_BYTES
# The parser reads all that it is given, so this bounds how many requests can queue.
SLICE_BYTES: Final = 1024


class Request:
    __slots__ = ("body", "headers", "keep_alive", "method", "refusal", "target")

    def __init__(self) -> None:
        self.method = b""
        self.target = b""
        self.headers: Headers = []
        self.body = b""
        self.keep_alive = False
        self.refusal: Refusal | None = None

    def header(self, wanted: bytes) -> bytes:
        for name, value in self.headers:
            if name == wanted:
                return value
        return b""


def _head(status: int, headers: list[tuple[bytes, bytes]]) -> bytes:
    lines = [b"%b: %b\r\n" % header for header in headers]
    return b"HTTP/1.1 %d %b\r\n%b" % (status, HTTPStatus(status).phrase.encode(), b"".join(lines))


@lru_cache(maxsize=1024)
def _answer_head(length: int, seconds: int) -> bytes:
    return _head(200, answer_headers(length, seconds))


class Http1Session(Session):
    def __init__(self, link: Link, service: Answerer, requests: Requests) -> None:
        self._link = link
        self._service = service
        self._requests = requests
        self._parser = httptools.HttpRequestParser(self)
        self._arriving = Request()
        self._arrived_bytes = 0
        self._queue: deque[Request] = deque()
        self._query = b""
        self._leaving = False
        self._closed = False

    def feed(self, data: bytes) -> int:
        link = self._link
        offset = 0
        while not link.waiting and not self._closed and len(link.out) < WRITE_BYTES:
            if self._queue:
                self._serve(self._queue[0])
            elif offset < len(data):
                piece = data[offset : offset + SLICE_BYTES]
                offset += len(piece)
                self._parse(piece)
            else:
                break
        return offset

    def is_full(self) -> bool:
        return bool(self._queue)

    def held_bytes(self) -> int:
        return self._arrived_bytes

    def say_goodbye(self) -> None:
        self._leaving = True

    def on_url(self, url: bytes) -> None:
        self._arriving.target += url

    def on_header(self, name: bytes, value: bytes) -> None:
        # Trailers are not headers, and a proxy does not vet them.
        if not self._arriving.method and len(self._arriving.headers) <= MAX_HEADERS:
            self._arriving.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        request = self._arriving
        request.method = self._parser.get_method()
        request.keep_alive = self._parser.should_keep_alive()
        if not self._queue and request.method == b"POST" and request.header(b"expect"):
            self._link.out += b"HTTP/1.1 100 Continue\r\n\r\n"

    def on_body(self, body: bytes) -> None:
        self._arriving.body += body

    def on_message_complete(self) -> None:
        if not self._parser.should_upgrade():
            self._enqueue(self._excess())

    def _excess(self) -> Refusal | None:
        if len(self._arriving.body) > MAX_QUERY_BYTES:
            return too_large()
        if self._arrived_bytes > MAX_REQUEST_BYTES or len(self._arriving.headers) > MAX_HEADERS:
            return Refusal(431, "The request's headers are too large.")
        return None

    def _enqueue(self, refusal: Refusal | None) -> None:
        request, self._arriving = self._arriving, Request()
        self._arrived_bytes = 0
        if refusal is not None:
            request.refusal = refusal
            request.keep_alive = False
        self._queue.append(request)

    def _parse(self, piece: bytes) -> None:
        self._arrived_bytes += len(piece)
        try:
            self._parser.feed_data(piece)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(piece[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._enqueue(Refusal(400, "That is not an HTTP request."))
        else:
            if self._arrived_bytes and (refusal := self._excess()):
                self._enqueue(refusal)

    def _decline_upgrade(self, rest: bytes) -> None:
        """curl and Java offer h2c. The parser then skips the body, so it rereads the head, offer removed."""
        request = self._arriving
        if request.method == b"CONNECT" or self._excess():
            self._enqueue(self._excess() or Refusal(405, "Use GET or POST."))
            return
        kept = [b"%b: %b\r\n" % header for header in request.headers if header[0] != b"upgrade"]
        self._arriving = Request()
        self._arrived_bytes = 0
        self._parser = httptools.HttpRequestParser(self)
        self._parse(b"%b %b HTTP/1.1\r\n%b\r\n%b" % (request.method, request.target, b"".join(kept), rest))

    def _serve(self, request: Request) -> None:
        try:
            if request.refusal is not None:
                raise request.refusal
            target = request.target
            if not target.startswith(b"/"):
                target = b"/" + b"".join(target.split(b"/", 3)[3:])  # RFC 9112 3.2.2
            content_type = request.header(b"content-type")
            client, query = self._requests.read(request.method, target, content_type, request.headers)
        except Refusal as refusal:
            self._refuse(refusal)
            return
        self._link.asked = True
        self._query = request.body if query is None else query
        reply = self._service.answer_now(self._query, client)
        if reply is None:
            self._link.waiting += 1
            self._service.answer_later(self._query, client, self._resolved)
        else:
            self._answer(reply)

    def _resolved(self, reply: bytes) -> None:
        self._link.waiting -= 1
        self._answer(reply)
        self._link.wake()

    def _answer(self, reply: bytes) -> None:
        if reply:
            self._respond(_answer_head(len(reply), lifetime(reply)), reply)
        else:
            self._refuse(unanswered(self._query))

    def _refuse(self, refusal: Refusal) -> None:
        self._respond(_head(refusal.status, refusal.headers()), refusal.body)

    def _respond(self, head: bytes, body: bytes) -> None:
        request = self._queue.popleft()
        self._closed = not request.keep_alive or (self._leaving and not self._queue)
        ending = b"connection: close\r\n\r\n" if self._closed else b"connection: keep-alive\r\n\r\n"
        self._link.out += head + ending + (b"" if request.method == b"HEAD" else body)
        if self._closed:
            self._link.close()
