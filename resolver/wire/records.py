"""Writes record sets, with name compression (RFC 1035 4.1.4)."""

import struct
from typing import Final

from resolver.wire import codes
from resolver.wire.message import RRset
from resolver.wire.names import read_name
from resolver.wire.rdata import NAME_LAYOUTS

QUESTION_POINTER: Final = b"\xc0\x0c"
_MAX_POINTER: Final = 0x3FFF
# Only the types of RFC 1035 may be compressed (RFC 3597 4).
_COMPRESSIBLE: Final = frozenset((codes.NS, codes.CNAME, codes.SOA, codes.PTR, codes.MX))

_fixed: Final = struct.Struct("!HHIH").pack


def record(owner: bytes, rtype: int, ttl: int, rdata: bytes) -> bytes:
    return owner + _fixed(rtype, codes.IN, ttl, len(rdata)) + rdata


class RecordWriter:
    """Collects the records that follow the question `qname`, and notes where their TTLs stand."""

    __slots__ = ("_known", "_qname", "_size", "_start", "pieces", "ttl_offsets")

    def __init__(self, qname: bytes) -> None:
        self.pieces: list[bytes] = []
        self.ttl_offsets: list[int] = []
        self._qname = qname
        self._start = codes.HEADER_BYTES + len(qname) + 4
        self._size = 0
        self._known: dict[bytes, int] = {}

    def write(self, rrset: RRset, with_signatures: bool) -> None:
        for rdata in rrset.rdatas:
            self._write(rrset.name, rrset.rtype, rrset.ttl, rdata)
        if with_signatures:
            for rdata in rrset.signatures:
                self._write(rrset.name, codes.RRSIG, rrset.ttl, rdata)

    def _write(self, name: bytes, rtype: int, ttl: int, rdata: bytes) -> None:
        owner = QUESTION_POINTER if name == self._qname and name[0] else self._compress(name, self._size)
        if rtype in _COMPRESSIBLE:
            before, names, _ = NAME_LAYOUTS[rtype]
            packed = rdata[:before]
            for _ in range(names):
                target, before = read_name(rdata, before)
                packed += self._compress(target, self._size + len(owner) + 10 + len(packed))
            rdata = packed + rdata[before:]
        piece = record(owner, rtype, ttl, rdata)
        self.ttl_offsets.append(self._size + len(owner) + 4)
        self.pieces.append(piece)
        self._size += len(piece)

    def _compress(self, name: bytes, position: int) -> bytes:
        if not self._known:
            self._shorten(self._qname, codes.HEADER_BYTES)
        return self._shorten(name, self._start + position)

    def _shorten(self, name: bytes, position: int) -> bytes:
        offset = 0
        while name[offset]:
            suffix = name[offset:]
            target = self._known.get(suffix)
            if target is not None:
                return name[:offset] + (0xC000 | target).to_bytes(2, "big")
            if position + offset <= _MAX_POINTER:
                self._known[suffix] = position + offset
            offset += name[offset] + 1
        return name
