"""Each feed's last good copy, and what happened when it was last refreshed.

The index is built from these copies alone, so a source that breaks or vanishes changes nothing.
"""

import os
import re
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from feeds.settings import FeedSettings, is_url
from feeds.store import read_record, stamp, write_record

FIRST_RETRY_SECONDS: Final = 30
LAST_RETRY_SECONDS: Final = 3600


def copies_folder(state_dir: Path) -> Path:
    return state_dir / "lists"


def feed_id(feed: FeedSettings) -> str:
    """Tells apart feeds of the same name in different settings files, and survives a change of mirrors."""
    checksum = zlib.crc32(ascii((feed.name, feed.source[0])).encode())
    return f"{re.sub('[^a-z0-9]+', '-', feed.name.lower())}-{checksum:08x}"


def downloads_due(state_dir: Path, feeds: Sequence[FeedSettings], max_age_hours: float) -> bool:
    """Whether a download has work to do. Failed feeds come due again at growing intervals."""
    return any(SavedFeed(state_dir, feed).is_due(max_age_hours) for feed in feeds)


class SavedFeed:
    def __init__(self, state_dir: Path, feed: FeedSettings) -> None:
        self.feed = feed
        self.id = feed_id(feed)
        self.copy = copies_folder(state_dir) / f"{self.id}.gz"
        self._record_path = self.copy.with_suffix(".json")

    def record(self) -> dict[str, Any]:
        """Has `refreshed_at`, `tried_at`, `failures`, `error`, and how to tell that the source changed."""
        return read_record(self._record_path)

    def note_success(self, **validators: Any) -> None:
        now = time.time()
        self.note(refreshed_at=now, tried_at=now, failures=0, error="", index_error="", **validators)

    def note_failure(self, error: str, **validators: Any) -> None:
        failures = self.record().get("failures", 0) + 1
        self.note(tried_at=time.time(), failures=failures, error=error, **validators)

    def note(self, **changes: Any) -> None:
        # On a full disk there is nowhere to write, and the caller reports the failure itself.
        with suppress(OSError):
            write_record(self._record_path, self.record() | changes)

    def content_stamp(self) -> str:
        """The checksum and size of the copy's text, from its gzip trailer; "" if there is no copy."""
        try:
            with self.copy.open("rb") as file:
                file.seek(-8, os.SEEK_END)
                return file.read().hex()
        except OSError:
            return ""

    def local_source(self) -> str | None:
        """The path to read. One listed after a URL only stands in until the first download."""
        paths = [source for source in self.feed.source if not is_url(source)]
        present = next(filter(os.path.exists, paths), None)
        if len(paths) == len(self.feed.source):
            return present or paths[0]
        return present if present == self.feed.source[0] or not self.copy.exists() else None

    def local_change(self) -> tuple[str, str] | None:
        """The path and its stamp, if the file has changed since it was last read."""
        path = self.local_source()
        if path is None:
            return None
        now = stamp(Path(path)) or "missing"
        record = self.record()
        is_current = record.get("file_stamp") == now and (record.get("error") or self.content_stamp())
        return None if is_current else (path, now)

    def is_downloaded(self) -> bool:
        return any(map(is_url, self.feed.source)) and self.local_source() != self.feed.source[0]

    def is_due(self, max_age_hours: float) -> bool:
        record = self.record()
        if not self.is_downloaded():
            return False
        wait = max_age_hours * 3600
        if record.get("failures"):
            wait = min(wait, LAST_RETRY_SECONDS, FIRST_RETRY_SECONDS << min(record["failures"] - 1, 16))
        elif not self.content_stamp() or "mirror" not in record:
            return True
        # A time in the future means that the clock has been set back.
        return not 0 <= time.time() - record["tried_at"] < wait
