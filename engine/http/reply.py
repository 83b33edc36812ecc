"""A reply whose body has not been read yet."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from engine.findings import excerpt
from engine.http.errors import HttpError, TooLarge
from engine.links.url import Url
from feeds.dial import read_body

REDIRECTS = (301, 302, 303, 307, 308)


@asynccontextmanager
async def bounded(url: Url, deadline: float) -> AsyncIterator[None]:
    """End the exchange at the deadline, and turn the libraries' errors into ours."""
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise HttpError("timeout", f"{url.host} did not finish answering in time.") from None
    except httpx.ConnectError as error:
        raise _connection_error(url, error) from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        why = excerpt(str(error), 80) or "the connection broke"
        raise HttpError("bad_reply", f"{url.host} gave no readable reply ({why}).") from None


def _connection_error(url: Url, error: BaseException | None) -> HttpError:
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError):
            why = error.verify_message.rstrip(".")
            return HttpError("tls_failed", f"The certificate of {url.host} is not valid: {why}.")
        if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLWantReadError):
            return HttpError("tls_failed", f"{url.authority} did not set up TLS.")
        error = error.__cause__ or error.__context__
    return HttpError("unreachable", f"{url.authority} could not be reached.")


class Reply:
    def __init__(self, url: Url, response: httpx.Response, deadline: float) -> None:
        self.url = url
        self.status = response.status_code
        self.headers = response.headers
        self._response = response
        self._deadline = deadline

    @property
    def media_type(self) -> str:
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()

    @property
    def location(self) -> str | None:
        """Where a redirect points."""
        targets = set(self.headers.get_list("location")) if self.status in REDIRECTS else ()
        if len(targets) > 1:
            raise HttpError("bad_redirect", f"{self.url.host} redirects to several places at once.")
        return next(iter(targets), None)

    async def read(self, limit: int) -> bytes:
        body, complete = await self._read(limit)
        if not complete:
            raise TooLarge(self.url.host, limit)
        return body

    async def read_start(self, limit: int) -> bytes:
        return (await self._read(limit))[0]

    async def _read(self, limit: int) -> tuple[bytes, bool]:
        async with bounded(self.url, self._deadline):
            return await read_body(self._response, limit)

    async def aclose(self) -> None:
        await self._response.aclose()
