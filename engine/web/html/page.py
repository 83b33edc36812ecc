"""From a page's bytes to its title, its Markdown and what it concealed."""

import sys

import turbohtml
from turbohtml import Document, Element, Node, Text

from engine.text.hidden import addresses_agent
from engine.text.signals import Hidden
from engine.web.html.code import normalise_code
from engine.web.html.concealed import remove_concealed
from engine.web.html.main_content import keep_main_content
from engine.web.html.markdown import to_markdown, unfold_layout_tables

_MEANINGFUL_IMAGES = "td img[alt], img[alt]:is(.emoji, .math, .latex, [class*='math-fallback'])"


# The parser nests up to 512 elements, and our walks take two frames for each.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 3000))


def parse(markup: bytes | str, encoding: str | None = None) -> Document:
    return turbohtml.parse(markup, encoding=encoding, positions=False, allow_declarative_shadow_roots=False)


def page_to_markdown(document: Document, url: str, *, whole_page: bool) -> tuple[str, str, list[Hidden]]:
    base_url = document.base_url(url)
    title, body, hidden = readable_body(document)
    if not whole_page:
        for image in body.select(_MEANINGFUL_IMAGES):
            if len(description := image.attr("alt") or "") < 30 or not image.closest("td"):
                image.replace_with(Text(description[:200]))
        body.remove("img")
        keep_main_content(body, title)
    # Most pages hide something in their sidebars. That is no news when the sidebar has gone too.
    notable = [
        item for item, holder in hidden if item.strength == "strong" or body in (holder, *holder.ancestors)
    ]
    return title, to_markdown(body, base_url), notable


def readable_body(document: Document) -> tuple[str, Element, list[tuple[Hidden, Node]]]:
    """The title, and the body as a reader could see it, with code and tables in plain form."""
    named = document.select_one("title:not(svg title)")
    title = named.text if named else ""
    body = document.select_one("body") or Element("body")
    _write_formulas_as_tex(body)
    hidden = remove_concealed(document, body)
    normalise_code(body)
    unfold_layout_tables(body)
    for control in body.select("button, label, textarea"):
        control.insert_after(Text(" "))
    if not title.strip() and (heading := body.select_one("h1")):
        title = heading.text
    return " ".join(title.split()), body, hidden


def _write_formulas_as_tex(body: Element) -> None:
    for formula in body.select("math, script[type^='math/tex']"):
        source = formula if formula.tag == "script" else formula.select_one("[encoding='application/x-tex']")
        if tex := (source.text if source else formula.attr("alttext") or "").strip():
            whole = formula.closest(".katex, .mwe-math-element") or formula
            if whole.parent and not addresses_agent(tex):
                # With the formula's attributes, it stays as concealed as the formula was.
                # A stray "=" can start a parsed attribute's name, but not one that we set.
                attributes = {name: value for name, value in whole.attrs.items() if "=" not in name}
                whole.replace_with(Element("code", attributes, [Text(tex)]))
