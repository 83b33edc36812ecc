"""Settings for the front."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class AuthSettings:
    anonymous: str = "local"
    anonymous_per_minute: int = 60
    public_names: tuple[str, ...] = ()
    admin_password: str = field(default="", repr=False)
    owner_key: str = field(default="", repr=False)
    keys: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class StatusSettings:
    peers: tuple[str, ...] = ()
    interval_seconds: float = 300


@dataclass(frozen=True, slots=True, kw_only=True)
class DatabaseSettings:
    url: str = field(default="", repr=False)
    usage_days: int = 90
