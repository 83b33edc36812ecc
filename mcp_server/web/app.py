"""Every route of the front."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router

from engine.context import Engine
from mcp_server.access.gate import Gate, needs_key
from mcp_server.access.refusal import Refusal
from mcp_server.access.site import Site
from mcp_server.monitoring import metrics
from mcp_server.monitoring.health import health, why_not_ready
from mcp_server.monitoring.monitor import Monitor, public_feeds
from mcp_server.monitoring.probes import Report
from mcp_server.settings import StatusSettings
from mcp_server.web import discovery, page
from mcp_server.web.calls import HttpToolServer
from mcp_server.web.perimeter import Perimeter

RECHECK_FAULT_SECONDS = 5
REFRESH_WAIT_SECONDS = 25


class Node(Protocol):
    """What the front needs from the node that it belongs to. `lookfirst` passes the implementation in."""

    engine: Engine
    monitor: Monitor
    status_settings: StatusSettings
    dns_endpoints: list[page.DnsEndpoint]

    def site(self) -> Site: ...
    def feeds(self) -> list[Report]: ...
    def database_problem(self) -> str: ...
    async def accepts_queries(self) -> bool: ...

    async def refresh_feeds(self, wait_seconds: float) -> bool:
        """Whether the refresh ended in that time."""

    async def counters(self) -> Mapping[str, Any] | None:
        """None while no worker answers."""


class Front:
    """`app` serves requests inside `running()`."""

    def __init__(self, node: Node, gate: Gate, console_routes: Sequence[Route]) -> None:
        self._node = node
        self._gate = gate
        self._tool_metrics = metrics.ToolMetrics()
        self._tools = HttpToolServer(node.engine, node.monitor.report, gate, self._tool_metrics)
        self.routes = [
            Route("/mcp", self._tools, methods=["POST"]),
            Route("/check", self._tools.check, methods=["POST"]),
            Route("/", self._page),
            Route("/static/{name}", self._asset),
            Route("/health", self._health),
            Route("/health/live", self._live),
            Route("/health/ready", self._ready),
            Route("/status", self._status),
            Route("/metrics", self._metrics),
            Route(discovery.CARD_PATH, self._card),
            Route(discovery.WELL_KNOWN_CARD_PATH, self._card),
            Route(discovery.CATALOG_PATH, self._catalog),
            Route("/admin/refresh-feeds", self._refresh_feeds, methods=["POST"]),
            *console_routes,
        ]
        self.app = Perimeter(ExceptionMiddleware(Router(self.routes)), node.site, discovery.PATHS)

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._tools.session_manager.run()

    def _needs_key(self, request: Request) -> bool:
        return needs_key(self._node.site(), request.state.peer)

    async def _page(self, request: Request) -> Response:
        endpoints = self._node.dns_endpoints
        return page.page(
            request.state.peer, endpoints, self._tools.version, needs_key=self._needs_key(request)
        )

    async def _asset(self, request: Request) -> Response:
        if request.path_params["name"] not in page.ASSETS:
            raise HTTPException(404)
        return page.asset(request.path_params["name"])

    async def _card(self, request: Request) -> Response:
        card = discovery.server_card(
            self._tools, request.state.peer.base_url, needs_key=self._needs_key(request)
        )
        kind = discovery.CARD_TYPE if request.url.path == discovery.CARD_PATH else "application/json"
        return JSONResponse(card, headers=discovery.HEADERS, media_type=kind)

    async def _catalog(self, request: Request) -> Response:
        catalog = discovery.catalog(self._tools, request.state.peer.base_url)
        return JSONResponse(catalog, headers=discovery.HEADERS, media_type=discovery.CATALOG_TYPE)

    async def _health(self, request: Request) -> Response:
        try:
            await self._gate.require_monitor(request)
            detailed = True
        except Refusal:
            detailed = False
        counters = await self._node.counters()
        report = health(counters, self._node.feeds(), self._node.database_problem(), detailed=detailed)
        return JSONResponse(report, 200 if counters else 503)

    async def _live(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def _ready(self, _: Request) -> Response:
        if reason := why_not_ready(await self._node.accepts_queries(), self._node.feeds()):
            return JSONResponse({"status": "unavailable", "reason": reason}, 503)
        return JSONResponse({"status": "ok"})

    async def _status(self, _: Request) -> Response:
        # Anyone may ask, so asking does not drive the probes. A fault is looked at again sooner.
        monitor = self._node.monitor
        interval = self._node.status_settings.interval_seconds
        if not all(node["healthy"] for node in monitor.nodes):
            interval = min(interval, RECHECK_FAULT_SECONDS)
        return JSONResponse(await monitor.report(interval))

    async def _metrics(self, request: Request) -> Response:
        await self._gate.require_monitor(request)
        node = self._node
        peers = node.monitor.nodes[1:]
        scrape = metrics.Scrape(
            await node.counters(), node.feeds(), peers, not node.database_problem(), self._tool_metrics
        )
        return Response(scrape.render(), media_type=metrics.CONTENT_TYPE)

    async def _refresh_feeds(self, request: Request) -> Response:
        await self._gate.require_owner(request)
        finished = await self._node.refresh_feeds(REFRESH_WAIT_SECONDS)
        report = {"finished": finished, "feeds": public_feeds(self._node.feeds())}
        return JSONResponse(report, 200 if finished else 202)
