"""Every outgoing request of the engine is sent from here."""

import asyncio
import base64
import socket
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import cached_property
from urllib.parse import unquote, urlencode

import httpx

from engine.context import Engine
from engine.http.errors import HttpError
from engine.http.guard import AddressGuard
from engine.http.reply import Reply, bounded
from engine.links.questions import deadline_in, find_addresses
from engine.links.url import Url, parse_url
from engine.lookup import OWNER, Caller, ResolverUnavailable
from feeds.dial import ACCEPT_ENCODING, DialTransport
from feeds.errors import ConfigError

USER_AGENT = "Mozilla/5.0 (compatible; lookfirst/0.1)"
_HEADERS = {"user-agent": USER_AGENT, "accept": "text/html,*/*;q=0.8", "accept-encoding": ACCEPT_ENCODING}


class Session:
    """One check's connection. It is not shared, so no caller inherits an address vetted for another."""

    def __init__(self, client: "GuardedClient", caller: Caller) -> None:
        self._client = client
        self._caller = caller
        self._addresses: Sequence[str] = ()
        self._transport: DialTransport | None = None
        self._reply: Reply | None = None

    async def request(
        self, method: str, url: Url, addresses: Sequence[str], headers: Mapping[str, str], deadline: float
    ) -> Reply:
        """Vet the addresses and connect to one of them. This closes the session's previous reply."""
        self._client.guard.vet(url.host, addresses, self._caller)
        self._client.guard.vet_port(url)
        return await self._send(method, url, addresses, headers, deadline)

    async def _send(
        self, method: str, url: Url, addresses: Sequence[str], headers: Mapping[str, str], deadline: float
    ) -> Reply:
        if self._client.offline:
            raise HttpError("offline", f"{url.host} was not contacted: the check is offline.")
        self._addresses = addresses
        if self._reply:
            await self._reply.aclose()
        if self._reply and self._reply.url.origin == url.origin:
            try:
                return await self._exchange(method, url, headers, deadline)
            except HttpError as error:
                if error.code != "bad_reply":
                    raise
            # A kept connection may have been closed, or hold a body that was wrongly sent for HEAD.
        await self.aclose()
        return await self._exchange(method, url, headers, deadline)

    async def _exchange(self, method: str, url: Url, headers: Mapping[str, str], deadline: float) -> Reply:
        self._transport = self._transport or DialTransport(self._chosen, ssl_context=self._client.tls(url))
        fields = _HEADERS | {name.lower(): value for name, value in headers.items()} | {"host": url.authority}
        async with bounded(url, deadline):
            # httpx would read parts of a link otherwise than browsers do, so it gets them ready-made.
            endpoint = httpx.URL(scheme=url.scheme, host=url.host, port=url.port)
            request = httpx.Request(
                method, endpoint, headers=fields, extensions={"target": url.target.encode()}
            )
            response = await self._transport.handle_async_request(request)
            if method == "HEAD":
                await response.aread()  # Only a reply that is read to its end leaves the connection open.
        self._reply = Reply(url, response, deadline)
        return self._reply

    async def _chosen(self, host: str, port: int) -> Sequence[str]:
        return self._addresses

    async def aclose(self) -> None:
        if self._reply:
            await self._reply.aclose()
        if self._transport:
            await self._transport.aclose()
        self._reply = self._transport = None


class GuardedClient:
    def __init__(self, engine: Engine) -> None:
        self.guard = engine.shared(AddressGuard)
        self.offline = engine.offline
        self._engine = engine
        self._trusting_nobody = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def tls(self, url: Url) -> ssl.SSLContext:
        """Loading the authorities takes longer than a whole check, so plain HTTP goes without."""
        return self._trusting_authorities if url.scheme == "https" else self._trusting_nobody

    @cached_property
    def _trusting_authorities(self) -> ssl.SSLContext:
        context = httpx.create_ssl_context()
        if ca_file := self._engine.web.ca_file:
            try:
                context.load_verify_locations(ca_file)
            except OSError:
                raise ConfigError("web.ca_file is not a readable file of PEM certificates") from None
        return context

    def session(self, caller: Caller) -> "aclosing[Session]":
        return aclosing(Session(self, caller))

    @asynccontextmanager
    async def service(
        self,
        url: str,
        *,
        params: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        redirects: int = 0,
        seconds: float | None = None,
        configured: bool = True,
    ) -> AsyncIterator[Reply]:
        """GET from a service that the settings name. Only that origin passes the guard and gets `headers`.

        With `configured=False`, the URL came from such a service's reply, and is guarded like any other.
        """
        deadline = deadline_in(seconds or self._engine.mcp.timeout_seconds)
        target = home = parse_url(f"{url}?{urlencode(params)}" if params else url)
        own_headers = dict(headers or {})
        if home.userinfo:
            login = unquote(home.userinfo if ":" in home.userinfo else home.userinfo + ":")
            own_headers.setdefault("authorization", "Basic " + base64.b64encode(login.encode()).decode())
        async with self.session(OWNER) as session:
            for followed in range(redirects + 1):
                if self.offline:
                    raise HttpError("offline", f"{target.host} was not contacted: the check is offline.")
                sent = own_headers if target.origin == home.origin else {}
                if configured and target.origin == home.origin:
                    addresses = await _system_addresses(target, deadline)
                    reply = await session._send("GET", target, addresses, sent, deadline)
                else:
                    addresses = await self._filtered_addresses(target, deadline)
                    reply = await session.request("GET", target, addresses, sent, deadline)
                if followed == redirects or reply.location is None:
                    yield reply
                    return
                target = parse_url(reply.location, target)
                if target.scheme not in ("https", reply.url.scheme):
                    raise HttpError(
                        "bad_redirect", f"{reply.url.host} redirects to a link that is not HTTPS."
                    )

    async def _filtered_addresses(self, url: Url, deadline: float) -> list[str]:
        if url.address:
            return [url.host]
        try:
            answers = await find_addresses(self._engine, OWNER, url.host, deadline, past_ads=True)
        except ResolverUnavailable as error:
            raise HttpError("resolver_unavailable", f"{url.host} was not looked up: {error}.") from None
        addresses = [address for answer in answers for address in answer.addresses]
        if not addresses or any(answer.blocked for answer in answers):
            raise HttpError("unreachable", f"{url.host} is blocked or has no address.")
        return addresses


async def _system_addresses(url: Url, deadline: float) -> list[str]:
    """Only the system's resolver knows `localhost` and the names of containers."""
    if url.address:
        return [url.host]
    async with bounded(url, deadline):
        try:
            found = await asyncio.get_running_loop().getaddrinfo(url.host, url.port, type=socket.SOCK_STREAM)
        except socket.gaierror:
            raise HttpError("unreachable", f"{url.host} could not be reached: its name is unknown.") from None
    return [str(entry[4][0]) for entry in found]
