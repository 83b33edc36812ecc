"""IP addresses as 4 or 16 packed bytes, sets of networks, and the classes of address that policy uses."""

import ipaddress
from collections.abc import Iterable
from typing import Final, Generic, TypeVar

from feeds.errors import UserError

Value = TypeVar("Value")

_MAPPED_PREFIX: Final = bytes(10) + b"\xff\xff"
_NAT64_PREFIX: Final = b"\x00\x64\xff\x9b" + bytes(8)
_6TO4_PREFIX: Final = b"\x20\x02"


class InvalidAddress(UserError):
    """The text is not an IP address or network."""


def pack(text: str) -> bytes:
    """Pack an address. Brackets and a zone are dropped, and `::ffff:a.b.c.d` gives its four IPv4 bytes."""
    try:
        packed = ipaddress.ip_address(text.strip().removeprefix("[").removesuffix("]")).packed
    except ValueError:
        raise InvalidAddress(f"{text[:80]!r} is not an IP address") from None
    return unmapped(packed)


def unpack(packed: bytes) -> str:
    return str(ipaddress.ip_address(packed))


def unmapped(packed: bytes) -> bytes:
    """An IPv4 peer of a dual-stack socket, as IPv4 (RFC 4291 2.5.5.2). Other addresses are unchanged."""
    return packed[12:] if packed[:12] == _MAPPED_PREFIX else packed


def embedded_ipv4(packed: bytes) -> bytes:
    """The IPv4 address that a mapped, NAT64 or 6to4 address leads to. Other addresses are unchanged."""
    if len(packed) == 16:
        if packed.startswith((_MAPPED_PREFIX, _NAT64_PREFIX)):
            return packed[12:]
        if packed.startswith(_6TO4_PREFIX):
            return packed[2:6]
    return packed


def parse_network(text: str) -> tuple[bytes, int]:
    """The first address and prefix length of a CIDR range. A lone address is a range of one."""
    try:
        network = ipaddress.ip_network(text.strip(), strict=False)
    except ValueError:
        raise InvalidAddress(
            f"{text[:80]!r} is not an IP address or a network such as 192.0.2.0/24"
        ) from None
    first = unmapped(network.network_address.packed)
    return first, network.prefixlen - (network.max_prefixlen - 8 * len(first))


class NetworkMap(Generic[Value]):
    """Maps an address to the value of the longest prefix that holds it."""

    __slots__ = ("_tables",)

    def __init__(self, entries: Iterable[tuple[str, Value]] = ()) -> None:
        by_host_bits: dict[int, dict[int, dict[int, Value]]] = {4: {}, 16: {}}
        for cidr, value in entries:
            first, length = parse_network(cidr)
            host_bits = 8 * len(first) - length
            by_host_bits[len(first)].setdefault(host_bits, {})[int.from_bytes(first) >> host_bits] = value
        self._tables = {size: sorted(tables.items()) for size, tables in by_host_bits.items()}

    def get(self, packed: bytes) -> Value | None:
        packed = unmapped(packed)
        number = int.from_bytes(packed)
        for host_bits, table in self._tables.get(len(packed), ()):
            if number >> host_bits in table:
                return table[number >> host_bits]
        return None

    def __bool__(self) -> bool:
        return any(self._tables.values())


class Networks(NetworkMap[bool]):
    """A set of addresses and CIDR ranges."""

    __slots__ = ()

    def __init__(self, cidrs: Iterable[str] = ()) -> None:
        super().__init__((cidr, True) for cidr in cidrs)

    def __contains__(self, packed: bytes) -> bool:
        return self.get(packed) is not None


PRIVATE_NETWORKS: Final = (
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "::1/128",
    "fc00::/7",
    "fe80::/10",
    "fec0::/10",
)
_PRIVATE: Final = Networks(PRIVATE_NETWORKS)
# Connecting to the unspecified address reaches this machine.
_INTERNAL_NETWORKS: Final = (*PRIVATE_NETWORKS, "0.0.0.0/8", "::/96")
_INTERNAL: Final = Networks(_INTERNAL_NETWORKS)
_INTERNAL_FIRST_BYTES: Final = frozenset(parse_network(cidr)[0][0] for cidr in _INTERNAL_NETWORKS) | {0xFD}

# From the IANA special-purpose registries. `ipaddress.is_global` differs between Python's patch releases.
_NOT_PUBLIC: Final = Networks(
    (
        *_INTERNAL_NETWORKS,
        "168.63.129.16/32",  # Azure's host agent, which answers only from inside a virtual machine
        "192.0.0.0/24",
        "192.0.2.0/24",
        "192.88.99.0/24",
        "198.18.0.0/15",
        "198.51.100.0/24",
        "203.0.113.0/24",
        "224.0.0.0/3",
        "2001::/23",  # includes Teredo
        "2001:db8::/32",
        "3fff::/20",
        # Everything outside 2000::/3, the only global unicast block
        "::/3",
        "4000::/2",
        "8000::/1",
    )
)


def is_public(packed: bytes) -> bool:
    """Whether the address is on the public internet, so that a caller may have us connect to it."""
    return len(packed) in (4, 16) and embedded_ipv4(packed) not in _NOT_PUBLIC


def is_private(packed: bytes) -> bool:
    """Whether a client at this address is on this machine or a private network."""
    return packed in _PRIVATE


def is_rebinding(packed: bytes) -> bool:
    """Whether this answer to a public name would point a browser at the client's own machine or network."""
    packed = embedded_ipv4(packed)
    return bool(packed) and packed[0] in _INTERNAL_FIRST_BYTES and packed in _INTERNAL
