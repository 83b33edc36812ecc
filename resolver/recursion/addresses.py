"""The root servers' addresses, and which addresses a delegation may send us to."""

import socket
from collections.abc import Iterable, Sequence
from typing import Final

from feeds.addresses import Networks, pack
from feeds.errors import ConfigError, UserError
from resolver.listeners.endpoints import parse_endpoint
from resolver.settings import UpstreamSettings
from resolver.wire.codes import AAAA, A

DNS_PORT: Final = 53
# a to m.root-servers.net, from IANA's named.root. Priming brings them up to date.
ROOT_HINTS: Final = (
    *("198.41.0.4", "2001:503:ba3e::2:30"),
    *("170.247.170.2", "2801:1b8:10::b"),
    *("192.33.4.12", "2001:500:2::c"),
    *("199.7.91.13", "2001:500:2d::d"),
    *("192.203.230.10", "2001:500:a8::e"),
    *("192.5.5.241", "2001:500:2f::f"),
    *("192.112.36.4", "2001:500:12::d0d"),
    *("198.97.190.53", "2001:500:1::53"),
    *("192.36.148.17", "2001:7fe::53"),
    *("192.58.128.30", "2001:503:c27::2:30"),
    *("193.0.14.129", "2001:7fd::1"),
    *("199.7.83.42", "2001:500:9f::42"),
    *("202.12.27.33", "2001:dc3::35"),
)

_LOOPBACK: Final = Networks(["127.0.0.0/8", "::1/128"])
# Unspecified, link-local, multicast and broadcast addresses.
_NO_SERVER: Final = Networks(
    ["0.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/128", "fe80::/10", "ff00::/8"]
)


def address_text(packed: bytes) -> str:
    return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)


def root_addresses(settings: UpstreamSettings) -> list[str]:
    try:
        hints = [pack(hint) for hint in settings.root_hints or ROOT_HINTS]
    except UserError as error:
        raise ConfigError(f"upstream.root_hints: {error}; give addresses with no port") from None
    usable = [address_text(hint) for hint in hints if (settings.ipv4 if len(hint) == 4 else settings.ipv6)]
    if not usable:
        raise ConfigError("upstream.ipv4 and upstream.ipv6 leave no root hint to use; turn one of them on")
    return usable


class AddressFilter:
    def __init__(self, settings: UpstreamSettings, listen: Sequence[str]) -> None:
        self._sizes = [size for size, enabled in ((4, settings.ipv4), (16, settings.ipv6)) if enabled]
        self.types = [A if size == 4 else AAAA for size in self._sizes]
        self._allow_loopback = settings.allow_loopback
        endpoints = [parse_endpoint(endpoint, DNS_PORT) for endpoint in listen]
        self._own = {pack(host) for host, port in endpoints if port == DNS_PORT}

    def usable(self, rdatas: Iterable[bytes]) -> list[str]:
        return [address_text(packed) for packed in rdatas if self._allows(packed)]

    def _allows(self, packed: bytes) -> bool:
        if len(packed) not in self._sizes or packed in _NO_SERVER or packed in self._own:
            return False
        if packed.startswith(bytes(10) + b"\xff\xff"):  # It would reach an IPv4 address unchecked.
            return False
        on_every_address = bytes(len(packed)) in self._own
        if packed in _LOOPBACK:
            return self._allow_loopback and not on_every_address
        return not (on_every_address and _is_this_machine(packed))


def _is_this_machine(packed: bytes) -> bool:
    """The route to one of our own addresses starts at that address. Connecting over UDP sends nothing."""
    address = address_text(packed)
    try:
        with socket.socket(
            socket.AF_INET if len(packed) == 4 else socket.AF_INET6, socket.SOCK_DGRAM
        ) as probe:
            probe.connect((address, DNS_PORT))
            return bool(probe.getsockname()[0] == address)
    except OSError:
        return False
