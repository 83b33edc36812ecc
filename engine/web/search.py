"""The tools `web_search` and `web_search_and_fetch`."""

import asyncio
from typing import Any

from engine.context import Engine
from engine.links.check import judge_url
from engine.links.url import InvalidUrl, parse_url
from engine.lookup import Caller
from engine.text.invisible import strip_invisible
from engine.web import searxng
from engine.web.fetch import NOTICE, NotFetched, require_range, web_fetch
from feeds.errors import UserError

DEFAULT_RESULTS = 10
MAX_RESULTS = 100
MAX_RESULT_PAGES = 10
DEFAULT_FETCHES = 3
MAX_FETCHES = 10
DEFAULT_CHARS_A_PAGE = 8000
# No further page of results is asked for after this long.
PAGING_SECONDS = 20
MAX_TITLE_CHARS = 300
MAX_SNIPPET_CHARS = 600


class _Results:
    """Rows that have been judged, with repeats and listed threats left out."""

    def __init__(self, engine: Engine, caller: Caller, wanted: int) -> None:
        self.shown: list[dict[str, Any]] = []
        self.withheld = 0
        self.seen: set[str] = set()
        self.degraded: dict[str, None] = {}
        self._engine = engine
        self._caller = caller
        self._wanted = wanted

    @property
    def full(self) -> bool:
        return len(self.shown) == self._wanted

    def add(self, row: searxng.Row) -> None:
        try:
            url = parse_url(row.url)
            if self.full or not url.is_web or url.href in self.seen:
                return
            self.seen.add(url.href)
            trail = judge_url(self._engine, self._caller, url.href)
        except InvalidUrl:
            return
        if trail.listed_threat:
            self.withheld += 1
            return
        title, in_title = strip_invisible(row.title)
        snippet, in_snippet = strip_invisible(row.snippet)
        result: dict[str, Any] = {
            "title": " ".join(title.split())[:MAX_TITLE_CHARS],
            "url": url.href,
            "snippet": " ".join(snippet.split())[:MAX_SNIPPET_CHARS],
            "advice": trail.advice,
        }
        if trail.advice != "ok_to_open":
            result["reason"] = trail.reason
        if hidden := [item.as_json() for item in in_title + in_snippet if item.strength == "strong"]:
            result["hiddenContent"] = hidden[:3]
        self.degraded.update(dict.fromkeys(trail.degraded))
        self.shown.append(result)


async def web_search(
    engine: Engine,
    caller: Caller,
    query: str,
    *,
    max_results: int = DEFAULT_RESULTS,
    time_range: str | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    require_range("maxResults", max_results, 1, MAX_RESULTS)
    asked = searxng.parameters(query, time_range, language)
    results = _Results(engine, caller, max_results)
    failed: dict[str, None] = {}
    warnings = []
    now = asyncio.get_running_loop().time
    last_call = now() + PAGING_SECONDS
    for number in range(1, MAX_RESULT_PAGES + 1):
        try:
            rows, failures = await searxng.result_page(engine, asked, number)
        except UserError as error:
            if number == 1:
                raise
            warnings.append(f"Page {number} of the results is missing. {error}")
            break
        failed.update(dict.fromkeys(failures))
        seen_before = len(results.seen)
        for row in rows:
            results.add(row)
        if results.full or len(results.seen) == seen_before:
            break
        if now() > last_call:
            warnings.append(f"SearXNG is slow, so only {number} pages of results were read.")
            break
    if failed and not results.seen:
        raise UserError(f"The search failed: nothing was found, and no answer came from {', '.join(failed)}.")
    if failed:
        warnings.append(f"The results are partial: no answer came from {', '.join(failed)}.")
    if results.withheld:
        warnings.append(f"Withheld as listed threats: {results.withheld} of the results.")
    return {
        "query": query,
        "notice": NOTICE,
        "results": results.shown,
        "withheld": results.withheld,
        "degraded": list(results.degraded),
        "warnings": warnings,
    }


async def web_search_and_fetch(
    engine: Engine,
    caller: Caller,
    query: str,
    *,
    fetch_count: int = DEFAULT_FETCHES,
    search_max_results: int = DEFAULT_RESULTS,
    max_chars: int = DEFAULT_CHARS_A_PAGE,
    time_range: str | None = None,
    language: str | None = None,
) -> dict[str, Any]:
    """`results` each have a page or an error; those that were not fetched are in `otherResults`."""
    require_range("fetchCount", fetch_count, 1, MAX_FETCHES)
    require_range("searchMaxResults", search_max_results, 1, MAX_RESULTS)
    require_range("maxChars", max_chars, 1)
    found = await web_search(
        engine, caller, query, max_results=search_max_results, time_range=time_range, language=language
    )

    async def with_page(result: dict[str, Any]) -> dict[str, Any]:
        try:
            page = await web_fetch(engine, caller, result["url"], max_chars=max_chars)
        except NotFetched as error:
            return result | _warning(error.verdict, error.reason) | {"error": str(error)}
        except UserError as error:
            return result | {"error": str(error)}
        del page["notice"]
        return result | _warning(page["verdict"], page["verdictReason"]) | {"page": page}

    fetched = await asyncio.gather(*map(with_page, found["results"][:fetch_count]))
    return found | {"results": fetched, "otherResults": found["results"][fetch_count:]}


def _warning(verdict: str, reason: str) -> dict[str, str]:
    """A result's first advice comes from its link alone. Following the link can only make it stricter."""
    if verdict == "SAFE":
        return {}
    return {"advice": "do_not_open" if verdict == "DANGEROUS" else "caution", "reason": reason}
