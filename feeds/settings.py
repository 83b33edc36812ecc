"""Settings for lists and for the rules that each group of clients gets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from feeds import categories
from feeds.addresses import parse_network
from feeds.catalogue import CATALOGUE, DEFAULT_NAMES
from feeds.errors import ConfigError, UserError
from feeds.names import normalise
from feeds.schedule import Schedule

BLOCK_MODES = ("nxdomain", "null", "refused")
MAX_NAME_LENGTH = 64


@dataclass(frozen=True, slots=True, kw_only=True)
class FeedSettings:
    name: str
    # Mirrors, in order. A URL may hold a key, so it stays out of every message.
    source: tuple[str, ...] = field(default=(), repr=False, metadata={"path_or_url": True})
    category: str = ""  # the catalogue's for its lists, otherwise "ads"
    subdomains: bool = True
    groups_only: bool = False  # applies only to the groups that name it

    def __post_init__(self) -> None:
        _check_label("feeds", self.name)
        key = f"feed {self.name!r}"
        listing = CATALOGUE.get(self.name.lower())
        if not self.source and listing is None:
            raise ConfigError(
                f"{key} has no source and is not in the catalogue; the nearest there is "
                f"{_nearest(self.name, CATALOGUE)}. Give it a source: a path or URL"
            )
        sources = tuple(_checked_source(key, source) for source in self.source)
        object.__setattr__(self, "source", sources or (listing.sources if listing else ()))
        category = self.category.strip().lower().replace("_", "-") or (listing.category if listing else "ads")
        if category not in categories.ALL:
            raise ConfigError(f"{key} has the category {category!r}; use one of {', '.join(categories.ALL)}")
        object.__setattr__(self, "category", category)


@dataclass(frozen=True, slots=True, kw_only=True)
class FilterSettings:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    rebind_protection: bool = True
    rebind_allow: tuple[str, ...] = ()  # names, with their subdomains, that may have private addresses
    block_mode: str = "nxdomain"
    block_icloud_relay: bool = True
    safe_search: bool = False
    protected_names: tuple[str, ...] = ()
    refresh_hours: float = 24
    paused_until: float = 0  # POSIX seconds

    def __post_init__(self) -> None:
        object.__setattr__(self, "block_mode", self.block_mode.lower())
        if self.block_mode not in BLOCK_MODES:
            raise ConfigError(f"filter.block_mode is {self.block_mode!r}; use {', '.join(BLOCK_MODES)}")
        if self.refresh_hours <= 0:
            raise ConfigError(f"filter.refresh_hours is {self.refresh_hours}; use more than 0")
        _check_rules("filter.", self.allow, self.deny)
        _check_names("filter.rebind_allow", self.rebind_allow)
        _check_names("filter.protected_names", self.protected_names)


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupSettings:
    name: str
    clients: tuple[str, ...] = ()  # addresses and networks
    token: str = field(default="", repr=False)  # the token, or "sha256:" and its digest
    feeds: tuple[str, ...] | None = None  # names or categories; None: every feed that blocks by default
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    allow_only: bool = False
    schedule: tuple[str, ...] = ()  # such as "mon-fri 08:00-16:00"; outside it the default rules hold
    safe_search: bool = False
    protected_names: tuple[str, ...] = ()
    block_lookalikes: bool = False
    paused_until: float = 0

    def __post_init__(self) -> None:
        _check_label("groups", self.name)
        key = f"group {self.name!r}: "
        for client in self.clients:
            try:
                parse_network(client)
            except UserError as error:
                raise ConfigError(f"{key}clients: {error}") from None
        if not re.fullmatch(r"[A-Za-z0-9._~-]{0,256}|sha256:[0-9a-f]{64}", self.token):
            raise ConfigError(f"{key}token goes in a URL; use up to 256 letters, digits, - and _")
        _check_rules(key, self.allow, self.deny)
        _check_names(key + "protected_names", self.protected_names)
        Schedule(self.schedule, key + "schedule")


def check_together(feeds: Sequence[FeedSettings], groups: Sequence[GroupSettings]) -> None:
    """Check what no single feed or group can check for itself."""
    names = [feed.name for feed in feeds]
    _check_unique("two feeds are named {!r}; rename one", names)
    _check_unique("two groups are named {!r}; rename one", [group.name for group in groups])
    _check_unique("two groups have the same token; change one", [g.token for g in groups if g.token])
    owners: dict[tuple[bytes, int], str] = {}
    for group in groups:
        for client in group.clients:
            if (owner := owners.setdefault(parse_network(client), group.name)) != group.name:
                raise ConfigError(f"{client} is in the groups {owner!r} and {group.name!r}; keep it in one")
        known = [*names, *(feed.category for feed in feeds)]
        for wanted in group.feeds or ():
            if wanted.lower() not in map(str.lower, known):
                hint = f"; the nearest is {_nearest(wanted, known)}" if known else ""
                raise ConfigError(
                    f"group {group.name!r}: feeds: no feed has the name or category {wanted!r}{hint}. "
                    "Add the feed under [[feeds]] first"
                )


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _checked_source(key: str, source: str) -> str:
    source = source.strip()
    if source.lower().startswith("file://"):
        from urllib.request import url2pathname

        source = url2pathname(source[7:].removeprefix("localhost"))
    if not source or "\0" in source or ("://" in source and not is_url(source)):
        raise ConfigError(f"{key}: a source must be a path, or a URL that starts with https:// or http://")
    return source


def _check_label(key: str, name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise ConfigError(f"{key}: the name {name[:80]!r} must be 1 to {MAX_NAME_LENGTH} visible characters")


def _check_rules(key: str, allow: Sequence[str], deny: Sequence[str]) -> None:
    if allow or deny:
        from feeds.formats.operator import parse_operator_rule

        for entry in allow:
            parse_operator_rule(entry, "allow", key + "allow")
        for entry in deny:
            parse_operator_rule(entry, "block", key + "deny")


def _check_names(key: str, names: Iterable[str]) -> None:
    try:
        for name in names:
            normalise(name)
    except UserError as error:
        raise ConfigError(f"{key}: {error}") from None


def _check_unique(message: str, values: Iterable[str]) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise ConfigError(message.format(value))
        seen.add(value)


def _nearest(typed: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return get_close_matches(typed.lower(), known, n=1, cutoff=0)[0]


DEFAULT_FEEDS: tuple[FeedSettings, ...] = tuple(FeedSettings(name=name) for name in DEFAULT_NAMES)
