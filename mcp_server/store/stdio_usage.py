"""Records calls over stdio, if there is a database. A thread loads and writes it, so no call waits."""

import contextlib
import threading
import time
from collections import deque
from pathlib import Path

from feeds.errors import UserError
from feeds.faults import report
from feeds.log import say
from mcp_server.keys import STDIO, TOOLS
from mcp_server.settings import DatabaseSettings
from mcp_server.store.mirror import DEFAULT_DATABASE

FLUSH_SECONDS = 1
CLOSING_SECONDS = 1.5  # The SDK's client ends a server that takes two seconds to exit.
MAX_WAITING_CALLS = 100_000


class StdioUsage:
    def __init__(self, settings: DatabaseSettings, state_dir: Path) -> None:
        self._settings = settings
        self._state_dir = state_dir
        self._waiting: deque[tuple[str, int]] = deque()
        self._closing = threading.Event()
        # A daemon, so that a frozen database cannot keep the process alive.
        self._writer = threading.Thread(target=self._run, name="usage", daemon=True)

    def start(self) -> None:
        self._writer.start()

    def record(self, tool: str) -> None:
        if tool in TOOLS and len(self._waiting) < MAX_WAITING_CALLS:
            self._waiting.append((tool, int(time.time())))

    def close(self) -> None:
        self._closing.set()
        self._writer.join(CLOSING_SECONDS)

    def _run(self) -> None:
        try:
            closing = False
            while not closing:
                closing = self._closing.wait(FLUSH_SECONDS)
                if self._waiting:
                    if self._has_database():
                        self._write_until_closed()
                        return
                    self._waiting.clear()
        except (UserError, OSError) as error:
            _complain(error)
        except Exception as error:
            report(error)

    def _has_database(self) -> bool:
        return bool(self._settings.url) or (self._state_dir / DEFAULT_DATABASE).exists()

    def _write_until_closed(self) -> None:
        from mcp_server.store.database import Database
        from mcp_server.store.usage import Call, UsageStore

        with Database(self._settings, self._state_dir) as database:
            store, pruned, failing = UsageStore(database), False, False
            while True:
                last_round = self._closing.is_set()
                try:
                    if calls := [Call(STDIO, *call) for call in self._waiting.copy()]:
                        store.add(calls)
                        for _ in calls:
                            self._waiting.popleft()
                    # There may be no front to do it.
                    pruned = pruned or not store.prune(self._settings.usage_days, time.time())
                    failing = False
                except UserError as error:
                    if not failing:
                        _complain(error)
                    failing = True
                if last_round:
                    return
                self._closing.wait(FLUSH_SECONDS)


def _complain(error: Exception) -> None:
    with contextlib.suppress(OSError):
        say(f"calls are not being recorded: {error}")
