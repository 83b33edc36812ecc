"""Writes a cleaned tree as Markdown, with absolute links and no raw HTML."""

import re

from ada_url import join_url
from turbohtml import Element, Markdown, Text

MAX_SPAN = 50
_LINK_SCHEMES = ("http:", "https:", "mailto:", "tel:", "ftp:")
_TABLE_PARTS = "thead, tbody, tfoot, tr, td, th, caption"
_BLOCKS_IN_LINK = "p, div, ul, ol, table, h1, h2, h3, h4, h5, h6"
# Emptied elements leave runs of blank lines, which are closed up everywhere but in code.
_FENCE_OR_GAP = re.compile(
    r"^[-> .\d]*+(?P<fence>`{3,}+)[^`\n]*+\n(?s:.*?)^[> ]*+(?P=fence)$|\n(?: *+\n){2,}", re.MULTILINE
)
_ESCAPING = Markdown.Escaping(underscores=False)
_CELL = Markdown(escaping=_ESCAPING)


def to_markdown(body: Element, base_url: str) -> str:
    _resolve_links(body, base_url)
    for power in body.select("sup"):
        # Without the sign, ten to the third reads as 103.
        if power.text.lstrip("-−").isdigit() and not power.select_one("a") and not power.closest("a"):
            power.insert(0, Text("^"))
    _tidy_spaces(body)
    for item in body.select("table, ul, ol, li, h1, h2, h3, h4, h5, h6, blockquote"):
        if not item.text.strip() and not item.select_one("img"):
            item.extract()
    for caption in body.select("table > caption"):
        if table := caption.parent:
            caption.tag = "p"
            table.insert_before(caption.extract())
    markdown = body.to_markdown(Markdown(escaping=_ESCAPING, converters={"table": _pipe_table}))
    return _FENCE_OR_GAP.sub(lambda found: found[0] if found["fence"] else "\n\n", markdown)


def unfold_layout_tables(body: Element) -> None:
    """Turn into plain blocks the tables that only arrange a page, or hold what a Markdown cell cannot."""
    for table in reversed(body.select("table")):
        if _is_layout(table):
            for part in table.select(_TABLE_PARTS):
                if part.closest("table") == table:
                    part.tag = "div"
            table.tag = "div"


def _is_layout(table: Element) -> bool:
    if table.attr("role") == "presentation" or table.select_one("table, pre, h1"):
        return True
    if not table.select_one("tr > * + *"):
        return True
    return not table.select_one("th") and any(len(cell.text.split()) > 120 for cell in table.select("td"))


def _resolve_links(body: Element, base_url: str) -> None:
    for image in body.select("img"):
        source = _absolute(base_url, image.attr("data-src") or image.attr("src") or "")
        if source and (description := (image.attr("alt") or "").strip()):
            image.replace_with(Element("img", {"src": source, "alt": description[:200]}))
        else:
            image.extract()
    for link in body.select("a"):
        href = link.attr("href") or ""
        label = link.text.strip()
        in_own_heading = href.startswith("#") and link.closest("h1, h2, h3, h4, h5, h6, dt")
        if href.startswith("#") and label in ("#", "¶", "§", "🔗", "↩", "↩︎", "^"):
            link.extract()
            continue
        target = "" if in_own_heading or href == "#" else _absolute(base_url, href)
        link.attrs.clear()
        if not target or not (label or link.select_one("img")):
            link.tag = "span"
        elif link.select_one(_BLOCKS_IN_LINK):
            # A card that is one big link: keep its structure, and link its heading or first words.
            link.tag = "div"
            heading = link.select_one("h1, h2, h3, h4, h5, h6") or link
            words = (node for node in heading.descendants if type(node) is Text and node.data.strip())
            if first := next(words, None):
                first.wrap(Element("a", {"href": target}))
        else:
            link.attrs["href"] = target


def _absolute(base_url: str, href: str) -> str:
    try:
        target = join_url(base_url, href) if href else ""
    except ValueError:
        return ""
    return target if target.startswith(_LINK_SCHEMES) else ""


def _tidy_spaces(body: Element) -> None:
    """No-break spaces and runs of `<br>` only space a page out, and would be written as escapes."""
    for node in body.descendants:
        if type(node) is Text and "\N{NO-BREAK SPACE}" in node.data:
            node.data = node.data.replace("\N{NO-BREAK SPACE}", " ")
    for line_break in body.select("br"):
        before = line_break.previous_sibling
        while type(before) is Text and not before.data.strip():
            before = before.previous_sibling
        if type(before) is Element and before.tag in ("br", "p"):
            before.tag = line_break.tag = "p"


def _pipe_table(table: Element, _rendered: str) -> str:
    rows: list[list[str]] = []
    covered_until: dict[int, int] = {}
    for number, row in enumerate(table.select("tr")):
        cells: list[str] = []
        for cell in row:
            if type(cell) is Element:
                while covered_until.get(len(cells), 0) > number:
                    cells.append("")
                width, last_row = _span(cell, "colspan"), number + _span(cell, "rowspan")
                covered_until.update(dict.fromkeys(range(len(cells), len(cells) + width), last_row))
                cell.tag = "div"
                cells += [" ".join(cell.to_markdown(_CELL).split()).replace("|", "\\|"), *[""] * (width - 1)]
        if any(cells):
            rows.append(cells)
    if not rows:
        return ""
    # The header sets the width; shorter rows below it are valid as they are.
    width = max(map(len, rows))
    lines = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width, *rows[1:]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _span(cell: Element, attribute: str) -> int:
    value = (cell.attr(attribute) or "").strip()[:4]
    return min(max(int(value), 1), MAX_SPAN) if value.isdecimal() else 1
