"""DoQ upstreams (RFC 9250): a stream for each query."""

import asyncio
import logging
import socket
import ssl
from typing import Any, Final

from aioquic.asyncio.protocol import QuicConnectionProtocol
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection

from resolver.upstreams.address import UpstreamAddress
from resolver.upstreams.attempt import Attempt
from resolver.upstreams.chain import verify_chain
from resolver.upstreams.channel import Connection
from resolver.upstreams.trust import Trust
from resolver.upstreams.udp import connected_socket

MAX_IN_FLIGHT: Final = 100
REQUEST_CANCELLED: Final = 3

# It warns of every fault of a peer's, which health reports already say once.
logging.getLogger("quic").disabled = True


class DoqConnection(Connection):
    def __init__(self, connected: socket.socket, address: UpstreamAddress, trust: Trust) -> None:
        super().__init__(MAX_IN_FLIGHT)
        configuration = QuicConfiguration(
            alpn_protocols=["doq"],
            server_name=address.certificate_name,
            verify_mode=ssl.CERT_NONE,  # We verify when the handshake ends, before anything is sent.
            migrate_to_preferred_address=False,
        )
        self._quic = QuicConnection(configuration=configuration)
        self.wire = _Wire(self._quic, self, connected)
        self.ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._name = address.certificate_name
        self._trust = trust
        self._replies: dict[int, bytes] = {}

    def transmit(self, attempt: Attempt) -> None:
        stream = self._quic.get_next_available_stream_id()
        self.hold(stream, attempt)
        self._quic.send_stream_data(stream, len(attempt.query).to_bytes(2, "big") + attempt.query, True)
        self.wire.transmit_soon()
        if self._quic.is_closing():
            self.fail(ConnectionError("the server closed the connection"))

    def forget(self, attempt: Attempt) -> None:
        self._cancel(attempt.key)
        super().forget(attempt)

    def fail(self, error: OSError) -> None:
        if not self.ready.done():
            self.ready.set_exception(error)
        super().fail(error)

    def hang_up(self) -> None:
        if self.transport is not None:
            self.wire.close()
        super().hang_up()

    def handle(self, event: events.QuicEvent) -> None:
        if isinstance(event, events.StreamDataReceived):
            self._receive(event.stream_id, event.data)
            if event.end_stream:
                self._replies.pop(event.stream_id, None)
                self.conclude(event.stream_id, b"", "the reply ends early")
        elif isinstance(event, events.StreamReset):
            self._replies.pop(event.stream_id, None)
            self.conclude(event.stream_id, b"", "the server reset the stream")
        elif isinstance(event, events.HandshakeCompleted) and not self.ready.done():
            try:
                verify_chain(event.peer_certificates, self._name, self._trust)
            except ConnectionError as error:
                self.fail(error)
            else:
                self.ready.set_result(None)
        elif isinstance(event, events.ConnectionTerminated):
            self.fail(ConnectionError(f"the QUIC connection ended with code {event.error_code}"))

    def _receive(self, stream: int, data: bytes) -> None:
        if stream not in self.pending:
            return
        data = self._replies.pop(stream, b"") + data
        end = 2 + int.from_bytes(data[:2], "big")
        if len(data) < end:
            self._replies[stream] = data
        else:
            self.heard()
            self.conclude(stream, data[2:end])

    def _cancel(self, stream: int) -> None:
        self._replies.pop(stream, None)
        self._quic.stop_stream(stream, REQUEST_CANCELLED)
        self.wire.transmit_soon()


class _ToPeer(asyncio.DatagramTransport):
    """aioquic names the peer of every datagram, which a connected socket does not allow."""

    def __init__(self, connected: socket.socket, wire: "_Wire") -> None:
        super().__init__()
        self._connected = connected
        self._wire = wire

    def sendto(self, data: Any, addr: Any = None) -> None:
        try:
            self._connected.send(data)
        except BlockingIOError:
            pass  # QUIC sends it again.
        except OSError as error:
            asyncio.get_running_loop().call_soon(self._wire.error_received, error)


class _Wire(QuicConnectionProtocol):
    def __init__(self, quic: QuicConnection, owner: DoqConnection, connected: socket.socket) -> None:
        super().__init__(quic)
        super().connection_made(_ToPeer(connected, self))
        self._owner = owner

    def transmit_soon(self) -> None:
        self._transmit_soon()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._owner.connection_made(transport)

    def quic_event_received(self, event: events.QuicEvent) -> None:
        self._owner.handle(event)

    def error_received(self, exc: Exception) -> None:
        self._owner.fail(exc if isinstance(exc, OSError) else ConnectionError(str(exc)))


async def open_quic(host: str, address: UpstreamAddress, trust: Trust) -> Connection:
    connected = connected_socket(host, address.port)
    connection = DoqConnection(connected, address, trust)
    try:
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: connection.wire, sock=connected)
        connection.wire.connect(connected.getpeername())
        await connection.ready
    except BaseException:
        connection.ready.cancel()
        connection.retire()
        raise
    return connection
