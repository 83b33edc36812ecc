"""MCP over standard input and output, on an embedded resolver.

Clients wait for a server to start, so everything but the SDK is loaded later, when it is first needed.
"""

import asyncio
import sys
from argparse import Namespace
from asyncio.subprocess import DEVNULL
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from feeds.log import say
from feeds.store import stamp
from lookfirst.commands.common import settings_for
from lookfirst.overlay import overlay_path
from lookfirst.settings import Settings
from mcp_server.store.stdio_usage import StdioUsage
from mcp_server.tools.definitions import Result
from mcp_server.tools.server import ToolServer

if TYPE_CHECKING:
    from engine.context import Engine
    from mcp_server.monitoring.monitor import Monitor

HANDSHAKE_SECONDS = 0.3
FEED_CHECK_SECONDS = 60


class StdioNode:
    def __init__(self, args: Namespace) -> None:
        self._args = args
        self._settings = settings_for(args)
        self._overlay = stamp(overlay_path(self._settings.state_dir))
        self._cleanup = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._engine: Engine | None = None
        self._monitor: Monitor | None = None

    async def serve(self) -> None:
        settings = self._settings
        usage = StdioUsage(settings.database, settings.state_dir)
        # Offline, nothing may be sent even to a database server.
        is_remote = bool(settings.database.url) and not settings.database.url.lower().startswith("sqlite")
        record = None if self._args.offline and is_remote else usage.record
        server = ToolServer(self._open_engine, self._status, record)
        refreshing = asyncio.create_task(self._keep_lists_fresh())
        async with self._cleanup:
            usage.start()
            self._cleanup.callback(usage.close)
            self._cleanup.callback(refreshing.cancel)
            await server.run_stdio_async()

    def _current_settings(self) -> Settings:
        """`lookfirst allow` and `deny` reach an agent that is already running."""
        overlay = stamp(overlay_path(self._settings.state_dir))
        if overlay != self._overlay:
            self._overlay = overlay
            self._settings = settings_for(self._args)
        return self._settings

    async def _open_engine(self) -> "Engine":
        async with self._opening:
            if self._engine is None:
                from lookfirst.lists import current_policy
                from lookfirst.wiring import open_engine

                # Opening would compile too, but on this thread, where pings would go unanswered.
                await asyncio.to_thread(current_policy, self._settings)
                opener = open_engine(
                    self._current_settings(), self._args.offline, reread=self._current_settings
                )
                self._engine = await self._cleanup.enter_async_context(opener)
        return self._engine

    async def _status(self) -> Result:
        from lookfirst.monitoring import build_monitor

        engine = await self._open_engine()
        if self._monitor is None:
            own = None if self._settings.mcp.resolvers else engine.lookup
            self._monitor = build_monitor(lambda: self._settings, engine, own)
        return await self._monitor.report()

    async def _keep_lists_fresh(self) -> None:
        await asyncio.sleep(HANDSHAKE_SECONDS)
        while True:
            try:
                if self._lists_need_work():
                    await self._refresh()
            except OSError as error:
                say(f"the lists could not be refreshed: {error}")
            await asyncio.sleep(FEED_CHECK_SECONDS)

    def _lists_need_work(self) -> bool:
        from feeds.compile import is_stale
        from feeds.saved import downloads_due

        settings = self._settings
        return is_stale(settings.state_dir, settings.feeds) or (
            not self._args.offline
            and downloads_due(settings.state_dir, settings.feeds, settings.filter.refresh_hours)
        )

    async def _refresh(self) -> None:
        """In a child, which neither holds up calls nor leaves its memory with us."""
        command = [sys.executable, "-P", "-m", "lookfirst", "feeds", "refresh", "--due"]
        command += ["--config", str(self._args.config)] if self._args.config else []
        command += ["--offline"] if self._args.offline else []
        child = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=DEVNULL)
        try:
            await child.wait()
        finally:
            if child.returncode is None:
                child.terminate()
                await child.wait()
