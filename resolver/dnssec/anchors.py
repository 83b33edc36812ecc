"""Where chains of trust start, and where the operator ends them (RFC 7646)."""

import base64
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Final

from feeds.errors import ConfigError, UserError
from feeds.names import to_text, to_wire
from resolver.dnssec.algorithms import MNEMONICS
from resolver.dnssec.keys import Key, usable_ds
from resolver.dnssec.rollover import Rollover
from resolver.wire.names import ROOT

ROOT_ANCHORS: Final = (
    ". IN DS 20326 8 2 E06D44B80B8F1D39A95C0B0D7C65D08458E880409BBC683457104237C7F8EC8D",
    ". IN DS 38696 8 2 683D2D0ACB8C9B712A1948B27F741219298D0A450D612C483AF444A4C0FB2B16",
)

_RECORD: Final = re.compile(
    r"(\S+)\s+(?:(?:\d+|IN)\s+){0,2}(DS|DNSKEY)\s+(\d+)\s+(\S+)\s+(\S+)\s+(.+)", re.IGNORECASE | re.DOTALL
)


class Anchors:
    def __init__(
        self, positive: dict[bytes, set[bytes]], negative: Iterable[bytes], state_dir: Path | None
    ) -> None:
        self._positive = positive
        self.negative = frozenset(negative)
        self.names = self.negative.union(positive)
        self.rollover = Rollover(positive[ROOT], state_dir) if ROOT in positive else None

    def ds_records(self, zone: bytes) -> set[bytes]:
        return self.rollover.trusted() if self.rollover and zone == ROOT else self._positive[zone]

    def problems(self) -> list[str]:
        return [self.rollover.problem] if self.rollover and self.rollover.problem else []


def read_anchors(lines: Sequence[str] | None) -> dict[bytes, set[bytes]]:
    """DS data by zone, from DS or DNSKEY records in zone-file form. None gives the built-in anchors."""
    anchors: dict[bytes, set[bytes]] = {}
    for line in ROOT_ANCHORS if lines is None else lines:
        record = re.sub(r";.*|[()\ufeff]", " ", line).strip()
        if not record:
            continue
        try:
            zone, ds = _read_anchor(record)
        except (ValueError, OverflowError, UserError):
            raise ConfigError(
                f"dnssec.trust_anchors: {line[:80]!r} is not one DS or DNSKEY record; "
                'write it as in a zone file: "example. IN DS 12345 13 2 <digest in hex>"'
            ) from None
        anchors.setdefault(zone, set()).add(ds)
    return anchors


def require_usable(anchors: dict[bytes, set[bytes]], algorithms: Container[int]) -> None:
    """A zone whose anchors we cannot use would go unvalidated, which is not what its operator asked for."""
    for zone, ds_records in anchors.items():
        if not usable_ds(ds_records, algorithms):
            raise ConfigError(
                f"dnssec.trust_anchors: no anchor for {to_text(zone)} has a supported algorithm and digest; "
                "give another, or for RSASHA1 set dnssec.allow_sha1"
            )


def _read_anchor(record: str) -> tuple[bytes, bytes]:
    match = _RECORD.fullmatch(record)
    if match is None:
        raise ValueError(record)
    owner, rtype, first, second, third, rest = match.groups()
    zone = to_wire(owner)
    octets = bytes(MNEMONICS.get(field.upper()) or int(field) for field in (second, third))
    head = int(first).to_bytes(2, "big") + octets
    material = "".join(rest.split())
    if rtype.upper() == "DS":
        return zone, head + bytes.fromhex(material)
    return zone, Key(head + base64.b64decode(material, validate=True)).ds(zone)
