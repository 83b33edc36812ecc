"""Finds the elements that a page's own `<style>` rules conceal at every screen size and in every state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from turbohtml import Document, Element

from engine.text.concealment import style_conceals

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
# A quick sieve: a large site has thousands of rules, and few of them bear on visibility.
_RELEVANT = re.compile(
    r"display|visibility|opacity|font(?:-size)?\s*:|clip|:\s*-\d{3}|height\s*:\s*[01](?![\d.])|scale\(0\)|"
    r"color\s*:\s*(?:transparent|#fff|white|rgba)"
)
_SHOWS = {
    "display": re.compile(r"display\s*:\s*(?!none|\s)"),
    "visibility": re.compile(r"visibility\s*:\s*visible"),
    "opacity": re.compile(r"opacity\s*:\s*(?:1|0?\.[2-9])|animation"),
    "height": re.compile(r"height\s*:\s*(?!0|1px|\s)"),
}
_NAME = re.compile(r"[.#](?:[\w-]|\\.)+")
_COMBINATOR = re.compile(r"[\s>+~]")
_STATE = re.compile(r"::|:(?:before|after|hover|focus|active|checked|target|empty|not|has|-)")
_FOR_PRINT = re.compile(r"@media\s+(?:only\s+)?print\s*$")
_ALWAYS = re.compile(r"\s*@(?:layer|supports|media\s+(?:only\s+)?(?:screen|all)\s*$)")


@dataclass(frozen=True, slots=True)
class _Rule:
    selector: str
    declarations: str
    conditional: bool
    position: int


def page_css(document: Document) -> str:
    sheets = document.select("style:not([media=print], noscript style)")
    return _COMMENT.sub("", "\n".join(sheet.text for sheet in sheets))


def concealed_by_rules(document: Document, css: str, background: str) -> Iterator[tuple[Element, str, str]]:
    """Yield each such element with the reason and the rule's declarations.

    `background` is a declaration of what lies behind all text, or empty if that is not known.
    """
    if not css:
        return
    names = _names_in_use(document)
    hiding: dict[tuple[str, str], _Rule] = {}
    by_subject: dict[str, list[_Rule]] = {}
    for rule in _rules(css, names):
        if not rule.conditional and (reason := style_conceals(background + rule.declarations)):
            hiding[rule.selector, reason] = rule
        else:
            for name in _NAME.findall(_COMBINATOR.split(rule.selector)[-1]):
                by_subject.setdefault(name.replace("\\", ""), []).append(rule)
    for (_, reason), rule in hiding.items():
        try:
            elements = document.select(rule.selector)
        except (ValueError, RecursionError):
            continue  # A browser, too, ignores a selector that it cannot read.
        undo = [shows for name, shows in _SHOWS.items() if name in rule.declarations]
        for element in elements:
            if element.tag in ("html", "body"):
                continue
            others = (other for name in _names_of(element) for other in by_subject.get(name, ()))
            if not any(shows.search(element.attr("style") or "") for shows in undo) and not any(
                _overrides(other, rule) and shows.search(other.declarations)
                for other in others
                for shows in undo
            ):
                yield element, reason, rule.declarations


def _overrides(other: _Rule, rule: _Rule) -> bool:
    """Whether `other` can win over `rule`: later, or more specific, as `.pane.active` is beside `.pane`."""
    if "!important" in rule.declarations and "!important" not in other.declarations:
        return False
    return other.position > rule.position or len(_NAME.findall(other.selector)) > len(
        _NAME.findall(rule.selector)
    )


def _rules(css: str, names: set[str]) -> Iterator[_Rule]:
    """The rules on visibility whose subject may be on this page."""
    conditions: list[bool] = []
    for_print: list[bool] = []
    for position, piece in enumerate(css.split("}")):
        *heads, declarations = piece.split("{")
        if not heads:
            del conditions[-1:]
            continue
        selectors = heads.pop()
        if heads:
            for_print = for_print[: len(conditions)] + [bool(_FOR_PRINT.search(head)) for head in heads]
            conditions += [not _ALWAYS.match(head.rpartition(";")[2]) for head in heads]
        if any(for_print[: len(conditions)]):
            continue
        for selector in _split(selectors.rpartition(";")[2]):
            wanted = _NAME.findall(selector.rpartition(" ")[2])
            if wanted and names.isdisjoint(wanted) and "\\" not in selector:
                continue
            if not _RELEVANT.search(lowered := declarations.lower()):
                break
            absent = "\\" not in selector and not names.issuperset(_NAME.findall(selector))
            conditional = absent or any(conditions) or bool(_STATE.search(selector))
            yield _Rule(selector, lowered, conditional, position)


def _split(selectors: str) -> list[str]:
    return [selectors.strip()] if "(" in selectors else [part.strip() for part in selectors.split(",")]


def _names_in_use(document: Document) -> set[str]:
    classes = " ".join({element.attr("class") or "" for element in document.select("[class]")})
    ids = {f"#{element.attr('id')}" for element in document.select("[id]")}
    return ids.union([f".{name}" for name in set(classes.split())])


def _names_of(element: Element) -> list[str]:
    return [f"#{element.attr('id')}", *(f".{name}" for name in (element.attr("class") or "").split())]
