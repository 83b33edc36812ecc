"""DNSKEY and DS records (RFC 4034 2 and 5)."""

import hashlib
from collections.abc import Container, Iterable
from typing import Final

from resolver.dnssec.algorithms import Algorithm, Verify, is_valid

ZONE_KEY: Final = 0x0100
REVOKED: Final = 0x0080
ENTRY_POINT: Final = 0x0001
SHA1_DIGEST: Final = 1
SHA256_DIGEST: Final = 2
DIGESTS: Final = {SHA1_DIGEST: "sha1", SHA256_DIGEST: "sha256", 4: "sha384"}
# Honest tags rarely collide even once. Many collisions are the KeyTrap attack (CVE-2023-50387).
MAX_KEYS_PER_TAG: Final = 2
MAX_KEYS: Final = 64


class Key:
    __slots__ = ("_verify", "algorithm", "flags", "rdata", "tag")

    def __init__(self, rdata: bytes) -> None:
        self.rdata = rdata
        self.flags = rdata[0] << 8 | rdata[1]
        self.algorithm = rdata[3]
        total = (sum(rdata[::2]) << 8) + sum(rdata[1::2])  # RFC 4034 appendix B
        self.tag = (total + (total >> 16)) & 0xFFFF
        self._verify: Verify | None = None

    def may_sign(self) -> bool:
        return self.flags & (ZONE_KEY | REVOKED) == ZONE_KEY

    def ds(self, zone: bytes, digest_type: int = SHA256_DIGEST) -> bytes:
        digest = hashlib.new(DIGESTS[digest_type], zone + self.rdata).digest()
        return self.tag.to_bytes(2, "big") + bytes((self.algorithm, digest_type)) + digest

    def is_among(self, zone: bytes, ds_records: Container[bytes]) -> bool:
        return any(self.ds(zone, digest_type) in ds_records for digest_type in DIGESTS)

    def signed(self, signature: bytes, data: bytes, algorithm: Algorithm) -> bool:
        if self._verify is None:
            try:
                self._verify = algorithm(self.rdata[4:])
            except ValueError:
                return False
        return is_valid(self._verify, signature, data)


# Keys by the tag and algorithm that a signature names.
KeyRing = dict[tuple[int, int], list[Key]]


def read_keys(rdatas: list[bytes]) -> list[Key]:
    return [Key(rdata) for rdata in rdatas[:MAX_KEYS] if len(rdata) > 4 and rdata[2] == 3]


def key_ring(keys: Iterable[Key]) -> KeyRing:
    ring: KeyRing = {}
    for key in keys:
        alike = ring.setdefault((key.tag, key.algorithm), [])
        if len(alike) < MAX_KEYS_PER_TAG:
            alike.append(key)
    return ring


def usable_ds(ds_records: Iterable[bytes], algorithms: Container[int]) -> set[bytes]:
    return {ds for ds in ds_records if len(ds) > 4 and ds[2] in algorithms and ds[3] in DIGESTS}


def strongest_ds(ds_records: set[bytes]) -> set[bytes]:
    """SHA-1 digests count only when there are no others (RFC 4509 3)."""
    return {ds for ds in ds_records if ds[3] != SHA1_DIGEST} or ds_records
