"""Writes imported settings as a TOML file for a person to read."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Final

LINE_LENGTH: Final = 100


def render(
    peer: str, settings: Mapping[str, Any], left_behind: Sequence[str], differences: Sequence[str]
) -> str:
    lines = [f"# Imported from {peer}."]
    for title, notes in (("Not carried over", left_behind), ("What works differently", differences)):
        lines += ["#", f"# {title}:"] if notes else []
        for note in notes:
            lines += textwrap.wrap(
                note, LINE_LENGTH, initial_indent="# - ", subsequent_indent="#   ", break_on_hyphens=False
            )
    lines += ["", "feeds = []"] if not settings["feeds"] else []
    for section, value in settings.items():
        heading, tables = (f"[[{section}]]", value) if isinstance(value, list) else (f"[{section}]", [value])
        for table in tables:
            lines += ["", heading, *(_assignment(key, item) for key, item in table.items())]
    return "\n".join(lines) + "\n"


def _assignment(key: str, value: Any) -> str:
    if not isinstance(value, list):
        return f"{key} = {_scalar(value)}"
    items = [_scalar(item) for item in value]
    line = f"{key} = [{', '.join(items)}]"
    return line if len(line) <= LINE_LENGTH else "\n".join([f"{key} = [", *(f"    {i}," for i in items), "]"])


def _scalar(value: str | int) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if "\\" in value and "'" not in value and value.isascii() and value.isprintable():
        return f"'{value}'"
    # All in ASCII, so that the file survives a shell that redirects in its own code page.
    return '"' + "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\U{ord(c):08x}" for c in value) + '"'
