"""DoH upstreams (RFC 8484): HTTP/2 where TLS negotiates it, and otherwise HTTP/1.1."""

import asyncio
from functools import lru_cache
from typing import Final

import httptools

from resolver.http2 import frames
from resolver.http2.endpoint import EXCHANGE_CREDIT, Endpoint
from resolver.http2.headers import MAX_HEADER_BYTES, Headers, header_block
from resolver.upstreams.address import UpstreamAddress
from resolver.upstreams.attempt import Attempt
from resolver.upstreams.channel import Connection
from resolver.upstreams.tcp import MAX_IN_FLIGHT, StreamConnection, connect
from resolver.upstreams.trust import Trust
from resolver.wire.codes import MAX_MESSAGE_BYTES

MEDIA_TYPE: Final = b"application/dns-message"
# What RFC 9113 6.5.2 asks servers to allow. It holds until the server's settings arrive.
ASSUMED_STREAM_LIMIT: Final = 100
TOO_LARGE: Final = "the reply is too large"


def _problem(status: bytes) -> str:
    if status == b"200":
        return ""
    return f"HTTP status {status.decode()}" if status.isdigit() and len(status) == 3 else "no HTTP status"


class Http1Connection(StreamConnection):
    """Carries one query at a time; the channel opens more connections as needed."""

    def __init__(self, address: UpstreamAddress) -> None:
        super().__init__(1)
        self._head = b"POST %b HTTP/1.1\r\nHost: %b\r\nAccept: %b\r\nContent-Type: %b\r\nContent-Length: " % (
            address.path.encode(),
            address.authority.encode(),
            MEDIA_TYPE,
            MEDIA_TYPE,
        )
        self._parser = httptools.HttpResponseParser(self)
        self._body = bytearray()
        self._received = 0

    def transmit(self, attempt: Attempt) -> None:
        self.hold(0, attempt)
        self.write(b"%b%d\r\n\r\n%b" % (self._head, len(attempt.query), attempt.query))

    def forget(self, attempt: Attempt) -> None:
        self.retire()  # The response would be taken for the next query's.
        super().forget(attempt)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        try:
            if self._received > MAX_MESSAGE_BYTES + MAX_HEADER_BYTES:
                self.fail(ConnectionError(TOO_LARGE))
            else:
                self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.fail(ConnectionError("the reply is not HTTP"))

    def eof_received(self) -> None:
        if self._body:
            self.on_message_complete()  # With no stated length, the body runs to the end (RFC 9112 6.3).

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        status = self._parser.get_status_code()
        if status < 200:
            return
        body = bytes(self._body)
        self._body.clear()
        self._received = 0
        self.heard()
        if not self._parser.should_keep_alive():
            self.retire()
        self.conclude(0, body, _problem(b"%d" % status))


@lru_cache(maxsize=64)
def _request_block(address: UpstreamAddress, length: int) -> bytes:
    return header_block(
        (b":method", b"POST"),
        (b":scheme", b"https"),
        (b":authority", address.authority.encode()),
        (b":path", address.path.encode()),
        (b"accept", MEDIA_TYPE),
        (b"content-type", MEDIA_TYPE),
        (b"content-length", b"%d" % length),
    )


class Http2Client(Endpoint):
    def __init__(self, connection: "Http2Connection") -> None:
        super().__init__(bytearray(frames.PREFACE), {frames.ENABLE_PUSH: 0})
        self.bodies: dict[int, bytes] = {}
        self._connection = connection

    def on_headers(self, stream: int, headers: Headers, ended: bool) -> None:
        status = headers[0][1] if headers and headers[0][0] == b":status" else b""
        if stream in self.bodies or status.startswith(b"1"):
            self.spend(1)  # Trailers, or an interim response.
        elif status != b"200":
            self._end(stream, b"", _problem(status), cancel=not ended)
        elif stream in self._connection.pending:
            self.bodies[stream] = b""
        if ended:
            self.on_data(stream, b"", True)

    def on_data(self, stream: int, data: bytes, ended: bool) -> None:
        body = self.bodies.get(stream)
        if body is None:
            return
        body += data
        if len(body) > MAX_MESSAGE_BYTES:
            self._end(stream, b"", TOO_LARGE, cancel=True)
        elif ended:
            self._end(stream, body, "", cancel=False)
        else:
            self.bodies[stream] = body

    def on_reset(self, stream: int, code: int) -> None:
        self.bodies.pop(stream, None)
        if stream in self._connection.pending:
            error = ConnectionError("the server reset the stream")
            if code == frames.REFUSED_STREAM:
                self._connection.retire()
                self._connection.hand_back(stream, error)
            else:
                self._connection.conclude(stream, b"", str(error))

    def on_goaway(self, last_stream: int) -> None:
        connection = self._connection
        connection.retire()
        for stream in [stream for stream in connection.pending if stream > last_stream]:
            connection.hand_back(stream, ConnectionError("the server is going away"))

    def on_stream_limit(self, streams: int) -> None:
        self._connection.capacity = max(1, min(streams, MAX_IN_FLIGHT))

    def _end(self, stream: int, body: bytes, problem: str, *, cancel: bool) -> None:
        self.bodies.pop(stream, None)
        if stream in self._connection.pending:
            if cancel or stream in self.sender.blocked:
                self.reset(stream, frames.CANCEL)
            self._connection.heard()
            self._connection.conclude(stream, body, problem)


class Http2Connection(StreamConnection):
    def __init__(self, address: UpstreamAddress) -> None:
        super().__init__(ASSUMED_STREAM_LIMIT)
        self._address = address
        self._http = Http2Client(self)
        self._partial = b""

    def transmit(self, attempt: Attempt) -> None:
        http = self._http
        stream = http.last_stream = http.last_stream + 2 if http.last_stream else 1
        self.hold(stream, attempt)
        # Servers may follow each response with a reset, so a request earns enough for one.
        http.credit += 3 * EXCHANGE_CREDIT
        http.sender.send(stream, _request_block(self._address, len(attempt.query)), attempt.query)
        self._pass_on()
        if stream == frames.MAX_31_BITS:
            self.retire()

    def forget(self, attempt: Attempt) -> None:
        self._http.bodies.pop(attempt.key, None)
        self._http.reset(attempt.key, frames.CANCEL)
        self._pass_on()
        super().forget(attempt)

    def data_received(self, data: bytes) -> None:
        data = self._partial + data
        try:
            self._partial = data[self._http.receive(data) :]
        except frames.Http2Error as error:
            self.fail(ConnectionError(f"HTTP/2: {error}"))
        self._pass_on()

    def _pass_on(self) -> None:
        out = self._http.out
        if out:
            self.write(bytes(out))
            out.clear()


class _Negotiation(asyncio.Protocol):
    """Stands in front of the connection, whose kind is known only once TLS has chosen a protocol."""

    connection: Connection

    def __init__(self, address: UpstreamAddress) -> None:
        self._address = address

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        http2 = transport.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
        self.connection = (Http2Connection if http2 else Http1Connection)(self._address)
        self.connection.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self.connection.data_received(data)

    def eof_received(self) -> None:
        self.connection.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        if hasattr(self, "connection"):
            self.connection.connection_lost(exc)


async def open_doh(host: str, address: UpstreamAddress, trust: Trust) -> Connection:
    if address.scheme == "http":
        return await connect(Http1Connection(address), host, address.port)
    context = trust.context("h2", "http/1.1")
    negotiation = await connect(_Negotiation(address), host, address.port, context, address.certificate_name)
    return negotiation.connection
