"""Probes the nodes that the settings name: this one first, then `status.peers` and `mcp.resolvers`."""

import asyncio
from collections.abc import Callable

from engine.context import Engine
from engine.lookup import Lookup
from feeds.status import feed_status
from lookfirst.control import Control
from lookfirst.lookups import OwnLookup
from lookfirst.settings import Settings
from lookfirst.wiring import remote_lookup
from mcp_server.monitoring.monitor import Monitor
from mcp_server.monitoring.probes import (
    PROBE_SECONDS,
    PeerUrls,
    Report,
    node_report,
    pair_urls,
    probe_dns,
    probe_front,
)

THIS_NODE = "this node"


def workers_lookup(control: Control) -> Lookup:
    return OwnLookup(control.query, PROBE_SECONDS)


def feed_reports(settings: Settings) -> list[Report]:
    return [
        feed | {"ok": feed["last_status"] == "ok", "in_force": feed["last_refresh"] is not None}
        for feed in feed_status(settings.state_dir, settings.feeds)
    ]


def build_monitor(settings: Callable[[], Settings], engine: Engine, own: Lookup | None) -> Monitor:
    """`own` is None if no resolver runs here."""

    async def probe() -> list[Report]:
        now = settings()
        peers = pair_urls(now.mcp.resolvers + now.status.peers)
        probes = [_probe_peer(now, engine, peer) for peer in peers]
        if own is not None:
            probes.insert(
                0, probe_dns(THIS_NODE, own, now.status.signed_name, must_validate=now.dnssec.validate)
            )
        nodes = await asyncio.gather(*probes)
        if own is None and not now.mcp.resolvers:
            nodes.insert(
                0, node_report(THIS_NODE, ["No `lookfirst serve` that this user can reach is running."])
            )
        return nodes

    return Monitor(probe, lambda: feed_reports(settings()))


async def _probe_peer(settings: Settings, engine: Engine, peer: PeerUrls) -> Report:
    if engine.offline:
        return node_report(peer.name, ["It was not probed, because of --offline."], reachable=None)
    if not peer.doh:
        return await probe_front(peer.name, engine, peer.status)
    # A new connection each time, as a new client would need.
    async with remote_lookup(settings, [peer.doh]) as lookup:
        asking = probe_dns(peer.name, lookup, settings.status.signed_name)
        if not peer.status:
            return await asking
        dns, front = await asyncio.gather(asking, probe_front(peer.name, engine, peer.status))
    return dns | {
        "healthy": dns["healthy"] and front["healthy"],
        "problems": dns["problems"] + front["problems"],
        "feeds": front.get("feeds"),
    }
