"""One JSON file with everything that an operator has entered. It restores into any of the databases."""

import json
import re
from base64 import b64decode, b64encode
from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import PureWindowsPath
from typing import Any

from sqlalchemy import delete

from feeds.errors import UserError
from mcp_server.keys import Key, check_key
from mcp_server.store.admin import replace_password
from mcp_server.store.database import Database, read_state
from mcp_server.store.entries import KINDS, Entries, dump_entry, dump_fields, load_entries, load_fields
from mcp_server.store.keys import MAX_KEYS, insert_keys, read_keys
from mcp_server.store.rules import read_entries, write_entries
from mcp_server.store.tables import api_keys

MARKER = "lookfirst-backup"
FORMAT = 1
MAX_BYTES = 256 << 20


@dataclass(frozen=True, slots=True, kw_only=True)
class Backup:
    entries: Entries
    keys: list[Key]
    password_hash: str
    settings: str | None = None  # the settings file's text
    files: dict[str, bytes] = field(default_factory=dict)  # by path from the settings file's folder

    def summary(self) -> dict[str, Any]:
        counts = {
            **Counter(entry.kind for entry in self.entries),
            "key": len(self.keys),
            "list": len(self.files),
        }
        return {"counts": counts, "password": bool(self.password_hash), "settings": self.settings is not None}


def take(database: Database) -> Backup:
    with database.writing() as connection:  # the lock makes the three reads one moment
        return Backup(
            entries=read_entries(connection),
            keys=read_keys(connection),
            password_hash=read_state(connection, "password"),
        )


def put_back(database: Database, backup: Backup) -> None:
    with database.writing() as connection:
        write_entries(connection, read_entries(connection), backup.entries)
        connection.execute(delete(api_keys))
        insert_keys(connection, backup.keys)
        replace_password(connection, backup.password_hash)


def encode(backup: Backup) -> bytes:
    document = {
        "type": MARKER,
        "format": FORMAT,
        "entries": [dump_entry(entry) for entry in sorted(backup.entries, key=lambda each: each.identity)],
        "keys": [dump_fields(key) for key in backup.keys],
        "password_hash": backup.password_hash,
        "settings": backup.settings,
        "files": {path: b64encode(data).decode() for path, data in backup.files.items()},
    }
    return json.dumps(document, indent=1).encode() + b"\n"


def decode(data: bytes) -> Backup:
    if len(data) > MAX_BYTES:
        raise UserError(f"a backup may have {MAX_BYTES >> 20} MB at most")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(f"this is not a whole lookfirst backup: its JSON is broken ({error})") from error
    if not isinstance(document, dict) or (document.get("type"), type(document.get("format"))) != (
        MARKER,
        int,
    ):
        raise UserError("this is not a lookfirst backup: its type or format is missing or wrong")
    if document.get("format") != FORMAT:
        raise UserError(f"this backup has format {document.get('format')!r}; upgrade lookfirst to read it")
    try:
        return _read(document)
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError, UserError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"this backup cannot be restored: {cause}") from error


def _read(document: dict[str, Any]) -> Backup:
    for item in document["entries"]:
        _refuse_unknown(item, KINDS.get(item["kind"]))
    for item in document["keys"]:
        _refuse_unknown(item, Key)
    keys = [load_fields(Key, item) for item in document["keys"]]
    for key in keys:
        check_key(key)
        if not re.fullmatch("[0-9a-f]{16} [0-9a-f]{64}", f"{key.id} {key.digest}"):
            raise UserError(f"the key {key.name!r} has a damaged id or digest")
    distinct = {text for key in keys for text in (key.id, key.digest, "name " + key.name.casefold())}
    if len(distinct) < 3 * len(keys) or len(keys) > MAX_KEYS:
        raise UserError(f"it repeats a key, or has more than {MAX_KEYS:,}")
    if not re.fullmatch(r"(\$argon2id\$[!-~]{1,200})?", document["password_hash"]):
        raise UserError("the password's hash is damaged")
    if not isinstance(document["settings"], str | None):
        raise UserError("the settings are not text")
    # JSON can spell half a surrogate pair, which no file or page can hold.
    json.dumps(document, ensure_ascii=False).encode()
    for name in document["files"]:
        path = PureWindowsPath(name)  # It splits at both kinds of slash, and knows drives.
        if path.anchor or ".." in path.parts or not path.parts or not name.isprintable():
            raise UserError(f"the file {name!r} would lie outside the settings file's folder")
    return Backup(
        entries=load_entries(document["entries"]),
        keys=keys,
        password_hash=document["password_hash"],
        settings=document["settings"],
        files={path: b64decode(text, validate=True) for path, text in document["files"].items()},
    )


def _refuse_unknown(item: dict[str, Any], cls: type | None) -> None:
    """Restoring part of a backup would lose the rest without a word."""
    unknown = item.keys() - {"kind", *(each.name for each in fields(cls))} if cls else {item["kind"]}
    if unknown:
        raise UserError(f"it has {min(unknown)!r}, which this version does not know; upgrade lookfirst")
