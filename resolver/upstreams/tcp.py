"""Queries over TCP and TLS, pipelined and answered in any order (RFC 7766 6.2.1)."""

import asyncio
from typing import TYPE_CHECKING, Final, TypeVar, cast

from resolver.upstreams.attempt import Attempt
from resolver.upstreams.channel import Connection

if TYPE_CHECKING:
    import ssl

MAX_IN_FLIGHT: Final = 256
MAX_UNSENT_BYTES: Final = 1 << 20


class StreamConnection(Connection):
    """Sends all that one turn of the loop has produced in one write."""

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self._unsent: list[bytes] = []

    def write(self, data: bytes) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(data)

    def _flush(self) -> None:
        data = b"".join(self._unsent)
        self._unsent.clear()
        transport = cast("asyncio.Transport | None", self.transport)
        if transport is None or transport.is_closing():
            return
        transport.write(data)
        if transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self.fail(ConnectionError("the server has stopped reading"))


class TcpConnection(StreamConnection):
    def __init__(self) -> None:
        super().__init__(MAX_IN_FLIGHT)
        self._last_id = 0
        self._partial = b""

    def transmit(self, attempt: Attempt) -> None:
        key = (self._last_id + 1) & 0xFFFF
        while key in self.pending:
            key = (key + 1) & 0xFFFF
        self._last_id = key
        self.hold(key, attempt)
        self.write((len(attempt.query) << 16 | key).to_bytes(4, "big") + attempt.query[2:])

    def data_received(self, data: bytes) -> None:
        data = self._partial + data
        offset = 0
        while offset + 4 <= len(data):
            end = offset + 2 + (data[offset] << 8 | data[offset + 1])
            if end > len(data):
                break
            if not offset:
                self.heard()
            self.answer(data[offset + 2] << 8 | data[offset + 3], data[offset + 2 : end])
            offset = end
        self._partial = data[offset:]


Stream = TypeVar("Stream", bound=asyncio.Protocol)


async def connect(
    protocol: Stream, host: str, port: int, context: "ssl.SSLContext | None" = None, name: str | None = None
) -> Stream:
    await asyncio.get_running_loop().create_connection(
        lambda: protocol, host, port, ssl=context, server_hostname=name
    )
    return protocol


async def open_tcp(host: str, port: int) -> Connection:
    return await connect(TcpConnection(), host, port)
