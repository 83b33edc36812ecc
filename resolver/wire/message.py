"""Reads a reply into record sets. Owner names come out in lower case; record data keeps its case."""

import struct
from typing import Final

from resolver.wire.codes import HEADER_BYTES, IN, OPT, OPTION_EDE, RRSIG, TC
from resolver.wire.names import ROOT, MalformedPacket, read_name
from resolver.wire.rdata import ADDRESS_BYTES, NAME_LAYOUTS, expand

_read_header: Final = struct.Struct("!6H").unpack_from
_read_fixed: Final = struct.Struct("!HHIH").unpack_from
_read_pair: Final = struct.Struct("!HH").unpack_from

# Far above real replies, and it keeps what a hostile one can cost small.
MAX_RECORDS: Final = 4096


class RRset:
    """Records of one name and type in class IN, with the RRSIG data that covers them."""

    __slots__ = ("name", "rdatas", "rtype", "signatures", "ttl")

    def __init__(
        self, name: bytes, rtype: int, ttl: int, rdatas: list[bytes], signatures: list[bytes] | None = None
    ) -> None:
        self.name = name
        self.rtype = rtype
        self.ttl = ttl
        self.rdatas = rdatas
        self.signatures = [] if signatures is None else signatures

    def __repr__(self) -> str:
        return f"RRset({self.name!r}, {self.rtype}, {self.ttl}, {self.rdatas!r}, {self.signatures!r})"


class Message:
    __slots__ = ("additional", "answer", "authority", "flags", "id", "options", "qname", "qtype", "rcode")

    def __init__(self, message_id: int, flags: int) -> None:
        self.id = message_id
        self.flags = flags
        self.rcode = flags & 15
        self.qname = b""  # Stays empty if the reply has no question, as some errors do.
        self.qtype = 0
        self.answer: list[RRset] = []
        self.authority: list[RRset] = []
        self.additional: list[RRset] = []
        self.options: bytes | None = None  # The OPT record's data; None without EDNS.

    def extended_errors(self) -> list[tuple[int, str]]:
        return [
            (value[0] << 8 | value[1], value[2:].rstrip(b"\0").decode(errors="replace"))
            for code, value in read_options(self.options or b"")
            if code == OPTION_EDE and len(value) >= 2
        ]


def read_options(data: bytes) -> list[tuple[int, bytes]]:
    """EDNS options as (code, value) (RFC 6891 6.1.2)."""
    options = []
    offset = 0
    while offset + 4 <= len(data):
        code, length = _read_pair(data, offset)
        options.append((code, data[offset + 4 : offset + 4 + length]))
        offset += 4 + length
    if offset != len(data):
        raise MalformedPacket("an EDNS option runs past the end")
    return options


def parse_message(packet: bytes) -> Message:
    """Raises MalformedPacket and nothing else. A truncated reply yields its header and question alone."""
    try:
        message_id, flags, questions, answers, authorities, additionals = _read_header(packet)
        message = Message(message_id, flags)
        offset = HEADER_BYTES
        if questions > 1 or answers + authorities + additionals > MAX_RECORDS:
            raise MalformedPacket("too many questions or records")
        if questions:
            qname, offset = read_name(packet, offset)
            message.qname = qname.lower()
            message.qtype, qclass = _read_pair(packet, offset)
            if qclass != IN:
                raise MalformedPacket("the question is not in class IN")
            offset += 4
        if flags & TC:
            return message
        if answers:
            offset = _read_section(packet, offset, answers, message.answer, message)
        if authorities:
            offset = _read_section(packet, offset, authorities, message.authority, message)
        if additionals:
            _read_section(packet, offset, additionals, message.additional, message)
    except (struct.error, IndexError):
        raise MalformedPacket("the message ends early") from None
    return message


def _read_section(packet: bytes, offset: int, count: int, section: list[RRset], message: Message) -> int:
    sets: dict[tuple[bytes, int], RRset] = {}
    signatures: list[tuple[bytes, int, bytes]] = []
    for _ in range(count):
        if packet[offset] == 0xC0 and packet[offset + 1] == HEADER_BYTES and message.qname:
            name = message.qname
            offset += 2
        else:
            name, offset = read_name(packet, offset)
            name = name.lower()
        rtype, rclass, ttl, length = _read_fixed(packet, offset)
        start = offset + 10
        offset = start + length
        if offset > len(packet):
            raise MalformedPacket("record data runs past the end")
        if rtype == OPT:
            if section is not message.additional or message.options is not None or name != ROOT:
                raise MalformedPacket("a misplaced OPT record")
            message.options = packet[start:offset]
            message.rcode |= ttl >> 24 << 4
            if length:
                read_options(message.options)
            continue
        if rclass != IN:
            continue
        if rtype in NAME_LAYOUTS:
            rdata = expand(packet, start, offset, rtype)
        elif length == ADDRESS_BYTES.get(rtype, length):
            rdata = packet[start:offset]
        else:
            raise MalformedPacket("an address has the wrong length")
        if ttl >> 31:
            ttl = 0  # RFC 2181 8
        if rtype == RRSIG:
            signatures.append((name, ttl, rdata))
        else:
            _add(sets, name, rtype, ttl, rdata)
    for name, ttl, rdata in signatures:
        covered = sets.get((name, rdata[0] << 8 | rdata[1]))
        if covered is None or covered.rtype == RRSIG:
            _add(sets, name, RRSIG, ttl, rdata)
        else:
            covered.signatures.append(rdata)
            covered.ttl = min(covered.ttl, ttl)
    for rrset in sets.values():
        if len(rrset.rdatas) > 1:
            rrset.rdatas = list(dict.fromkeys(rrset.rdatas))
        section.append(rrset)
    return offset


def _add(sets: dict[tuple[bytes, int], RRset], name: bytes, rtype: int, ttl: int, rdata: bytes) -> None:
    rrset = sets.get((name, rtype))
    if rrset is None:
        sets[name, rtype] = RRset(name, rtype, ttl, [rdata])
    else:
        rrset.rdatas.append(rdata)
        rrset.ttl = min(rrset.ttl, ttl)  # RFC 2181 5.2
