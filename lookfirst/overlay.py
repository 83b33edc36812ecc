"""Adds what was entered in the console or on the command line to the settings. The file always wins."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from feeds.catalogue import CATALOGUE
from feeds.errors import UserError
from feeds.log import say
from feeds.settings import DEFAULT_FEEDS, FeedSettings, FilterSettings, GroupSettings
from mcp_server.store.entries import EVERYONE, Entries, Feed, Group, Pause, Record, Rule
from mcp_server.store.mirror import DEFAULT_DATABASE, MISSING, DamagedMirror, overlay_path, read_mirror

if TYPE_CHECKING:
    from lookfirst.settings import Settings

__all__ = ["apply_overlay", "merge", "overlay_path"]

Scope = TypeVar("Scope", FilterSettings, GroupSettings)


def apply_overlay(settings: "Settings") -> "Settings":
    try:
        mirror = read_mirror(settings.state_dir)
        entries = mirror.entries
        if (
            mirror.revision == MISSING
            and not settings.database.url
            and (settings.state_dir / DEFAULT_DATABASE).exists()
        ):
            entries = _recover(settings, f"{overlay_path(settings.state_dir)} is missing")
    except DamagedMirror as damage:
        entries = _recover(settings, str(damage))
    try:
        return merge(settings, entries)
    except UserError as error:
        raise type(error)(f"{error} (with the entries made in the console)") from error


def merge(settings: "Settings", entries: Entries) -> "Settings":
    if not entries:
        return settings
    feeds = _feeds(settings.feeds, entries)
    in_file = {group.name for group in settings.groups}
    added = [_group(group, feeds) for group in entries.of(Group) if group.name not in in_file]
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for rule in entries.of(Rule):
        names[rule.group, rule.action].append(rule.name)
    pauses = {pause.group: pause.until for pause in entries.of(Pause)}

    def extended(scope: Scope, group: str, shared_pause: int) -> Scope:
        return replace(
            scope,
            allow=(*scope.allow, *names[group, "allow"]),
            deny=(*scope.deny, *names[group, "deny"]),
            paused_until=max(scope.paused_until, pauses.get(group, 0), shared_pause),
        )

    return replace(
        settings,
        feeds=feeds,
        filter=extended(settings.filter, EVERYONE, 0),
        # An allow-only group is a sandbox: pausing the household's filter must not open it.
        groups=tuple(
            extended(group, group.name, 0 if group.allow_only else pauses.get(EVERYONE, 0))
            for group in (*settings.groups, *added)
        ),
        local=replace(
            settings.local, records=(*settings.local.records, *(each.line for each in entries.of(Record)))
        ),
    )


def _feeds(base: tuple[FeedSettings, ...], entries: Entries) -> tuple[FeedSettings, ...]:
    chosen = entries.of(Feed)
    left_out = {feed.name for feed in chosen if not feed.enabled} if base == DEFAULT_FEEDS else set()
    taken = {feed.name for feed in base}
    added = (
        FeedSettings(name=feed.name, source=feed.source, category=feed.category, subdomains=feed.subdomains)
        for feed in chosen
        # Another version's catalogue may have a list that ours lacks.
        if feed.enabled and feed.name not in taken and (feed.source or feed.name.lower() in CATALOGUE)
    )
    return (*(feed for feed in base if feed.name not in left_out), *added)


def _group(group: Group, feeds: tuple[FeedSettings, ...]) -> GroupSettings:
    # The file may have dropped a feed since the group was made.
    chosen = tuple(feed.name for feed in feeds if feed.name in group.feeds)
    return GroupSettings(
        name=group.name,
        clients=group.clients,
        token=f"sha256:{group.token_digest}" if group.token_digest else "",
        feeds=None if group.default_feeds else chosen,
        allow_only=group.allow_only,
        schedule=group.schedule,
        safe_search=group.safe_search,
        protected_names=group.protected_names,
        block_lookalikes=group.block_lookalikes,
    )


def _recover(settings: "Settings", damage: str) -> Entries:
    """A local database is read now. A remote one is left to the sync loop, as we may be offline."""
    entries, outcome = Entries(), "its rules are NOT in force until the database has been read again"
    if not settings.database.url:
        from mcp_server.store.database import Database
        from mcp_server.store.rules import NotInForce, RuleStore

        try:
            with Database(settings.database, settings.state_dir) as database:
                entries = RuleStore(database, settings.state_dir).pull().entries
            outcome = "it was rebuilt from the database"
        except NotInForce as error:
            entries, outcome = error.entries, "the rules were read from the database"
        except UserError as error:
            outcome += f": {error}"
    say(f"{damage}; {outcome}")
    return entries
