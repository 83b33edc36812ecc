"""The addresses that `serve` listens on, and the proof that nobody else holds them."""

import errno
import socket
from collections.abc import Iterable
from typing import NamedTuple

from feeds.errors import ConfigError, UserError
from resolver.listeners.endpoints import bind, format_endpoint, parse_endpoint, parse_url
from resolver.settings import ListenSettings


class Endpoint(NamedTuple):
    host: str
    port: int
    kind: socket.SocketKind


def endpoints(listen: ListenSettings) -> dict[Endpoint, str]:
    """Each socket to bind, with the key that asks for it."""
    tcp, udp = socket.SOCK_STREAM, socket.SOCK_DGRAM
    found: dict[Endpoint, str] = {}
    for name, kinds in {
        "dns": (udp, tcp),
        "doh": (tcp,),
        "dot": (tcp,),
        "doq": (udp,),
        "web": (tcp,),
    }.items():
        key = f"listen.{name}"
        for text in getattr(listen, name):
            try:
                if name in ("doh", "web"):
                    scheme, host, port = parse_url(text)
                else:
                    scheme, (host, port) = name, parse_endpoint(text, 53 if name == "dns" else 853)
            except ConfigError as error:
                raise ConfigError(f"{key}: {error}") from None
            if scheme in ("https", "dot", "doq") and not (listen.certificate and listen.private_key):
                raise ConfigError(
                    f"{key} has {text}, which needs listen.certificate and listen.private_key; "
                    "`lookfirst cert` makes both"
                )
            for kind in kinds:
                endpoint = Endpoint(host, port, kind)
                if endpoint in found:
                    raise ConfigError(f"{found[endpoint]} and {key} both use {text}; give each its own port")
                found[endpoint] = key
    return found


def claim(wanted: dict[Endpoint, str], ours: Iterable[Endpoint] = ()) -> None:
    """Bind each address alone. Workers share theirs, so they would split traffic with another `serve`."""
    held = {(endpoint.port, endpoint.kind) for endpoint in ours}
    for endpoint, key in wanted.items():
        try:
            bind(*endpoint, shared=(endpoint.port, endpoint.kind) in held).close()
        except OSError as error:
            if key == "listen.web" and (endpoint.port, endpoint.kind) in held:
                continue  # Our own front, which is stopped before the next one starts.
            raise UserError(_explain(endpoint, key, error)) from None


def _explain(endpoint: Endpoint, key: str, error: OSError) -> str:
    transport = "UDP" if endpoint.kind == socket.SOCK_DGRAM else "TCP"
    problem = f"cannot listen on {format_endpoint(endpoint.host, endpoint.port)} ({transport}, {key})"
    if error.errno == errno.EACCES:
        return (
            f"{problem}: low ports need privilege. Use the systemd unit in deploy/, "
            "grant CAP_NET_BIND_SERVICE, or choose a port above 1023."
        )
    if error.errno != errno.EADDRINUSE:
        return f"{problem}: {error.strerror}. Choose an address that this machine has."
    remedies = f"Stop that program, or set {key} to another address or port."
    if endpoint.port == 53:
        remedies += (
            " If it is systemd-resolved on 127.0.0.53, list this machine's own addresses instead of the "
            "wildcard, or set DNSStubListener=no in /etc/systemd/resolved.conf."
        )
    finder = f"`ss -tulpn 'sport = {endpoint.port}'`"
    return f"{problem}: the port is already in use; {finder} shows by whom. {remedies}"
