"""Settings for the front."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from engine.settings import is_web_url
from feeds.errors import ConfigError

MIN_KEY_LENGTH = 16
MIN_PASSWORD_LENGTH = 10
MAX_PEERS = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class AuthSettings:
    anonymous: str = "local"
    anonymous_per_minute: int = 60
    public_names: tuple[str, ...] = ()
    admin_password: str = field(default="", repr=False)
    owner_key: str = field(default="", repr=False)
    metrics_key: str = field(default="", repr=False)
    keys: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "anonymous", self.anonymous.strip().lower())
        object.__setattr__(self, "public_names", tuple(map(_public_name, self.public_names)))
        if self.anonymous not in ("nobody", "local", "everyone"):
            raise ConfigError(f'auth.anonymous is {self.anonymous!r}; use "nobody", "local" or "everyone"')
        if self.anonymous_per_minute < 1:
            raise ConfigError(f"auth.anonymous_per_minute is {self.anonymous_per_minute}; use 1 or more")
        if 0 < len(self.admin_password) < MIN_PASSWORD_LENGTH:
            raise ConfigError(
                f"auth.admin_password is too short; use {MIN_PASSWORD_LENGTH} characters or more"
            )
        for name in ("owner_key", "metrics_key"):
            # Secrets read from files often end in a newline, which no header can carry.
            object.__setattr__(self, name, getattr(self, name).strip())
            if secret := getattr(self, name):
                _check_secret(name, secret)
        secrets = [item.rpartition(":")[2].strip() for item in self.keys]
        for secret in secrets:
            _check_secret("keys", secret)
        secrets += filter(None, (self.owner_key, self.metrics_key))
        if len(set(secrets)) < len(secrets):
            raise ConfigError(
                "auth.keys, auth.owner_key and auth.metrics_key repeat a secret; make each its own"
            )


@dataclass(frozen=True, slots=True, kw_only=True)
class StatusSettings:
    peers: tuple[str, ...] = ()
    interval_seconds: float = 300
    signed_name: str = "."

    def __post_init__(self) -> None:
        from feeds.names import InvalidName, normalise

        if not 1 <= self.interval_seconds <= 86_400:
            raise ConfigError(f"status.interval_seconds is {self.interval_seconds}; use 1 to 86400")
        if len(self.peers) > MAX_PEERS:
            raise ConfigError(f"status.peers has {len(self.peers)} entries; the limit is {MAX_PEERS}")
        for number, url in enumerate(self.peers, 1):
            if not is_web_url(url):
                raise ConfigError(
                    f"status.peers: entry {number} is not a DoH or /status URL; "
                    "write it like https://node.example/dns-query or https://node.example/status"
                )
        try:
            if self.signed_name != ".":
                object.__setattr__(self, "signed_name", normalise(self.signed_name))
        except InvalidName as error:
            raise ConfigError(f"status.signed_name: {error}") from None


@dataclass(frozen=True, slots=True, kw_only=True)
class DatabaseSettings:
    url: str = field(default="", repr=False)
    usage_days: int = 90

    def __post_init__(self) -> None:
        if self.usage_days < 1:
            raise ConfigError(f"database.usage_days is {self.usage_days}; use 1 or more")


def _check_secret(key: str, secret: str) -> None:
    if len(secret) < MIN_KEY_LENGTH or not re.fullmatch("[!-~]+", secret):
        raise ConfigError(
            f"auth.{key}: a key needs {MIN_KEY_LENGTH} or more ASCII characters and no spaces; "
            "`openssl rand -hex 32` makes one"
        )


def _public_name(text: str) -> str:
    """The host of a name, or of a pasted URL."""
    from feeds.names import InvalidName, normalise

    try:
        return normalise(urlsplit(text.strip() if "//" in text else f"//{text.strip()}").hostname or "")
    except (InvalidName, ValueError):
        raise ConfigError(f"auth.public_names has {text!r}; give a host name, such as dns.example") from None
