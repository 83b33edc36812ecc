"""The state of each feed, and choosing feeds."""

from starlette.responses import Response

from feeds import categories
from feeds.catalogue import CATALOGUE
from feeds.settings import DEFAULT_FEEDS
from feeds.status import feed_status
from mcp_server.console.visit import Page, Visit, redirect
from mcp_server.store.entries import Feed

PATH = "/admin/feeds"
EFFECTS = (
    dict.fromkeys(categories.BLOCKING, "blocks")
    | dict.fromkeys(categories.INFORMING, "informs link verdicts")
    | {categories.ALLOW: "lifts other feeds' blocks"}
)


def show(visit: Visit) -> Response:
    fixed, feeds = visit.services.node.fixed(), visit.services.editor.choices().feeds
    names = {feed.name.lower() for feed in feeds}
    return visit.render(
        "feeds.html",
        feeds=feed_status(fixed.state_dir, feeds),
        fixed=set() if fixed.feeds == DEFAULT_FEEDS else {feed.name for feed in fixed.feeds},
        effects=EFFECTS,
        catalogue=[(name, f"{name} – {each.about}") for name, each in CATALOGUE.items() if name not in names],
        categories=[(category, f"{category} ({effect})") for category, effect in EFFECTS.items()],
    )


def change(visit: Visit) -> Response:
    if "refresh" in visit.form:
        visit.wait(visit.services.workers.refresh_feeds)
        return redirect(PATH, done="refresh")
    if "remove" in visit.form:
        visit.services.editor.remove_feed(visit.form["remove"])
        return redirect(PATH, done="removed")
    if "listed" in visit.form:
        # Only the name is stored, so that a later catalogue's addresses apply.
        feed = Feed(name=visit.text("listed"))
    else:
        feed = Feed(
            name=" ".join(visit.text("name").split()),
            source=tuple(visit.text("source").split()),
            category=visit.text("category"),
            subdomains="subdomains" in visit.form,
        )
    visit.services.editor.add_feed(feed)
    return redirect(PATH, done="feed")


PAGES = [Page(PATH, show, change)]
