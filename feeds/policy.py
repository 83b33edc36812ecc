"""The saved lists and the operator's rules together: a filter for each group of clients."""

import time
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Final

from feeds import categories
from feeds.compile import compile_index, is_stale
from feeds.errors import UserError
from feeds.filter import Decision, Filter, Hit
from feeds.formats.rules import ALLOW, BLOCK
from feeds.index.saved_index import SavedIndex
from feeds.matching.precedence import Listed
from feeds.matching.table import Table, operator_table
from feeds.names import normalise
from feeds.saved import SavedFeed, feed_id
from feeds.schedule import Schedule
from feeds.settings import FeedSettings, FilterSettings, GroupSettings

__all__ = ["Decision", "Filter", "Hit", "Policy"]

OPERATOR: Final = "operator"


class Policy:
    def __init__(
        self,
        state_dir: Path,
        feeds: Sequence[FeedSettings],
        settings: FilterSettings,
        groups: Sequence[GroupSettings],
    ) -> None:
        self._feeds = feeds
        self._settings = settings
        self._groups = {group.name: group for group in groups}
        self._schedules = {group.name: Schedule(group.schedule) for group in groups if group.schedule}
        self._index = SavedIndex(state_dir, feeds)
        saved = [SavedFeed(state_dir, feed) for feed in feeds]
        self._file_errors = {
            each.feed.name: error
            for each in saved
            if not each.is_downloaded() and (error := each.record().get("error"))
        }
        self._compile_error = ""
        self._filters = {"": self._build(None)} | {group.name: self._build(group) for group in groups}

    @classmethod
    def open(
        cls,
        state_dir: Path,
        feeds: Sequence[FeedSettings],
        filter_settings: FilterSettings,
        groups: Sequence[GroupSettings],
    ) -> "Policy":
        """Map the index as it was last saved. Whatever is missing from it is named in `problems`."""
        return cls(state_dir, feeds, filter_settings, groups)

    @classmethod
    def current(
        cls,
        state_dir: Path,
        feeds: Sequence[FeedSettings],
        filter_settings: FilterSettings,
        groups: Sequence[GroupSettings],
    ) -> "Policy":
        """Like `open`, after compiling whatever has changed or is damaged. Downloads nothing."""
        if not is_stale(state_dir, feeds):
            policy = cls(state_dir, feeds, filter_settings, groups)
            if not policy.is_damaged:
                return policy
        failure = ""
        try:
            compile_index(state_dir, feeds)
        except UserError as error:
            failure = f"The lists are not up to date: {error}."
        policy = cls(state_dir, feeds, filter_settings, groups)
        policy._compile_error = failure
        return policy

    def filter(self, group: str = "", now: float | None = None) -> Filter:
        """The group's rules, or the default ones outside its schedule. Pauses are the caller's business."""
        schedule = self._schedules.get(group)
        if schedule and not schedule.covers(time.time() if now is None else now):
            group = ""
        return self._filters.get(group) or self._filters[""]

    def protected_names(self, group: str = "") -> tuple[str, ...]:
        own = self._groups[group].protected_names if group in self._groups else ()
        return tuple(dict.fromkeys(map(normalise, (*self._settings.protected_names, *own))))

    def data_file(self, category: str) -> Path | None:
        files = (self._index.file_of(feed) for feed in self._feeds if feed.category == category)
        return next(filter(None, files), None)

    @cached_property
    def version(self) -> str:
        """Changes with the lists and the rules."""
        state = (self._index.files, self.is_damaged, self._feeds, self._settings, list(self._groups.values()))
        return f"{zlib.crc32(ascii(state).encode()):08x}"

    @property
    def is_damaged(self) -> bool:
        return any(map(self._index.is_damaged, self._feeds))

    def lost_since(self, earlier: "Policy") -> list[str]:
        """The feeds that both ask for, and that were in force then but are not now."""
        held = {feed_id(feed) for feed in earlier._feeds if earlier._index.holds(feed)}
        return [feed.name for feed in self._feeds if feed_id(feed) in held and not self._index.holds(feed)]

    @cached_property
    def missing_threat_feeds(self) -> list[str]:
        threats = [feed for feed in self._feeds if feed.category == categories.THREAT]
        return [feed.name for feed in threats if not self._index.tables([feed])]

    @property
    def problems(self) -> list[str]:
        """Plain sentences on every way in which the configured lists are not in force."""
        index = self._index
        problems = [self._compile_error] if self._compile_error else []
        for feed in self._feeds:
            if error := self._file_errors.get(feed.name):
                outcome = "keeps its last good copy" if index.is_compiled(feed) else "is not in force"
                problems.append(f"The feed {feed.name} {outcome}: {error}.")
            tally = index.tally(feed)
            # An empty list of one's own is ordinary. An empty threat list, or an unreadable one, is not.
            if tally and not tally["entries"] and (tally["skipped"] or feed.category == categories.THREAT):
                problems.append(f"The feed {feed.name} has no usable rule; see `lookfirst feeds status`.")
        if damaged := [feed.name for feed in self._feeds if index.is_damaged(feed)]:
            problems.append(f"The index is damaged. Not in force until it is rebuilt: {', '.join(damaged)}.")
        absent = [f.name for f in self._feeds if not index.is_compiled(f) and f.name not in self._file_errors]
        if absent and len(absent) == len(self._feeds):
            problems.append("There are no lists yet, so no feed is blocking. Run `lookfirst feeds refresh`.")
        elif absent:
            problems.append(
                f"These lists are not here yet: {', '.join(absent)}. Run `lookfirst feeds refresh`."
            )
        return problems

    @cached_property
    def _own_rules(self) -> list[Table]:
        allow, deny = self._settings.allow, self._settings.deny
        return [operator_table(OPERATOR, allow, deny)] if allow or deny else []

    def _build(self, group: GroupSettings | None) -> Filter:
        feeds = [feed for feed in self._feeds if _blocks_for(feed, group)]
        names = {feed.name for feed in feeds}
        own_name = f"group {group.name}" if group else OPERATOR
        allow_only = group is not None and group.allow_only
        tables = self._own_rules + self._index.tables(feeds)
        if group and (group.allow or group.deny):
            tables.append(operator_table(own_name, group.allow, group.deny))

        def wanted(rule: Listed) -> bool:
            if not rule.origin.is_operator:
                return rule.origin.name in names
            # What the rest of the network may reach must not open a sandbox.
            return not allow_only or rule.origin.name == own_name or rule.form.action != ALLOW

        index, every_feed = self._index, self._feeds
        return Filter(
            tables,
            wanted,
            group=group.name if group else "",
            unlisted=Decision(BLOCK, categories.DENY, own_name, by_operator=True) if allow_only else None,
            other_tables=lambda: index.tables(every_feed),
        )


def _blocks_for(feed: FeedSettings, group: GroupSettings | None) -> bool:
    if group is not None and group.allow_only:
        # Its allowed names outrank every feed, and no feed may add to them.
        return False
    if group is None or group.feeds is None:
        return feed.category in categories.FILTERING and not feed.groups_only
    return not {feed.name.lower(), feed.category}.isdisjoint(map(str.lower, group.feeds))
