"""One request for a page, and the guard in front of every page and form.

Views are plain functions run in a thread, so neither the database nor a template holds up tool calls.
"""

import hmac
import math
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlencode

from anyio import from_thread
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from feeds.errors import UserError
from mcp_server.console.render import templates
from mcp_server.console.services import Services
from mcp_server.keys import StoreUnavailable
from mcp_server.store.entries import Pause

COOKIE = "lookfirst_session"
LOGIN_PATH = "/admin/login"
MAX_BODY_BYTES = 256 << 10
MAX_FIELDS = 1000
PAGE_SIZE = 50

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Item = TypeVar("Item")


@dataclass(frozen=True)
class Paged(Generic[Item]):
    rows: Sequence[Item]
    number: int
    pages: int
    total: int


@dataclass
class Visit:
    request: Request
    services: Services
    form: ImmutableMultiDict[str, str] = field(default_factory=ImmutableMultiDict)
    error: str = ""

    @property
    def session(self) -> str:
        return self.request.cookies.get(COOKIE, "")

    @property
    def csrf(self) -> str:
        return hmac.new(self.session.encode(), b"csrf", "sha256").hexdigest()

    def text(self, name: str) -> str:
        """A form field, or else a query parameter."""
        return self.form.get(name, self.request.query_params.get(name, "")).strip()

    def items(self, name: str) -> tuple[str, ...]:
        """A field that lists names or addresses, however they are separated."""
        return tuple(re.findall(r"[^\s,;\ufeff]+", self.text(name)))

    def paged(self, rows: Sequence[Item]) -> Paged[Item]:
        pages = max(math.ceil(len(rows) / PAGE_SIZE), 1)
        asked = self.text("page")[:9]
        number = min(max(int(asked), 1), pages) if asked.isdecimal() else 1
        return Paged(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, pages, len(rows))

    def wait(self, call: Callable[[], Awaitable[Item]]) -> Item:
        """Ask the workers, on the event loop."""

        async def ask() -> Item:
            return await call()

        return from_thread.run(ask)

    def render(self, template: str, status: int = 0, **values: Any) -> Response:
        page = templates().get_template(template).render(visit=self, form=self.form, **values)
        return HTMLResponse(page, status or (400 if self.error else 200))

    def pauses(self) -> list[Pause]:
        return [pause for pause in self.services.editor.entries().of(Pause) if pause.until > time.time()]


View = Callable[[Visit], Response]


def redirect(path: str, **query: str) -> Response:
    given = urlencode({name: value for name, value in query.items() if value})
    return RedirectResponse(f"{path}?{given}" if given else path, 303)


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"the request is over {MAX_BODY_BYTES >> 10} kB")
    return bytes(body)


@dataclass(frozen=True)
class Page:
    """`show` answers GET. `act` answers POST, and if it refuses, `show` draws the form again with why."""

    path: str
    show: View
    act: View | None = None
    public: bool = False

    def route(self, services: Services) -> Route:
        async def endpoint(request: Request) -> Response:
            visit = Visit(request, services)
            if request.method == "POST":
                text = (await read_body(request)).decode(errors="replace")
                if text.count("&") >= MAX_FIELDS:
                    raise HTTPException(413, f"the form has over {MAX_FIELDS} fields")
                visit.form = ImmutableMultiDict(parse_qsl(text, keep_blank_values=True))
            response = await run_in_threadpool(self._respond, visit)
            response.headers.update(HEADERS)
            return response

        return Route(self.path, endpoint, methods=["GET", "POST"] if self.act else ["GET"])

    def _respond(self, visit: Visit) -> Response:
        try:
            if visit.services.outage.active:
                raise StoreUnavailable
            if not self.public and (refusal := _refusal(visit)):
                return refusal
            if self.act and visit.request.method == "POST":
                try:
                    return self.act(visit)
                except UserError as error:
                    visit.error = str(error)
            return self.show(visit)
        except StoreUnavailable as error:
            # The cause names hosts and paths, and this visitor may not be the admin.
            if error.args:
                visit.services.outage.begin(error)
            text = "DNS goes on with the saved rules. The log of lookfirst serve gives the cause."
            return message(visit, 503, "The database is away", text)
        except UserError as error:
            return message(visit, 400, "That did not work", str(error))


def message(visit: Visit, status: int, title: str, text: str) -> Response:
    visit.error = ""
    return visit.render("message.html", status, title=title, text=text)


def _refusal(visit: Visit) -> Response | None:
    posting = visit.request.method == "POST"
    if not (visit.session and visit.services.admin.is_valid("session", visit.session)):
        if posting:
            return message(visit, 401, "You are logged out", "Nothing was changed. Log in and try again.")
        return redirect(LOGIN_PATH)
    if posting and not hmac.compare_digest(visit.form.get("csrf", "").encode(), visit.csrf.encode()):
        return message(visit, 403, "That form is out of date", "Nothing was changed. Reload the page.")
    return None
