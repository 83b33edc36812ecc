"""One page of results from SearXNG, or from its older relative searx."""

import json
import re
from dataclasses import dataclass

from engine.context import Engine
from engine.findings import excerpt
from engine.http.errors import HttpError
from feeds.errors import UserError

TIME_RANGES = ("day", "week", "month", "year")
MAX_QUERY_CHARS = 2000
MAX_REPLY_BYTES = 4_000_000
MAX_ROWS = 200
PAGE_SECONDS = 15

NOT_CONFIGURED = (
    "Searching needs SearXNG. Start one with `docker compose -f deploy/searxng/compose.yaml up -d` in "
    'lookfirst\'s source folder, and set web.searxng_url = "http://127.0.0.1:8888".'
)
_REMEDIES = {
    401: "It wants a login: put user:password@ in web.searxng_url.",
    403: "Its JSON output is off: add `json` to `search.formats` in its settings.yml.",
    404: "Check that web.searxng_url is the address of its front page.",
    429: "Its limiter allows few JSON requests: set `server.limiter: false` in its settings.yml.",
}
# SearXNG takes words that start so for a choice of language, engine, timeout or another site.
_OPERATOR = re.compile(r"[:!?]\S|<\d|!")
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?")
_REGION_OF_SCRIPT = {"hans": "cn", "hant": "tw"}


@dataclass(frozen=True, slots=True)
class Row:
    title: str
    url: str
    snippet: str


def parameters(query: str, time_range: str | None, language: str | None) -> dict[str, str]:
    if not query.strip():
        raise UserError("The query is empty.")
    if len(query) > MAX_QUERY_CHARS:
        raise UserError(f"The query has {len(query):,} characters; the limit is {MAX_QUERY_CHARS:,}.")
    asked = {"q": _literal(query), "format": "json"}
    if time_range:
        asked["time_range"] = time_range.strip().lower()
        if asked["time_range"] not in TIME_RANGES:
            raise UserError(f"timeRange is {excerpt(time_range, 40)!r}; use {', '.join(TIME_RANGES)}.")
    if language:
        asked["language"] = _language_code(language)
    return asked


async def result_page(engine: Engine, asked: dict[str, str], number: int) -> tuple[list[Row], list[str]]:
    """The rows, and the engines that failed, each with its reason."""
    if not engine.web.searxng_url:
        raise UserError(NOT_CONFIGURED)
    url = engine.web.searxng_url.rstrip("/").removesuffix("/search") + "/search"
    try:
        async with engine.http.service(url, params=asked | {"pageno": number}, seconds=PAGE_SECONDS) as reply:
            if 300 <= reply.status < 400:
                raise UserError("SearXNG answered with a redirect. Set web.searxng_url to its final address.")
            if reply.status != 200:
                raise UserError(f"SearXNG answered {reply.status}. {_REMEDIES.get(reply.status, '')}".strip())
            return parse_reply(await reply.read(MAX_REPLY_BYTES))
    except HttpError as error:
        raise UserError(f"SearXNG (web.searxng_url) gave no results: {error}") from None


def parse_reply(body: bytes) -> tuple[list[Row], list[str]]:
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        reply = None
    if not isinstance(reply, dict) or not isinstance(results := reply.get("results"), list):
        raise UserError("The reply is not SearXNG's JSON. Check web.searxng_url.")
    rows = [
        Row(_text(result.get("title")), result["url"], _text(result.get("content")))
        for result in results[:MAX_ROWS]
        if isinstance(result, dict) and isinstance(result.get("url"), str)
    ]
    failures = reply.get("unresponsive_engines")
    return rows, [_failure(entry) for entry in failures[:MAX_ROWS]] if isinstance(failures, list) else []


def _failure(entry: object) -> str:
    name, *reasons = entry if isinstance(entry, list) and entry else [entry]
    return excerpt(f"{name} ({reasons[0]})" if reasons else str(name), 100)


def _text(value: object) -> str:
    """JSON can hold half of a surrogate pair, which cannot be written out again."""
    return value[:4000].encode(errors="replace").decode() if isinstance(value, str) else ""


def _literal(query: str) -> str:
    """Quote the words that SearXNG would obey. Inside a quoted phrase, drop their sign."""
    words, in_phrase = [], False
    for word in query.split():
        if _OPERATOR.match(word):
            words.append(word.lstrip(":!?<") if in_phrase or '"' in word else f'"{word}"')
        else:
            words.append(word)
        in_phrase ^= word.count('"') % 2 == 1
    return " ".join(filter(None, words))


def _language_code(language: str) -> str:
    tag = language.strip().lower().replace("_", "-")
    if tag in ("all", "auto"):
        return tag
    if not (parts := _LANGUAGE.fullmatch(tag)):
        raise UserError(f"language is {excerpt(language, 40)!r}; use a code such as en or pt-BR, or all.")
    region = parts[3] or _REGION_OF_SCRIPT.get(parts[2], "")
    return f"{parts[1]}-{region.upper()}" if region.isalpha() else parts[1]
