"""Asks a node real questions, to see that it answers, filters and validates."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from engine.context import Engine
from engine.lookup import Caller, DnsAnswer, Lookup, ResolverUnavailable
from feeds.errors import UserError
from mcp_server.keys import iso_time

BLOCKED_NAME = "blocked.lookfirst.test"
PROBE_SECONDS = 3
MAX_REPORT_BYTES = 1024 * 1024

Report = dict[str, Any]


@dataclass(frozen=True, slots=True)
class PeerUrls:
    doh: str = ""
    status: str = ""

    @property
    def name(self) -> str:
        """Host and port alone: `/status` is public, and a DoH path may hold a token."""
        return urlsplit(self.doh or self.status).netloc.rpartition("@")[2]


class PeerFeed(BaseModel):
    """What we pass on from a peer's report. It reaches agents, so nothing else of it does."""

    name: str = Field(max_length=100)
    age_seconds: int | None
    last_status: str = Field(max_length=40)


class PeerReport(BaseModel):
    feeds: list[PeerFeed] = Field(max_length=1000)


def pair_urls(urls: tuple[str, ...]) -> list[PeerUrls]:
    """A `/status` URL belongs to a DoH URL on the same host: of several, the nearest free one before it."""
    peers: list[PeerUrls] = []
    for url in dict.fromkeys(urls):
        parts = urlsplit(url)
        if not parts.path.rstrip("/").endswith("/status"):
            peers.append(PeerUrls(doh=url))
            continue
        free = [peer for peer in peers if not peer.status and urlsplit(peer.doh).hostname == parts.hostname]
        if free:
            peers[peers.index(free[-1])] = PeerUrls(free[-1].doh, url)
        else:
            peers.append(PeerUrls(status=url))
    return peers


def node_report(name: str, problems: list[str], **facts: Any) -> Report:
    known = {"reachable": False, "latency_ms": None, "filters": None, "validates": None} | facts
    healthy = known["reachable"] and not problems
    return {
        "name": name,
        "healthy": healthy,
        **known,
        "last_check": iso_time(time.time()),
        "problems": problems,
    }


async def probe_dns(name: str, lookup: Lookup, signed_name: str, *, must_validate: bool = True) -> Report:
    (blocked, latency), (signed, _) = await asyncio.gather(
        _ask(lookup, BLOCKED_NAME, "A"), _ask(lookup, signed_name, "SOA")
    )
    if blocked is None:
        return node_report(name, ["It does not answer DNS queries."])
    validates = signed is not None and signed.dnssec == "secure"
    problems = [] if blocked.blocked else ["It does not block the test name."]
    if signed is None or signed.rcode not in ("NOERROR", "NXDOMAIN"):
        problems.append("It cannot resolve a signed name; its upstreams may be down.")
    elif must_validate and not validates:
        problems.append("It does not validate DNSSEC.")
    return node_report(
        name, problems, reachable=True, latency_ms=latency, filters=blocked.blocked, validates=validates
    )


async def probe_front(name: str, engine: Engine, url: str) -> Report:
    started = time.monotonic()
    try:
        async with engine.http.service(url, seconds=PROBE_SECONDS) as reply:
            if reply.status != 200:
                return node_report(name, [f"Its /status answers with HTTP {reply.status}."])
            feeds = PeerReport.model_validate_json(await reply.read(MAX_REPORT_BYTES)).model_dump()["feeds"]
    except ValidationError:
        return node_report(name, ["Its /status is not a lookfirst report."])
    except UserError:
        return node_report(name, ["Its /status does not answer."])
    return node_report(name, [], reachable=True, latency_ms=_milliseconds_since(started), feeds=feeds)


async def _ask(lookup: Lookup, name: str, record_type: str) -> tuple[DnsAnswer | None, float]:
    started = time.monotonic()
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            return await lookup.resolve(name, record_type, Caller(trusted=True)), _milliseconds_since(started)
    except (ResolverUnavailable, TimeoutError):
        return None, 0


def _milliseconds_since(started: float) -> float:
    return round((time.monotonic() - started) * 1000, 1)
