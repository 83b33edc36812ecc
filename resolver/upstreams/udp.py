"""Queries over UDP. Each socket is connected, has a random port, and serves only briefly (RFC 5452 9.2)."""

import asyncio
import os
import socket
import time
from typing import Final

from resolver.upstreams.attempt import Attempt
from resolver.upstreams.channel import Connection

# Too brief for anyone to scan for the port, yet under load a socket's cost is spread thin.
QUERIES_PER_PORT: Final = 250
SECONDS_PER_PORT: Final = 0.25
RECEIVE_BUFFER_BYTES: Final = 1 << 20


class UdpConnection(Connection):
    def __init__(self, connected: socket.socket) -> None:
        super().__init__(QUERIES_PER_PORT)
        self.expires = time.monotonic() + SECONDS_PER_PORT
        self._socket = connected
        self._random = os.urandom(2 * QUERIES_PER_PORT)
        self._used = 0

    def transmit(self, attempt: Attempt) -> None:
        random = self._random
        used = self._used
        self._used = used + 2
        key = random[used] << 8 | random[used + 1]
        while key in self.pending:
            key = int.from_bytes(os.urandom(2), "big")
        self.hold(key, attempt)
        try:
            self._socket.send(key.to_bytes(2, "big") + attempt.query[2:])
        except BlockingIOError:
            pass  # As good as lost on the way: the asker tries again.
        except OSError as error:
            self.fail(error)
        if used + 2 == len(random):
            self.retire()

    def datagram_received(self, data: bytes, addr: object) -> None:
        if len(data) > 2:
            self.answer(data[0] << 8 | data[1], data)

    def error_received(self, exc: Exception) -> None:
        self.fail(exc if isinstance(exc, OSError) else ConnectionError(str(exc)))


def connected_socket(host: str, port: int) -> socket.socket:
    family, kind, _, _, address = socket.getaddrinfo(
        host, port, type=socket.SOCK_DGRAM, flags=socket.AI_NUMERICHOST
    )[0]
    connected = socket.socket(family, kind)
    try:
        connected.setblocking(False)
        connected.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        connected.connect(address)
    except OSError:
        connected.close()
        raise
    return connected


async def open_udp(host: str, port: int) -> Connection:
    connected = connected_socket(host, port)
    connection = UdpConnection(connected)
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: connection, sock=connected)
    # However long that took, the port has not been on the wire yet.
    connection.expires = time.monotonic() + SECONDS_PER_PORT
    return connection
