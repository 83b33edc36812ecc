"""API keys. Only a key's SHA-256 is kept: it has 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from feeds.errors import UserError
from mcp_server.settings import AuthSettings
from mcp_server.store.entries import LATEST_TIME

TOOLS = (
    "check_domain",
    "resolve",
    "service_status",
    "check_url",
    "check_text",
    "check_skill",
    "web_fetch",
    "web_search",
    "web_search_and_fetch",
)
ANONYMOUS = "anonymous"
STDIO = "stdio"
# What usage is filed under when a call has no key.
KEYLESS = {ANONYMOUS: "Calls with no key", STDIO: "The owner's calls over stdio"}
DEFAULT_PER_MINUTE = 600
MAX_PER_MINUTE = 1_000_000
MAX_NAME_LENGTH = 64
ENVIRONMENT_PREFIX = "env-"


class StoreUnavailable(UserError):
    """The database cannot be used just now."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    id: str
    name: str
    digest: str
    tools: tuple[str, ...] | None = None  # None: every tool, future ones too
    per_minute: int = DEFAULT_PER_MINUTE  # 0: no limit
    group: str = ""
    owner: bool = False
    enabled: bool = True
    created_at: int = 0
    expires_at: int | None = None

    def allows(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools

    @property
    def state(self) -> str:
        if not self.enabled:
            return "disabled"
        return "expired" if self.expires_at is not None and self.expires_at <= time.time() else "active"

    @property
    def from_settings(self) -> bool:
        return self.id.startswith(ENVIRONMENT_PREFIX)

    def describe(self) -> dict[str, Any]:
        """What the command line and the REST API show."""
        return {
            "id": self.id,
            "name": self.name,
            "state": self.state,
            "owner": self.owner,
            "tools": self.tools,
            "per_minute": self.per_minute,
            "group": self.group,
            "created": iso_time(self.created_at),
            "expires": iso_time(self.expires_at),
            "source": "settings" if self.from_settings else "database",
        }


def iso_time(seconds: float | None) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if seconds else None


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_key(name: str, **terms: Any) -> tuple[Key, str]:
    """Return a checked key and its secret, which nothing keeps."""
    secret = "lf_" + secrets.token_urlsafe(32)
    key = Key(
        id=secrets.token_hex(8),
        name=" ".join(name.split()),
        digest=digest_of(secret),
        created_at=int(time.time()),
        **terms,
    )
    check_key(key)
    if key.state == "expired":
        raise UserError(f"the expiry {iso_time(max(key.expires_at or 1, 1))} has already passed")
    return replace(key, tools=key.tools and tuple(dict.fromkeys(key.tools))), secret


def check_key(key: Key) -> None:
    if not 0 < len(key.name) <= MAX_NAME_LENGTH or not key.name.isprintable():
        raise UserError(f"a key's name needs 1 to {MAX_NAME_LENGTH} printable characters")
    if key.tools == ():
        raise UserError("a key needs at least one tool")
    if unknown := [tool for tool in key.tools or () if tool not in TOOLS]:
        raise UserError(f"there is no tool {unknown[0]!r}; the tools are {', '.join(TOOLS)}")
    if not 0 <= key.per_minute <= MAX_PER_MINUTE:
        raise UserError(f"the rate limit must be from 1 to {MAX_PER_MINUTE:,} calls a minute, or 0 for none")
    if not all(0 <= moment <= LATEST_TIME for moment in (key.created_at, key.expires_at or 0)):
        raise UserError("a key's dates must be between 1970 and 2100")


@lru_cache(maxsize=1)
def settings_keys(auth: AuthSettings) -> list[Key]:
    """Keys from `auth.owner_key` and `auth.keys`, whose items are `secret` or `name:secret`."""
    found = [("owner", auth.owner_key, True)] if auth.owner_key else []
    for number, item in enumerate(auth.keys, 1):
        name, _, secret = item.rpartition(":")
        found.append((name.strip() or f"key-{number}", secret.strip(), False))
    # The id comes from the name, so usage carries over when a secret is rotated.
    return [
        Key(
            id=ENVIRONMENT_PREFIX + digest_of(f"{owner} {name}")[:12],
            name=name,
            digest=digest_of(secret),
            owner=owner,
            per_minute=0 if owner else DEFAULT_PER_MINUTE,
        )
        for name, secret, owner in found
    ]
