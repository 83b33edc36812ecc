"""DNS over QUIC (RFC 9250): a stream for each query."""

import asyncio
import logging
import socket
from contextlib import suppress
from functools import partial
from typing import Any, Final

from aioquic.asyncio.protocol import QuicConnectionProtocol
from aioquic.asyncio.server import QuicServer
from aioquic.quic import events
from aioquic.quic.configuration import SMALLEST_MAX_DATAGRAM_SIZE, QuicConfiguration
from aioquic.quic.connection import QuicConnection, stream_is_unidirectional
from aioquic.quic.exceptions import StreamStateError

from feeds.addresses import unpack
from feeds.errors import ConfigError
from resolver.client import Client
from resolver.listeners.roster import Roster
from resolver.listeners.session import MAX_QUERY_BYTES, MAX_WAITING
from resolver.listeners.tls import Certificate, report_unusable
from resolver.listeners.udp_sockets import datagrams
from resolver.service import Service
from resolver.wire.codes import HEADER_BYTES

# RFC 9250 4.3
NO_ERROR: Final = 0
PROTOCOL_ERROR: Final = 2
REQUEST_CANCELLED: Final = 3
EXCESSIVE_LOAD: Final = 4

LONG_HEADER: Final = 0x80
# aioquic lets these windows grow to 16 times their size.
RECEIVE_WINDOW: Final = 8192

# It would log each fault of a client's.
logging.getLogger("quic").disabled = True


class DoqClient(QuicConnectionProtocol):
    def __init__(self, quic: QuicConnection, service: Service, roster: Roster, client: Client) -> None:
        super().__init__(quic)
        self.waiting = 0
        self._service = service
        self._roster = roster
        self._client = client
        self._partial: dict[int, bytes] = {}
        self._unacknowledged: dict[int, int] = {}

    def quic_event_received(self, event: events.QuicEvent) -> None:
        if isinstance(event, events.StreamDataReceived):
            self._receive(event.stream_id, event.data, event.end_stream)
        elif isinstance(event, events.StreamReset) and not stream_is_unidirectional(event.stream_id):
            self._partial.pop(event.stream_id, None)
            self._cancel(event.stream_id, REQUEST_CANCELLED)
        elif isinstance(event, events.ConnectionTerminated):
            self._roster.leave(self)

    def transmit(self) -> None:
        super().transmit()
        if not self._quic.is_closing():
            self._unacknowledged = {
                stream: size
                for stream, size in self._unacknowledged.items()
                if not self._quic._stream_is_discarded(stream)
            }
            self._roster.hold(
                self, sum(self._unacknowledged.values()) + sum(map(len, self._partial.values()))
            )

    def finish(self) -> None:
        if not self.waiting and not self._unacknowledged:
            self._end(NO_ERROR)

    def is_settled(self) -> bool:
        return self._quic.is_closing()

    def drop(self) -> None:
        self._end(EXCESSIVE_LOAD)

    def _end(self, code: int) -> None:
        self._roster.leave(self)
        self._partial.clear()
        self.close(code)

    def _receive(self, stream: int, data: bytes, ended: bool) -> None:
        data = self._partial.pop(stream, b"") + data
        query = data[2:]
        if self._quic.is_closing():
            return
        if stream_is_unidirectional(stream) or len(query) > MAX_QUERY_BYTES:
            self._end(PROTOCOL_ERROR)
        elif not ended:
            self._partial[stream] = data
        elif len(query) < HEADER_BYTES or int.from_bytes(data[:2], "big") != len(query) or any(query[:2]):
            self._end(PROTOCOL_ERROR)  # RFC 9250 4.3.3
        elif self.waiting >= MAX_WAITING:
            self._cancel(stream, EXCESSIVE_LOAD)
        else:
            self._roster.touch(self)
            reply = self._service.answer_now(query, self._client)
            if reply is None:
                self.waiting += 1
                self._service.answer_later(query, self._client, partial(self._resolved, stream))
            else:
                self._answer(stream, reply)

    def _resolved(self, stream: int, reply: bytes) -> None:
        self.waiting -= 1
        if not self._quic.is_closing():
            self._answer(stream, reply)
            self._transmit_soon()

    def _answer(self, stream: int, reply: bytes) -> None:
        if not reply:
            self._cancel(stream, PROTOCOL_ERROR)
            return
        with suppress(StreamStateError):  # The client has cancelled the query.
            self._quic.send_stream_data(stream, len(reply).to_bytes(2, "big") + reply, end_stream=True)
            self._unacknowledged[stream] = len(reply)

    def _cancel(self, stream: int, code: int) -> None:
        with suppress(StreamStateError):
            self._quic.reset_stream(stream, code)


class QuicPort(asyncio.DatagramTransport):
    """One UDP port. It is aioquic's transport, so that replies leave from the address that was asked."""

    def __init__(
        self, bound: socket.socket, service: Service, roster: Roster, certificate: Certificate
    ) -> None:
        super().__init__({"socket": bound})
        self._socket = bound
        self._service = service
        self._roster = roster
        self._certificate = certificate
        self._stamp = certificate.stamp
        self._configuration = QuicConfiguration(
            is_client=False,
            alpn_protocols=["doq"],
            idle_timeout=max(roster.idle_seconds, 10),
            max_data=RECEIVE_WINDOW,
            max_stream_data=RECEIVE_WINDOW,
            max_datagram_size=SMALLEST_MAX_DATAGRAM_SIZE,
        )
        self._load_certificate()
        # With a retry, a forged source address costs us no state and earns no access (RFC 9000 8.1.2).
        self._server = QuicServer(configuration=self._configuration, create_protocol=self._accept, retry=True)
        self._server.connection_made(self)
        self._datagrams = datagrams(bound)
        self._knocking: Client
        self._accepted: DoqClient | None = None
        roster.loop.add_reader(bound, self._read)

    def sendto(self, data: Any, addr: Any = None) -> None:
        if not self.is_closing():
            self._datagrams.send([(addr[2], data)])

    def is_closing(self) -> bool:
        return self._socket.fileno() < 0

    def close(self) -> None:
        if not self.is_closing():
            self._roster.loop.remove_reader(self._socket)
            self._socket.close()

    def _read(self) -> None:
        for source, peer, packet in self._datagrams.receive():
            if not packet or (packet[0] & LONG_HEADER and not self._may_connect(source)):
                continue
            self._server.datagram_received(packet, (unpack(source), 0, peer))
            accepted, self._accepted = self._accepted, None
            if accepted is not None and not accepted.is_settled():
                if self._roster.claim(accepted, source):
                    self._roster.join(accepted)
                else:
                    accepted.drop()

    def _may_connect(self, source: bytes) -> bool:
        client = None if self._roster.draining else self._service.admit(source, "doq")
        if client is not None:
            self._knocking = client
        return client is not None

    def _accept(self, quic: QuicConnection, stream_handler: object) -> DoqClient:
        self._certificate.refresh()
        if self._stamp != self._certificate.stamp:
            self._stamp = self._certificate.stamp
            try:
                self._load_certificate()
            except ConfigError as error:
                report_unusable(error)
        self._accepted = DoqClient(quic, self._service, self._roster, self._knocking)
        return self._accepted

    def _load_certificate(self) -> None:
        try:
            self._configuration.load_cert_chain(self._certificate.path, self._certificate.key_path)
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"listen.certificate: DoQ cannot use {self._certificate.path}: {error}"
            ) from None
