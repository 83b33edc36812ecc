"""Zones that mean nothing on the internet. Asking about them there would only leak private names."""

from typing import Final

from feeds.names import to_wire
from resolver.policy.ruling import NO_DATA, Ruling
from resolver.wire import codes
from resolver.wire.names import lineage

_NAMES: Final = (
    # RFC 6761, 6762, 7686, 8375, 9462, 9476 and 9665
    *("localhost", "invalid", "test", "local", "onion", "home.arpa", "resolver.arpa", "alt", "service.arpa"),
    # In private use and never delegated (RFC 6762 appendix G)
    *("internal", "intranet", "private", "corp", "home", "lan", "localdomain"),
    # RFC 6303 and 7793
    *(f"{network}.in-addr.arpa" for network in ("0", "10", "127", "254.169", "168.192", "255.255.255.255")),
    *(f"{network}.in-addr.arpa" for network in ("2.0.192", "100.51.198", "113.0.203")),
    *(f"{octet}.172.in-addr.arpa" for octet in range(16, 32)),
    *(f"{octet}.100.in-addr.arpa" for octet in range(64, 128)),
    *(f"{network}.ip6.arpa" for network in ("c.f", "d.f", "8.e.f", "9.e.f", "a.e.f", "b.e.f")),
    *("8.b.d.0.1.0.0.2.ip6.arpa", "0." * 32 + "ip6.arpa", "1." + "0." * 31 + "ip6.arpa"),
)
_MISSING: Final = {to_wire(name): Ruling(codes.NXDOMAIN, soa_owner=to_wire(name)) for name in _NAMES}
_ENDINGS: Final = tuple({lineage(zone)[-2] for zone in _MISSING})

_LOCALHOST: Final = to_wire("localhost")
_LOOPBACK: Final = {
    codes.A: Ruling(codes.NOERROR, codes.A, [b"\x7f\0\0\1"]),
    codes.AAAA: Ruling(codes.NOERROR, codes.AAAA, [bytes(15) + b"\1"]),
}
_LOOPBACK_REVERSE: Final = (to_wire("1.0.0.127.in-addr.arpa"), to_wire(_NAMES[-1]))
_LOOPBACK_POINTER: Final = Ruling(codes.NOERROR, codes.PTR, [_LOCALHOST])
_DISCOVERY: Final = to_wire("resolver.arpa")


def special_zone(name: bytes) -> bytes:
    """The special zone that holds `name`, or b""."""
    if name.endswith(_ENDINGS):
        for zone in lineage(name):
            if zone in _MISSING:
                return zone
    return b""


def special_answer(name: bytes, rtype: int, zone: bytes) -> Ruling:
    if zone == _LOCALHOST:
        return _LOOPBACK.get(rtype, NO_DATA)
    if name in _LOOPBACK_REVERSE:
        return _LOOPBACK_POINTER if rtype == codes.PTR else NO_DATA
    # RFC 9462 6.4 wants NODATA throughout resolver.arpa.
    return NO_DATA if zone in (name, _DISCOVERY) else _MISSING[zone]
