"""The age, size, skipped lines and last error of each feed."""

import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from feeds.index.manifest import locate_feeds, plan_segments, read_manifest
from feeds.saved import SavedFeed
from feeds.settings import FeedSettings, is_url
from feeds.store import index_folder


def shown_source(source: str) -> str:
    """A URL's path, query or user name may hold a key, so only its host is ever shown."""
    return (
        re.split(r"[/?#\\]", source.partition("://")[2])[0].rpartition("@")[2] if is_url(source) else source
    )


def feed_status(state_dir: Path, feeds: Sequence[FeedSettings]) -> list[dict[str, Any]]:
    """One row a feed. `last_status` is "ok", "failed" (`entries` says what is still in force) or "never"."""
    manifest = read_manifest(state_dir)
    homes = locate_feeds(manifest, plan_segments(state_dir, feeds))
    rows = []
    for feed in feeds:
        saved = SavedFeed(state_dir, feed)
        record, segment = saved.record(), manifest.get(homes.get(saved.id, ""))
        error = record.get("error", "")
        if segment and not (index_folder(state_dir) / segment["file"]).exists():
            segment, error = None, "the index is damaged; run `lookfirst feeds refresh` to rebuild it"
        stamp = saved.content_stamp()
        if not error and stamp and not (segment and segment["inputs"][saved.id].startswith(stamp)):
            error = record.get("index_error", "")
        tally = segment["tallies"][saved.id] if segment else {}
        refreshed_at = record.get("refreshed_at", segment["built_at"]) if segment else None
        rows.append(
            {
                "name": feed.name,
                "category": feed.category,
                "source": shown_source(feed.source[0]),
                "last_status": "failed" if error else "ok" if segment else "never",
                "last_error": error or None,
                "last_refresh": refreshed_at
                and time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(refreshed_at)),
                "age_seconds": refreshed_at and max(0, round(time.time() - refreshed_at)),
                "entries": tally.get("entries", 0),
                "lines": tally.get("lines", 0),
                "skipped": sum(tally.get("skipped", {}).values()),
                "skipped_by_reason": tally.get("skipped", {}),
                "skipped_samples": tally.get("samples", {}),
            }
        )
    return rows
