"""The layout of record data, as far as a resolver must know it. The rest stays opaque (RFC 3597)."""

from typing import Final

from resolver.wire.codes import AAAA, CNAME, DNAME, MX, NAPTR, NS, PTR, RRSIG, SOA, SRV, A
from resolver.wire.names import MalformedPacket, read_name

# Types with names that may arrive compressed (RFC 3597 4) and that are signed in lower case
# (RFC 4034 6.2, RFC 6840 5.1): bytes before the names, number of names, bytes after (-1: any).
NAME_LAYOUTS: Final[dict[int, tuple[int, int, int]]] = {
    NS: (0, 1, 0),
    3: (0, 1, 0),  # MD
    4: (0, 1, 0),  # MF
    CNAME: (0, 1, 0),
    SOA: (0, 2, 20),
    7: (0, 1, 0),  # MB
    8: (0, 1, 0),  # MG
    9: (0, 1, 0),  # MR
    PTR: (0, 1, 0),
    14: (0, 2, 0),  # MINFO
    MX: (2, 1, 0),
    17: (0, 2, 0),  # RP
    18: (2, 1, 0),  # AFSDB
    21: (2, 1, 0),  # RT
    24: (18, 1, -1),  # SIG
    26: (2, 2, 0),  # PX
    30: (0, 1, -1),  # NXT
    SRV: (6, 1, 0),
    NAPTR: (4, 1, 0),
    36: (2, 1, 0),  # KX
    DNAME: (0, 1, 0),
    RRSIG: (18, 1, -1),
}
ADDRESS_BYTES: Final[dict[int, int]] = {A: 4, AAAA: 16}

_IPV4_HINT: Final = 4
_IPV6_HINT: Final = 6


def expand(packet: bytes, start: int, end: int, rtype: int, lower: bool = False) -> bytes:
    """The data of a type in `NAME_LAYOUTS`, with its names uncompressed."""
    before, names, after = NAME_LAYOUTS[rtype]
    offset = start + before
    if rtype == NAPTR:
        for _ in range(3):
            offset += packet[offset] + 1 if offset < end else 1
    rdata = packet[start:offset]
    for _ in range(names):
        name, offset = read_name(packet, offset)
        rdata += name.lower() if lower else name
    if offset > end or (after >= 0 and offset + after != end):
        raise MalformedPacket("record data has the wrong length")
    return rdata + packet[offset:end]


def canonical(rtype: int, rdata: bytes) -> bytes:
    """The form that is signed."""
    return expand(rdata, 0, len(rdata), rtype, True) if rtype in NAME_LAYOUTS else rdata


def soa_minimum(rdata: bytes) -> int:
    return int.from_bytes(rdata[-4:], "big")


def addresses_in(rtype: int, rdata: bytes) -> list[bytes]:
    """The address of an A or AAAA record, or the hints of an SVCB or HTTPS record (RFC 9460 7.3)."""
    if rtype in ADDRESS_BYTES:
        return [rdata]
    offset = 2
    while offset < len(rdata) and rdata[offset]:
        offset += rdata[offset] + 1
    offset += 1
    hints: list[bytes] = []
    while offset + 4 <= len(rdata):
        key = rdata[offset] << 8 | rdata[offset + 1]
        end = offset + 4 + (rdata[offset + 2] << 8 | rdata[offset + 3])
        if key in (_IPV4_HINT, _IPV6_HINT):
            size = 4 if key == _IPV4_HINT else 16
            hints += [
                rdata[at : at + size] for at in range(offset + 4, min(end, len(rdata)) - size + 1, size)
            ]
        offset = end
    return hints
