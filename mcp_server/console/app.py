"""The console as the front mounts it: its routes, and the work that it does between requests."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from feeds.errors import UserError
from feeds.faults import report
from feeds.log import announce, say
from mcp_server.console.api import api_routes
from mcp_server.console.pages import feeds, groups, keys, live, login, overview, records, rules, why
from mcp_server.console.services import Services
from mcp_server.console.visit import HEADERS
from mcp_server.keys import digest_of
from mcp_server.store.admin import setup_link
from mcp_server.store.rules import NotInForce
from mcp_server.store.running import SYNC_SECONDS, Threads

PAGES = [
    page
    for module in (overview, why, rules, live, feeds, groups, records, keys, login)
    for page in module.PAGES
]
STATIC = {
    "base.css": "text/css",
    "console.css": "text/css",
    "console.js": "text/javascript",
    "logo.svg": "image/svg+xml",
}
PUBLIC_PATHS = frozenset(
    [*(page.path for page in PAGES if page.public), *(f"/admin/static/{name}" for name in STATIC)]
)

START_SECONDS = 4
SAMPLE_SECONDS = 2
SAVE_SECONDS = 300
FLUSH_SECONDS = 1
PRUNE_SECONDS = 600


class Console:
    def __init__(self, services: Services, address: str, run: str) -> None:
        """`address` starts the set-up link. `run` changes whenever the workers' counters start from zero."""
        self._services = services
        self._address = address
        self._run = run
        self._threads = Threads(3)
        self._login_prepared = False
        self.keys = services.keyring
        self.usage = services.recorder
        self.routes = [
            *(page.route(services) for page in PAGES),
            *api_routes(services),
            *map(_static, STATIC),
        ]

    @property
    def database_problem(self) -> str:
        if self._services.outage.active:
            return "The database is away; the saved rules stay in force."
        return "Rule changes cannot be saved on this node." if self._services.sync_problem else ""

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        history = self._services.history
        history.load(self._run)
        await self._sync()
        # A front that died may have left the live view on, and this one would show it as off.
        await self._services.workers.watch(0)
        tasks = [
            asyncio.create_task(_repeat(work, seconds))
            for work, seconds in (
                (self._sync, SYNC_SECONDS),
                (self._sample, SAMPLE_SECONDS),
                (self._flush, FLUSH_SECONDS),
                (self._prune, PRUNE_SECONDS),
                (lambda: asyncio.to_thread(history.save), SAVE_SECONDS),
            )
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            history.save()
            with contextlib.suppress(UserError):
                await self._threads.run(self.usage.flush, START_SECONDS)

    async def _sync(self) -> None:
        services = self._services
        try:
            await self._threads.run(self._pull, None if services.database.is_local else START_SECONDS)
            await services.keyring.refresh()
            if not self._login_prepared:
                await self._threads.run(self._prepare_login)
        except UserError as error:
            services.outage.begin(error)
        else:
            services.outage.end()

    def _pull(self) -> None:
        services = self._services
        try:
            services.editor.rules.pull()
        except NotInForce as error:
            if not services.sync_problem:
                say(str(error))
            services.sync_problem = str(error)
        else:
            services.sync_problem = ""

    def _prepare_login(self) -> None:
        admin, password = self._services.admin, self._services.node.fixed().auth.admin_password
        if password:
            admin.require_password(password)
        elif token := admin.new_setup_token():
            link = setup_link(self._address, token)
            announce(f"Choose the console's password at this link, which works once:\n  {link}")
        self._login_prepared = True

    async def _sample(self) -> None:
        services = self._services
        counters = await services.workers.counters()
        services.worker_problems = counters["problems"]
        if counters["workers"]:
            services.history.add(counters, time.time())
        if (left := services.watching_until - time.time()) > 0:
            await services.workers.watch(left)  # for workers that were started since

    async def _flush(self) -> None:
        if not self._services.outage.active:
            with contextlib.suppress(UserError):  # _sync reports an outage
                await self._threads.run(self.usage.flush)

    async def _prune(self) -> None:
        usage, days = self._services.usage, self._services.node.fixed().database.usage_days
        with contextlib.suppress(UserError):
            while await self._threads.run(lambda: usage.prune(days, time.time())):
                await asyncio.sleep(0.2)


async def _repeat(work: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await work()
        except Exception as error:  # A loop that died would leave this node out of step for good.
            report(error)
        await asyncio.sleep(seconds)


def _static(name: str) -> Route:
    content = (files("mcp_server.console") / "static" / name).read_text(encoding="utf-8")
    headers = {**HEADERS, "Cache-Control": "no-cache", "ETag": f'"{digest_of(content)[:16]}"'}

    async def endpoint(request: Request) -> Response:
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(None, 304, headers)
        return Response(content, 200, headers, STATIC[name])

    return Route(f"/admin/static/{name}", endpoint)
