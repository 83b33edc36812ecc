"""Rules and records as people type them, and the one form in which each is stored."""

import json
import re
from collections.abc import Iterable

from feeds.errors import UserError
from feeds.formats.operator import parse_operator_rule
from feeds.formats.rules import ALLOW, BLOCK, SUBTREE, TARGET, plain_form
from feeds.names import normalise
from feeds.settings import is_url

MAX_LINE_LENGTH = 2000


def check_line(text: str) -> str:
    if len(text) > MAX_LINE_LENGTH or not text.replace("\t", " ").isprintable():
        raise UserError(f"write one line of at most {MAX_LINE_LENGTH} printable characters")
    return text


def check_feed_url(source: str) -> None:
    from ada_url import URL

    # A path would let a browser read the server's files, and would mean nothing on other nodes.
    if not (is_url(check_line(source)) and URL.can_parse(source)):
        raise UserError("the source must be a whole https:// or http:// URL; paths go in the settings file")


def split_rules(lines: Iterable[str]) -> list[str]:
    """Drop comments, and split lines of plain names at commas. In a pattern a comma has its own meaning."""
    rules: list[str] = []
    for line in (line.strip("\ufeff \t") for line in lines):
        if not line.startswith(("#", "!")):
            rules += re.split("[,;]", line) if re.fullmatch(r"[\w\s.,;*-]*", line) else [line]
    return [rule.strip() for rule in rules if rule.strip()]


def rule_text(typed: str, action: str) -> str:
    """All spellings of "this name and its subdomains" become the bare name, so one rule replaces another."""
    effect = ALLOW if action == "allow" else BLOCK
    target, form = parse_operator_rule(typed, effect, f"cannot {action} that")
    return target if form._replace(text=TARGET) == plain_form(SUBTREE, TARGET, effect) else typed.strip()


def new_rule_text(typed: str, action: str) -> str:
    # More often a title line or a site's bare name than a wish to cover .domains or .youtube.
    if re.fullmatch(r"[\w-]+", check_line(typed)):
        raise UserError(f"{typed!r} has no dot; for a whole top-level domain write ||{typed}^")
    return rule_text(typed, action)


def record_line(name: str, rtype: str, value: str) -> str:
    wildcard = "*." if name.startswith("*.") else ""
    if rtype == "TXT" and not value.startswith('"'):
        # Unquoted, a zone file would split the text at spaces and end it at a semicolon.
        value = json.dumps(value, ensure_ascii=False)
    return check_line(f"{wildcard}{normalise(name.removeprefix(wildcard))}. {rtype} {value}")
