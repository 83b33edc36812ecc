"""Converts between plain mappings (TOML, JSON) and the frozen settings classes."""

import math
import os
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from feeds.errors import ConfigError

T = TypeVar("T")

_EXAMPLES = {str: "text in quotes", Path: "a path in quotes", int: "a whole number", float: "a number"}


def fields_of(cls: Any) -> dict[str, Field[Any]]:
    return {field.name: field for field in fields(cls) if field.init}


def required_type(kind: Any) -> Any:
    """`X` for `X | None`."""
    return get_args(kind)[0] if isinstance(kind, UnionType) else kind


def key_name(typed: str) -> str:
    return typed.lower().replace("-", "_")


def from_mapping(cls: type[T], data: Mapping[str, Any], *, where: str = "", folder: Path | None = None) -> T:
    """Build `cls`. `where` prefixes keys in errors, and relative paths start from `folder`."""
    known = fields_of(cls)
    values: dict[str, Any] = {}
    for typed, value in data.items():
        name = key_name(typed)
        if name not in known:
            raise unknown_key(where + typed, name, cls, where)
        if name in values:
            raise ConfigError(f"{where}{name} is set twice; keep one")
        values[name] = _convert(known[name].type, value, where + name, folder)
        if folder and known[name].metadata.get("path_or_url"):
            values[name] = tuple(
                source if "://" in source else str(_locate(source, folder)) for source in values[name]
            )
    for name, field in known.items():
        if name not in values and field.default is MISSING and field.default_factory is MISSING:
            raise ConfigError(f"{where}{name} is missing; add it")
    return cls(**values)


def to_mapping(settings: Any) -> dict[str, Any]:
    """The inverse of `from_mapping`, ready for JSON."""
    return {name: _plain(getattr(settings, name)) for name in fields_of(settings)}


def unknown_key(shown: str, name: str, cls: Any, where: str) -> ConfigError:
    from difflib import get_close_matches

    known = {key: where + key for key in fields_of(cls)}
    for section, field in fields_of(cls).items():
        if is_dataclass(field.type):
            known = {key: f"{where}{section}.{key}" for key in fields_of(field.type)} | known
    nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
    return ConfigError(f"{shown} is not a setting; the nearest is {known[nearest]}")


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return to_mapping(value)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _locate(path: str, folder: Path) -> Path:
    return folder / os.path.expanduser(path)


def _convert(kind: Any, value: Any, key: str, folder: Path | None) -> Any:
    if value is None and isinstance(kind, UnionType):
        return None
    kind = required_type(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        if not isinstance(value, Mapping):
            raise ConfigError(f"{key} must be a table; write its keys under a [section] line")
        return from_mapping(kind, value, where=key + ".", folder=folder)
    if get_origin(kind) is tuple:
        item_kind = get_args(kind)[0]
        listed = value if isinstance(value, list | tuple) else [value]
        return tuple(
            _convert(item_kind, _named(item_kind, item), f"{key}[{number}]", folder)
            for number, item in enumerate(listed, 1)
        )
    if kind is Path and isinstance(value, str):
        return _locate(value, folder) if folder else Path(value)
    if type(value) is kind or (kind is float and type(value) is int):
        if isinstance(value, float) and not math.isfinite(value):
            raise ConfigError(f"{key} is {value}; use an ordinary number")
        return value
    # The value stays out of the message: it may be a secret.
    raise ConfigError(f"{key} has the wrong type; use {_EXAMPLES.get(kind, 'true or false, without quotes')}")


def _named(kind: Any, item: Any) -> Any:
    """`feeds = ["hagezi-pro"]` is short for a table with that name."""
    if isinstance(item, str) and is_dataclass(kind) and "name" in fields_of(kind):
        return {"name": item}
    return item
