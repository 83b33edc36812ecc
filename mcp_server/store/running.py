"""The store as a running front uses it: a request never waits long for the database, nor fails with it."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from feeds.errors import UserError
from feeds.log import say
from mcp_server.keys import Key, StoreUnavailable, digest_of
from mcp_server.store.database import Database
from mcp_server.store.keys import KeyStore
from mcp_server.store.usage import Call, UsageStore

SYNC_SECONDS = 0.3
LOOKUP_SECONDS = 2
# During an outage keys are judged by the last reading, but a node that is cut off must not honour
# a revoked key for ever.
GRACE_SECONDS = 900
MAX_WAITING_CALLS = 100_000
CALLS_PER_WRITE = 5_000

Result = TypeVar("Result")


class Outage:
    """Says once that the database is away, and once that it is back."""

    def __init__(self) -> None:
        self.active = False

    def begin(self, error: UserError) -> None:
        if not self.active:
            say(f"{error}. The saved rules stay in force.")
        self.active = True

    def end(self) -> None:
        if self.active:
            say("the database is back.")
        self.active = False


class Threads:
    """Threads of its own, so that a frozen database cannot use up the event loop's."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count, "store")

    async def run(self, work: Callable[[], Result], seconds: float | None = None) -> Result:
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._pool.submit(work)), seconds)
        except TimeoutError:
            raise StoreUnavailable("the database does not answer") from None


class KeyRing:
    def __init__(self, database: Database, store: KeyStore, outage: Outage) -> None:
        self._database = database
        self._store = store
        self._outage = outage
        self._threads = Threads(4)
        self._known: tuple[str | None, dict[str, Key]] = (None, {})
        self._trusted_until = 0.0

    async def find(self, secret: str) -> Key | None:
        """Return the key if it is active. Each call asks the database, so a change holds at once."""
        digest = digest_of(secret)
        for fixed in self._store.fixed():
            if fixed.digest == digest:
                return fixed
        keys = None
        if not self._outage.active:
            try:
                keys = await self.refresh()
            except StoreUnavailable as error:
                self._outage.begin(error)
        if keys is None:
            if time.monotonic() >= self._trusted_until:
                raise StoreUnavailable("keys cannot be checked while the database is away; try again later")
            keys = self._known[1]
        key = keys.get(digest)
        return key if key and key.state == "active" else None

    async def refresh(self) -> dict[str, Key]:
        revision, keys = self._known
        if self._database.never_waits:
            changed = self._store.changed_since(revision)
        else:
            changed = await self._threads.run(lambda: self._store.changed_since(revision), LOOKUP_SECONDS)
        if changed:
            keys = {key.digest: key for key in changed[1]}
            self._known = (changed[0], keys)
        self._trusted_until = time.monotonic() + GRACE_SECONDS
        return keys


class UsageRecorder:
    def __init__(self, store: UsageStore) -> None:
        self._store = store
        self._waiting: deque[Call] = deque()

    def record(self, key_id: str, tool: str) -> None:
        if len(self._waiting) < MAX_WAITING_CALLS:
            self._waiting.append(Call(key_id, tool, int(time.time())))

    def flush(self) -> None:
        """Write what is waiting. Any thread may call this; calls that cannot be written wait on."""
        while True:
            calls: list[Call] = []
            with contextlib.suppress(IndexError):
                while len(calls) < CALLS_PER_WRITE:
                    calls.append(self._waiting.popleft())
            try:
                if calls:
                    self._store.add(calls)
            except StoreUnavailable:
                self._waiting.extendleft(reversed(calls))
                raise
            if len(calls) < CALLS_PER_WRITE:
                return
