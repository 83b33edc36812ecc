"""Settings for verdicts, fetching and searching."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class McpSettings:
    resolvers: tuple[str, ...] = ()
    timeout_seconds: float = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class WebSettings:
    allow_networks: tuple[str, ...] = ()
    ca_file: Path | None = None
    searxng_url: str = ""
    github_api_url: str = "https://api.github.com"
    github_token: str = field(default="", repr=False)
    virustotal_url: str = "https://www.virustotal.com/api/v3"
    virustotal_key: str = field(default="", repr=False)
    rdap: bool = False
    rdap_bootstrap_url: str = "https://data.iana.org/rdap/dns.json"
