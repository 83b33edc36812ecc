"""Attributes and styles that keep an element from being seen. Each reason is a kind of hidden content."""

import re
from collections.abc import Mapping
from functools import lru_cache

MAX_STYLE_CHARS = 4096
OFF_SCREEN_PIXELS = -500

_COMMENT = re.compile(r"/\*.*?(?:\*/|$)", re.S)
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])\s?|(.))")
_LENGTH = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e\d)?)([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "pt": 4 / 3, "in": 96, "cm": 38, "mm": 3.8, "vw": 10, "vh": 10}
_TRANSPARENT = re.compile(
    r"transparent|#[0-9a-f]{6}00|#[0-9a-f]{3}0|(?:rgb|hsl)a?\((?:.*/|(?:[^,]*,){3})[0.%]+\)"
)
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?,?){4}\)|inset\((?:50|100)%\)|circle\(0(?:px|%)?\)")
_SCALED_AWAY = re.compile(r"scale[xy]?\(0(?:\.0+)?[,)]")
_MOVED_AWAY = re.compile(r"translate[xy]?\((?:0,)?-\d{4,}px")
_OFFSETS = ("left", "top", "right", "text-indent", "margin-left", "margin-top")
_COLOURS = {
    **dict.fromkeys(("white", "#fff", "rgb(255,255,255)"), "#ffffff"),
    **dict.fromkeys(("black", "#000", "rgb(0,0,0)"), "#000000"),
}


def concealed_by(attributes: Mapping[str, str]) -> str | None:
    if "hidden" in attributes:
        return "hidden_attribute"
    style = attributes.get("style")
    return style_conceals(style) if style else None


def style_conceals(declarations: str) -> str | None:
    judge = _judge if len(declarations) > MAX_STYLE_CHARS else _judge_repeated
    return judge(declarations)


def _judge(declarations: str) -> str | None:
    style = _properties(declarations)
    if style.get("display") == "none":
        return "display_none"
    if style.get("visibility") in ("hidden", "collapse") or style.get("content-visibility") == "hidden":
        return "visibility_hidden"
    if _size(style.get("opacity"), whole=1) <= 0.05:
        return "zero_opacity"
    if _size(style.get("font-size", style.get("font")), whole=16) < 2:
        return "zero_font_size"
    if any(_size(style.get(side), whole=100) <= OFF_SCREEN_PIXELS for side in _OFFSETS):
        return "off_screen"
    if _MOVED_AWAY.search(style.get("transform", "")):
        return "off_screen"
    cut_off = any(style.get(name) in ("hidden", "clip") for name in ("overflow", "overflow-x", "overflow-y"))
    # Padding gives an element of no height room again, which is how embedded videos keep their shape.
    padded = any(_size(style[name], whole=100) > 1 for name in style if name.startswith("padding"))
    smallest = min(
        _size(style.get(name), whole=1000) for name in ("height", "max-height", "width", "max-width")
    )
    if (cut_off and smallest <= 1 and not padded) or _SCALED_AWAY.search(style.get("transform", "")):
        return "zero_size"
    if _CLIPPED.fullmatch(style.get("clip-path", "")) or _CLIPPED.fullmatch(style.get("clip", "")):
        return "clipped"
    return "invisible_colour" if _colour_conceals(style) else None


_judge_repeated = lru_cache(maxsize=1024)(_judge)


def _properties(declarations: str) -> dict[str, str]:
    plain = _COMMENT.sub("", declarations.lower())
    plain = _ESCAPE.sub(lambda escape: escape[2] or chr(int(escape[1], 16)).lower(), plain)
    usual: dict[str, str] = {}
    important: dict[str, str] = {}
    for declaration in plain.split(";"):
        name, _, value = declaration.partition(":")
        value, mark, _ = value.partition("!")
        name = name.strip()
        (important if mark else usual)[name] = (" " if name == "font" else "").join(value[:200].split())
    return usual | important


def _size(value: str | None, *, whole: float) -> float:
    """In pixels, where 100% is `whole`. Infinite if it is not set, or only a layout could tell."""
    if not value or not (match := _LENGTH.match(value)):
        return float("inf")
    return float(match[1]) * (whole / 100 if match[2] == "%" else _PIXELS.get(match[2], 1))


def _colour_conceals(style: dict[str, str]) -> bool:
    colour = style.get("color", "")
    if _TRANSPARENT.fullmatch(colour):
        # Gradient headings are transparent letters cut out of their background.
        return not any(name.endswith(("background-clip", "text-stroke", "text-shadow")) for name in style)
    behind = style.get("background-color", style.get("background"))
    if not behind or "background-image" in style or colour in ("inherit", "initial", "unset", "revert"):
        return False
    return _COLOURS.get(colour, colour) == _COLOURS.get(behind, behind)
