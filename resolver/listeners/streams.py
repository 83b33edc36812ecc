"""Opens a worker's TCP, DoT, DoH and DoQ listeners, and drains them."""

import asyncio
import resource
import socket
import time
from functools import partial
from typing import Final, Protocol

from feeds.errors import ConfigError
from resolver.listeners.connection import Connection, Door
from resolver.listeners.endpoints import bind, format_endpoint, parse_endpoint, parse_url
from resolver.listeners.roster import Roster
from resolver.listeners.session import Link, Session
from resolver.listeners.tcp import TcpSession
from resolver.listeners.tls import Certificate, Tls
from resolver.service import Service
from resolver.settings import ListenSettings

BACKLOG: Final = 1024
# Caps what the kernel queues for a client that does not read, or sends faster than we do.
SOCKET_BUFFER_BYTES: Final = 65536
# For upstream sockets, lists, and connections accepted in a burst before others have closed.
SPARE_DESCRIPTORS: Final = 4096
DRAIN_POLL_SECONDS: Final = 0.02


class Closable(Protocol):
    def close(self) -> None: ...


class Listeners:
    def __init__(self, service: Service, listen: ListenSettings) -> None:
        self._service = service
        self._listen = listen
        self._roster = Roster(_affordable(listen.max_connections), listen.idle_seconds)
        self._certificate = load_certificate(listen)
        self._servers: list[asyncio.Server] = []
        self._quic_ports: list[Closable] = []

    @property
    def connections(self) -> int:
        return len(self._roster)

    async def open(self) -> None:
        for text in self._listen.dns:
            await self._serve("tcp", *parse_endpoint(text, 53), secure=False)
        for text in self._listen.dot:
            await self._serve("dot", *parse_endpoint(text, 853), secure=True)
        for scheme, host, port in map(parse_url, self._listen.doh):
            await self._serve("doh", host, port, secure=scheme == "https")
        for text in self._listen.doq:
            from resolver.listeners.quic import QuicPort

            assert self._certificate is not None
            bound = _bind("doq", *parse_endpoint(text, 853), socket.SOCK_DGRAM)
            self._quic_ports.append(QuicPort(bound, self._service, self._roster, self._certificate))

    async def drain(self, seconds: float) -> None:
        """Accepts nobody new, answers what has been asked for up to `seconds`, then closes everything."""
        deadline = time.monotonic() + seconds
        self._roster.draining = True
        for server in self._servers:
            server.close()
        # Queries that have reached the kernel are read first.
        await asyncio.sleep(min(seconds, DRAIN_POLL_SECONDS))
        while True:
            members = self._roster.members()
            for member in members:
                member.finish()
            if all(member.is_settled() for member in members) or time.monotonic() >= deadline:
                break
            await asyncio.sleep(DRAIN_POLL_SECONDS)
        self._roster.close()
        for port in self._quic_ports:
            port.close()
        await asyncio.sleep(0)

    async def _serve(self, transport: str, host: str, port: int, *, secure: bool) -> None:
        certificate = self._certificate
        door = Door(
            roster=self._roster,
            new_session=self._http_session if transport == "doh" else partial(self._dns_session, transport),
            new_tls=(lambda: Tls(certificate.context(transport))) if secure and certificate else None,
            is_trusted_proxy=self._service.is_trusted_proxy,
            uses_proxy_protocol=lambda: self._service.rules.access.proxy_protocol,
            # An HTTP proxy names its clients in headers instead.
            proxy_header_optional=transport == "doh",
        )
        bound = _bind("dns" if transport == "tcp" else transport, host, port, socket.SOCK_STREAM)
        for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):
            bound.setsockopt(socket.SOL_SOCKET, option, SOCKET_BUFFER_BYTES)
        bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop = asyncio.get_running_loop()
        self._servers.append(await loop.create_server(partial(Connection, door), sock=bound, backlog=BACKLOG))

    def _dns_session(self, transport: str, link: Link, address: bytes) -> Session | None:
        client = self._service.admit(address, transport)
        return None if client is None else TcpSession(link, self._service, client)

    def _http_session(self, link: Link, address: bytes) -> Session:
        # Most workers have the default DoH listener and never get a request on it.
        from resolver.listeners.doh.opening import OpeningSession

        return OpeningSession(link, self._service, address)


async def start(service: Service, listen: ListenSettings) -> Listeners:
    """Raises ConfigError, and then leaves nothing open."""
    listeners = Listeners(service, listen)
    try:
        await listeners.open()
    except BaseException:
        await listeners.drain(0)
        raise
    return listeners


def load_certificate(listen: ListenSettings) -> Certificate | None:
    """The certificate, if some listener needs one. Raises ConfigError."""
    if listen.dot or listen.doq or any(parse_url(url)[0] == "https" for url in listen.doh):
        return Certificate(listen.certificate, listen.private_key)
    return None


def _bind(key: str, host: str, port: int, kind: socket.SocketKind) -> socket.socket:
    try:
        return bind(host, port, kind, shared=True)
    except OSError as error:
        raise ConfigError(
            f"listen.{key}: cannot listen on {format_endpoint(host, port)}: {error.strerror}"
        ) from None


def _affordable(connections: int) -> int:
    """Raises the limit on descriptors to suit, and returns how many connections that leaves room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = connections + SPARE_DESCRIPTORS
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return connections
    soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    return min(connections, max(soft // 2, soft - SPARE_DESCRIPTORS))
