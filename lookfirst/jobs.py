"""What the supervisor's short-lived children do. Each imports what it needs, after the fork."""

import sys
from pathlib import Path

from lookfirst import snapshot
from lookfirst.children import yield_to_workers
from lookfirst.log import say
from lookfirst.overlay import apply_overlay
from lookfirst.settings import Settings


def publish(base: Settings, run_dir: Path) -> Settings:
    from lookfirst.checks import check_settings

    settings = apply_overlay(base)
    snapshot.write(run_dir, base, settings, check_settings(settings))
    return settings


def prepare_first_start(base: Settings, run_dir: Path) -> None:
    from lookfirst.lists import compile_if_stale

    settings = publish(base, run_dir)
    if settings.database.url:
        import subprocess

        # A new node must not answer without the rules that the others have.
        subprocess.run([sys.executable, "-P", "-m", "lookfirst.sync", run_dir, "--once"], check=False)
        settings = publish(base, run_dir)
    compile_if_stale(settings)


def check_and_compile(base: Settings) -> None:
    from lookfirst.checks import check_settings
    from lookfirst.lists import compile_if_stale

    settings = apply_overlay(base)
    check_settings(settings)
    yield_to_workers()
    compile_if_stale(settings)


def refresh(base: Settings, force: bool) -> None:
    from feeds.refresh import is_due
    from feeds.status import feed_status

    from lookfirst.lists import compile_if_stale

    yield_to_workers()
    settings = apply_overlay(base)
    compile_if_stale(settings)
    if not force and not is_due(settings.state_dir, settings.feeds, settings.filter.refresh_hours):
        return
    import asyncio

    from lookfirst.wiring import refresh_feeds

    asyncio.run(refresh_feeds(settings, force))
    for feed in feed_status(settings.state_dir, settings.feeds):
        if feed["last_error"]:
            say(f"feed {feed['name']}: {feed['last_error']}")
