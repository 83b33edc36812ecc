"""How a trusted proxy names its client: the PROXY protocol, and HTTP's forwarding headers."""

from collections.abc import Callable
from typing import Final

from feeds.addresses import unmapped
from feeds.errors import ConfigError
from resolver.listeners.endpoints import pack_peer, split_host_port

SIGNATURE: Final = b"\r\n\r\n\0\r\nQUIT\n"
FIXED_BYTES: Final = 16
MAX_HEADER_BYTES: Final = 2048
LOCAL: Final = 0x20
PROXY: Final = 0x21
ADDRESS_BYTES: Final = {1: 4, 2: 16}

TEXT_SIGNATURE: Final = b"PROXY "
MAX_TEXT_BYTES: Final = 107


class BadProxyHeader(Exception):
    """The proxy did not say who its client is."""


class IncompleteProxyHeader(BadProxyHeader):
    """More bytes may yet make it whole."""


def read_header(data: bytes) -> tuple[bytes | None, int]:
    """The client's packed address and the length of a version 2 header. None means the proxy itself."""
    if not SIGNATURE.startswith(data[:12]):
        raise BadProxyHeader
    end = FIXED_BYTES + int.from_bytes(data[14:16], "big")
    if end > MAX_HEADER_BYTES:
        raise BadProxyHeader
    if len(data) < end:
        raise IncompleteProxyHeader
    if data[12] == LOCAL:
        return None, end
    size = ADDRESS_BYTES.get(data[13] >> 4)
    if data[12] != PROXY or size is None or end < FIXED_BYTES + 2 * size + 4:
        raise BadProxyHeader
    return unmapped(data[FIXED_BYTES : FIXED_BYTES + size]), end


def read_stream_header(data: bytes) -> tuple[bytes | None, int]:
    """As `read_header`, but a stream may also use version 1, which is what nginx sends."""
    if not TEXT_SIGNATURE.startswith(data[:6]):
        return read_header(data)
    end = data.find(b"\r\n", 0, MAX_TEXT_BYTES)
    if end < 0:
        raise IncompleteProxyHeader if len(data) < MAX_TEXT_BYTES else BadProxyHeader
    fields = data[:end].split(b" ")
    if fields[1] == b"UNKNOWN":
        return None, end + 2
    if len(fields) != 6 or fields[1] not in (b"TCP4", b"TCP6"):
        raise BadProxyHeader
    return _read_address(fields[2]), end + 2


def forwarded_client(
    headers: list[tuple[bytes, bytes]], peer: bytes, is_trusted: Callable[[bytes], bool]
) -> bytes:
    """The nearest hop that is not a trusted proxy. Whatever lies beyond it, that hop may have made up.

    A proxy passes on the headers that it does not set, so a client can supply those. If two kinds of header
    name different clients, there is no telling which is the proxy's, and the request is refused.
    """
    chains: dict[bytes, list[bytes]] = {}
    for name, value in headers:
        if name in (b"x-forwarded-for", b"x-real-ip"):
            chains.setdefault(name, []).extend(value.split(b","))
        elif name == b"forwarded":
            chains.setdefault(name, []).extend(_forwarded_for(hop) for hop in value.split(b","))
    clients = {_nearest_untrusted(chain, is_trusted) for chain in chains.values()}
    # An inner proxy may put the outer one in X-Real-IP.
    outsiders = {client for client in clients if not is_trusted(client)}
    if len(outsiders) > 1:
        raise BadProxyHeader
    return min(outsiders or clients, default=peer)


def _nearest_untrusted(chain: list[bytes], is_trusted: Callable[[bytes], bool]) -> bytes:
    for hop in reversed(chain):
        address = _read_address(hop)
        if not is_trusted(address):
            break
    return address


def _forwarded_for(hop: bytes) -> bytes:
    """RFC 7239 5.2"""
    for pair in hop.split(b";"):
        name, _, value = pair.strip().partition(b"=")
        if name.lower() == b"for":
            return value.strip(b'"')
    return b""


def _read_address(text: bytes) -> bytes:
    try:
        return pack_peer(split_host_port(text.strip().decode("ascii"), 1)[0])
    except (ConfigError, OSError, ValueError):
        raise BadProxyHeader from None
