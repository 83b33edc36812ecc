"""Checks the links that a skill mentions."""

import asyncio
from typing import Any, NamedTuple

from engine.context import Engine
from engine.findings import CAUTION, DO_NOT_OPEN, excerpt
from engine.links.check import check_links, judge_url
from engine.links.trail import shortened
from engine.links.url import Url
from engine.lookup import Caller
from engine.skills.destinations import fixed_part, is_example, is_local
from engine.skills.flags import Flag, Severity
from engine.skills.review import Mention

MAX_LINKS = 10_000

_LISTED = ("listed_threat", "denied_by_operator")
# Skills are documentation: they name hosts that are yet to be set up, private or plain HTTP.
_USUAL_IN_DOCUMENTS = frozenset(
    {
        "does_not_exist",
        "no_address",
        "invalid_name",
        "private_address",
        "address_refused",
        "downgrade",
        "userinfo",
    }
)


class LinkResults(NamedTuple):
    flags: list[Flag]
    checked: list[dict[str, Any]]
    degraded: list[str]


async def check_mentions(engine: Engine, caller: Caller, mentions: dict[str, Mention]) -> LinkResults:
    results = LinkResults([], [], ["too_many_links"] if len(mentions) > MAX_LINKS else [])
    followed: dict[str, tuple[Url, Mention]] = {}
    for written, mention in list(mentions.items())[:MAX_LINKS]:
        await asyncio.sleep(0)
        url = fixed_part(written)
        if url is None or is_local(url):
            continue
        if not mention.bare:
            followed.setdefault(url.href, (url, mention))
            continue
        # `logger.info` is no link, so what has no scheme is only looked up in the lists.
        trail = judge_url(engine, caller, url.href)
        if any(finding.code in _LISTED for finding in trail.findings):
            _add(results, trail.report(), url, mention)
    reports = await check_links(engine, caller, list(followed))
    for report, (url, mention) in zip(reports, followed.values(), strict=True):
        _add(results, report, url, mention)
    return results


def _add(results: LinkResults, report: dict[str, Any], url: Url, mention: Mention) -> None:
    place = {"inputUrl": excerpt(url.href, 2000), "file": excerpt(mention.file, 300), "line": mention.line}
    results.checked.append(place | shortened(report))
    example = is_example(url) and len(report["hops"]) == 1
    if not example:
        results.degraded.extend(code for code in report["degraded"] if code not in _USUAL_IN_DOCUMENTS)

    codes = {finding["code"] for finding in report["findings"]}
    weight = sum(
        finding["weight"]
        for finding in report["findings"]
        if finding["code"] not in _USUAL_IN_DOCUMENTS and finding["code"] not in report["degraded"]
    )
    severity: Severity
    if weight >= DO_NOT_OPEN:
        severity, code = "high", "dangerous_link"
    elif weight >= CAUTION:
        severity, code = "medium", "suspicious_link"
    elif "does_not_exist" in codes and not example:
        severity, code = "low", "dead_link"
    else:
        return
    results.flags.append(Flag(severity, mention.file, mention.line, code, report["verdictReason"], url.href))
