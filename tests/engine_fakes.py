"""A scripted resolver, an engine on small real lists, and scripted web servers on loopback."""

import asyncio
import inspect
from contextlib import suppress
from dataclasses import dataclass, field

from engine.context import Engine
from engine.lookup import DnsAnswer, DnsRecord
from engine.settings import McpSettings, WebSettings
from feeds.compile import compile_index
from feeds.policy import Policy
from feeds.settings import FeedSettings, FilterSettings


class FakeLookup:
    """Maps a name, or "*", to a list of addresses, a DnsAnswer, an exception, or None to never answer."""

    def __init__(self, names=None):
        self.names = dict(names or {})
        self.asked = []

    async def resolve(self, name, record_type, caller, *, past_ads=False):
        self.asked.append((name, record_type))
        entry = self.names.get(name, self.names.get("*", DnsAnswer("NXDOMAIN", dnssec="insecure")))
        if entry is None:
            await asyncio.Future()
        if isinstance(entry, Exception):
            raise entry
        if isinstance(entry, DnsAnswer):
            return entry
        wanted = [address for address in entry if record_type == ("AAAA" if ":" in address else "A")]
        return DnsAnswer("NOERROR", tuple(DnsRecord(name, record_type, 60, a) for a in wanted), "insecure")


def make_policy(directory, feeds=None, filter=None, groups=()):
    """`feeds` maps a category to the text of its list."""
    directory.mkdir(parents=True, exist_ok=True)
    settings = []
    for category, text in (feeds or {}).items():
        path = directory / f"{category}.txt"
        path.write_text(text + "\n", encoding="utf-8")
        settings.append(FeedSettings(name=f"{category}-list", source=(str(path),), category=category))
    compile_index(directory / "state", tuple(settings))
    return Policy.open(directory / "state", tuple(settings), filter or FilterSettings(), groups)


def make_engine(
    directory, lookup=None, feeds=None, *, filter=None, groups=(), offline=False, seconds=6, **web
):
    policy = make_policy(directory, feeds, filter, groups)
    mcp = McpSettings(timeout_seconds=seconds)
    return Engine(lookup or FakeLookup(), lambda: policy, mcp, WebSettings(**web), offline=offline)


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    writer: asyncio.StreamWriter = field(repr=False)


@dataclass
class Response:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | str = b"<p>Hello</p>"


def redirect(location, status=302):
    return Response(status, {"location": location}, b"")


class Site:
    """`async with Site({"/path": reply}) as site`, where "*" stands for every other path.

    A reply is a Response, or a function of the Request, plain or async. One that returns None hangs up.
    With `tls`, a server's SSLContext, it speaks HTTPS.
    """

    def __init__(self, routes=None, *, address="127.0.0.1", tls=None):
        self.routes = {"*": Response()} if routes is None else routes
        self.address = address
        self.connections = 0
        self.requests = []
        self._tls = tls
        self._tasks = set()

    def url(self, path="/", host=None):
        return f"{'https' if self._tls else 'http'}://{host or self.address}:{self.port}{path}"

    @property
    def seen(self):
        return [(request.method, request.target) for request in self.requests]

    async def __aenter__(self):
        self._server = await asyncio.get_running_loop().create_server(
            self._accept, self.address, 0, ssl=self._tls, backlog=1024
        )
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self):
        self.connections += 1  # Before any TLS handshake, so that a failed one counts too.
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._serve)

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while await self._answer(reader, writer):
                pass
        writer.transport.abort()

    async def _answer(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        request = Request(*first.split(" ")[:2], headers, writer)
        self.requests.append(request)
        reply = self.routes.get(request.target.partition("?")[0]) or self.routes.get("*", Response(404))
        reply = reply(request) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        if reply is None:
            return False
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        fields = {"content-type": "text/html", "content-length": len(body)}
        fields.update((name.lower(), value) for name, value in reply.headers.items())
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        writer.write(
            f"HTTP/1.1 {reply.status} X\r\n{head}\r\n".encode() + (b"" if request.method == "HEAD" else body)
        )
        await writer.drain()
        return True
