"""What the supervisor's short-lived children do. Each imports what it needs, after the fork."""

import sys
from dataclasses import replace
from pathlib import Path

from feeds.errors import ConfigError, UserError
from feeds.log import say
from feeds.saved import SavedFeed, downloads_due, feed_id
from feeds.store import write_atomically
from lookfirst import snapshot
from lookfirst.children import yield_to_workers
from lookfirst.overlay import apply_overlay
from lookfirst.settings import Settings
from resolver.policy.local import LocalRecord


def publish(base: Settings, run_dir: Path) -> Settings:
    settings = apply_overlay(base)
    snapshot.write(run_dir, base, settings, _checked_records(settings, run_dir / "hosts"))
    return settings


def _checked_records(settings: Settings, last_good_hosts: Path) -> list[LocalRecord]:
    """A hosts file that has broken since it was read must not hold back new rules."""
    from lookfirst.checks import check_settings

    hosts_file = settings.local.hosts_file
    try:
        records = check_settings(settings)
    except ConfigError as error:
        if hosts_file is None or not last_good_hosts.exists():
            raise
        records = check_settings(replace(settings, local=replace(settings.local, hosts_file=last_good_hosts)))
        say(f"{error}; its last good copy stays in force")
    else:
        if hosts_file is not None:
            write_atomically(last_good_hosts, hosts_file.read_bytes())
    return records


def prepare_first_start(base: Settings, run_dir: Path) -> None:
    settings = publish(base, run_dir)
    if settings.database.url:
        import subprocess

        # A new node must not answer without the rules that the others have.
        subprocess.run([sys.executable, "-P", "-m", "lookfirst.sync", run_dir, "--once"], check=False)
        settings = publish(base, run_dir)
    if not _bring_lists_up_to_date(settings):
        for saved in _not_in_force(settings):
            if Path(saved.local_source() or "").is_file():
                raise UserError(
                    f"not serving without the feed {saved.feed.name}; "
                    "make room in the state folder, make it writable, or set state_dir to another"
                )


def _bring_lists_up_to_date(settings: Settings) -> bool:
    """Returns False if the index cannot be written. The saved one then stays in force."""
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
            return False
    return True


def _not_in_force(settings: Settings) -> list[SavedFeed]:
    """The feeds of which the index holds no version."""
    from feeds.index.saved_index import SavedIndex

    index = SavedIndex(settings.state_dir, settings.feeds)
    return [SavedFeed(settings.state_dir, feed) for feed in settings.feeds if not index.is_compiled(feed)]


def check_and_compile(base: Settings, running: Settings) -> None:
    """Get everything ready that `base` needs to take the place of `running`, or raise."""
    from feeds.compile import compile_index, is_stale
    from lookfirst.checks import check_settings

    settings = apply_overlay(base)
    check_settings(settings)
    yield_to_workers()
    before, after = set(map(feed_id, running.feeds)), set(map(feed_id, base.feeds))
    # A list must not go out of force while the one that replaces it is missing or still on its way.
    dropped = before - after - {saved.id for saved in _not_in_force(running)}
    needed = after - before if dropped else set()
    if any(saved.id in needed and saved.is_downloaded() for saved in _not_in_force(settings)):
        _download(settings, force=True)
    if is_stale(settings.state_dir, settings.feeds):
        compile_index(settings.state_dir, settings.feeds)
    for saved in _not_in_force(settings):
        if saved.id in needed:
            raise UserError(f"feed {saved.feed.name}: {saved.record().get('error') or 'it cannot be read'}")


def refresh(base: Settings, force: bool) -> None:
    yield_to_workers()
    settings = apply_overlay(base)
    _bring_lists_up_to_date(settings)
    if force or downloads_due(settings.state_dir, settings.feeds, settings.filter.refresh_hours):
        _download(settings, force)


def _download(settings: Settings, force: bool) -> None:
    import asyncio

    from lookfirst.wiring import refresh_feeds

    for name, error in asyncio.run(refresh_feeds(settings, force)).items():
        say(f"feed {name}: {error}")
