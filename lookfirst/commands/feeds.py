"""`lookfirst feeds`: refresh the lists, show their state, or show the catalogue."""

import shutil
import sys
import time
from argparse import ArgumentParser, Namespace

from feeds.catalogue import CATALOGUE, DEFAULT_NAMES
from feeds.compile import compile_index
from feeds.status import feed_status
from lookfirst.commands.common import Result, add_common, emit, settings_for
from lookfirst.lists import current_policy
from lookfirst.settings import Settings

BAR_WIDTH = 24
REDRAW_SECONDS = 0.1


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    refresh = actions.add_parser("refresh", help="download the lists that have changed, and compile them")
    refresh.add_argument("--due", action="store_true", help="only those older than filter.refresh_hours")
    status = actions.add_parser("status", help="each feed's age, entries, skipped lines and last error")
    catalogue = actions.add_parser("catalogue", aliases=["catalog"], help="lists that need only a name")
    for leaf in (refresh, status, catalogue):
        add_common(leaf)


def run(args: Namespace) -> int:
    if args.action.startswith("catalog"):
        for name, listing in CATALOGUE.items():
            emit(
                args, {"name": name, "default": name in DEFAULT_NAMES, **listing._asdict()}, describe_listing
            )
        return 0
    settings = settings_for(args)
    if not settings.feeds:
        print("lookfirst: the settings name no feeds; see `lookfirst feeds catalogue`", file=sys.stderr)
    if args.action == "status":
        current_policy(settings)
        for row in feed_status(settings.state_dir, settings.feeds):
            emit(args, row, describe_in_full)
        return 0

    errors = _refresh(settings, args)
    rows = feed_status(settings.state_dir, settings.feeds)
    for row in rows:
        # On a full disk the error could not be saved with the feed.
        if row["name"] in errors:
            row.update(last_status="failed", last_error=errors[row["name"]])
        emit(args, row, describe)
    return 2 if any(row["last_status"] == "failed" for row in rows) else 0


def _refresh(settings: Settings, args: Namespace) -> dict[str, str]:
    if args.offline:
        compile_index(settings.state_dir, settings.feeds)
        return {}
    import asyncio

    from lookfirst.wiring import refresh_feeds

    bar = ProgressBar()
    try:
        return asyncio.run(refresh_feeds(settings, not args.due, bar.update if sys.stderr.isatty() else None))
    finally:
        bar.clear()


class ProgressBar:
    """One line for all downloads, redrawn in place."""

    def __init__(self) -> None:
        self._feeds: dict[str, tuple[int, int | None]] = {}
        self._drawn_at = 0.0
        self._width = 0

    def update(self, name: str, received: int, expected: int | None) -> None:
        self._feeds[name] = received, expected
        if received != expected and time.monotonic() - self._drawn_at < REDRAW_SECONDS:
            return
        self._drawn_at = time.monotonic()
        shares = [done / total if total else 0 for done, total in self._feeds.values()]
        share = sum(shares) / len(shares)
        megabytes = sum(done for done, _ in self._feeds.values()) / 1e6
        bar = ("#" * int(share * BAR_WIDTH)).ljust(BAR_WIDTH, "-")
        self._draw(f"[{bar}] {share:4.0%} {megabytes:6.1f} MB  {'compiling' if share >= 1 else name}")

    def clear(self) -> None:
        if self._width:
            self._draw("")

    def _draw(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        print("\r" + line.ljust(self._width), end="\r", file=sys.stderr, flush=True)
        self._width = len(line)


def describe(row: Result) -> str:
    state = "not loaded yet"
    if row["age_seconds"] is not None:
        counts = f"{row['entries']:,} entries, {row['skipped']:,} lines skipped, " if row["lines"] else ""
        state = f"{counts}refreshed {_age(row['age_seconds'])}"
    error = f"\n  last error: {row['last_error']}" if row["last_error"] else ""
    return f"{row['name']} ({row['category']}): {state}{error}"


def describe_in_full(row: Result) -> str:
    lines = [describe(row)]
    for reason, count in row["skipped_by_reason"].items():
        lines.append(f"  {count:,} skipped: {reason}")
        lines += [f"      {sample}" for sample in row["skipped_samples"][reason]]
    return "\n".join(lines)


def describe_listing(row: Result) -> str:
    return f"{row['name']:20} {row['category']:13} {row['about']}{' (default)' if row['default'] else ''}"


def _age(seconds: int) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit} ago"
    return "just now"
