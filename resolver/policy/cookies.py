"""Server cookies (RFC 7873), laid out as in RFC 9018 but signed with BLAKE2s, which Python has."""

import hashlib
import hmac
from typing import Final

_VERSION: Final = b"\1\0\0\0"
_LIFETIME_SECONDS: Final = 3600
_SKEW_SECONDS: Final = 300


class Cookies:
    def __init__(self, secret: bytes) -> None:
        self._keyed = hashlib.blake2s(key=hashlib.blake2s(secret).digest(), digest_size=8)

    def issue(self, cookie: bytes, address: bytes, now: int) -> bytes:
        """The client's cookie, followed by ours."""
        return self._signed(cookie[:8] + _VERSION + (now & 0xFFFFFFFF).to_bytes(4, "big"), address)

    def is_valid(self, cookie: bytes, address: bytes, now: int) -> bool:
        if len(cookie) != 24:
            return False
        age = now - int.from_bytes(cookie[12:16], "big")
        return -_SKEW_SECONDS <= age <= _LIFETIME_SECONDS and hmac.compare_digest(
            cookie, self._signed(cookie[:16], address)
        )

    def _signed(self, fields: bytes, address: bytes) -> bytes:
        digest = self._keyed.copy()
        digest.update(fields + address)
        return fields + digest.digest()
