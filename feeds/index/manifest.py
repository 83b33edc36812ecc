"""The manifest: which segments exist, and what each was built from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

from feeds import categories
from feeds.saved import SavedFeed
from feeds.settings import FeedSettings, is_url
from feeds.store import manifest_path, read_record, write_record

# Raise this when the layout, or the meaning of any list line, changes.
FORMAT: Final = 4

# By segment name: `file`, `bytes`, `crc32`, `written`, `built_at`, and by feed id `inputs` and `tallies`.
Manifest = dict[str, dict[str, Any]]


def read_manifest(state_dir: Path) -> Manifest:
    record = read_record(manifest_path(state_dir))
    return dict(record["segments"]) if record.get("format") == FORMAT else {}


def write_manifest(state_dir: Path, manifest: Manifest) -> None:
    write_record(manifest_path(state_dir), {"format": FORMAT, "segments": manifest})


def plan_segments(state_dir: Path, feeds: Sequence[FeedSettings]) -> dict[str, list[SavedFeed]]:
    """Which feeds share a segment.

    A query costs one look-up a segment, so blocking lists are merged. Local ones are kept apart from
    downloads, so that an edit is in force at once. The rest stay apart, out of the workers' memory.
    """
    shared: dict[object, list[SavedFeed]] = {}
    for feed in feeds:
        blocks = feed.category in categories.FILTERING
        shared.setdefault(is_url(feed.source[0]) if blocks else feed, []).append(SavedFeed(state_dir, feed))
    return {" ".join(sorted(saved.id for saved in members)): members for members in shared.values()}


def current_inputs(members: Sequence[SavedFeed]) -> dict[str, str]:
    return {
        saved.id: f"{stamp} {saved.feed.category} {saved.feed.subdomains}"
        for saved in members
        if (stamp := saved.content_stamp())
    }


def locate_feeds(manifest: Manifest, plan: dict[str, list[SavedFeed]]) -> dict[str, str]:
    """The segment that holds each feed, by id. Until new settings are compiled, an older segment serves."""
    best_last = sorted(manifest, key=lambda name: (name in plan, manifest[name]["built_at"]))
    homes = {feed_id: name for name in best_last for feed_id in manifest[name]["inputs"]}
    return {saved.id: homes[saved.id] for members in plan.values() for saved in members if saved.id in homes}
