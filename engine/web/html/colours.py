"""Text in the colour of what lies behind it, where the page itself tells both colours."""

import re
from collections.abc import Iterator

from turbohtml import Document, Element

from engine.text.concealment import style_conceals
from engine.text.hidden import addresses_agent

WHITE_BACKGROUND = "background:#fff;"

_BACKGROUND = re.compile(r"background(?:-color|-image)?\s*:\s*([^;}!]{1,200})", re.IGNORECASE)
_COLOUR = re.compile(r"(?<![\w-])color\s*:[^;]{1,60}", re.IGNORECASE)
_SHOWS_WHITE = frozenset(["white", "#fff", "#ffffff", "none", "transparent"])


def sheets_add_no_background(document: Document, css: str) -> bool:
    """A sheet that we do not download, or one that paints anything, leaves backgrounds unknown."""
    if document.select_one("link[rel~=stylesheet]") or "@import" in css or "color-scheme" in css:
        return False
    return all(found[1].strip().lower() in _SHOWS_WHITE for found in _BACKGROUND.finditer(css))


def concealed_by_colour(body: Element, plain_sheets: bool) -> Iterator[Element]:
    for element in body.select("[style*=color i], font[color]"):
        declared = _COLOUR.search(element.attr("style") or f"color:{element.attr('color')}")
        if not declared:
            continue
        if behind := _background(element, plain_sheets):
            if style_conceals(behind + declared[0]) and "transparent" not in declared[0]:
                yield element
        elif style_conceals(WHITE_BACKGROUND + declared[0]) and addresses_agent(element.text):
            yield element


def _background(element: Element, plain_sheets: bool) -> str | None:
    node: object = element
    while isinstance(node, Element):
        painted = _BACKGROUND.search(node.attr("style") or "")
        value = (painted[1] if painted else node.attr("bgcolor") or "").strip()
        if value not in ("", "none", "transparent"):
            return f"background:{value};"
        if not plain_sheets and (node.attr("class") or node.attr("id")):
            return None
        node = node.parent
    return WHITE_BACKGROUND if plain_sheets else None
