"""Our parser and writer, held to dnspython and dnslib."""

import contextlib

import dns.message
import dns.name
import dns.rdata
import dns.rrset
import dnslib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from resolver.wire import codes
from resolver.wire.message import parse_message
from resolver.wire.names import MalformedPacket, is_within, read_name
from resolver.wire.query import form_of, name_end
from resolver.wire.rdata import addresses_in, canonical
from resolver.wire.reply import assemble, lifetime, render

labels = st.sampled_from([b"a", b"www", b"Example", b"com", b"x.y", b"\0", b"\3com", b"\xc3\x84", b"l" * 40])
names = st.lists(labels, max_size=5).map(lambda parts: dns.name.Name([*parts, b""]))
TEMPLATES = [
    ("A", "192.0.2.{n}"),
    ("AAAA", "2001:db8::{n}"),
    ("NS", "{name}"),
    ("PTR", "{name}"),
    ("MX", "{n} {name}"),
    ("SOA", "{name} {name} {n} 2 3 4 5"),
    ("SRV", "1 2 {n} {name}"),
    ("NAPTR", '1 {n} "U" "SIP" "" {name}'),
    ("TXT", '"Text {n}"'),
    ("HTTPS", "1 {name} ipv4hint=192.0.2.{n}"),
    ("TYPE65280", "\\# 2 c00c"),
]


@st.composite
def replies(draw):
    query = dns.message.make_query(draw(names), "A", use_edns=draw(st.sampled_from([False, 0])))
    reply = dns.message.make_response(query)
    for section in (reply.answer, reply.authority):
        for owner, (kind, text) in draw(st.lists(st.tuples(names, st.sampled_from(TEMPLATES)), max_size=6)):
            rdata = dns.rdata.from_text(
                "IN", kind, text.format(n=draw(st.integers(0, 255)), name=draw(names))
            )
            rrset = reply.find_rrset(section, owner, 1, rdata.rdtype, create=True)
            rrset.add(rdata, draw(st.integers(0, 86400)))
    return query, reply


@given(replies())
def test_a_reply_reads_as_dnspython_reads_it(exchange):
    _, reply = exchange
    ours = parse_message(reply.to_wire(max_size=65535))
    assert ours.qname == reply.question[0].name.to_digestable()
    for section, theirs in ((ours.answer, reply.answer), (ours.authority, reply.authority)):
        assert [(s.name, s.rtype, s.ttl, {canonical(s.rtype, r) for r in s.rdatas}) for s in section] == [
            (s.name.to_digestable(), s.rdtype, s.ttl, {r.to_digestable() for r in s}) for s in theirs
        ]


@given(replies(), st.integers(0, 100))
def test_what_we_write_reads_back_the_same_in_both_libraries(exchange, age):
    query, reply = exchange
    parsed = parse_message(reply.to_wire(max_size=65535))
    packet = query.to_wire()
    body = render(parsed.qname, 0, parsed.answer, parsed.authority, 0, False)
    body.count_down(age)
    written = assemble(packet, name_end(packet), form_of(packet, name_end(packet)), body)
    again = dns.message.from_wire(written)
    assert query.is_response(again)
    assert (again.answer, again.authority, again.edns) == (reply.answer, reply.authority, query.edns)
    ttls = [max(0, rrset.ttl - age) for rrset in reply.answer + reply.authority]
    assert [rrset.ttl for rrset in again.answer + again.authority] == ttls
    assert lifetime(written) == min(ttls, default=0)
    assert [record.rtype for record in dnslib.DNSRecord.parse(written).rr] == [
        rrset.rdtype for rrset in reply.answer for _ in rrset
    ]


@given(replies(), st.lists(st.tuples(st.integers(0, 400), st.binary(max_size=3)), min_size=1, max_size=4))
def test_a_damaged_reply_is_refused_or_can_be_written_again(exchange, damage):
    packet = bytearray(exchange[1].to_wire(max_size=65535))
    for at, replacement in damage:
        packet[at : at + 1] = replacement
    with contextlib.suppress(MalformedPacket):
        message = parse_message(bytes(packet))
        body = render(message.qname or b"\0", 0, message.answer, [], 0, True)
        assert len(body.ttl_offsets) == sum(len(s.rdatas) + len(s.signatures) for s in message.answer)


@pytest.mark.parametrize(
    ("packet", "offset"),
    [(b"\xc0\x00", 0), (b"\1a\xc0\x00", 0), (b"\xc0\x02\0", 0), (b"\x40\0", 0), (b"\1a" * 128 + b"\0", 0)],
)
def test_pointer_loops_and_long_names_are_refused(packet, offset):
    with pytest.raises(MalformedPacket):
        read_name(packet, offset)


@given(names, names)
def test_zones_end_at_label_boundaries(name, zone):
    assert is_within(name.to_digestable(), zone.to_digestable()) == name.is_subdomain(zone)


def test_address_hints_are_found():
    rdata = dns.rdata.from_text("IN", "HTTPS", "1 a.example. alpn=h2 ipv4hint=10.0.0.1,10.0.0.2 ipv6hint=::1")
    assert addresses_in(codes.HTTPS, rdata.to_wire()) == [b"\n\0\0\1", b"\n\0\0\2", bytes(15) + b"\1"]
