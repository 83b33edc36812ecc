"""Reads a client's query. Apart from its ID and name, a query takes few forms, so forms are remembered."""

import struct
from typing import Final

from resolver.wire import codes
from resolver.wire.message import read_options
from resolver.wire.names import MalformedPacket

NO_EDNS: Final = 0
EDNS: Final = 1
EDNS_DO: Final = 2

# Bits of `Form.bits` that stand where a query's header has nothing that we echo.
HAS_EDNS: Final = codes.QR
WANTS_AD: Final = 0x0040

_PLAIN_UDP_BYTES: Final = 512
_MAX_OPTIONS: Final = 32
_MAX_FORMS: Final = 4096
_MAX_REMEMBERED_BYTES: Final = 256
_TRANSFERS: Final = (251, 252)
_NOT_QUESTIONS: Final = (0, codes.OPT, codes.NXNAME, 249, 250)
_MAIL_TYPES: Final = (253, 254)

_read_header: Final = struct.Struct("!5H").unpack_from
_read_question: Final = struct.Struct("!HH").unpack_from
_read_opt: Final = struct.Struct("!BHHBBHH").unpack_from


class Form:
    """Everything in a query but its ID and its name."""

    def __init__(self, flags: int, rcode: int = codes.NOERROR) -> None:
        self.bits = flags & (codes.OPCODE | codes.RD | codes.CD) | (WANTS_AD if flags & codes.AD else 0)
        self.rcode = codes.NOTIMP if flags & codes.OPCODE else rcode
        self.rtype = 0
        # After the name, this makes the cache key. A query that gets an error matches no entry.
        self.key_suffix = b""
        self.edns = NO_EDNS
        self.udp_bytes = _PLAIN_UDP_BYTES
        self.cookie = b""
        self.padded = False
        self.unusual = False  # The reply needs options of its own.
        # The header of the last reply, which the next one with the same shape can use again.
        self.shape = -1
        self.head = b""


def key_suffix(rtype: int, checking_disabled: bool) -> bytes:
    return bytes((rtype >> 8, rtype & 255, checking_disabled))


def name_end(packet: bytes) -> int:
    """The offset after the question's name, or 0 unless there is a whole, uncompressed question."""
    limit = len(packet) - 4
    offset = codes.HEADER_BYTES
    while offset < limit:
        length = packet[offset]
        if length == 0:
            return offset + 1 if offset < codes.HEADER_BYTES + codes.MAX_NAME_BYTES else 0
        if length > 63:
            return 0
        offset += length + 1
    return 0


_forms: Final[dict[bytes, Form]] = {}


def form_of(packet: bytes, end: int) -> Form:
    """The form of a query whose name ends at `end`."""
    rest = packet[2:12] + packet[end:]
    form = _forms.get(rest)
    if form is None:
        form = _read_form(rest)
        if len(rest) <= _MAX_REMEMBERED_BYTES:
            if len(_forms) >= _MAX_FORMS:
                _forms.clear()
            _forms[rest] = form
    return form


def _read_form(rest: bytes) -> Form:
    flags, questions, answers, authorities, additionals = _read_header(rest)
    if flags & codes.QR or questions != 1 or answers or authorities or additionals > 1:
        return Form(flags, codes.FORMERR)
    form = Form(flags)
    form.rtype, qclass = _read_question(rest, 10)
    try:
        rcode = _read_edns(form, rest[14:]) if additionals else codes.NOERROR
    except (MalformedPacket, struct.error):
        rcode = codes.FORMERR
    form.rcode = form.rcode or rcode or _question_rcode(form.rtype, qclass)
    if not form.rcode:
        form.key_suffix = key_suffix(form.rtype, bool(flags & codes.CD))
    return form


def _question_rcode(rtype: int, qclass: int) -> int:
    if rtype in _NOT_QUESTIONS:
        return codes.FORMERR
    if rtype in _MAIL_TYPES:
        return codes.NOTIMP
    return codes.REFUSED if qclass != codes.IN or rtype in _TRANSFERS else codes.NOERROR


def _read_edns(form: Form, record: bytes) -> int:
    owner, rtype, udp_bytes, _, version, flags, length = _read_opt(record)
    if owner or rtype != codes.OPT:
        return codes.FORMERR
    form.edns = EDNS_DO if flags & codes.DO else EDNS
    form.bits |= HAS_EDNS | (WANTS_AD if flags & codes.DO else 0)  # RFC 6840 5.8
    form.udp_bytes = max(_PLAIN_UDP_BYTES, min(udp_bytes, codes.UDP_PAYLOAD_BYTES))
    if version:
        return codes.BADVERS
    options = read_options(record[11 : 11 + length])
    if len(record) < 11 + length or len(options) > _MAX_OPTIONS:
        return codes.FORMERR
    for code, value in options:
        if code == codes.OPTION_PADDING:
            form.padded = form.unusual = True
        elif code == codes.OPTION_COOKIE and not form.cookie:
            if len(value) != 8 and not 16 <= len(value) <= 40:
                return codes.FORMERR  # RFC 7873 5.2.2
            form.cookie = value
            form.unusual = True
    return codes.NOERROR
