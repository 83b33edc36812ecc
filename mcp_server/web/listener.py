"""Runs the application on sockets that are already bound."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, ClassVar

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mcp_server.web.perimeter import BODY_SECONDS

MAX_CONNECTIONS = 900
IDLE_SECONDS = 30
MAX_HEAD_BYTES = 65_536
DRAIN_SECONDS = 3


class BoundedConnection(HttpToolsProtocol):
    """Uvicorn waits for ever for a request's head, and for a client to read. This does not.

    At the cap, the one that has kept us waiting longest makes room, so stalled ones cannot lock others out.
    """

    _idle: ClassVar[dict["BoundedConnection", asyncio.TimerHandle]] = {}
    _head_bytes = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wait(IDLE_SECONDS)
        if len(self.connections) > MAX_CONNECTIONS:
            next(iter(self._idle))._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)  # Trailers count too: the parser keeps them as it does headers.
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._drop()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._wait(BODY_SECONDS + 1)  # The perimeter answers 408 first.
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._stop_waiting_if_our_turn()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._wait(IDLE_SECONDS)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_waiting_if_our_turn()

    def on_response_complete(self) -> None:
        if not self.pipeline and self in self.connections:
            self._wait(IDLE_SECONDS)
        super().on_response_complete()

    def _wait(self, seconds: float) -> None:
        self._stop_waiting()
        self._idle[self] = self.loop.call_later(seconds, self._drop)

    def _stop_waiting_if_our_turn(self) -> None:
        if self.cycle and not (
            self.cycle.more_body or self.cycle.response_complete or self.flow.write_paused
        ):
            self._stop_waiting()

    def _stop_waiting(self) -> None:
        if timer := self._idle.pop(self, None):
            timer.cancel()

    def _drop(self) -> None:
        self._stop_waiting()
        self.transport.abort()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # One process may run a plain and a TLS server; its owner handles signals for both.


@asynccontextmanager
async def listening(
    app: ASGIApp, sockets: list[socket.socket], tls: ssl.SSLContext | None
) -> AsyncIterator[None]:
    server = _Server(
        uvicorn.Config(
            app,
            http=BoundedConnection,
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=DRAIN_SECONDS,
            ssl_context_factory=(lambda *_: tls) if tls else None,
        )
    )
    serving = asyncio.create_task(server.serve(sockets))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
