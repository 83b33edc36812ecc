"""The UDP listener."""

import asyncio
import socket
import sys
from functools import partial
from typing import Any, Final

from resolver.client import Client
from resolver.listeners.proxy import BadProxyHeader, read_header
from resolver.listeners.udp_sockets import BATCH, Outgoing, datagrams
from resolver.service import Service

# Holds a few thousand queries while a reload or a collection has the loop. The kernel may allow less.
RECEIVE_BUFFER_BYTES: Final = 4 << 20
MAX_REMEMBERED_CLIENTS: Final = 16384
# Then other sockets get their turn.
BATCHES_A_TURN: Final = 4

_IP_MTU_DISCOVER: Final = 10
_IP_PMTUDISC_PROBE: Final = 3


class UdpListener:
    def __init__(self, service: Service, listener: socket.socket) -> None:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        if sys.platform == "linux" and listener.family == socket.AF_INET:
            # Replies fit any path, so a forged ICMP message must not make us fragment them (RFC 9715 3.1).
            listener.setsockopt(socket.IPPROTO_IP, _IP_MTU_DISCOVER, _IP_PMTUDISC_PROBE)
        self._service = service
        self._listener = listener
        self._datagrams = datagrams(listener)
        self._clients: dict[bytes, Client] = {}
        self._resolved: list[Outgoing] = []
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(listener, self._read)

    def close(self) -> None:
        """Answer what the kernel has queued, then let go of the port."""
        self._read()
        self._flush()
        self._loop.remove_reader(self._listener)
        self._listener.close()

    def _read(self) -> None:
        self._flush()  # Replies that are ready do not wait behind new queries.
        service = self._service
        proxied = service.rules.access.proxy_protocol
        for _ in range(BATCHES_A_TURN):
            received = self._datagrams.receive()
            replies: list[Outgoing] = []
            for source, peer, packet in received:
                if proxied and service.is_trusted_proxy(source):
                    try:
                        origin, header_bytes = read_header(packet)
                    except BadProxyHeader:
                        continue
                    source, packet = origin or source, packet[header_bytes:]
                client = self._clients.get(source) or self._meet(source)
                reply = service.answer_now(packet, client)
                if reply is None:
                    service.answer_later(packet, client, partial(self._respond, peer))
                elif reply:
                    replies.append((peer, reply))
            self._datagrams.send(replies)
            if len(received) < BATCH:
                return

    def _meet(self, source: bytes) -> Client:
        if len(self._clients) >= MAX_REMEMBERED_CLIENTS:
            self._clients.clear()
        client = self._clients[source] = self._service.client(source, "udp")
        return client

    def _respond(self, peer: Any, reply: bytes) -> None:
        if not self._resolved:
            self._loop.call_soon(self._flush)
        self._resolved.append((peer, reply))
        if len(self._resolved) == BATCH:
            self._flush()

    def _flush(self) -> None:
        if self._resolved:
            replies, self._resolved = self._resolved, []
            if self._listener.fileno() >= 0:
                self._datagrams.send(replies)
