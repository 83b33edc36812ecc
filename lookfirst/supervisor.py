"""`serve`'s first process. It stays small: whatever needs memory happens in a child that then exits."""

import os
import select
import signal
import socket
import time
from collections.abc import Callable
from functools import partial

from feeds.errors import ConfigError, UserError
from feeds.log import say
from lookfirst import jobs, ports, run_dir
from lookfirst.changes import stamps_of
from lookfirst.children import HANDLED_SIGNALS, Child
from lookfirst.crew import Crew
from lookfirst.settings import Settings

POLL_SECONDS = 0.1
FEED_CHECK_SECONDS = 60
PUBLISH_RETRY_SECONDS = 10
KEPT = "the old settings stay in force"


def _notify_systemd(state: str) -> None:
    """sd_notify(3)"""
    if path := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state.encode(), "\0" + path[1:] if path.startswith("@") else path)


def _worker_needs(settings: Settings) -> object:
    """The settings that a worker takes only when it starts."""
    return settings.listen, settings.access.proxy_protocol


def _front_needs(settings: Settings) -> object:
    return settings.listen, settings.database, settings.auth, settings.web, settings.mcp, settings.status


class Supervisor:
    def __init__(self, load: Callable[[], Settings]) -> None:
        self._load = load
        self._settings = load()
        self._running = self._settings  # What the workers and the front were last started or reloaded with.
        self._signals: set[int] = set()
        self._checking: tuple[Child, Settings] | None = None
        self._publishing: tuple[Child, Settings] | None = None
        self._refreshing: Child | None = None
        self._publish_at: float | None = None
        self._refresh_at = 0.0

    def run(self, on_ready: Callable[[Settings], None]) -> int:
        ports.claim(ports.endpoints(self._settings.listen))
        self._wakeup, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in HANDLED_SIGNALS:
            signal.signal(number, lambda number, _: self._signals.add(number))
        with run_dir.create(self._settings.state_dir) as self._run_dir:
            self._crew = Crew(self._run_dir)
            try:
                if not self._start():
                    return 0 if self._stopping() else 2
                on_ready(self._settings)
                _notify_systemd("READY=1")
                while not self._stopping():
                    self._crew.keep_going()
                    self._follow_settings()
                    self._follow_state()
                    self._follow_feeds()
                    self._sleep()
                _notify_systemd("STOPPING=1")
                return 0
            finally:
                for job in (
                    self._refreshing,
                    *(pair[0] for pair in (self._checking, self._publishing) if pair),
                ):
                    if job is not None:
                        job.send(signal.SIGTERM)
                self._crew.stop(self._running.listen.drain_seconds)

    def _stopping(self) -> bool:
        return bool(self._signals & {signal.SIGTERM, signal.SIGINT})

    def _sleep(self) -> None:
        if select.select([self._wakeup], [], [], POLL_SECONDS)[0]:
            os.read(self._wakeup, 4096)

    def _start(self) -> bool:
        self._seen = stamps_of(self._settings.state_dir)
        first = Child("prepare", partial(jobs.prepare_first_start, self._settings, self._run_dir))
        self._publishing = (first, self._settings)
        while first.running() and not self._stopping():
            self._sleep()
        if first.status != 0 or not self._crew.replace_workers(self._settings):
            return False
        self._publishing = None
        self._crew.replace_front(self._settings)
        return True

    def _follow_settings(self) -> None:
        """On SIGHUP: read the file, have a child check it and compile its lists, and only then adopt it."""
        if self._checking is not None:
            child, candidate = self._checking
            if child.running():
                return
            self._checking = None
            if child.status == 0:
                self._settings = candidate
                self._publish_at = 0
            else:
                say(KEPT)
        if signal.SIGHUP in self._signals:
            self._signals.discard(signal.SIGHUP)
            try:
                candidate = self._load()
                if candidate.state_dir != self._settings.state_dir:
                    raise ConfigError("state_dir has changed, which needs a restart")
                ports.claim(ports.endpoints(candidate.listen), ports.endpoints(self._running.listen))
            except UserError as error:
                say(f"{error}; {KEPT}")
            else:
                if candidate.feeds != self._settings.feeds and self._refreshing is not None:
                    self._refreshing.send(signal.SIGTERM)  # It would compile the old feeds over the new.
                check = partial(jobs.check_and_compile, candidate, self._settings)
                self._checking = (Child("check", check), candidate)

    def _follow_state(self) -> None:
        """Publish a new snapshot when the settings, the console's entries or the index have changed."""
        if self._publishing is not None:
            child, settings = self._publishing
            if child.running():
                return
            self._publishing = None
            if child.status == 0:
                self._put_in_force(settings)
            else:
                say(KEPT)
                self._publish_at = self._publish_at or time.monotonic() + PUBLISH_RETRY_SECONDS
        stamps = stamps_of(self._settings.state_dir)
        # An index that is being built for new settings must not reach workers before those settings do.
        if stamps.entries != self._seen.entries or (stamps != self._seen and self._checking is None):
            self._publish_at = 0
        if self._publish_at is not None and time.monotonic() >= self._publish_at:
            self._seen, self._publish_at = stamps, None
            self._publishing = (
                Child("publish", partial(jobs.publish, self._settings, self._run_dir)),
                self._settings,
            )

    def _put_in_force(self, settings: Settings) -> None:
        if _worker_needs(settings) == _worker_needs(self._running):
            self._crew.reload_workers()
        elif not self._crew.replace_workers(settings):
            say(f"new workers could not start; {KEPT}")
            self._settings, self._publish_at = self._running, 0
            return
        if _front_needs(settings) != _front_needs(self._running):
            self._crew.replace_front(settings)
        if settings is not self._running:
            say("settings reloaded")
        self._running = settings
        self._refresh_at = 0

    def _follow_feeds(self) -> None:
        if self._checking is not None or (self._refreshing is not None and self._refreshing.running()):
            return
        request, under_way = run_dir.refresh_request(self._run_dir), run_dir.refresh_under_way(self._run_dir)
        if self._publishing is not None or stamps_of(self._settings.state_dir) != self._seen:
            return
        under_way.unlink(missing_ok=True)
        forced = request.exists()
        if forced:
            request.replace(under_way)
        if forced or time.monotonic() >= self._refresh_at:
            self._refresh_at = time.monotonic() + FEED_CHECK_SECONDS
            self._refreshing = Child("feeds", partial(jobs.refresh, self._settings, forced))
