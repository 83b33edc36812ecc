"""Logging in and out, and choosing the first password."""

import math
import threading
import time

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.visit import COOKIE, LOGIN_PATH, Page, Visit, message, redirect
from mcp_server.store.admin import LIFETIME_SECONDS, PASSWORD_LENGTHS, SETUP_PATH
from mcp_server.store.durations import describe_duration

# Each hash takes 64 MB, which a small machine cannot spare many times over.
_hashing = threading.Lock()


def show_login(visit: Visit, status: int = 0) -> Response:
    return visit.render("login.html", status, has_password=visit.services.admin.has_password())


def log_in(visit: Visit) -> Response:
    services = visit.services
    client = services.client_of(visit.request)
    if wait := math.ceil(services.throttle.attempt(client, time.monotonic())):
        visit.error = f"Too many attempts. Try again in {describe_duration(wait)}."
        response = show_login(visit, 429)
        response.headers["Retry-After"] = str(wait)
        return response
    with _hashing:
        session = services.admin.log_in(visit.form.get("password", ""))
    if session is None:
        visit.error = "That is not the password."
        return show_login(visit, 401)
    services.throttle.succeeded(client)
    # A forged forwarding header can only make the forger's own cookie stricter.
    secure = "https" in (visit.request.url.scheme, visit.request.headers.get("x-forwarded-proto"))
    response = redirect("/admin")
    response.set_cookie(
        COOKIE, session, LIFETIME_SECONDS["session"], path="/admin", secure=secure, httponly=True
    )
    return response


def log_out(visit: Visit) -> Response:
    visit.services.admin.log_out(visit.session)
    response = redirect(LOGIN_PATH)
    response.delete_cookie(COOKIE, path="/admin")
    return response


def show_setup(visit: Visit) -> Response:
    if not visit.services.admin.is_valid("setup", visit.text("token")):
        text = "A set-up link works once, for a day. For a new one, run: lookfirst password"
        return message(visit, 403, "This link is no longer valid", text)
    return visit.render("setup.html", shortest=PASSWORD_LENGTHS[0])


def set_up(visit: Visit) -> Response:
    admin, token, password = visit.services.admin, visit.text("token"), visit.form.get("password", "")
    if admin.is_valid("setup", token):
        if password != visit.form.get("again"):
            raise UserError("the two passwords differ")
        with _hashing:
            if admin.finish_setup(token, password):
                return redirect(LOGIN_PATH, done="password")
    return show_setup(visit)


PAGES = [
    Page(LOGIN_PATH, show_login, log_in, public=True),
    Page(SETUP_PATH, show_setup, set_up, public=True),
    Page("/admin/logout", lambda visit: redirect("/admin"), log_out),
]
