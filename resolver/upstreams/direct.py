"""The iterator's real network: one query to one authoritative server, on a socket of its own."""

import asyncio
import time

from resolver.upstreams.attempt import Attempt
from resolver.upstreams.tcp import open_tcp
from resolver.upstreams.udp import open_udp
from resolver.wire.codes import HEADER_BYTES
from resolver.wire.names import read_name


class DirectNetwork:
    def __init__(self, port: int = 53) -> None:
        self._port = port

    async def exchange(self, address: str, query: bytes, *, tcp: bool, timeout: float) -> bytes:
        """Raises TimeoutError or OSError. The reply has the query's ID; the one on the wire is our own."""
        question_end = read_name(query, HEADER_BYTES)[1] + 4
        attempt = Attempt(query, question_end, time.monotonic(), asyncio.get_running_loop().create_future())
        async with asyncio.timeout(timeout):
            connection = await (open_tcp if tcp else open_udp)(address, self._port)
            try:
                if connection.retired:
                    raise ConnectionError("the server closed the connection")
                connection.transmit(attempt)
                await attempt.waiter
            finally:
                attempt.abandon()
                connection.retire()
        if attempt.error is not None:
            raise attempt.error
        return query[:2] + attempt.reply[2:]
