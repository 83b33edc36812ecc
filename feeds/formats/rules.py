"""What every list format is read into."""

import re
from functools import lru_cache
from typing import Final, NamedTuple

from feeds.addresses import InvalidAddress, parse_network
from feeds.names import InvalidName, normalise

# Scopes
EXACT: Final = "exact"
SUBTREE: Final = "subtree"  # the name and every name below it
BELOW: Final = "below"
ADDRESS: Final = "address"
URL: Final = "url"  # one page
URL_TREE: Final = "url-tree"  # a path and what lies under it, on a host and its subdomains

# Actions
BLOCK: Final = "block"
ALLOW: Final = "allow"
REWRITE: Final = "rewrite"
KEEP: Final = "keep"  # an exception to rewrites

# Stands for the target in a form's text. No line can contain it.
TARGET: Final = "\n"

UNKNOWN_FORMAT: Final = "not a rule in any known format"

_ADDRESS_SHAPE: Final = re.compile(r"(?:[\d.]+|[\da-fA-F.]*:[\da-fA-F.:]*)(?:/\d+)?")


class Skip(Exception):
    """A line is not used. The argument is the reason, worded so that lines can be counted by it."""


class Form(NamedTuple):
    """All of a rule but its target. A list of a million names has one form."""

    scope: str
    action: str = BLOCK
    text: str = TARGET
    important: bool = False
    badfilter: bool = False
    pattern: str = ""  # a regular expression that the name must match too
    except_names: tuple[str, ...] = ()
    types: tuple[int, ...] = ()
    except_types: tuple[int, ...] = ()
    clients: tuple[str, ...] = ()  # networks and group names
    except_clients: tuple[str, ...] = ()
    rewrite: tuple[int, int, str] | None = None  # response code, record type or 0, record data in hex

    @property
    def is_narrowed(self) -> bool:
        return any((self.except_names, self.types, self.except_types, self.clients, self.except_clients))


# A target is a normal name, a network or a URL key; or "" for a pattern that can match under any name.
Rule = tuple[str, Form]


@lru_cache(maxsize=256)
def plain_form(scope: str, text: str = TARGET, action: str = BLOCK) -> Form:
    return Form(scope, action, text)


def listed_name(text: str) -> str:
    try:
        name = normalise(text)
    except InvalidName:
        raise Skip("not a valid name") from None
    if name[-1].isdigit() and name.rpartition(".")[2].isdigit():
        raise Skip("not a valid name")
    return name


def looks_like_address(text: str) -> bool:
    return _ADDRESS_SHAPE.fullmatch(text) is not None


def listed_network(text: str) -> str:
    try:
        _, length = parse_network(text)
    except InvalidAddress:
        raise Skip("not a valid address") from None
    if not length:
        raise Skip("would match every address")
    return text


def host_rule(host: str, scope: str, text: str = TARGET, action: str = BLOCK) -> Rule:
    """A rule on a name or, if `host` is an address, on answers that hold it."""
    if looks_like_address(host):
        return listed_network(host), plain_form(ADDRESS, text, action)
    return listed_name(host), plain_form(scope, text, action)
