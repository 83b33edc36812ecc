"""What a client's packet may hold, and what comes back."""

import asyncio
import random

import dns.edns
import dns.flags
import dns.message
import dns.opcode
import pytest

from resolver.errors import Bogus
from tests.resolver.rig import SOA, Rig, answer_of, data, errors, rcode

SIGNATURE = "RRSIG {} 13 2 300 20300101000000 20200101000000 1 example. AAAA"


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


async def test_opt_follows_each_query_on_cache_hits(rig):
    replies = [await rig.ask("www.example.com", use_edns=edns) for edns in (0, 0, False)]
    assert [reply.edns for reply in replies] == [0, 0, -1]
    assert len(rig.source.asked) == 1


async def test_each_question_is_echoed_in_its_own_case(rig):
    for name in ("wWw.ExAmPlE.com", "WWW.example.COM"):
        query = dns.message.make_query(name, "A").to_wire()
        assert (await rig.send(query))[12 : len(query)] == query[12:]
    assert rig.source.asked == ["www.example.com"]


async def test_types_that_look_like_letters_stay_apart(rig):
    await rig.ask("a.example", "TYPE65")
    await rig.ask("a.example", "TYPE97")
    assert len(rig.source.asked) == 2


async def test_options_of_one_client_reach_no_other(rig):
    options = [dns.edns.CookieOption(b"12345678", b""), dns.edns.ECSOption("198.51.100.0", 24)]
    first = await rig.ask("a.example", options=options)
    assert [(option.otype, option.client) for option in first.options] == [(10, b"12345678")]
    assert not (await rig.ask("a.example")).options


@pytest.mark.parametrize(
    ("options", "ad", "signatures"),
    [({}, False, False), ({"flags": dns.flags.AD}, True, False), ({"want_dnssec": True}, True, True)],
)
async def test_ad_and_signatures_only_for_clients_that_ask(rig, options, ad, signatures):
    records = f"a.example. A 192.0.2.1\na.example. {SIGNATURE.format('A')}"
    rig.source.script["a.example"] = answer_of(records, secure=True)
    rig.source.script["no.example"] = answer_of("", f"{SOA}\nexample. NSEC z.example. A", 3, secure=True)
    for _ in ("cold", "cached"):
        found, missing = await rig.ask("a.example", **options), await rig.ask("no.example", **options)
        assert bool(found.flags & dns.flags.AD) == bool(missing.flags & dns.flags.AD) == ad
        assert len(found.answer) == len(missing.authority) == 1 + signatures


async def test_data_fetched_with_cd_reaches_no_validating_client(rig):
    forged = answer_of("a.example. A 192.0.2.66")
    rig.source.script["a.example"] = lambda unchecked: forged if unchecked else Bogus(6, "forged")
    unchecked = await rig.ask("a.example", flags=dns.flags.RD | dns.flags.CD)
    assert data(unchecked) == ["192.0.2.66"]
    assert unchecked.flags & dns.flags.CD
    checked = await rig.ask("a.example")
    assert (rcode(checked), errors(checked), data(checked)) == ("SERVFAIL", [(6, "forged")], [])


@pytest.mark.parametrize(
    ("count", "transport", "options", "whole"),
    [
        (60, "udp", {"use_edns": False}, False),
        (60, "udp", {"payload": 1232}, True),
        (60, "udp", {"payload": 600}, False),
        (20, "udp", {"payload": 100}, True),
        (100, "udp", {"payload": 4096}, False),
        (100, "tcp", {"use_edns": False}, True),
    ],
)
async def test_truncation(rig, count, transport, options, whole):
    rig.source.script["big.example"] = answer_of(
        "\n".join(f"big.example. A 192.0.2.{n}" for n in range(count))
    )
    reply = await rig.ask("big.example", client=rig.client(transport=transport), **options)
    assert (len(data(reply)), bool(reply.flags & dns.flags.TC)) == ((count, False) if whole else (0, True))


@pytest.mark.parametrize(
    ("transport", "padded"), [("dot", True), ("doh", True), ("doq", True), ("tcp", False)]
)
async def test_padding_on_encrypted_transports(rig, transport, padded):
    for name in ("a.example", "blocked.lookfirst.test"):
        query = dns.message.make_query(name, "A", use_edns=0, pad=128)
        reply = await rig.send(query.to_wire(), rig.client(transport=transport))
        assert query.is_response(dns.message.from_wire(reply))
        assert (len(reply) == 468) == padded


@pytest.mark.parametrize(
    ("record_type", "options", "expected"),
    [
        ("A", {"use_edns": 1}, "BADVERS"),
        ("TXT", {"rdclass": "CH"}, "REFUSED"),
        ("AXFR", {}, "REFUSED"),
        ("OPT", {}, "FORMERR"),
        ("A", {"flags": dns.opcode.to_flags(dns.opcode.NOTIFY)}, "NOTIMP"),
        ("A", {"options": [dns.edns.GenericOption(10, b"short")]}, "FORMERR"),
        ("A", {"options": [dns.edns.GenericOption(65001, b"unknown")]}, "NOERROR"),
    ],
)
async def test_unusual_queries(rig, record_type, options, expected):
    await rig.ask("a.example")
    assert rcode(await rig.ask("a.example", record_type, **options)) == expected
    assert len(rig.source.asked) == 1


async def test_any_gets_one_set(rig):
    rig.source.script["a.example"] = answer_of('a.example. A 192.0.2.1\na.example. TXT "long"')
    assert data(await rig.ask("a.example", "ANY")) == ["192.0.2.1"]


async def test_a_reply_or_a_scrap_gets_silence(rig):
    reply = dns.message.make_response(dns.message.make_query("a.example", "A")).to_wire()
    assert [await rig.send(packet) for packet in (reply, reply[:14], b"", bytes(11))] == [b""] * 4


async def test_a_malformed_packet_never_raises(rig, capsys):
    generator = random.Random(1)
    rig.source.resolve = lambda *_: asyncio.sleep(0, answer_of(authority=SOA))
    seed = dns.message.make_query("www.example", "A", options=[dns.edns.CookieOption(b"12345678", b"")])
    seen = set()
    for _ in range(5000):
        packet = bytearray(seed.to_wire())
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(packet))
            packet[at : at + generator.randint(0, 2)] = generator.randbytes(generator.randint(0, 2))
        if reply := await rig.send(bytes(packet)):
            assert reply[:2] == packet[:2]
            seen.add(reply[3] & 15)
    assert seen == {0, 1, 4, 5}
    assert capsys.readouterr().err == ""


async def test_our_own_bug_gives_servfail_and_logs_no_name(rig, capsys):
    rig.source.script["private.example"] = KeyError("private.example")
    assert rcode(await rig.ask("private.example")) == "SERVFAIL"
    log = capsys.readouterr().err
    assert "KeyError" in log
    assert "private" not in log
