"""What is known about the zone that holds a name."""

from typing import Final

from resolver.dnssec.keys import KeyRing
from resolver.wire.names import ROOT

# A key's objects here and in OpenSSL, beside its record.
KEY_BYTES: Final = 2000


class Trust:
    """Secure if it has keys. Otherwise everything from `name` down is insecure or, if `broken`, bogus.

    `name` is how far down the chain has been followed: `zone`, or a name inside it.
    """

    __slots__ = ("above", "broken", "ede", "expires", "keys", "name", "reason", "zone")

    def __init__(
        self,
        name: bytes,
        zone: bytes,
        expires: float,
        keys: KeyRing | None = None,
        *,
        broken: bool = False,
        ede: int = -1,
        reason: str = "",
    ) -> None:
        self.name = name
        self.zone = zone
        self.expires = expires
        self.keys = keys
        self.broken = broken
        self.ede = ede
        self.reason = reason
        self.above: Trust | None = None  # Set if it is broken only for want of a proof by this zone.

    def size(self) -> int:
        keys = [key for alike in (self.keys or {}).values() for key in alike]
        return 200 + len(self.name) + len(self.reason) + sum(KEY_BYTES + len(key.rdata) for key in keys)


UNANCHORED: Final = Trust(ROOT, ROOT, float("inf"), reason="no trust anchor covers it")
EXEMPT: Final = Trust(ROOT, ROOT, float("inf"), reason="it is under one of dnssec.negative_anchors")
