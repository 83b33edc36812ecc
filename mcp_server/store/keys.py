"""API keys in the database."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, delete, insert, select, update

from feeds.errors import UserError
from mcp_server.keys import Key
from mcp_server.store.database import Database, new_revision, read_state
from mcp_server.store.entries import dump_fields, load_fields
from mcp_server.store.tables import api_keys

MAX_KEYS = 10_000


class NoSuchKey(UserError):
    pass


class KeyConflict(UserError):
    pass


class KeyStore:
    """The stored keys, beside the read-only ones that the settings give."""

    def __init__(self, database: Database, fixed: Callable[[], Sequence[Key]] = list) -> None:
        self._database = database
        self.fixed = fixed

    def all(self) -> list[Key]:
        with self._database.reading() as connection:
            return [*self.fixed(), *read_keys(connection)]

    def changed_since(self, revision: str | None) -> tuple[str, list[Key]] | None:
        with self._database.reading() as connection:
            current = read_state(connection, "keys")
            return None if current == revision else (current, read_keys(connection))

    def add(self, key: Key) -> None:
        with self._database.writing() as connection:
            keys = [*self.fixed(), *read_keys(connection)]
            if len(keys) >= MAX_KEYS:
                raise KeyConflict(f"the limit is {MAX_KEYS:,} keys; delete some first")
            if any(other.name.casefold() == key.name.casefold() for other in keys):
                raise KeyConflict(f"there is already a key named {key.name!r}")
            insert_keys(connection, [key])

    def set_enabled(self, name_or_id: str, enabled: bool) -> Key:
        with self._database.writing() as connection:
            key = replace(self._changeable(connection, name_or_id), enabled=enabled)
            connection.execute(update(api_keys).where(api_keys.c.id == key.id).values(_row(key)))
            new_revision(connection, "keys")
        return key

    def delete(self, name_or_id: str) -> Key:
        with self._database.writing() as connection:
            key = self._changeable(connection, name_or_id)
            connection.execute(delete(api_keys).where(api_keys.c.id == key.id))
            new_revision(connection, "keys")
        return key

    def _changeable(self, connection: Connection, name_or_id: str) -> Key:
        key = pick([*read_keys(connection), *self.fixed()], name_or_id)
        if key.from_settings:
            raise KeyConflict(f"the key {key.name!r} comes from the settings or environment; change it there")
        return key


def pick(keys: Sequence[Key], name_or_id: str) -> Key:
    name = " ".join(name_or_id.split()).casefold()
    found = [key for key in keys if key.id == name] or [key for key in keys if key.name.casefold() == name]
    if not found:
        raise NoSuchKey(f"there is no key with the name or id {name_or_id!r}")
    return found[0]


def read_keys(connection: Connection) -> list[Key]:
    keys = [load_fields(Key, json.loads(body)) for body in connection.scalars(select(api_keys.c.body))]
    return sorted(keys, key=lambda key: key.name.casefold())


def insert_keys(connection: Connection, keys: Iterable[Key]) -> None:
    if rows := [_row(key) for key in keys]:
        connection.execute(insert(api_keys), rows)
    new_revision(connection, "keys")


def _row(key: Key) -> dict[str, str]:
    return {"id": key.id, "digest": key.digest, "body": json.dumps(dump_fields(key))}
