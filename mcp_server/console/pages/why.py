"""Why a name is blocked, with one click to change that."""

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.visit import Page, Visit, redirect

PATH = "/admin/why"
QUESTION = ("name", "group", "type", "client")


def show(visit: Visit) -> Response:
    editor, result = visit.services.editor, None
    if visit.text("name"):
        try:
            result = visit.services.node.explain(editor.entries(), *map(visit.text, QUESTION))
        except UserError as error:
            visit.error = str(error)
    return visit.render("why.html", result=result, groups=editor.choices().groups)


def change(visit: Visit) -> Response:
    (result,) = visit.services.editor.set_rules(
        visit.text("action"), [visit.text("name")], visit.text("scope")
    )
    if isinstance(result, UserError):
        raise result
    return redirect(PATH, **{name: visit.text(name) for name in QUESTION}, done="saved")


PAGES = [Page(PATH, show, change)]
