"""The list of keys, and each key's own page."""

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.pages.overview import usage_values
from mcp_server.console.visit import Page, Visit, message, redirect
from mcp_server.keys import DEFAULT_PER_MINUTE, KEYLESS, TOOLS
from mcp_server.store.keys import NoSuchKey, pick

PATH = "/admin/keys"


def show(visit: Visit, **created: object) -> Response:
    services = visit.services
    wanted = visit.text("find").casefold()
    keys = visit.paged([key for key in services.editor.keys.all() if wanted in key.name.casefold()])
    services.recorder.flush()
    return visit.render(
        "keys.html",
        keys=keys,
        totals=services.usage.totals([*KEYLESS, *(key.id for key in keys.rows)]),
        keyless=KEYLESS,
        groups=services.editor.choices().groups,
        tools=TOOLS,
        default_rate=DEFAULT_PER_MINUTE,
        created=created,
    )


def create(visit: Visit) -> Response:
    rate, tools = visit.text("per_minute") or str(DEFAULT_PER_MINUTE), tuple(visit.form.getlist("tools"))
    if not rate.isdecimal() or len(rate) > 9:
        raise UserError("the rate limit must be a whole number of calls a minute")
    key, secret = visit.services.editor.create_key(
        visit.text("name"),
        tools=None if set(tools) == set(TOOLS) else tools,
        per_minute=int(rate),
        expires=visit.text("expires"),
        group=visit.text("group"),
        owner="owner" in visit.form,
    )
    return show(Visit(visit.request, visit.services), key=key, secret=secret)


def show_one(visit: Visit) -> Response:
    services, key_id = visit.services, visit.request.path_params["id"]
    try:
        key = None if key_id in KEYLESS else pick(services.editor.keys.all(), key_id)
    except NoSuchKey:
        return message(visit, 404, "No such key", "It may have been deleted.")
    key_id = key.id if key else key_id
    values = usage_values(visit, key_id)
    return visit.render(
        "key.html", key=key, key_id=key_id, keyless=KEYLESS, recent=services.usage.recent(key_id), **values
    )


def change(visit: Visit) -> Response:
    keys, key_id = visit.services.editor.keys, visit.request.path_params["id"]
    match visit.text("action"):
        case "delete":
            keys.delete(key_id)
            return redirect(PATH, done="deleted")
        case "enable" | "disable" as action:
            key = keys.set_enabled(key_id, action == "enable")
            return redirect(f"{PATH}/{key.id}", done=f"{action}d")
    raise UserError("choose enable, disable or delete")


PAGES = [Page(PATH, show, create), Page(PATH + "/{id}", show_one, change)]
