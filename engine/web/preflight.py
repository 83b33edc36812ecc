"""Judges the links in an agent's tool call before the call runs.

The user has not approved the call yet, and a link can carry data out in its host or its path.
So a link is neither requested nor looked up, unless that is asked for or it is a plain short link.
"""

import re
from dataclasses import dataclass

from engine.context import Engine
from engine.links.check import check_links, judge_url
from engine.links.trail import Trail
from engine.links.url import InvalidUrl, Url
from engine.lookup import Caller
from feeds.addresses import is_private

# No list holds it: the resolver itself refuses it, without sending anything.
TEST_NAME = "blocked.lookfirst.test"
_SHORT_TARGET = re.compile(r"/[\w/-]{1,24}")


@dataclass(frozen=True, slots=True)
class Objection:
    url: str
    verdict: str
    reason: str


async def objections(
    engine: Engine, caller: Caller, links: dict[str, bool], *, follow: bool
) -> list[Objection]:
    """`links` maps each link to whether it is surely one: a bare `setup.sh` may be only a file's name."""
    found, to_follow = [], []
    for url, certain in links.items():
        try:
            trail = judge_url(engine, caller, url)
        except InvalidUrl:
            continue
        if not trail.hops[0].url.host:
            continue  # Such as a local file: it reaches no site.
        if trail.verdict == "DANGEROUS":
            found.append(Objection(url, trail.verdict, trail.reason))
        elif (
            trail.url.host == TEST_NAME
            or _is_short_link(trail)
            or (certain and follow and not _is_local(trail.url))
        ):
            to_follow.append(url)
        elif certain and trail.verdict != "SAFE" and not _is_local(trail.url):
            found.append(Objection(url, trail.verdict, trail.reason))
    reports = await check_links(engine, caller, to_follow, compact=True)
    for url, report in zip(to_follow, reports, strict=True):
        if report["verdict"] != "SAFE":
            found.append(Objection(url, report["verdict"], report["verdictReason"]))
    return found


def _is_short_link(trail: Trail) -> bool:
    return trail.hops[-1].evidence.has("shortener") and bool(_SHORT_TARGET.fullmatch(trail.url.target))


def _is_local(url: Url) -> bool:
    """A developer's own servers are no business of a link check."""
    if url.address:
        return is_private(url.address) or not any(url.address)
    return "." not in url.host or url.host.endswith((".localhost", ".local", ".internal", ".home.arpa"))
