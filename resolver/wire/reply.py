"""Puts a reply together from the client's own ID and question and a body that all clients share."""

import struct
from typing import Final

from resolver.wire import codes
from resolver.wire.message import RRset
from resolver.wire.outgoing import padding_option
from resolver.wire.query import EDNS_DO, HAS_EDNS, NO_EDNS, WANTS_AD, Form, name_end
from resolver.wire.records import RecordWriter

REPLY_BLOCK_BYTES: Final = 468  # RFC 8467 4.1
MAX_EDE_TEXT_BYTES: Final = 200
_OPT_HEAD_BYTES: Final = 9
_PROOF_TYPES: Final = (codes.NSEC, codes.NSEC3, codes.DS)

_pack_head: Final = struct.Struct("!5H").pack
_pack_opt: Final = struct.Struct("!BHHBBHH").pack
_pack_pair: Final = struct.Struct("!HH").pack
_pack_length: Final = struct.Struct("!H").pack
_pack_ttl: Final = struct.Struct("!I").pack


def _ttl_at(data: bytes, offset: int) -> int:
    return data[offset] << 24 | data[offset + 1] << 16 | data[offset + 2] << 8 | data[offset + 3]


def option(code: int, value: bytes) -> bytes:
    return _pack_pair(code, len(value)) + value


def _opt_records(rcode: int, options: bytes) -> list[bytes]:
    """The OPT record for each value of `Form.edns`."""
    return [b""] + [
        _pack_opt(0, codes.OPT, codes.UDP_PAYLOAD_BYTES, rcode >> 4, 0, flags, len(options)) + options
        for flags in (0, codes.DO)
    ]


_PLAIN_OPTS: Final = _opt_records(0, b"")


class Body:
    """A reply less its ID, its question and the flags that echo the query."""

    __slots__ = ("opts", "records", "shape", "ttl_offsets")

    def __init__(
        self,
        rcode: int,
        records: bytes = b"",
        answers: int = 0,
        authorities: int = 0,
        flags: int = 0,
        ede: int = -1,
        ede_text: str = "",
    ) -> None:
        self.shape = answers << 32 | authorities << 16 | flags | rcode & 15
        self.records = records
        self.ttl_offsets: tuple[int, ...] = ()
        self.opts = _PLAIN_OPTS
        if ede >= 0:
            text = ede_text.encode()[:MAX_EDE_TEXT_BYTES].decode(errors="ignore").encode()
            self.opts = _opt_records(rcode, option(codes.OPTION_EDE, ede.to_bytes(2, "big") + text))
        elif rcode > 15:
            self.opts = _opt_records(rcode, b"")

    def count_down(self, seconds: int) -> None:
        old = self.records
        pieces = []
        done = 0
        for offset in self.ttl_offsets:
            ttl = _ttl_at(old, offset) - seconds
            pieces.append(old[done:offset])
            pieces.append(_pack_ttl(ttl if ttl > 0 else 0))
            done = offset + 4
        pieces.append(old[done:])
        self.records = b"".join(pieces)


TRUNCATED: Final = Body(codes.NOERROR, flags=codes.TC)


def render(
    qname: bytes,
    rcode: int,
    answer: list[RRset],
    authority: list[RRset],
    flags: int,
    dnssec_ok: bool,
    ede: int = -1,
    ede_text: str = "",
) -> Body:
    """Without DO a client gets no DNSSEC record that it did not ask for (RFC 4035 3.2.1)."""
    writer = RecordWriter(qname)
    for rrset in answer:
        writer.write(rrset, dnssec_ok)
    answers = len(writer.pieces)
    for rrset in authority:
        if dnssec_ok or rrset.rtype not in _PROOF_TYPES:
            writer.write(rrset, dnssec_ok)
    body = Body(rcode, b"".join(writer.pieces), answers, len(writer.pieces) - answers, flags, ede, ede_text)
    body.ttl_offsets = tuple(writer.ttl_offsets)
    return body


def _head(shape: int, questions: int) -> bytes:
    flags = shape & 0xFFFF & ~WANTS_AD | codes.QR | codes.RA
    if not shape & WANTS_AD:
        flags &= ~codes.AD
    return _pack_head(flags, questions, shape >> 32, shape >> 16 & 0xFFFF, 1 if shape & HAS_EDNS else 0)


def assemble(packet: bytes, end: int, form: Form, body: Body) -> bytes:
    """The reply to `packet`, whose name ends at `end`."""
    if form.shape != body.shape:
        form.shape = body.shape
        form.head = _head(body.shape | form.bits, 1)
    return b"".join((packet[:2], form.head, packet[12 : end + 4], body.records, body.opts[form.edns]))


def header_only(packet: bytes, rcode: int) -> bytes:
    """The reply to a packet whose question cannot be read."""
    form = Form(packet[2] << 8 | packet[3], rcode)
    return packet[:2] + _head(form.bits | form.rcode, 0)


def with_options(reply: bytes, form: Form, body: Body, options: bytes, padded: bool) -> bytes:
    """Add EDNS options to a reply that `assemble` made from `body`."""
    if form.edns == NO_EDNS:
        return reply
    if padded and len(reply) + len(options) < codes.MAX_MESSAGE_BYTES - REPLY_BLOCK_BYTES:
        options += padding_option(len(reply) + len(options), REPLY_BLOCK_BYTES)
    length_at = len(reply) - len(body.opts[EDNS_DO]) + _OPT_HEAD_BYTES
    options = reply[length_at + 2 :] + options
    return reply[:length_at] + _pack_length(len(options)) + options


def lifetime(reply: bytes) -> int:
    """Seconds for which an HTTP cache may keep one of our replies (RFC 8484 5.1)."""
    records = 256 * (reply[6] + reply[8]) + reply[7] + reply[9]
    offset = name_end(reply) + 4
    least = 0
    for number in range(records):
        while 0 < reply[offset] < 64:
            offset += reply[offset] + 1
        offset += 2 if reply[offset] else 1
        ttl = _ttl_at(reply, offset + 4)
        if ttl < least or not number:
            least = ttl
        offset += 10 + (reply[offset + 8] << 8 | reply[offset + 9])
    return least
