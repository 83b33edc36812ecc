"""The settings file and its environment overrides."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, get_origin

from engine.settings import McpSettings, WebSettings
from feeds.errors import ConfigError
from feeds.settings import DEFAULT_FEEDS, FeedSettings, FilterSettings, GroupSettings, check_together
from lookfirst.schema import fields_of, from_mapping, key_name, required_type, unknown_key
from mcp_server.settings import AuthSettings, DatabaseSettings, StatusSettings
from resolver.settings import (
    AccessSettings,
    CacheSettings,
    DnssecSettings,
    ForwardSettings,
    ListenSettings,
    LocalSettings,
    UpstreamSettings,
)

PREFIX = "LOOKFIRST_"
MAX_FILE_BYTES = 16 << 20


def _default_state_dir() -> Path:
    from platformdirs import user_state_path

    return user_state_path("lookfirst", appauthor=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    state_dir: Path = field(default_factory=_default_state_dir)
    listen: ListenSettings = field(default_factory=ListenSettings)
    access: AccessSettings = field(default_factory=AccessSettings)
    upstream: UpstreamSettings = field(default_factory=UpstreamSettings)
    dnssec: DnssecSettings = field(default_factory=DnssecSettings)
    cache: CacheSettings = field(default_factory=CacheSettings)
    filter: FilterSettings = field(default_factory=FilterSettings)
    local: LocalSettings = field(default_factory=LocalSettings)
    forward: tuple[ForwardSettings, ...] = ()
    feeds: tuple[FeedSettings, ...] = DEFAULT_FEEDS
    groups: tuple[GroupSettings, ...] = ()
    mcp: McpSettings = field(default_factory=McpSettings)
    web: WebSettings = field(default_factory=WebSettings)
    auth: AuthSettings = field(default_factory=AuthSettings)
    status: StatusSettings = field(default_factory=StatusSettings)
    database: DatabaseSettings = field(default_factory=DatabaseSettings)

    def __post_init__(self) -> None:
        check_together(self.feeds, self.groups)


def load_settings(path: Path | None, environment: Mapping[str, str] = os.environ) -> Settings:
    """Read `path`, or else the file that LOOKFIRST_CONFIG names, then apply the environment."""
    if path is None and environment.get(PREFIX + "CONFIG"):
        path = Path(environment[PREFIX + "CONFIG"])
    data = _read(path) if path else {}
    for variable, text in environment.items():
        if variable.startswith(PREFIX):
            _override(data, variable, text)
    return from_mapping(Settings, data, folder=path.absolute().parent if path else Path.cwd())


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise ConfigError(f"{path} is over {MAX_FILE_BYTES >> 20} MB; move long lists into a feed")
        return tomllib.loads(text)
    except OSError as error:
        raise ConfigError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8; save it with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, a Windows path in "
            "'single' ones, and a comment starts with #"
        ) from None


def _override(data: dict[str, Any], variable: str, text: str) -> None:
    first, nested, second = variable.removeprefix(PREFIX).lower().partition("__")
    sections = fields_of(Settings)
    if first not in sections:
        if nested:
            raise unknown_key(variable, first, Settings, "")
        return  # Such as LOOKFIRST_CONFIG, or the LOOKFIRST_PORT that Kubernetes sets for a service.
    table, name, kind = data, first, sections[first].type
    if nested:
        if not is_dataclass(kind):
            raise ConfigError(f"{variable}: {first} is not a section; set {PREFIX}{first.upper()} whole")
        if second not in fields_of(kind):
            raise unknown_key(variable, second, kind, first + ".")
        table = data.setdefault(_as_typed(data, first), {})
        name, kind = second, fields_of(kind)[second].type
    if isinstance(table, dict):
        table[_as_typed(table, name)] = _environment_value(required_type(kind), text, variable)


def _as_typed(table: Mapping[str, Any], name: str) -> str:
    return next((typed for typed in table if key_name(typed) == name), name)


def _environment_value(kind: Any, text: str, variable: str) -> Any:
    if kind is str:
        return text
    if kind is Path:
        return os.path.abspath(os.path.expanduser(text)) if text else None
    try:
        return tomllib.loads(f"value = {text.lower() if kind is bool else text}")["value"]
    except tomllib.TOMLDecodeError:
        if get_origin(kind) is tuple and not text.lstrip().startswith(('["', "['", "[{")):
            return [item.strip() for item in text.split(",") if item.strip()]
        raise ConfigError(f"{variable} cannot be read; write it as in the settings file") from None
