"""One entry, with nothing around it: a name, address, URL, wildcard, regex or adblock rule."""

import re
from typing import Final

from feeds.formats.adblock import parse_adblock
from feeds.formats.modifiers import with_pihole_options
from feeds.formats.patterns import LABEL_START, pattern_rule, wildcard_pattern
from feeds.formats.rules import (
    EXACT,
    SUBTREE,
    TARGET,
    UNKNOWN_FORMAT,
    URL,
    Form,
    Rule,
    Skip,
    host_rule,
    listed_name,
    looks_like_address,
    plain_form,
)
from feeds.formats.urls import url_key

# The longest URL or record; only adblock rules, whose modifiers can list many names, are longer.
MAX_PLAIN_LINE_LENGTH: Final = 8192

COSMETIC: Final = re.compile(r"#[@?$%]{0,3}#|\$@?\$")
URL_START: Final = re.compile(r"(?:https?|ftp)://", re.IGNORECASE)
BARE_REGEX: Final = re.compile(r"^\^|\\[.dwb-]|\$$|\.\+|\[\^?\w-\w|\[\[:|^\(.*\|.*\)|;(?:querytype|reply)=")


def parse_entry(entry: str, bare_form: Form) -> Rule:
    """`bare_form` is for a name with no syntax around it."""
    if entry.startswith(("|", "@@", "/", "://")):
        return parse_adblock(entry)
    if len(entry) > MAX_PLAIN_LINE_LENGTH and "$denyallow=" not in entry:
        raise Skip(UNKNOWN_FORMAT)
    if URL_START.match(entry) and not entry.endswith(("^", "|")) and "^$" not in entry:
        return _parse_url(entry)
    if COSMETIC.search(entry):
        raise Skip("hides part of a page, which only browsers can do")
    if looks_like_address(entry):
        return host_rule(entry, EXACT)
    if BARE_REGEX.search(entry[:MAX_PLAIN_LINE_LENGTH]):
        pattern, *options = entry.split(";")
        target, form = pattern_rule(pattern, entry)
        return target, with_pihole_options(form, options)
    if "$" in entry or entry.endswith(("^", "|")):
        return parse_adblock(entry)
    if "/" in entry:
        return _parse_url(entry)
    if entry.startswith(("*.", ".")) and "*" not in (name := entry.partition(".")[2]):
        return listed_name(name), plain_form(SUBTREE, entry.removesuffix(name) + TARGET)
    if "*" in entry:
        start = LABEL_START if bare_form.scope == SUBTREE else "^"
        return pattern_rule(start + wildcard_pattern(entry.lower().removesuffix(".")) + "$", entry)
    return listed_name(re.sub(r":\d{1,5}$", "", entry)), bare_form


def _parse_url(entry: str) -> Rule:
    """Whether this means the page or its whole host depends on the list: see `reader`."""
    if not URL_START.match(entry) and not re.match(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?/[^*]*$", entry):
        raise Skip("has a path, which DNS cannot see")
    key = url_key(entry)
    if key is None:
        raise Skip("not a valid URL")
    return "".join(key), plain_form(URL)
