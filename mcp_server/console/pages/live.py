"""Queries as they happen. The workers keep them in memory, and only while an admin has this on."""

import time

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.visit import Page, Visit, redirect

PATH = "/admin/live"
MINUTES = (5, 15, 60)
SHOWN = 200


def show(visit: Visit) -> Response:
    services = visit.services
    watching = services.watching_until > time.time()
    wanted, blocked_only = visit.text("find").lower(), visit.text("only") == "blocked"
    rows = [
        row
        for row in (visit.wait(services.workers.recent_queries) if watching else ())
        if any(wanted in row[column].lower() for column in ("name", "client", "group"))
        and (not blocked_only or row["outcome"] in ("blocked", "failed"))
    ]
    rows.sort(key=lambda row: -row["time"])
    choices = [(minutes, f"{minutes} minutes") for minutes in MINUTES]
    return visit.render("live.html", watching=watching, rows=rows[:SHOWN], choices=choices)


def switch(visit: Visit) -> Response:
    if visit.text("minutes") not in map(str, (0, *MINUTES)):
        raise UserError(f"choose one of {', '.join(map(str, MINUTES))} minutes")
    seconds = 60 * int(visit.text("minutes"))
    visit.services.watching_until = time.time() + seconds if seconds else 0
    visit.wait(lambda: visit.services.workers.watch(seconds))
    return redirect(PATH)


PAGES = [Page(PATH, show, switch)]
