"""Settings for listeners, upstreams, validation, the cache and local names."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from feeds.addresses import parse_network
from feeds.errors import ConfigError, UserError

# Unfiltered resolvers of two operators, on port 443, which is rarely closed. The fragment is the name on
# the certificate, so starting up needs no other resolver.
DEFAULT_UPSTREAMS = (
    "https://1.1.1.1/dns-query#cloudflare-dns.com",
    "https://9.9.9.10/dns-query#dns10.quad9.net",
    "https://[2606:4700:4700::1111]/dns-query#cloudflare-dns.com",
    "https://[2620:fe::10]/dns-query#dns10.quad9.net",
)


def check_range(key: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ConfigError(f"{key} is {value}; use {least} to {most}")


def check_each(key: str, values: Iterable[str], parse: Callable[[str], object]) -> None:
    for value in values:
        try:
            parse(value)
        except UserError as error:
            raise ConfigError(f"{key}: {error}") from None


@dataclass(frozen=True, slots=True, kw_only=True)
class ListenSettings:
    dns: tuple[str, ...] = ("127.0.0.1:5335",)
    doh: tuple[str, ...] = ("http://127.0.0.1:8053",)
    dot: tuple[str, ...] = ()
    doq: tuple[str, ...] = ()
    web: tuple[str, ...] = ("http://127.0.0.1:8054",)
    certificate: Path | None = None
    private_key: Path | None = None
    hostname: str = ""
    workers: int = 1
    max_connections: int = 2000
    idle_seconds: float = 30
    drain_seconds: float = 0

    def __post_init__(self) -> None:
        check_range("listen.workers", self.workers, 1, 256)
        check_range("listen.max_connections", self.max_connections, 1, 1_000_000)
        check_range("listen.idle_seconds", self.idle_seconds, 0.1, 3600)
        check_range("listen.drain_seconds", self.drain_seconds, 0, 300)


@dataclass(frozen=True, slots=True, kw_only=True)
class AccessSettings:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    tokens_from_anywhere: bool = False
    trusted_proxies: tuple[str, ...] = ()
    proxy_protocol: bool = False
    queries_per_second: int = 100
    limit_private_clients: bool = False
    minimal_any: bool = True
    cookie_secret: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        check_each("access.allow", self.allow, parse_network)
        check_each("access.deny", self.deny, parse_network)
        check_each("access.trusted_proxies", self.trusted_proxies, parse_network)
        check_range("access.queries_per_second", self.queries_per_second, 0, 10_000_000)
        if self.proxy_protocol and not self.trusted_proxies:
            raise ConfigError("access.proxy_protocol is on; list the proxies in access.trusted_proxies")
        if 0 < len(self.cookie_secret) < 16:
            raise ConfigError("access.cookie_secret is too short; use 16 characters or more")


@dataclass(frozen=True, slots=True, kw_only=True)
class UpstreamSettings:
    servers: tuple[str, ...] = DEFAULT_UPSTREAMS
    bootstrap: tuple[str, ...] = DEFAULT_UPSTREAMS
    ca_file: Path | None = None
    root_hints: tuple[str, ...] = ()
    allow_loopback: bool = False
    qname_minimisation: bool = True
    ipv4: bool = True
    ipv6: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class DnssecSettings:
    validate: bool = True
    trust_anchors: tuple[str, ...] | None = None
    negative_anchors: tuple[str, ...] = ()
    allow_sha1: bool = False
    aggressive_nsec: bool = False
    max_nsec3_iterations: int = 50
    time_servers: tuple[str, ...] = (
        "pool.ntp.org",
        "ntp.ubuntu.com",
        "time.apple.com",
        "time.cloudflare.com",
        "time.google.com",
        "time.nist.gov",
        "time.windows.com",
    )

    def __post_init__(self) -> None:
        check_range("dnssec.max_nsec3_iterations", self.max_nsec3_iterations, 0, 500)


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheSettings:
    max_megabytes: int = 64
    stale_hours: float = 24
    prefetch: bool = True

    def __post_init__(self) -> None:
        check_range("cache.max_megabytes", self.max_megabytes, 0, 65536)
        check_range("cache.stale_hours", self.stale_hours, 0, 168)


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalSettings:
    records: tuple[str, ...] = ()
    hosts_file: Path | None = None
    special_zones: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class ForwardSettings:
    zone: str
    servers: tuple[str, ...]
