"""Finds an upstream's addresses and opens a connection of the kind that its URL asks for."""

import asyncio
import socket
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final

from resolver.listeners.endpoints import is_address, pack_peer
from resolver.upstreams.address import UpstreamAddress
from resolver.upstreams.channel import Connection
from resolver.upstreams.tcp import TcpConnection, connect, open_tcp
from resolver.upstreams.trust import Trust, WrongDates, certificate_error
from resolver.upstreams.udp import open_udp

CONNECT_SECONDS: Final = 3.0
# The system's resolver may be us, waiting for this very upstream.
SYSTEM_LOOKUP_SECONDS: Final = 0.5
ADDRESS_LIFETIME_SECONDS: Final = 300.0
MAX_ADDRESSES: Final = 8

Bootstrap = Callable[[str], Awaitable[list[str]]]


class Locator:
    """The addresses of a host. Once it has some, it renews them in the background and never loses them."""

    def __init__(self, host: str, bootstrap: Bootstrap) -> None:
        self._host = host
        self._bootstrap = bootstrap
        self._fixed = is_address(host)
        self._addresses = [host] if self._fixed else []
        self._renew_at = 0.0
        self._lookup: asyncio.Task[None] | None = None

    async def addresses(self) -> list[str]:
        if self._fixed:
            return self._addresses
        if self._lookup is None or (self._lookup.done() and time.monotonic() >= self._renew_at):
            self._lookup = asyncio.create_task(self._look_up())
        if not self._addresses:
            await asyncio.shield(self._lookup)
        if not self._addresses:
            raise ConnectionError(f"cannot find the address of {self._host}")
        return self._addresses

    def distrust(self, address: str = "") -> None:
        """Moves an address, by default the preferred one, to the back."""
        failed = [address] if address in self._addresses else self._addresses[:1]
        self._addresses = [other for other in self._addresses if other not in failed] + failed
        self._renew_at = 0.0

    def close(self) -> None:
        if self._lookup is not None:
            self._lookup.cancel()
            self._lookup = None

    async def _look_up(self) -> None:
        system = asyncio.create_task(self._ask_system())
        try:
            await asyncio.wait([system], timeout=SYSTEM_LOOKUP_SECONDS)
            found = (system.done() and system.result()) or await self._bootstrap(self._host) or await system
        finally:
            system.cancel()
        if found:
            kept = [address for address in self._addresses if address in found]
            self._addresses = list(dict.fromkeys(kept + found))[:MAX_ADDRESSES]
            self._renew_at = time.monotonic() + ADDRESS_LIFETIME_SECONDS

    async def _ask_system(self) -> list[str]:
        with suppress(OSError):
            rows = await asyncio.get_running_loop().getaddrinfo(self._host, None, type=socket.SOCK_STREAM)
            # A filter, such as ours, gives the null address for a name that it blocks.
            return [str(row[4][0]) for row in rows if any(pack_peer(str(row[4][0])))]
        return []


class Dialer:
    def __init__(self, address: UpstreamAddress, trust: Trust, bootstrap: Bootstrap) -> None:
        self.locator = Locator(address.host, bootstrap)
        self._address = address
        self._trust = trust

    async def dial(self, scheme: str) -> Connection:
        """Raises OSError."""
        failure: OSError = TimeoutError("no reply while connecting")
        for host in await self.locator.addresses():
            try:
                async with asyncio.timeout(CONNECT_SECONDS):
                    return await self._open(scheme, host)
            except ssl.SSLCertVerificationError as error:
                failure = certificate_error(error.verify_code, error.verify_message)
            except TimeoutError:
                pass
            except OSError as error:
                failure = error
            if isinstance(failure, WrongDates):
                break
            self.locator.distrust(host)
        raise failure

    async def _open(self, scheme: str, host: str) -> Connection:
        address = self._address
        if scheme == "udp":
            return await open_udp(host, address.port)
        if scheme == "tcp":
            return await open_tcp(host, address.port)
        if scheme == "tls":
            context = self._trust.context()
            return await connect(TcpConnection(), host, address.port, context, address.certificate_name)
        if scheme == "quic":
            from resolver.upstreams.quic import open_quic

            return await open_quic(host, address, self._trust)
        from resolver.upstreams.https import open_doh

        return await open_doh(host, address, self._trust)
