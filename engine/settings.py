"""Settings for verdicts, fetching and searching."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from feeds.addresses import InvalidAddress, Networks
from feeds.errors import ConfigError

MAX_TIMEOUT_SECONDS = 120


@dataclass(frozen=True, slots=True, kw_only=True)
class McpSettings:
    resolvers: tuple[str, ...] = ()
    timeout_seconds: float = 6

    def __post_init__(self) -> None:
        for url in self.resolvers:
            _check_url("mcp.resolvers", url, "https://dns.example/dns-query")
        if not 0 < self.timeout_seconds <= MAX_TIMEOUT_SECONDS:
            raise ConfigError(
                f"mcp.timeout_seconds is {self.timeout_seconds}; use more than 0, up to {MAX_TIMEOUT_SECONDS}"
            )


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

    def __post_init__(self) -> None:
        try:
            Networks(self.allow_networks)
        except InvalidAddress as error:
            raise ConfigError(f"web.allow_networks: {error}") from None
        if self.searxng_url:
            _check_url("web.searxng_url", self.searxng_url, "http://127.0.0.1:8888")
        for key in ("github_api_url", "virustotal_url", "rdap_bootstrap_url"):
            _check_url(f"web.{key}", getattr(self, key), "https://api.example/v1")
        for key in ("github_token", "virustotal_key"):
            if not all("!" <= letter <= "~" for letter in getattr(self, key)):
                raise ConfigError(f"web.{key} holds a space or a character that no key has; paste it again")


def is_web_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _check_url(key: str, url: str, example: str) -> None:
    """The value is left out of the message, as it may hold a password or a token."""
    if not is_web_url(url):
        raise ConfigError(f"{key} needs an http:// or https:// URL, such as {example}")
