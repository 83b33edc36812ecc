"""Addresses as settings spell them, and the sockets that listen on them."""

import socket
from typing import Final

from feeds.addresses import unmapped
from feeds.errors import ConfigError

URL_PORTS: Final = {"http": 80, "https": 443}


def pack_peer(host: str) -> bytes:
    """The 4 or 16 bytes of an address. Raises OSError or ValueError for anything else."""
    if ":" not in host:
        return socket.inet_pton(socket.AF_INET, host)
    return unmapped(socket.inet_pton(socket.AF_INET6, host.partition("%")[0]))


def is_address(host: str) -> bool:
    try:
        pack_peer(host)
    except (OSError, ValueError):
        return False
    return True


def split_host_port(text: str, default_port: int) -> tuple[str, int]:
    """Reads `host`, `host:port`, `[IPv6]`, `[IPv6]:port` and a bare IPv6 address."""
    if is_address(text):
        return text, default_port
    host, colon, port = text.rpartition(":")
    if not colon or text.endswith("]"):
        host, port = text, str(default_port)
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 65536):
        raise ConfigError(f"{text!r} has no valid port; use a number from 1 to 65535")
    if host.startswith("[") and host.endswith("]") and is_address(host[1:-1]):
        return host[1:-1], int(port)
    if any(mark in host for mark in ":[]"):
        raise ConfigError(f"{text!r} is not an address; write 127.0.0.1:53 or [::1]:53")
    return host.lower(), int(port)


def parse_endpoint(text: str, default_port: int) -> tuple[str, int]:
    host, port = split_host_port(text.strip(), default_port)
    if host == "localhost":
        return "127.0.0.1", port
    if not is_address(host):
        raise ConfigError(
            f"{text!r} does not name an address to listen on; write 127.0.0.1:{port} for this machine,"
            f" or 0.0.0.0:{port} and [::]:{port} for every address"
        )
    return host, port


def parse_url(text: str) -> tuple[str, str, int]:
    scheme, _, rest = text.strip().partition("://")
    scheme = scheme.lower()
    if scheme not in URL_PORTS:
        raise ConfigError(f"{text!r} must start with http:// or https://")
    endpoint, _, path = rest.partition("/")
    if path.rstrip("/") not in ("", "dns-query"):
        raise ConfigError(f"{text!r} has a path, and paths are fixed; write {scheme}://{endpoint}")
    return scheme, *parse_endpoint(endpoint, URL_PORTS[scheme])


def format_endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def bind(host: str, port: int, kind: socket.SocketKind, *, shared: bool) -> socket.socket:
    """A non-blocking socket. With `shared`, every worker binds its own and the kernel spreads the clients."""
    family, _, _, _, address = socket.getaddrinfo(host, port, type=kind, flags=socket.AI_NUMERICHOST)[0]
    listener = socket.socket(family, kind)
    try:
        if kind == socket.SOCK_STREAM:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if shared:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        if family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listener.setblocking(False)
        listener.bind(address)
    except OSError:
        listener.close()
        raise
    return listener
