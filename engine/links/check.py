"""The tool `check_url`."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from engine.context import Engine
from engine.findings import DO_NOT_OPEN, Finding, Unfinished, excerpt
from engine.links.age import DomainAges
from engine.links.questions import deadline_in
from engine.links.recent import Recent
from engine.links.tokens import looks_signed, one_time_purpose
from engine.links.trail import Trail, shortened
from engine.links.url import InvalidUrl, parse_typed
from engine.links.virustotal import VirusTotal
from engine.links.walk import walk
from engine.lookup import Caller

CACHE_SECONDS = 60
CACHE_CHARS = 8_000_000
MAX_FOLLOWED_LINKS = 250


class _Verdicts(Recent[str]):
    """Kept as JSON, so that the size is known and no caller can alter another's result."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(CACHE_SECONDS, CACHE_CHARS)


async def check_url(
    engine: Engine, caller: Caller, url: str, *, compact: bool = False, inspect: bool = False
) -> dict[str, Any]:
    policy, verdicts = engine.policy(), engine.shared(_Verdicts)
    # A group's schedule changes its filter but not the policy's version.
    key = (url, inspect, caller, policy.version, policy.filter(caller.group) is policy.filter())
    if known := verdicts.get(key):
        report: dict[str, Any] = json.loads(known)
    else:
        async with walk(engine, caller, url, inspect=inspect) as trail:
            pass
        await _ask_outside(engine, caller, trail)
        report = trail.report()
        if not report["degraded"]:
            kept = json.dumps(report)
            verdicts.put(key, kept, size=len(kept) + len(url))
    return shortened(report) if compact else report


def judge_url(engine: Engine, caller: Caller, url: str) -> Trail:
    """What the lists and the link itself say, with no request and no look-up."""
    trail = Trail(engine, caller, url)
    trail.arrive(parse_typed(url), "input")
    return trail


async def check_links(
    engine: Engine, caller: Caller, urls: Sequence[str], *, compact: bool = False, inspect: bool = False
) -> list[dict[str, Any]]:
    """Check links at once. Those past the limit are judged with no request, and so are never SAFE."""

    async def follow(url: str) -> dict[str, Any]:
        try:
            return await check_url(engine, caller, url, compact=compact, inspect=inspect)
        except InvalidUrl:
            return _unfollowed(engine, caller, url).report(compact)

    distinct = list(dict.fromkeys(urls))
    async with asyncio.TaskGroup() as group:
        followed = {}
        for url in distinct[:MAX_FOLLOWED_LINKS]:
            followed[url] = group.create_task(follow(url))
            await asyncio.sleep(0)  # Other calls get a turn between links.
    reports = {url: task.result() for url, task in followed.items()}
    for url in distinct[MAX_FOLLOWED_LINKS:]:
        reports[url] = _unfollowed(engine, caller, url).report(compact)
        await asyncio.sleep(0)
    return [reports[url] for url in urls]


def _unfollowed(engine: Engine, caller: Caller, url: str) -> Trail:
    """The trail of a link that is invalid, or one too many."""
    try:
        trail = judge_url(engine, caller, url)
        detail = f"Only the first {MAX_FOLLOWED_LINKS} links are followed; this one was judged as written."
        trail.notes.append(Unfinished("too_many_links", detail))
    except InvalidUrl as error:
        trail = Trail(engine, caller, excerpt(url))
        trail.notes.append(Unfinished("invalid_link", str(error)))
    return trail


async def _ask_outside(engine: Engine, caller: Caller, trail: Trail) -> None:
    """The optional services hear only of a last hop that is still in question."""
    last = trail.hops[-1]
    if not last.evidence.addresses or trail.score >= DO_NOT_OPEN or engine.offline:
        return
    seconds = engine.mcp.timeout_seconds / 2
    if engine.web.rdap and not last.evidence.has("new_domain"):
        last.evidence.findings += await engine.shared(DomainAges).findings(last.url, deadline_in(seconds))
    if engine.web.virustotal_key and caller.owner:
        url = trail.cleaned(last.url)[0]
        if one_time_purpose(url) or looks_signed(url) or url.userinfo or "address_refused" in trail.degraded:
            detail = "VirusTotal was not asked, because the link looks private."
            trail.notes.append(Finding("virustotal_skipped", 0, detail))
            return
        finding = await engine.shared(VirusTotal).finding(url, seconds)
        last.evidence.findings.append(finding)
        trail.virustotal_checked = not isinstance(finding, Unfinished)
