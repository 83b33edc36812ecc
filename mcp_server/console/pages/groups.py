"""Groups of clients, each with its own feeds, schedule and rules."""

import secrets

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.visit import Page, Visit, redirect
from mcp_server.keys import digest_of
from mcp_server.store.entries import Group

PATH = "/admin/groups"


def show(visit: Visit, **created: str) -> Response:
    groups = visit.paged(
        [g for g in visit.services.editor.choices().groups if visit.text("find").lower() in g.name.lower()]
    )
    fixed = {group.name for group in visit.services.node.fixed().groups}
    return visit.render("groups.html", groups=groups, fixed=fixed, created=created)


def remove(visit: Visit) -> Response:
    visit.services.editor.remove_group(visit.text("remove"))
    return redirect(PATH, done="removed")


def show_form(visit: Visit) -> Response:
    stored = _stored(visit)
    return visit.render(
        "group.html",
        stored=stored,
        group=_typed(visit, "") if visit.form else stored or Group(name=""),
        feeds=visit.services.editor.choices().feeds,
    )


def save(visit: Visit) -> Response:
    stored = _stored(visit)
    token = secrets.token_urlsafe(24) if visit.text("token") == "new" else ""
    kept = stored.token_digest if stored and visit.text("token") != "none" else ""
    group = _typed(visit, digest_of(token) if token else kept)
    visit.services.editor.save_group(group, new=stored is None)
    if token:
        return show(Visit(visit.request, visit.services), name=group.name, token=token)
    return redirect(PATH, done="saved")


def _stored(visit: Visit) -> Group | None:
    if not (name := visit.text("edit")):
        return None
    if visit.services.node.fixed().scope(name) is None:
        for group in visit.services.editor.entries().of(Group):
            if group.name == name:
                return group
    raise UserError(f"the console has no group named {name!r}; one from the settings file is changed there")


def _typed(visit: Visit, token_digest: str) -> Group:
    own_feeds = visit.text("feed_choice") == "own"
    return Group(
        name=visit.text("edit") or " ".join(visit.text("name").split()),
        clients=visit.items("clients"),
        token_digest=token_digest,
        default_feeds=not own_feeds,
        feeds=tuple(visit.form.getlist("feeds")) if own_feeds else (),
        allow_only="allow_only" in visit.form,
        schedule=tuple(filter(None, map(str.strip, visit.text("schedule").splitlines()))),
        safe_search="safe_search" in visit.form,
        protected_names=visit.items("protected_names"),
        block_lookalikes="block_lookalikes" in visit.form,
    )


PAGES = [Page(PATH, show, remove), Page(PATH + "/edit", show_form, save)]
