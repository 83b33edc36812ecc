"""An answer that policy gives by itself. It never carries AD."""

import struct
from collections.abc import Sequence
from typing import Final

from resolver import counters
from resolver.wire import codes
from resolver.wire.message import RRset
from resolver.wire.records import QUESTION_POINTER, record
from resolver.wire.reply import Body

# Short, so that a change of policy reaches devices soon.
POLICY_TTL: Final = 10
# After RFC 6303 3
_SOA: Final = b"\x09localhost\0\x06nobody\x07invalid\0" + struct.pack(
    "!5I", 1, 3600, 1200, 604800, POLICY_TTL
)


class Ruling:
    """Its records belong to the name that was asked for, so one ruling serves many names."""

    __slots__ = ("alias", "body", "feed", "outcome", "rcode", "rdatas", "rtype", "soa_owner", "ttl")

    def __init__(
        self,
        rcode: int,
        rtype: int = 0,
        rdatas: Sequence[bytes] = (),
        *,
        ttl: int = POLICY_TTL,
        soa_owner: bytes = b"",
        outcome: int = counters.LOCAL,
        feed: str = "",
        ede: int = -1,
        ede_text: str = "",
    ) -> None:
        self.rcode = rcode
        self.rtype = rtype
        self.rdatas = list(rdatas)
        self.ttl = ttl
        self.outcome = outcome
        self.feed = feed
        self.soa_owner = soa_owner
        self.alias = rdatas[0].lower() if rtype == codes.CNAME else b""
        records = b"".join([record(QUESTION_POINTER, rtype, ttl, rdata) for rdata in rdatas])
        if soa_owner:
            records += record(soa_owner, codes.SOA, POLICY_TTL, _SOA)
        flags = codes.AA if outcome == counters.LOCAL else 0
        self.body = Body(rcode, records, len(rdatas), 1 if soa_owner else 0, flags, ede, ede_text)

    def authority(self, name: bytes) -> list[RRset]:
        owner = name if self.soa_owner == QUESTION_POINTER else self.soa_owner
        return [RRset(owner, codes.SOA, POLICY_TTL, [_SOA])] if owner else []


NO_DATA: Final = Ruling(codes.NOERROR, soa_owner=QUESTION_POINTER)
PROHIBITED: Final = Ruling(codes.REFUSED, outcome=counters.REFUSED, ede=codes.EDE_PROHIBITED)


def block(category: str, feed: str, mode: str = "nxdomain", rtype: int = 0) -> Ruling:
    rcode = {"nxdomain": codes.NXDOMAIN, "null": codes.NOERROR, "refused": codes.REFUSED}[mode]
    rdatas = {codes.A: [bytes(4)], codes.AAAA: [bytes(16)]}.get(rtype, []) if mode == "null" else []
    return Ruling(
        rcode,
        rtype if rdatas else 0,
        rdatas,
        outcome=counters.BLOCKED,
        feed=feed,
        ede=codes.EDE_BLOCKED,
        ede_text=f"{category}: {feed}",
    )
