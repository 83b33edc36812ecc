"""Follow a link hop by hop. Each hop is judged, then resolved and vetted, and only then contacted."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING

from engine.context import Engine
from engine.findings import DO_NOT_OPEN, Doubt, Finding, Unfinished
from engine.http.errors import HttpError
from engine.links.questions import deadline_in
from engine.links.redirects import MAX_DELAY_SECONDS, page_targets, parse_refresh
from engine.links.tokens import one_time_purpose
from engine.links.trail import Hop, Trail
from engine.links.url import InvalidUrl, Url, parse_typed, parse_url
from engine.lookup import Caller

if TYPE_CHECKING:
    from engine.http.client import Session
    from engine.http.reply import Reply

MAX_WALKS = 400
INSPECTED_BYTES = 128 * 1024
_PAGE_TYPES = ("", "text/html", "application/xhtml+xml", "image/svg+xml")

Onward = tuple[Url, str]  # the next hop, and how we come to it


class _Turns(asyncio.Semaphore):
    """Bounds the sockets that all callers hold open together."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(MAX_WALKS)


@asynccontextmanager
async def walk(
    engine: Engine,
    caller: Caller,
    url: str,
    *,
    fetch: bool = False,
    inspect: bool = False,
    headers: Mapping[str, str] | None = None,
    seconds: float | None = None,
) -> AsyncIterator[Trail]:
    """To `fetch` is to open the link: it goes out as written, by GET, and the last reply stays open."""
    start = parse_typed(url)
    trail = Trail(engine, caller, url)
    async with AsyncExitStack() as resources:
        deadline = deadline_in(seconds or engine.mcp.timeout_seconds)
        walker = _Walker(engine, caller, trail, resources, deadline, fetch, inspect, headers or {})
        try:
            await walker.follow(start)
        except HttpError as error:
            trail.notes.append(Unfinished(error.code, str(error)))
        note_downgrade(trail)
        yield trail


