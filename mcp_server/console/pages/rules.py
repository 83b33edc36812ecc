"""Allow and deny rules, and the timed pause."""

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.visit import Page, Visit, redirect
from mcp_server.store.entries import EVERYONE, Rule
from mcp_server.store.typed import split_rules

PATH = "/admin/rules"
PAUSES = (
    ("30s", "30 seconds"),
    ("5m", "5 minutes"),
    ("30m", "30 minutes"),
    ("2h", "2 hours"),
    ("1d", "1 day"),
)


def show(visit: Visit) -> Response:
    editor, fixed = visit.services.editor, visit.services.node.fixed()
    rows = [(rule, False) for rule in editor.entries().of(Rule)]
    for group in (EVERYONE, *(group.name for group in fixed.groups)):
        rows += [(rule, True) for rule in fixed.rules(group)]
    wanted = visit.text("find").casefold()
    return visit.render(
        "rules.html",
        rules=visit.paged([row for row in rows if wanted in f"{row[0].name} {row[0].group}".casefold()]),
        groups=editor.choices().groups,
        pauses=PAUSES,
    )


def change(visit: Visit) -> Response:
    editor, action, group = visit.services.editor, visit.text("action"), visit.text("group")
    if action == "pause":
        editor.pause(visit.text("duration"), group)
        return redirect(PATH)
    if action == "resume":
        editor.resume(group)
        return redirect(PATH, done="resumed")
    remove = "remove" in visit.form
    if not (names := [visit.form["remove"]] if remove else split_rules(visit.text("names").splitlines())):
        raise UserError("type a name, such as ads.example")
    results = editor.set_rules(action, names, group, remove=remove)
    if refused := [result for result in results if isinstance(result, UserError)]:
        saved = len(results) - len(refused)
        rest = f" ({len(refused)} refused in all; {saved} saved)" if len(results) > 1 else ""
        raise UserError(f"{refused[0]}{rest}")
    return redirect(PATH, done="removed" if remove else "saved")


PAGES = [Page(PATH, show, change)]
