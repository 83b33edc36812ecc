"""The entries of the operator's `allow` and `deny` settings: any one-line rule that a list may hold."""

from feeds.errors import ConfigError
from feeds.formats.entries import parse_entry
from feeds.formats.rules import (
    ALLOW,
    KEEP,
    REWRITE,
    SUBTREE,
    URL,
    URL_TREE,
    Rule,
    Skip,
    host_rule,
    plain_form,
)
from feeds.names import InvalidName, normalise

EXAMPLES = "example.com, |example.com^ (no subdomains), ads*.example.com, /^ads\\d+\\./ or 192.0.2.0/24"


def parse_operator_rule(entry: str, action: str, key: str = "the rule") -> Rule:
    """`action` is "allow" or "block". `key` names the setting in errors."""
    entry = entry.strip()
    try:
        target, form = single_rule(entry)
    except Skip as skip:
        raise ConfigError(f"{key}: {_cause(entry, skip)}. Write a rule like {EXAMPLES}") from None
    if form.badfilter:
        return target, form
    if action != ALLOW and form.action in (ALLOW, KEEP):
        raise ConfigError(f"{key}: {entry[:80]!r} is an exception; move it to allow")
    if action == ALLOW and form.action == REWRITE:
        raise ConfigError(f"{key}: {entry[:80]!r} is a rewrite; move it to deny")
    return target, form._replace(action=ALLOW) if action == ALLOW and form.action != KEEP else form


def single_rule(entry: str) -> Rule:
    """A pasted URL stands for its host. Raises Skip."""
    if not entry or "\n" in entry:
        raise Skip("not one line of text")
    target, form = parse_entry(entry, plain_form(SUBTREE))
    if form.scope == URL_TREE:
        raise Skip("has a path, which DNS cannot see")
    return host_rule(target.partition("/")[0], SUBTREE) if form.scope == URL else (target, form)


def _cause(entry: str, skip: Skip) -> str:
    if str(skip) == "not a valid name":
        try:
            normalise(entry)
        except InvalidName as error:
            return str(error)
    return f"{entry[:80]!r} cannot be used ({skip})"
