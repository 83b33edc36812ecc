"""Entries in the database, and keeping this node's overlay.json equal to them."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, bindparam, delete, insert, select

from feeds.errors import UserError
from feeds.store import stamp
from mcp_server.keys import digest_of
from mcp_server.store import tables
from mcp_server.store.database import Database, new_revision, read_state
from mcp_server.store.entries import MAX_ENTRIES, Entries, Entry, Pause, dump_entry, load_entry
from mcp_server.store.mirror import MISSING, DamagedMirror, Mirror, overlay_path, read_mirror, write_mirror

MAX_ENTRY_BYTES = 60_000  # MySQL's TEXT holds 65,535


class NotInForce(UserError):
    """The database is well, but this node cannot write its copy."""

    def __init__(self, path: Path, error: OSError, entries: Entries) -> None:
        super().__init__(
            f"rule changes are stored but not in force here: cannot write {path} ({error.strerror})"
        )
        self.entries = entries


class RuleStore:
    def __init__(self, database: Database, state_dir: Path) -> None:
        self._database = database
        self._state_dir = state_dir
        self._seen: tuple[object, Mirror | None] = (None, None)

    @contextlib.contextmanager
    def editing(self, check: Callable[[Entries], object] = lambda _: None) -> Iterator[Entries]:
        """Store the changes made to the yielded entries, all or none, if `check` does not raise.

        A change that only removes is not checked: it must be able to clear whatever is wrong.
        """
        with self._database.writing() as connection:
            revision, before = read_state(connection, "entries"), read_entries(connection)
            # A new database inherits the rules in force; otherwise losing a file would silently lift them.
            after = Entries(self.local().entries if not revision else before)
            for pause in after.of(Pause):
                if pause.until <= time.time():
                    after.discard(pause)
            yield after
            if not all(map(before.holds, after)):
                check(after)
            write_entries(connection, before, after)
        self.pull()

    def pull(self) -> Mirror:
        """Bring overlay.json up to date. Looping undoes a slower process's write of an older revision."""
        while True:
            local = self.local()
            with self._database.reading() as connection:
                revision = read_state(connection, "entries")
                if revision == local.revision:
                    return local
                shared = Mirror(revision, read_entries(connection))
            if not revision and local.entries:
                with self.editing():
                    continue
            try:
                write_mirror(self._state_dir, shared)
            except OSError as error:
                raise NotInForce(overlay_path(self._state_dir), error, shared.entries) from error

    def local(self) -> Mirror:
        current = stamp(overlay_path(self._state_dir))
        seen_stamp, mirror = self._seen
        if mirror is None or current != seen_stamp:
            try:
                mirror = read_mirror(self._state_dir)
            except DamagedMirror:
                mirror = Mirror(MISSING, Entries())
            self._seen = (current, mirror)
        return mirror


def read_entries(connection: Connection) -> Entries:
    return Entries(filter(None, map(_entry_of, connection.scalars(select(tables.entries.c.body)).all())))


@lru_cache(maxsize=MAX_ENTRIES)
def _entry_of(body: str) -> Entry | None:
    return load_entry(json.loads(body))


def write_entries(connection: Connection, before: Entries, after: Entries) -> None:
    """Write only the difference, which leaves a later version's rows alone."""
    if len(after) > MAX_ENTRIES:
        raise UserError(f"the limit is {MAX_ENTRIES:,} rules and records; put long lists in a feed")
    table = tables.entries
    if gone := [{"gone": _row_id(entry)} for entry in before if not after.holds(entry)]:
        connection.execute(delete(table).where(table.c.id == bindparam("gone")), gone)
    if new := [entry for entry in after if not before.holds(entry)]:
        rows = [{"id": _row_id(entry), "body": json.dumps(dump_entry(entry))} for entry in new]
        if max(len(row["body"]) for row in rows) > MAX_ENTRY_BYTES:
            raise UserError(
                f"one entry may take {MAX_ENTRY_BYTES:,} bytes; put this one in the settings file"
            )
        connection.execute(insert(table), rows)
    if gone or new or not read_state(connection, "entries"):
        new_revision(connection, "entries")


def _row_id(entry: Entry) -> str:
    return digest_of(json.dumps(entry.identity))
