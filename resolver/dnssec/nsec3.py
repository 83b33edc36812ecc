"""What a zone's verified NSEC3 records say about names (RFC 5155 8)."""

import base64
import binascii
import hashlib
from typing import Final

from resolver.dnssec.bitmaps import Types
from resolver.lookup.work import Work
from resolver.wire.message import RRset
from resolver.wire.names import MalformedPacket, lineage, parent

SHA1: Final = 1
HASH_BYTES: Final = 20
OPT_OUT: Final = 1


class _Span:
    __slots__ = ("end", "iterations", "opt_out", "salt", "start", "types")

    def __init__(self, owner: bytes, rdata: bytes) -> None:
        hash_at = 6 + rdata[4]
        self.opt_out = rdata[1] == OPT_OUT
        self.iterations = rdata[2] << 8 | rdata[3]
        self.salt = rdata[5 : hash_at - 1]
        self.end = rdata[hash_at : hash_at + HASH_BYTES]
        self.types = Types(rdata[hash_at + HASH_BYTES :])
        try:
            self.start = base64.b32hexdecode(owner[1 : owner[0] + 1], casefold=True)
        except binascii.Error:
            raise MalformedPacket("an NSEC3 owner is no hash") from None
        if not len(self.start) == len(self.end) == rdata[hash_at - 1] == HASH_BYTES:
            raise MalformedPacket("an NSEC3 hash has the wrong length")


def _is_usable(rrset: RRset, zone: bytes) -> bool:
    """Records with an unknown hash or unknown flags are ignored (RFC 5155 8.1, 8.2)."""
    rdata = rrset.rdatas[0]
    return len(rdata) > 4 and rdata[0] == SHA1 and rdata[1] <= OPT_OUT and parent(rrset.name) == zone


class Nsec3Records:
    def __init__(self, zone: bytes, rrsets: list[RRset], work: Work) -> None:
        self._zone = zone
        self._work = work
        self._hashes: dict[bytes, bytes] = {}
        self._spans = [_Span(rrset.name, rrset.rdatas[0]) for rrset in rrsets if _is_usable(rrset, zone)]
        if len({(span.iterations, span.salt) for span in self._spans}) > 1:
            raise MalformedPacket("NSEC3 records differ in their parameters")  # RFC 5155 8.2
        self.iterations = self._spans[0].iterations if self._spans else 0

    def types_at(self, name: bytes) -> Types | None:
        for span in self._spans:
            if span.start == self._hash(name):
                return span.types
        return None

    def closest_encloser(self, name: bytes) -> tuple[bytes, bool] | None:
        next_closer = b""
        for above in lineage(name):
            if len(above) < len(self._zone):
                break
            types = self.types_at(above)
            if types is not None:
                opt_out = self.absence(next_closer) if next_closer and not types.hides_descendants() else None
                return None if opt_out is None else (above, opt_out)
            next_closer = above
        return None

    def absence(self, name: bytes) -> bool | None:
        for span in self._spans:
            digest = self._hash(name)
            is_last = span.end <= span.start
            if span.start < digest < span.end or (is_last and (digest > span.start or digest < span.end)):
                return span.opt_out
        return None

    def _hash(self, name: bytes) -> bytes:
        digest = self._hashes.get(name)
        if digest is None:
            self._work.spend_hash_rounds(self.iterations + 1)
            salt = self._spans[0].salt
            digest = name
            for _ in range(self.iterations + 1):
                digest = hashlib.sha1(digest + salt).digest()
            self._hashes[name] = digest
        return digest
