"""AdGuard's DNS filtering syntax, and the rules for URLs that threat lists write in the same style."""

import re
from typing import Final

from feeds.formats.modifiers import with_adguard_modifiers
from feeds.formats.patterns import LABEL_START, pattern_rule, wildcard_pattern
from feeds.formats.rules import (
    ADDRESS,
    ALLOW,
    BELOW,
    BLOCK,
    EXACT,
    SUBTREE,
    TARGET,
    UNKNOWN_FORMAT,
    URL_TREE,
    Form,
    Rule,
    Skip,
    host_rule,
    looks_like_address,
    plain_form,
)
from feeds.formats.urls import url_key

_REGEX_RULE: Final = re.compile(r"/(?P<pattern>.+)/(?:\$(?P<modifiers>[a-zA-Z~].*))?")
_ANCHORED: Final = re.compile(r"(?P<start>\|\||\|?(?:https?)?://|\||)(?P<body>.*?)(?P<end>\^\|?|\||)")


def parse_adblock(line: str) -> Rule:
    action = ALLOW if line.startswith("@@") else BLOCK
    rule = line.removeprefix("@@")
    if regex := _REGEX_RULE.fullmatch(rule):
        modifiers = regex["modifiers"]
        target, form = pattern_rule(regex["pattern"], line)
    else:
        # A path may hold `$` itself, and so may a rewrite's text.
        before, dollar, modifiers = rule.rpartition("$") if rule.endswith("^$all") else rule.partition("$")
        target, form = _parse_pattern(before, modifiers, line)
        if dollar and not modifiers:
            raise Skip(UNKNOWN_FORMAT)
    if action == ALLOW:
        form = form._replace(action=ALLOW)
    if modifiers:
        form = with_adguard_modifiers(form, modifiers)
    if form.scope in (ADDRESS, URL_TREE) and (form.is_narrowed or form.action not in (ALLOW, BLOCK)):
        raise Skip("a modifier for names on a rule for addresses or URLs")
    return target, form


def _parse_pattern(pattern: str, modifiers: str, line: str) -> Rule:
    parts = _ANCHORED.fullmatch(pattern)
    assert parts is not None  # Every group may be empty.
    start, body, end = parts.groups()
    if "/" in body and not looks_like_address(body):
        key = url_key(body) if start == "||" and modifiers == "all" and "*" not in body else None
        if key is None:
            raise Skip("has a path, which DNS cannot see")
        return "".join(key), plain_form(URL_TREE, line.replace(body, TARGET, 1))

    if scope := _scope_of_plain_name(start, body, end):
        host = body.removeprefix("*").removeprefix(".") if scope == BELOW else body
        before, _, after = line.partition(pattern)
        text = before + start + body.removesuffix(host) + TARGET + end + after
        return host_rule(host, scope, text)

    if not body.strip("*"):
        return "", Form(SUBTREE, text=line, pattern=".*")
    head = LABEL_START if start == "||" else "^" if start else ""
    return pattern_rule(head + wildcard_pattern(body.lower()) + ("$" if end else ""), line)


def _scope_of_plain_name(start: str, body: str, end: str) -> str | None:
    """The scope, if the pattern is no more than a name or an address."""
    if end and (body.startswith("*.") or (body.startswith(".") and not start)):
        return BELOW if "*" not in body[1:] else None
    if "*" in body or not body or body.startswith("."):
        return None
    if looks_like_address(body):
        return EXACT if end or not body.endswith(".") else None
    if start and end:
        return SUBTREE if start == "||" else EXACT
    # AdGuard reads a name with no anchor at all as that name, not as a substring.
    return SUBTREE if not start and not end and "." in body.rstrip(".") else None
