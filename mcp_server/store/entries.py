"""What an operator enters beside the settings file, and its stored form.

The database, overlay.json and backups all hold entries as `{"kind": ..., field: ...}`. That form is
permanent: a later version may add a kind, or a field with a default, and may change nothing else.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from types import UnionType
from typing import Any, ClassVar, TypeVar

from feeds.errors import UserError

EVERYONE = ""
MAX_ENTRIES = 50_000
LATEST_TIME = 4_102_444_800  # 2100-01-01


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    kind: ClassVar[str] = "rule"
    name: str
    action: str
    group: str = EVERYONE

    def __post_init__(self) -> None:
        if self.action not in ("allow", "deny"):
            raise UserError("a rule must allow or deny")

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.kind, self.group, self.name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Pause:
    kind: ClassVar[str] = "pause"
    until: int  # POSIX seconds
    group: str = EVERYONE

    def __post_init__(self) -> None:
        if not 0 <= self.until <= LATEST_TIME:
            raise UserError("a pause must end between 1970 and 2100")

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.kind, self.group)


@dataclass(frozen=True, slots=True, kw_only=True)
class Feed:
    """A list to add, or with `enabled` false, a default list to leave out."""

    kind: ClassVar[str] = "feed"
    name: str
    source: tuple[str, ...] = ()
    category: str = ""
    subdomains: bool = True
    enabled: bool = True

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.kind, self.name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    kind: ClassVar[str] = "group"
    name: str
    clients: tuple[str, ...] = ()
    token_digest: str = ""
    default_feeds: bool = True
    feeds: tuple[str, ...] = ()
    allow_only: bool = False
    schedule: tuple[str, ...] = ()
    safe_search: bool = False
    protected_names: tuple[str, ...] = ()
    block_lookalikes: bool = False

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.kind, self.name)


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    kind: ClassVar[str] = "record"
    line: str

    @property
    def identity(self) -> tuple[str, ...]:
        return (self.kind, self.line)


Entry = Rule | Pause | Feed | Group | Record
KINDS: dict[str, type[Entry]] = {cls.kind: cls for cls in (Rule, Pause, Feed, Group, Record)}

AnEntry = TypeVar("AnEntry", Rule, Pause, Feed, Group, Record)
Stored = TypeVar("Stored")


class Entries:
    """A set of entries in which a new one replaces any with the same identity."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._by_identity = {entry.identity: entry for entry in entries}

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._by_identity.values())

    def __len__(self) -> int:
        return len(self._by_identity)

    def of(self, cls: type[AnEntry]) -> list[AnEntry]:
        found = [entry for entry in self if isinstance(entry, cls)]
        return sorted(found, key=lambda entry: entry.identity)

    def put(self, entry: Entry) -> None:
        self._by_identity[entry.identity] = entry

    def discard(self, entry: Entry) -> None:
        self._by_identity.pop(entry.identity, None)

    def holds(self, entry: Entry) -> bool:
        return self._by_identity.get(entry.identity) == entry


def dump_fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def load_fields(cls: type[Stored], data: Mapping[str, Any]) -> Stored:
    """Build a stored dataclass from JSON, passing over fields that a later version added."""
    values = {}
    for name, expected in cls.__annotations__.items():
        if name == "kind" or name not in data:
            continue
        value = values[name] = data[name]
        found: object = type(value)
        if found is list and all(isinstance(item, str) for item in value):
            values[name], found = tuple(value), tuple[str, ...]
        if found != expected and not (isinstance(expected, UnionType) and found in expected.__args__):
            raise UserError(f"the field {name!r} has the wrong type")
    try:
        return cls(**values)
    except TypeError:
        raise UserError(f"a {cls.__name__.lower()} lacks a required field") from None


def dump_entry(entry: Entry) -> dict[str, Any]:
    return {"kind": entry.kind, **dump_fields(entry)}


def load_entry(item: Mapping[str, Any]) -> Entry | None:
    """Kinds from a later version are passed over, so that nodes can be upgraded one at a time."""
    return load_fields(KINDS[item["kind"]], item) if item["kind"] in KINDS else None


def load_entries(items: Iterable[Mapping[str, Any]]) -> Entries:
    return Entries(filter(None, map(load_entry, items)))