class _Walker:
    def __init__(
        self,
        engine: Engine,
        caller: Caller,
        trail: Trail,
        resources: AsyncExitStack,
        deadline: float,
        fetch: bool,
        inspect: bool,
        headers: Mapping[str, str],
    ) -> None:
        self._engine = engine
        self._caller = caller
        self._trail = trail
        self._resources = resources
        self._deadline = deadline
        self._fetch = fetch
        self._inspect = inspect
        self._head_first = not fetch and not inspect
        self._headers = headers
        self._session: Session | None = None

    async def follow(self, url: Url) -> None:
        trail, via = self._trail, "input"
        requested: set[str] = set()
        while trail.arrive(url, via):
            hop = trail.hops[-1]
            url = hop.url
            if not requested and not self._fetch and (url := trail.cleaned(url)[0]) is not hop.url:
                hop.evidence.consult_url_lists(url)
            if url.origin + url.target in requested:
                raise HttpError("redirect_loop", f"The link goes round in a loop at {url.host}.")
            requested.add(url.origin + url.target)
            await hop.evidence.consult_dns(self._deadline, past_ads=True)
            if not hop.evidence.addresses or trail.score >= DO_NOT_OPEN:
                return
            if not self._fetch and (purpose := one_time_purpose(url)):
                detail = f"This looks like a one-time {purpose} link on {url.host}."
                raise HttpError("one_time_link", f"{detail} It was not requested, as that could use it up.")
            reply, onward = await self._visit(hop, url)
            hop.status = reply.status
            if not onward:
                self._note_status(hop, reply.status)
                trail.reply = reply if self._fetch else None
                return
            url, via = onward

    async def _visit(self, hop: Hop, url: Url) -> tuple["Reply", Onward | None]:
        """Browsers send GET, and a server may tell HEAD anything: it can condemn a hop, never clear it."""
        session, addresses = self._session or await self._open_session(), hop.evidence.addresses
        head = await self._head(session, url, addresses) if self._head_first else None
        hint = _redirect_target(head) if head else None
        if head and hint and self._is_dangerous(hint):
            return head, (hint, "redirect")
        reply = await session.request("GET", url, addresses, self._headers, self._deadline)
        onward = await self._onward(reply)
        if head and hint and not onward and reply.status >= 400:
            self._note_status(hop, reply.status)
            return head, (hint, "redirect")
        if hint and not (onward and onward[0] == hint):
            self._judge_unfollowed(hint, url)
        return reply, onward

    async def _head(self, session: "Session", url: Url, addresses: list[str]) -> "Reply | None":
        # A server that is slow, or ignores HEAD, must leave most of the time for GET.
        patience = deadline_in((self._deadline - deadline_in(0)) / 4)
        try:
            return await session.request("HEAD", url, addresses, self._headers, patience)
        except HttpError as error:
            if error.code not in ("timeout", "bad_reply"):
                raise
            self._head_first = False
            return None

    def _is_dangerous(self, url: Url) -> bool:
        trial = Trail(self._engine, self._caller, url.href)
        trial.arrive(url, "redirect")
        return trial.score >= DO_NOT_OPEN

    def _judge_unfollowed(self, url: Url, here: Url) -> None:
        if url.host == here.host:
            self._trail.judge_if_listed(url)
        else:
            self._trail.judge_carried(url)
        self._trail.judge_cargo(url)

    async def _open_session(self) -> "Session":
        try:
            async with asyncio.timeout_at(self._deadline):
                await self._resources.enter_async_context(self._engine.shared(_Turns))
        except TimeoutError:
            raise HttpError("busy", f"More than {MAX_WALKS} links are being checked. Try again.") from None
        self._session = await self._resources.enter_async_context(self._engine.http.session(self._caller))
        return self._session

    async def _onward(self, reply: "Reply") -> Onward | None:
        here = reply.url
        if (location := reply.location) is not None:
            try:
                return parse_url(location, here), "redirect"
            except InvalidUrl:
                raise HttpError("bad_redirect", f"{here.host} redirects to an invalid link.") from None
        refreshes = filter(None, map(parse_refresh, reply.headers.get_list("refresh")))
        targets = [(target, delay <= MAX_DELAY_SECONDS, "refresh") for delay, target in refreshes]
        if self._inspect and reply.media_type in _PAGE_TYPES:
            page = (await reply.read_start(INSPECTED_BYTES)).decode("utf-8-sig", errors="replace")
            targets += [(target, certain, "page") for target, certain in page_targets(page)]
        onward = None
        for target, certain, via in targets:
            with suppress(InvalidUrl):
                url = parse_url(target, here)
                if url.href.partition("#")[0] == here.href.partition("#")[0]:
                    continue
                if certain and not onward:
                    onward = url, via
                elif not (onward and url == onward[0]):
                    self._judge_unfollowed(url, here)
        return onward

    def _note_status(self, hop: Hop, status: int) -> None:
        if status < 300:
            return
        detail = f"{hop.url.host} answered {status}"
        if status in (408, 429) or not 400 <= status < 500 or hop.evidence.has("shortener"):
            self._trail.notes.append(
                Unfinished("server_error", f"{detail}, so where the link leads is unknown.")
            )
        else:
            self._trail.notes.append(Finding("http_error", 0, f"{detail}."))


def _redirect_target(head: "Reply") -> Url | None:
    """A broken redirect is left for GET to confirm."""
    with suppress(InvalidUrl, HttpError):
        if (location := head.location) is not None:
            return parse_url(location, head.url)
    return None


def note_downgrade(trail: Trail) -> None:
    """A wrapper's HTTPS says nothing about the link inside it."""
    if trail.url.scheme == "http" and any(hop.url.scheme == "https" and hop.status for hop in trail.hops):
        detail = f"An HTTPS link ends on {trail.url.host} over plain HTTP, which others can read and alter."
        trail.notes.append(Doubt("downgrade", detail))
    elif any(
        a.url.scheme == "https" and a.status and b.url.scheme == "http" for a, b in pairwise(trail.hops)
    ):
        trail.notes.append(Finding("passing_downgrade", 10, "One hop after an HTTPS one uses plain HTTP."))
