"""Takes out the text that a reader would never see, and keeps what a click or a script would reveal."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from turbohtml import Comment, Document, Element, Node, Text

from engine.text.concealment import style_conceals
from engine.text.hidden import addresses_agent
from engine.text.signals import Hidden
from engine.web.html.colours import WHITE_BACKGROUND, concealed_by_colour, sheets_add_no_background
from engine.web.html.stylesheets import concealed_by_rules, page_css
from engine.web.reports import report

# Elements whose text a browser does not lay out as part of the page.
_NEVER_TEXT = (
    "script, style, svg, iframe, object, embed, canvas, audio, video, map, select, datalist, input, title, "
    "noembed, noframes, rp, link, meta, annotation, annotation-xml"
)
# Classes that the common style sheets, which we do not download, use for hiding.
_HIDING_CLASSES = ".hidden, .hide, .d-none, .is-hidden, .invisible"
_SCREEN_READER_CLASSES = (
    ".sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .element-invisible"
)
_SHOWN_AT_SOME_WIDTH = re.compile(r":(?:block|flex|grid|inline|table|visible|contents)|\bd-\w\w+-(?!none)")
_SWITCHABLE = frozenset(
    ["hidden_attribute", "hiding_class", "display_none", "visibility_hidden", "zero_opacity", "zero_size"]
)
_INHERITED = {"zero_font_size": "font", "invisible_colour": "color"}
_ANIMATED = re.compile(r"transform|transition|animation|will-change")
_PANEL = re.compile(
    r"(?<![a-z])tab(?!le)|pane|accordion|collaps|toggle|expand|spoiler|faq|answer|slide|carousel|more|pivot|code-?group",
    re.IGNORECASE,
)
_MORE = re.compile(r"\W*(?:(?:read|show|see|view) (?:more|all|answer|solution)|expand)\W*", re.IGNORECASE)
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "popovertarget")
_CONTROLS = "button, summary, label, [role=tab], [role=button], [aria-expanded], [onclick], a[href^='#']"
_SCRIPT_SHOWS = "[hidden=until-found], [role=tabpanel], [x-show], [x-cloak], [v-cloak], [v-show], [id^='S:']"
_FADES_IN = "[data-w-id], [data-aos], [data-animate], [data-framer-name], [class*=anim], [class*=fade]"
_LABELLED_CODE = "pre:is([class*=brush], [class*=language-])"
_FURNITURE = "nav, header, footer, form, dialog, button, [role=dialog], [role=navigation], [role=menu]"
# With less visible text than this, the page is a shell that waits for a script.
_SHELL_CHARS = 200


def remove_concealed(document: Document, body: Element) -> list[tuple[Hidden, Node]]:
    """Return what was concealed, each with the element that held it."""
    css = page_css(document)
    plain_sheets = sheets_add_no_background(document, css)
    all_white = plain_sheets and not document.select_one("[style*=background i], [bgcolor]")
    styled = list(concealed_by_rules(document, css, WHITE_BACKGROUND if all_white else ""))
    body.remove(_NEVER_TEXT)
    found: list[tuple[Hidden, Node]] = [(item, body) for item in _remove_inert(body)]
    reader = _Reader(body)
    gone: set[Element] = set()
    coloured = [(element, "invisible_colour", "") for element in concealed_by_colour(body, plain_sheets)]
    for element, reason, style in [*_concealed_in_place(body), *styled, *coloured]:
        if element in gone or not element.closest("body"):
            continue
        text = element.text.strip()
        if text and reader.can_reveal(element, reason, style) and not addresses_agent(text):
            continue
        routine = element.closest(_FURNITURE) is not None
        holder = element.parent or body
        if inherited := _INHERITED.get(reason):
            text = _remove_inherited_text(element, inherited, classes_may_reset=bool(css) or not plain_sheets)
        else:
            gone.update(element.iter_elements(include_self=True))
            element.extract()
        routine = routine or (reason == "screen_reader_only" and len(text) < 30)
        found += [(item, holder) for item in report(reason, text, routine=routine)]
    return found


def _concealed_in_place(body: Element) -> Iterator[tuple[Element, str, str]]:
    for element in body.select("[hidden], [style]"):
        style = element.attr("style") or ""
        if reason := "hidden_attribute" if "hidden" in element.attrs else style_conceals(style):
            yield element, reason, style.lower()
    for element in body.select("dialog:not([open]), [popover]"):
        yield element, "display_none", ""
    for element in body.select(_HIDING_CLASSES):
        if not _SHOWN_AT_SOME_WIDTH.search(element.attr("class") or ""):
            yield element, "hiding_class", ""
    for element in body.select(_SCREEN_READER_CLASSES):
        yield element, "screen_reader_only", ""


def _remove_inert(body: Element) -> list[Hidden]:
    """Drop templates and `<noscript>`, unless they are what the page shows."""
    found = []
    for node in (body.closest("html") or body).descendants:
        if type(node) is Comment and len(node.data) > 20:
            found += report("comment", node.data, routine=True)
    for image in body.select("img[alt*=' ']"):
        if orders := report("image_description", image.attr("alt") or "", routine=True):
            found += orders
            image.extract()
    for template in body.select("template"):
        if template.attr("shadowrootmode"):
            template.replace_with(*[node for fragment in template for node in fragment])
        else:
            found += report("template", template.text, routine=True)
            template.extract()
    fallbacks = body.select("noscript")
    without_scripts = sum(_size(fallback) for fallback in fallbacks)
    if without_scripts and _size(body) - without_scripts > min(without_scripts, _SHELL_CHARS):
        for fallback in fallbacks:
            found += report("noscript", fallback.text, routine=True)
            fallback.extract()
    return found


def _remove_inherited_text(element: Element, setting: str, *, classes_may_reset: bool) -> str:
    """Spare the children that set a size or colour of their own, as columns do inside `font-size: 0`."""
    removed = []
    for node in list(element):
        if type(node) is Text:
            removed.append(node.extract().text)
        elif type(node) is Element and setting not in (node.attr("style") or ""):
            spared = classes_may_reset and (node.attr("class") or (setting == "color" and node.tag == "a"))
            if not spared or addresses_agent(node.text):
                removed.append(_remove_inherited_text(node, setting, classes_may_reset=classes_may_reset))
    return "".join(removed)


def _size(element: Element) -> int:
    return sum(map(len, element.stripped_strings))


def _size_without_furniture(element: Element) -> int:
    outermost = f":scope :is({_FURNITURE}):not(:scope :is({_FURNITURE}) *)"
    return _size(element) - sum(map(_size, element.select(outermost)))


def _offers_more(element: Element) -> bool:
    return element.tag in ("a", "button", "span") and bool(_MORE.fullmatch(element.text[:40]))


class _Reader:
    """Someone at a browser, who lets scripts run and clicks on tabs."""

    def __init__(self, body: Element) -> None:
        self._body = body

    def can_reveal(self, element: Element, reason: str, style: str) -> bool:
        if reason not in _SWITCHABLE:
            return False
        if element.matches(_SCRIPT_SHOWS) or element.attr("id") in self._targets:
            return True
        if reason == "visibility_hidden" and "-" in element.tag:
            return True  # A custom element waits so until its script defines it.
        if reason == "hiding_class" and element.matches(_LABELLED_CODE):
            return True  # The folded part of an example, which its playground shows.
        if reason == "zero_opacity" and (_ANIMATED.search(style) or element.matches(_FADES_IN)):
            return True
        return self._is_panel(element) or self._is_whole_page(element)

    @cached_property
    def _targets(self) -> set[str]:
        targets = {(link.attr("href") or "")[1:] for link in self._body.select("a[href^='#']")}
        for name in _POINTERS:
            for control in self._body.select(f"[{name}]"):
                targets.update((control.attr(name) or "").replace("#", "").split())
        return targets - {""}

    @cached_property
    def _content_size(self) -> int:
        return _size_without_furniture(self._body)

    def _is_whole_page(self, element: Element) -> bool:
        """Some pages stay blank until their script has loaded."""
        if element.tag != "main" and not element.select_one("main, h1"):
            return False
        size = _size_without_furniture(element)
        rest = self._content_size - size
        return not rest or (size > 5 * _SHELL_CHARS and size > 2 * rest)

    @staticmethod
    def _is_panel(element: Element) -> bool:
        """Named as a tab or a fold, and beside either its fellows or something to click."""
        family = [element, *(node for node in islice(element.ancestors, 2) if isinstance(node, Element))]
        siblings = [*islice(element.previous_siblings, 4), *islice(element.next_siblings, 4)]
        neighbours = [node for node in siblings if type(node) is Element]
        if any(node.matches("[aria-expanded]") or _offers_more(node) for node in neighbours):
            return True
        if not any(_PANEL.search(f"{node.attr('class')} {node.attr('id')}") for node in family):
            return False
        return bool(element.select_one("pre")) or any(
            _PANEL.search(node.attr("class") or "") or node.matches(_CONTROLS) or node.select_one(_CONTROLS)
            for node in neighbours
        )
