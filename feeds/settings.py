"""Settings for lists and for the rules that each group of clients gets."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class FeedSettings:
    name: str
    source: tuple[str, ...] = field(default=(), metadata={"path_or_url": True})
    category: str = ""
    subdomains: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class FilterSettings:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    rebind_protection: bool = True
    block_mode: str = "nxdomain"  # or "null", "refused"
    block_icloud_relay: bool = True
    safe_search: bool = False
    protected_names: tuple[str, ...] = ()
    refresh_hours: float = 24
    paused_until: float = 0  # POSIX seconds


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupSettings:
    name: str
    clients: tuple[str, ...] = ()  # addresses and networks
    token: str = field(default="", repr=False)
    feeds: tuple[str, ...] | None = None  # None: every feed that blocks by default
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    allow_only: bool = False
    schedule: tuple[str, ...] = ()  # such as "mon-fri 08:00-16:00"; outside it the default rules hold
    safe_search: bool = False
    protected_names: tuple[str, ...] = ()
    block_lookalikes: bool = False
    paused_until: float = 0


DEFAULT_FEEDS: tuple[FeedSettings, ...] = ()
