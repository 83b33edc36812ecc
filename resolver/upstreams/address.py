"""Upstream URLs: `scheme://host:port/path#name-on-the-certificate`."""

import re
from dataclasses import dataclass
from typing import Final

from feeds.errors import ConfigError
from resolver.listeners.endpoints import URL_PORTS, format_endpoint, is_address, split_host_port

DEFAULT_PORTS: Final = {"udp": 53, "tcp": 53, "tls": 853, "quic": 853, **URL_PORTS}
ENCRYPTED: Final = ("tls", "https", "quic")
# The last label has a letter, so that a mistyped address is not taken for a name.
_HOST_NAME: Final = re.compile(r"(?=.{1,253}$)([a-z0-9_-]{1,63}\.)*(?=[0-9_-]*[a-z])[a-z0-9_-]{1,63}")
_PATH: Final = re.compile(r"[!-~]{1,1000}")


@dataclass(frozen=True, slots=True)
class UpstreamAddress:
    scheme: str
    host: str
    port: int
    path: str
    certificate_name: str

    @property
    def label(self) -> str:
        """Leaves out the path, which may hold an account's secret."""
        return f"{self.scheme}://{format_endpoint(self.host, self.port)}"

    @property
    def authority(self) -> str:
        endpoint = format_endpoint(self.certificate_name, self.port)
        return endpoint.removesuffix(f":{DEFAULT_PORTS[self.scheme]}")


def parse_upstream(url: str) -> UpstreamAddress:
    text, _, name = url.strip().partition("#")
    scheme, separator, rest = text.partition("://")
    scheme, rest = (scheme.lower(), rest) if separator else ("udp", text)
    if scheme not in DEFAULT_PORTS:
        raise ConfigError(f"the server {url!r} must start with udp://, tcp://, tls://, https:// or quic://")
    endpoint, _, path = rest.partition("/")
    if "@" in endpoint:
        raise ConfigError("a server's URL has an @; write scheme://address:port#name-on-the-certificate")
    host, port = split_host_port(endpoint, DEFAULT_PORTS[scheme])
    host = _checked_host(host, url)
    if name and scheme not in ENCRYPTED:
        if name.isdigit():
            raise ConfigError(f"the server {url!r} has its port after a #; write {endpoint}:{name}")
        raise ConfigError(f"the server {url!r} names a certificate, which needs tls://, https:// or quic://")
    if scheme in URL_PORTS:
        path = "/" + (path.removesuffix("{?dns}") or "dns-query")
        if not _PATH.fullmatch(path):
            raise ConfigError(f"the server {url!r} has a space or a character to percent-encode in its path")
    elif path:
        raise ConfigError(f"the server {url!r} has a path, which needs https://")
    certificate_name = _checked_host(name.lower(), url) if name else host.partition("%")[0]
    return UpstreamAddress(scheme, host, port, path, certificate_name)


def _checked_host(host: str, url: str) -> str:
    host = host.removesuffix(".")
    if not (is_address(host) or _HOST_NAME.fullmatch(host)):
        raise ConfigError(f"in the server {url!r}, {host!r} is neither an address nor an ASCII host name")
    return host
