"""The latest probe of every node, shared by `/status`, `service_status` and the metrics."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from feeds import faults
from mcp_server.monitoring.probes import Report

FRESH_SECONDS = 1
PUBLIC_FEED_FIELDS = ("name", "category", "entries", "last_status", "last_refresh", "age_seconds")


def public_feeds(feeds: list[Report]) -> list[Report]:
    """Sources, errors and sample lines stay out: a feed's URL may hold a key."""
    return [{field: feed[field] for field in PUBLIC_FEED_FIELDS} for feed in feeds]


class Monitor:
    def __init__(
        self, probe: Callable[[], Awaitable[list[Report]]], feeds: Callable[[], list[Report]]
    ) -> None:
        self._probe = probe
        self._feeds = feeds
        self._probing = asyncio.Lock()
        self._probed_at = float("-inf")
        self.nodes: list[Report] = []

    async def watch(self, interval_seconds: float) -> None:
        """Probe until cancelled."""
        while True:
            try:
                await self.report()
            except Exception as error:
                faults.report(error)
            await asyncio.sleep(interval_seconds)

    async def report(self, max_age_seconds: float = FRESH_SECONDS) -> Report:
        """Probes again if the results are older than that. However many ask, one round runs at a time."""
        oldest = time.monotonic() - max_age_seconds
        if self._probed_at < oldest:
            async with self._probing:
                if self._probed_at < oldest:
                    self.nodes = await self._probe()
                    self._probed_at = time.monotonic()
        feeds = self._feeds()
        if not any(node["reachable"] for node in self.nodes):
            status = "unavailable"
        elif all(node["healthy"] for node in self.nodes) and all(feed["ok"] for feed in feeds):
            status = "ok"
        else:
            status = "degraded"
        return {"status": status, "nodes": self.nodes, "feeds": public_feeds(feeds)}
