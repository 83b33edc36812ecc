"""Settings for listeners, upstreams, validation, the cache and local names."""

from dataclasses import dataclass, field
from pathlib import Path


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


@dataclass(frozen=True, slots=True, kw_only=True)
class AccessSettings:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    trusted_proxies: tuple[str, ...] = ()
    proxy_protocol: bool = False
    queries_per_second: int = 100
    limit_private_clients: bool = False
    minimal_any: bool = True
    cookie_secret: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class UpstreamSettings:
    # The fragment is the name on the certificate, so starting up needs no other resolver.
    servers: tuple[str, ...] = (
        "https://1.1.1.1/dns-query#cloudflare-dns.com",
        "https://9.9.9.10/dns-query#dns10.quad9.net",
        "https://[2606:4700:4700::1111]/dns-query#cloudflare-dns.com",
        "https://[2620:fe::10]/dns-query#dns10.quad9.net",
    )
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


@dataclass(frozen=True, slots=True, kw_only=True)
class CacheSettings:
    max_megabytes: int = 64
    stale_hours: float = 24


@dataclass(frozen=True, slots=True, kw_only=True)
class LocalSettings:
    records: tuple[str, ...] = ()
    hosts_file: Path | None = None
    special_zones: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class ForwardSettings:
    zone: str
    servers: tuple[str, ...]
