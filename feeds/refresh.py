"""Downloads feeds. Each has its own mirrors and its own outcome, and a failure leaves its old copy alone."""

import asyncio
import logging
import ssl
import zlib
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Final

import httpx

from feeds.addresses import InvalidAddress, is_public, pack
from feeds.dial import ACCEPT_ENCODING, BodyTooLarge, DialTransport, iter_body
from feeds.intake import MAX_LIST_BYTES, BadList, save_copy
from feeds.saved import SavedFeed
from feeds.settings import FeedSettings, is_url
from feeds.status import shown_source
from feeds.store import scratch_file

# Gives a host's addresses, or raises OSError.
Resolve = Callable[[str], Awaitable[Sequence[str]]]
# Takes a feed's name, the bytes received and, if the server said, the bytes expected.
Progress = Callable[[str, int, int | None], None]

FEEDS_AT_ONCE: Final = 16
MAX_REDIRECTS: Final = 5
SILENCE_SECONDS: Final = 20
# After its first SILENCE_SECONDS, a mirror must average this much.
MIN_BYTES_PER_SECOND: Final = 8 * 1024
MAX_SECONDS_PER_MIRROR: Final = 3600
USER_AGENT: Final = "lookfirst (filtering DNS resolver)"


class MirrorFailed(Exception):
    """The message never holds the URL."""


async def download(
    state_dir: Path,
    feeds: Sequence[FeedSettings],
    resolve: Resolve,
    force: bool = False,
    progress: Progress | None = None,
    *,
    max_age_hours: float = 24,
) -> dict[str, str]:
    """Fetch the feeds that are due, or with `force` all, and return the error of each that failed.

    Requests are conditional either way. `compile_index` puts the new copies in force.
    """
    saved = [SavedFeed(state_dir, feed) for feed in feeds]
    due = [each for each in saved if (each.is_downloaded() if force else each.is_due(max_age_hours))]
    if not due:
        return {}
    logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL, and a URL may hold a key.
    tls = httpx.create_ssl_context()
    turns = asyncio.Semaphore(FEEDS_AT_ONCE)

    async def refresh(each: SavedFeed) -> str:
        errors = []
        async with turns:
            for url in filter(is_url, each.feed.source):
                try:
                    await _Download(each, url, resolve, tls, progress).run()
                    return ""
                except (MirrorFailed, BadList, httpx.HTTPError, httpx.InvalidURL, OSError) as error:
                    errors.append(f"{shown_source(url)}: {_cause(error)}")
        each.note_failure("; ".join(errors))
        return "; ".join(errors)

    outcomes = await asyncio.gather(*map(refresh, due))
    return {each.feed.name: error for each, error in zip(due, outcomes, strict=True) if error}


class _Download:
    def __init__(
        self, saved: SavedFeed, url: str, resolve: Resolve, tls: ssl.SSLContext, progress: Progress | None
    ) -> None:
        self._saved = saved
        self._url = url
        self._mirror = zlib.crc32(ascii(url).encode())
        self._resolve = resolve
        self._progress = progress
        self._began_in_public: bool | None = None
        self._client = httpx.AsyncClient(
            transport=DialTransport(self._choose, ssl_context=tls),
            headers={"user-agent": USER_AGENT, "accept-encoding": ACCEPT_ENCODING},
            timeout=SILENCE_SECONDS,
            trust_env=False,
        )

    async def run(self) -> None:
        conditions = self._conditions()
        async with self._client, asyncio.timeout(2 * SILENCE_SECONDS) as deadline:
            response = await self._follow(self._client.build_request("GET", self._url, headers=conditions))
            if response.status_code == 304 and conditions:
                self._saved.note_success()
            elif response.status_code == 200:
                await self._save(response, deadline)
            else:
                raise MirrorFailed(f"HTTP {response.status_code}")

    def _conditions(self) -> dict[str, str]:
        """Each mirror has its own validators, and they mean nothing once the copy is gone."""
        record = self._saved.record()
        is_same = record.get("mirror") == self._mirror and record.get("stamp") == self._saved.content_stamp()
        return dict(record["conditions"]) if is_same else {}

    async def _follow(self, request: httpx.Request) -> httpx.Response:
        # httpx would read each redirect's body without limit.
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._client.send(request, stream=True)
            if response.next_request is None:
                return response
            await response.aclose()
            if response.next_request.url.scheme not in ("https", request.url.scheme):
                raise MirrorFailed("redirects to an address without TLS")
            request = response.next_request
        raise MirrorFailed(f"more than {MAX_REDIRECTS} redirects")

    async def _save(self, response: httpx.Response, deadline: asyncio.Timeout) -> None:
        headers = response.headers
        total = int(headers["content-length"]) if "content-length" in headers else None
        start = asyncio.get_running_loop().time()
        with scratch_file(self._saved.copy) as (scratch, file):
            async for piece in iter_body(response, MAX_LIST_BYTES):
                file.write(piece)
                earned = SILENCE_SECONDS + response.num_bytes_downloaded / MIN_BYTES_PER_SECOND
                deadline.reschedule(start + min(earned, MAX_SECONDS_PER_MIRROR))
                if self._progress:
                    self._progress(self._saved.feed.name, response.num_bytes_downloaded, total)
            deadline.reschedule(None)
            file.flush()
            # A body that ends when the connection does looks the same whole or cut.
            length_known = total is not None or "transfer-encoding" in headers
            await asyncio.to_thread(
                save_copy, self._saved, scratch, downloaded=True, length_known=length_known
            )
        validators = {"if-none-match": headers.get("etag"), "if-modified-since": headers.get("last-modified")}
        conditions = {name: value for name, value in validators.items() if value and value.isascii()}
        self._saved.note_success(
            mirror=self._mirror, stamp=self._saved.content_stamp(), conditions=conditions
        )

    async def _choose(self, host: str, _port: int) -> Sequence[str]:
        try:
            pack(host)
            addresses: Sequence[str] = [host]
        except InvalidAddress:
            addresses = await self._look_up(host)
        public = [address for address in addresses if is_public(pack(address))]
        if self._began_in_public is None:
            self._began_in_public = len(public) == len(addresses)
        # The operator may host a list anywhere, but a public server may not send us into the local network.
        if self._began_in_public and not public:
            raise MirrorFailed("redirects to an address that is not public")
        return public if self._began_in_public else addresses

    async def _look_up(self, host: str) -> Sequence[str]:
        try:
            addresses = await self._resolve(host)
        except OSError as error:
            raise MirrorFailed(str(error)) from None
        if not addresses:
            raise MirrorFailed(f"cannot look up {host}")
        return addresses


def _cause(error: Exception) -> str:
    """httpx's own messages may quote the URL."""
    match error:
        case BadList():
            return f"the download {error}"
        case MirrorFailed() | BodyTooLarge() | httpx.DecodingError():
            return str(error)
        case TimeoutError() | httpx.TimeoutException():
            return "timed out"
        case httpx.ConnectError():
            return f"cannot connect: {error}"
        case httpx.InvalidURL() | httpx.UnsupportedProtocol():
            return "not a valid URL"
        case OSError():
            return f"cannot save the download: {error.strerror}"
    return "the reply was malformed or cut short"
