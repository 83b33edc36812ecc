"""Redirects that are not a 3xx: `Refresh`, and what a page's markup or script does. Nothing is run."""

import re
from collections.abc import Iterator

from engine.text.markup import Piece, pieces

# A longer wait is a session timing out, not a redirect.
MAX_DELAY_SECONDS = 30
MAX_PLAIN_SCRIPT_CHARS = 2000

# HTML, "shared declarative refresh steps"
_REFRESH = re.compile(
    r"\s*+(?=[\d.])(\d*+)[\d.]*+(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?(.+)", re.I | re.S | re.A
)
_STRING = r"""(?P<quote>["'`])(?P<text>(?:(?!(?P=quote)).){1,2048})(?P=quote)"""
_JUMP = re.compile(
    r"(?<![\w$.])(?<!var )(?<!let )(?<!const )(?:(?:window|document|top|self|parent)\.){0,2}location"
    rf"(?:(?:\.href)?\s*+=\s*+|\.(?:replace|assign)\(\s*+)(?:{_STRING}|(?P<name>[\w$]++))(?P<joined>\s*+\+)?"
)
_CONSTANT = re.compile(rf"\b(?:var|let|const)\s++(?P<name>[\w$]++)\s*+=\s*+{_STRING}")
_CONDITION = re.compile(r"\b(?:if|switch|function\s++[\w$]++|(?:on)?(?:click|submit|change)|then)\b|&&")
_COMMENT = re.compile(r"^[ \t]*+//.*|/\*.*?(?:\*/|$)", re.M)
_ESCAPE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|(.))", re.I)


def parse_refresh(content: str) -> tuple[int, str] | None:
    """The delay and the target, unless the page only reloads itself."""
    if not (match := _REFRESH.fullmatch(content)):
        return None
    target = match[2]
    if target[0] in "\"'":
        target = target[1:].partition(target[0])[0]
    return int(match[1].lstrip("0")[:9] or 0), target


def page_targets(page: str) -> Iterator[tuple[str, bool]]:
    """Each place that the page may send a browser, and whether it does so at once and unasked."""
    for piece in pieces(page):
        if refresh := meta_refresh(piece):
            yield refresh[1], refresh[0] <= MAX_DELAY_SECONDS
        elif piece.kind == "code":
            yield from _script_targets(piece.data)
        elif piece.kind == "open" and piece.data == "body":
            yield from _script_targets(piece.attributes.get("onload", ""))


def meta_refresh(piece: Piece) -> tuple[int, str] | None:
    if piece.data == "meta" and piece.attributes.get("http-equiv", "").lower() == "refresh":
        return parse_refresh(piece.attributes.get("content", ""))
    return None


def page_redirect(page: str) -> str | None:
    return next((target for target, certain in page_targets(page) if certain), None)


def _script_targets(script: str) -> Iterator[tuple[str, bool]]:
    if "location" not in script:
        return
    script = _COMMENT.sub("", script)
    constants = {match["name"]: match["text"] for match in _CONSTANT.finditer(script)}
    condition = _CONDITION.search(script)
    plain_until = min(MAX_PLAIN_SCRIPT_CHARS, condition.start() if condition else len(script))
    for jump in _JUMP.finditer(script):
        if text := jump["text"] or constants.get(jump["name"]):
            target = _ESCAPE.sub(lambda escape: escape[3] or chr(int(escape[1] or escape[2], 16)), text)
            yield target, jump.start() < plain_until and not jump["joined"] and "${" not in text
