"""An httpx transport that connects only to addresses chosen by a callback, and bounded reading of bodies."""

import asyncio
import contextlib
import ssl
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Final

import httpcore
import httpx

# Takes a URL's host, a name or an address, and its port. Returns the addresses to try, in order.
ChooseAddresses = Callable[[str, int], Awaitable[Sequence[str]]]

ACCEPT_ENCODING: Final = "gzip"
CHUNK_BYTES: Final = 64 * 1024
MAX_ADDRESSES: Final = 8
# How long an address has to itself before the next is tried beside it (RFC 8305 5).
ATTEMPT_DELAY_SECONDS: Final = 0.25


class BodyTooLarge(httpx.RequestError):
    """The decoded body passed its limit."""


class _ChosenAddresses(httpcore.AsyncNetworkBackend):
    def __init__(self, choose: ChooseAddresses, network: httpcore.AsyncNetworkBackend) -> None:
        self._choose = choose
        self._network = network

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        waiting = list(await self._choose(host, port))[:MAX_ADDRESSES]
        failure: BaseException = httpcore.ConnectError(f"{host} has no address")
        attempts: set[asyncio.Task[httpcore.AsyncNetworkStream]] = set()
        try:
            while waiting or attempts:
                if waiting:
                    attempts.add(
                        asyncio.create_task(self._network.connect_tcp(waiting.pop(0), port, timeout))
                    )
                delay = ATTEMPT_DELAY_SECONDS if waiting else None
                done, _ = await asyncio.wait(attempts, timeout=delay, return_when=asyncio.FIRST_COMPLETED)
                for attempt in done:
                    attempts.remove(attempt)
                    if (error := attempt.exception()) is None:
                        return attempt.result()
                    failure = error
            raise failure
        finally:
            for attempt in attempts:
                attempt.cancel()
            for loser in await asyncio.gather(*attempts, return_exceptions=True):
                if isinstance(loser, httpcore.AsyncNetworkStream):
                    await loser.aclose()


class DialTransport(httpx.AsyncHTTPTransport):
    """Pools connections by the URL's own host, so each certificate is checked against the name it serves.

    `choose` runs for every new connection, and whatever it raises reaches the caller unchanged.
    """

    def __init__(
        self,
        choose: ChooseAddresses,
        *,
        ssl_context: ssl.SSLContext | None = None,
        max_connections: int = 256,
        network: httpcore.AsyncNetworkBackend | None = None,
    ) -> None:
        # httpx takes no network backend. Its transport only translates for this pool, so we supply the pool.
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=ssl_context or httpx.create_ssl_context(),
            max_connections=max_connections,
            max_keepalive_connections=32,
            keepalive_expiry=5,
            network_backend=_ChosenAddresses(choose, network or httpcore.AnyIOBackend()),
        )


class Inflater:
    """Expands gzip or zlib data in pieces of bounded size, however far it was compressed."""

    def __init__(self) -> None:
        self._stream = zlib.decompressobj(zlib.MAX_WBITS | 32)

    def feed(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._stream.eof:
                if not data:
                    return
                self._stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Another member (RFC 1952 2.2)
            piece = self._stream.decompress(data, CHUNK_BYTES)
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            yield piece
            if not piece and not data:
                return

    @property
    def finished(self) -> bool:
        return self._stream.eof


async def iter_body(response: httpx.Response, max_bytes: int) -> AsyncIterator[bytes]:
    """The decoded body of a streamed response. After yielding `max_bytes`, more raises BodyTooLarge."""
    encoding = response.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise httpx.DecodingError(f"the server used the encoding {encoding[:20]!r}, which we did not ask for")
    inflater = None if encoding in ("", "identity") else Inflater()
    room = max_bytes
    try:
        async for raw in response.aiter_raw():
            for piece in inflater.feed(raw) if inflater else (raw,):
                if piece[:room]:
                    yield piece[:room]
                room -= len(piece)
                if room < 0:
                    raise BodyTooLarge(f"the body is larger than {max_bytes:,} bytes")
    except zlib.error:
        raise httpx.DecodingError("the compressed body is damaged") from None
    if inflater and response.num_bytes_downloaded and not inflater.finished:
        raise httpx.DecodingError("the compressed body is cut short")


async def read_body(response: httpx.Response, max_bytes: int) -> tuple[bytes, bool]:
    """Up to `max_bytes` of the decoded body, and whether that was all of it."""
    body = bytearray()
    with contextlib.suppress(BodyTooLarge):
        async for piece in iter_body(response, max_bytes):
            body += piece
        return bytes(body), True
    return bytes(body), False
