"""The long-lived children: DNS workers, and the front or the database sync. What dies is started again."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from feeds.log import say
from lookfirst.children import Child, run_module
from lookfirst.run_dir import worker_socket
from lookfirst.settings import Settings

START_SECONDS = 120
RELOAD_SECONDS = 10
STOP_SECONDS = 6
MAX_RESTART_SECONDS = 30
# A child that lived this long was not failing at start-up, so it is restarted at once.
STEADY_SECONDS = 2


class _Post:
    """A job that some child must be doing."""

    def __init__(self, start: Callable[[], Child]) -> None:
        self._start = start
        self._delay = 0.0
        self._due: float | None = None
        self.child = start()

    def keep_filled(self) -> None:
        if self.child.running():
            return
        now = time.monotonic()
        if self._due is None:
            steady = now - self.child.started > STEADY_SECONDS
            self._delay = 0 if steady else min(2 * self._delay or 0.1, MAX_RESTART_SECONDS)
            self._due = now + self._delay
            say(f"the {self.child.name} process {self.child.ending()}; starting another")
        if now >= self._due:
            self._due = None
            self.child = self._start()


class Crew:
    def __init__(self, run_dir: Path) -> None:
        self._run_dir = run_dir
        self._secret = os.urandom(32)
        self._workers: list[_Post] = []
        self._front: _Post | None = None
        self._leaving: list[Child] = []
        self._ready_pipe, self._ready_signal = os.pipe()

    def replace_workers(self, settings: Settings) -> bool:
        """Start workers on the current snapshot. The old ones leave only once the new ones all answer."""
        self._count_ready(0)
        count = settings.listen.workers if sys.platform == "linux" else 1
        fresh = [_Post(partial(Child, "worker", partial(self._work, number))) for number in range(count)]
        ready = self._await_ready(fresh, START_SECONDS)
        leaving = fresh
        if ready:
            leaving, self._workers = self._workers, fresh
            for number in range(count, len(leaving)):
                worker_socket(self._run_dir, number).unlink(missing_ok=True)
        for post in leaving:
            post.child.send(signal.SIGUSR2)
            self._leaving.append(post.child)
        return ready

    def replace_front(self, settings: Settings) -> None:
        if self._front is not None:
            _stop([self._front.child], STOP_SECONDS)
        name = "front" if settings.listen.web else "sync" if settings.database.url else ""
        start = partial(Child, name, partial(run_module, f"lookfirst.{name}", str(self._run_dir)))
        self._front = _Post(start) if name else None

    def reload_workers(self) -> None:
        """Returns when each has read the snapshot."""
        self._count_ready(0)
        for post in self._workers:
            post.child.send(signal.SIGHUP)
        self._await_ready(self._workers, RELOAD_SECONDS)

    def _await_ready(self, workers: list[_Post], seconds: float) -> bool:
        missing = len(workers)
        deadline = time.monotonic() + seconds
        while missing > 0 and all(post.child.running() for post in workers) and time.monotonic() < deadline:
            missing -= self._count_ready(0.05)
        return missing <= 0

    def _count_ready(self, seconds: float) -> int:
        readable = select.select([self._ready_pipe], [], [], seconds)[0]
        return len(os.read(self._ready_pipe, 65536)) if readable else 0

    def keep_going(self) -> None:
        for post in filter(None, (*self._workers, self._front)):
            post.keep_filled()
        self._leaving = [child for child in self._leaving if child.running()]

    def stop(self, drain_seconds: float) -> None:
        workers = [*(post.child for post in self._workers), *self._leaving]
        front = [self._front.child] if self._front else []
        if drain_seconds:
            # The front stays up meanwhile, to tell load balancers that we are not ready.
            _stop(workers, drain_seconds + STOP_SECONDS)
        _stop(workers + front, STOP_SECONDS)

    def _work(self, number: int) -> None:
        from lookfirst import worker

        worker.main(self._run_dir, number, self._secret, partial(os.write, self._ready_signal, b"."))


def _stop(children: list[Child], seconds: float) -> None:
    for child in children:
        child.send(signal.SIGTERM)
    deadline = time.monotonic() + seconds
    while any([child.running() for child in children]):  # noqa: C419 - each one must be reaped
        if time.monotonic() > deadline:
            for child in children:
                child.send(signal.SIGKILL)
        time.sleep(0.005)
