"""The index as one process sees it: mapped at once, and each segment checked and read when first needed."""

import mmap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from feeds import categories
from feeds.formats.rules import Form
from feeds.index.manifest import locate_feeds, plan_segments, read_manifest
from feeds.index.segment import is_intact, map_file, read_table
from feeds.matching.precedence import Listed, Origin
from feeds.matching.table import Table
from feeds.saved import feed_id
from feeds.settings import FeedSettings
from feeds.store import index_folder

# A compile may remove a segment between our reading the manifest and mapping it.
OPEN_ATTEMPTS: Final = 3


class SavedIndex:
    def __init__(self, state_dir: Path, feeds: Sequence[FeedSettings]) -> None:
        self._folder = index_folder(state_dir)
        self._origins = {
            feed_id(feed): Origin(feed.name, feed.category, order) for order, feed in enumerate(feeds)
        }
        self._tables: dict[str, Table] = {}
        self._checked: set[str] = set()
        for _ in range(OPEN_ATTEMPTS):
            self._manifest = read_manifest(state_dir)
            self._homes = locate_feeds(self._manifest, plan_segments(state_dir, feeds))
            self._mapped: dict[str, mmap.mmap] = {}
            for name in set(self._homes.values()):
                with suppress(OSError, ValueError):
                    self._mapped[name] = map_file(self._path(name))
            if self._mapped.keys() == set(self._homes.values()):
                break
        self.files = sorted(self._manifest[name]["file"] for name in self._mapped)

    def is_compiled(self, feed: FeedSettings) -> bool:
        return feed_id(feed) in self._homes

    def holds(self, feed: FeedSettings) -> bool:
        return self._homes.get(feed_id(feed)) in self._mapped

    def is_damaged(self, feed: FeedSettings) -> bool:
        """As far as is known: a segment that nothing has needed has not been checked."""
        return self.is_compiled(feed) and not self.holds(feed)

    def tally(self, feed: FeedSettings) -> dict[str, Any]:
        name = self._homes.get(feed_id(feed))
        return dict(self._manifest[name]["tallies"][feed_id(feed)]) if name else {}

    def tables(self, feeds: Sequence[FeedSettings]) -> list[Table]:
        names = [self._homes.get(feed_id(feed)) for feed in feeds if feed.category not in categories.DATA]
        return [self._table(name) for name in dict.fromkeys(names) if name and self._check(name)]

    def file_of(self, feed: FeedSettings) -> Path | None:
        name = self._homes.get(feed_id(feed))
        return self._path(name) if name and self._check(name) else None

    def _path(self, name: str) -> Path:
        return self._folder / str(self._manifest[name]["file"])

    def _check(self, name: str) -> bool:
        if name in self._mapped and name not in self._checked:
            self._checked.add(name)
            if not is_intact(self._mapped[name], self._manifest[name]):
                self._mapped.pop(name).close()
                # With the file gone the index is stale, and whoever compiles next rebuilds it.
                with suppress(OSError):
                    self._path(name).unlink()
        return name in self._mapped

    def _table(self, name: str) -> Table:
        def listed(feed: str, form: Form) -> Listed | None:
            return Listed(form, self._origins[feed]) if self._homes.get(feed) == name else None

        if name not in self._tables:
            self._tables[name] = read_table(self._mapped[name], listed)
        return self._tables[name]
