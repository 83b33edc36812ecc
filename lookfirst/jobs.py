"""What the supervisor's short-lived children do. Each imports what it needs, after the fork."""

import sys
from pathlib import Path

from feeds.errors import UserError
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

    settings = publish(base, run_dir)
    if settings.database.url:
        import subprocess

        # A new node must not answer without the rules that the others have.
        subprocess.run([sys.executable, "-P", "-m", "lookfirst.sync", run_dir, "--once"], check=False)
        settings = publish(base, run_dir)
    _bring_lists_up_to_date(settings)


def _bring_lists_up_to_date(settings: Settings) -> None:
    """A failure leaves the saved index in force, which is better than not serving."""
    from feeds.compile import compile_index, is_stale
    from lookfirst.lists import saved_policy

    damaged = saved_policy(settings).is_damaged
    if damaged:
        say("the saved index is damaged; rebuilding it")
    if damaged or is_stale(settings.state_dir, settings.feeds):
        try:
            compile_index(settings.state_dir, settings.feeds)
        except UserError as error:
            say(f"the lists are not up to date: {error}")


def check_and_compile(base: Settings) -> None:
    from feeds.compile import compile_index
    from lookfirst.checks import check_settings

    settings = apply_overlay(base)
    check_settings(settings)
    yield_to_workers()
    compile_index(settings.state_dir, settings.feeds)


def refresh(base: Settings, force: bool) -> None:
    from feeds.saved import downloads_due

    yield_to_workers()
    settings = apply_overlay(base)
    _bring_lists_up_to_date(settings)
    if force or downloads_due(settings.state_dir, settings.feeds, settings.filter.refresh_hours):
        import asyncio

        from lookfirst.wiring import refresh_feeds

        for name, error in asyncio.run(refresh_feeds(settings, force)).items():
            say(f"feed {name}: {error}")
