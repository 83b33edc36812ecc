"""The front's process: `python -m lookfirst.front RUN_DIR`, started by the supervisor."""

import asyncio
import gc
import resource
import signal
import socket
import sys
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import uvloop

from engine.context import Engine
from feeds.addresses import unpack
from feeds.errors import UserError
from feeds.log import say
from lookfirst import snapshot
from lookfirst.console import build_console
from lookfirst.control import Control
from lookfirst.monitoring import build_monitor, feed_reports, workers_lookup
from lookfirst.settings import Settings
from lookfirst.wiring import open_engine
from mcp_server.access.gate import Gate
from mcp_server.access.refusal import Refusal
from mcp_server.access.site import Site
from mcp_server.monitoring.probes import Report
from mcp_server.web.app import Front
from mcp_server.web.listener import listening
from mcp_server.web.page import DnsEndpoint
from resolver.listeners.endpoints import bind, parse_endpoint, parse_url
from resolver.listeners.proxy import BadProxyHeader, forwarded_client
from resolver.listeners.tls import Certificate

DESCRIPTORS = 8192  # Link checks open connections of their own, and macOS starts us with 256.


class FollowedSettings:
    """The supervisor's newest snapshot."""

    def __init__(self, run_dir: Path) -> None:
        self._run_dir = run_dir
        self._stamp = 0

    def settings(self) -> Settings:
        self._follow()
        return self._settings

    def site(self) -> Site:
        self._follow()
        return self._site

    def _follow(self) -> None:
        stamp = snapshot.changed_at(self._run_dir)
        if stamp != self._stamp:
            self._settings = settings = snapshot.read(self._run_dir)
            self._site = Site(
                settings.auth,
                _forwarded_client,
                hostname=settings.listen.hostname,
                trusted_proxies=settings.access.trusted_proxies,
                groups=settings.groups,
            )
            self._stamp = stamp


class RunningNode:
    """Implements `mcp_server.web.app.Node`."""

    def __init__(
        self,
        followed: FollowedSettings,
        control: Control,
        engine: Engine,
        database_problem: Callable[[], str],
    ) -> None:
        self._settings = followed.settings
        self._control = control
        self._database_problem = database_problem
        self.site = followed.site
        self.engine = engine
        self.monitor = build_monitor(followed.settings, engine, workers_lookup(control))
        # The supervisor starts a new front when either of these sections changes.
        listen, self.status_settings = self._settings().listen, self._settings().status
        self.dns_endpoints = [DnsEndpoint("dns", *parse_endpoint(text, 53)) for text in listen.dns]
        self.dns_endpoints += [DnsEndpoint(*parse_url(text)) for text in listen.doh]

    def feeds(self) -> list[Report]:
        return feed_reports(self._settings())

    def database_problem(self) -> str:
        return self._database_problem()

    async def counters(self) -> Mapping[str, Any] | None:
        counters = await self._control.counters()
        return counters if counters["workers"] else None

    async def accepts_queries(self) -> bool:
        return await self._control.ready()

    async def refresh_feeds(self, wait_seconds: float) -> bool:
        return await self._control.refresh_feeds(wait_seconds)


def _forwarded_client(
    headers: list[tuple[bytes, bytes]], peer: bytes, trusted: Callable[[bytes], bool]
) -> bytes:
    try:
        return forwarded_client(headers, peer, trusted)
    except BadProxyHeader:
        raise Refusal(400, "The proxy's forwarding headers do not name one client address.") from None


async def serve(run_dir: Path) -> None:
    stop = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    followed, control = FollowedSettings(run_dir), Control(run_dir)
    settings = followed.settings()
    console = build_console(run_dir, control, client_of=lambda request: unpack(request.state.peer.address))
    async with AsyncExitStack() as stack:
        stack.callback(control.close)
        engine = await stack.enter_async_context(
            open_engine(settings, control=control, reread=followed.settings)
        )
        node = RunningNode(followed, control, engine, lambda: console.database_problem)
        front = Front(node, Gate(followed.site, console.keys.find, console.usage.record), console.routes)
        await stack.enter_async_context(console.running())
        await stack.enter_async_context(front.running())
        for scheme, host, port in map(parse_url, settings.listen.web):
            tls = None
            if scheme == "https":
                tls = Certificate(settings.listen.certificate, settings.listen.private_key).renewing_context(
                    "web"
                )
            bound = bind(host, port, socket.SOCK_STREAM, shared=False)
            await stack.enter_async_context(listening(front.app, [bound], tls))
        if settings.status.peers:
            watching = asyncio.create_task(node.monitor.watch(settings.status.interval_seconds))
            stack.callback(watching.cancel)
        # A full collection would otherwise walk the libraries' objects too, and stall a request for 80 ms.
        gc.freeze()
        await stop.wait()


if __name__ == "__main__":
    try:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < DESCRIPTORS:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(DESCRIPTORS, hard), hard))
        uvloop.run(serve(Path(sys.argv[1])))
    except (UserError, OSError) as error:
        say(f"the front could not start: {error}")
        sys.exit(2)
