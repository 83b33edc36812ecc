"""Names that this resolver answers by itself."""

from starlette.responses import Response

from feeds.errors import UserError
from mcp_server.console.visit import Page, Visit, redirect
from mcp_server.store.entries import Record
from mcp_server.store.typed import record_line

PATH = "/admin/records"
TYPES = ("A", "AAAA", "CNAME", "TXT", "MX", "SRV", "PTR", "HTTPS")


def show(visit: Visit) -> Response:
    rows = [(record.line, False) for record in visit.services.editor.entries().of(Record)]
    rows += [(line, True) for line in visit.services.node.fixed().records]
    wanted = visit.text("find").casefold()
    return visit.render(
        "records.html",
        records=visit.paged([row for row in rows if wanted in row[0].casefold()]),
        types=[(rtype, rtype) for rtype in TYPES],
    )


def change(visit: Visit) -> Response:
    if "remove" in visit.form:
        visit.services.editor.remove_record(visit.form["remove"])
        return redirect(PATH, done="removed")
    if visit.text("type") not in TYPES:
        raise UserError(f"the type must be one of {', '.join(TYPES)}")
    visit.services.editor.add_record(record_line(*map(visit.text, ("name", "type", "value"))))
    return redirect(PATH, done="saved")


PAGES = [Page(PATH, show, change)]
