"""Denials, wildcards and aliases."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.names import to_text, to_wire
from resolver.dnssec.bitmaps import Types
from resolver.wire import codes
from resolver.wire.names import MalformedPacket
from tests.dnssec.world import Key, renamed, rrset

UNPROVEN = codes.EDE_NSEC_MISSING
APEX = "example. NSEC a.example. NS SOA"
NAMES = {f"{host}example.": "A" for host in ("a.", "b.", "c.", "d.", "e.", "f.")} | {"example.": "NS SOA"}


@pytest.mark.parametrize(
    ("question", "rcode", "proofs", "verdict"),
    [
        ("m.example. A", "NXDOMAIN", [APEX, "k.example. NSEC p.example. A"], "secure"),
        ("z.example. A", "NXDOMAIN", [APEX, "k.example. NSEC example. A"], "secure"),
        ("m.example. A", "NXDOMAIN", [APEX], UNPROVEN),
        ("m.example. A", "NXDOMAIN", ["k.example. NSEC p.example. A"], UNPROVEN),
        ("m.example. A", "NXDOMAIN", ["*.example. NSEC p.example. A"], UNPROVEN),
        ("m.example. A", "NXDOMAIN", [], UNPROVEN),
        ("m.example. A", "NXDOMAIN", [APEX, "m.example. NSEC p.example. A"], UNPROVEN),
        ("m.example. A", "NOERROR", ["m.example. NSEC p.example. MX"], "secure"),
        ("m.example. A", "NOERROR", ["m.example. NSEC p.example. A"], UNPROVEN),
        ("m.example. A", "NOERROR", ["m.example. NSEC p.example. CNAME"], UNPROVEN),
        ("m.example. ANY", "NOERROR", ["m.example. NSEC p.example. MX"], UNPROVEN),
        ("m.example. A", "NOERROR", [APEX, "k.example. NSEC p.example. A"], UNPROVEN),
        # An empty non-terminal, and a wildcard without the type.
        ("m.example. A", "NOERROR", ["k.example. NSEC x.m.example. A"], "secure"),
        ("m.example. A", "NOERROR", ["*.example. NSEC p.example. MX"], "secure"),
        ("m.example. A", "NOERROR", ["*.example. NSEC p.example. A"], UNPROVEN),
        # Each side of a zone cut speaks only for itself.
        ("m.example. A", "NOERROR", ["m.example. NSEC p.example. NS"], UNPROVEN),
        ("m.example. DS", "NOERROR", ["m.example. NSEC p.example. NS"], "secure"),
        ("m.example. DS", "NOERROR", ["m.example. NSEC p.example. NS SOA"], UNPROVEN),
        ("x.m.example. A", "NXDOMAIN", ["m.example. NSEC p.example. A"], "secure"),
        ("x.m.example. A", "NXDOMAIN", ["m.example. NSEC p.example. NS DS"], UNPROVEN),
        ("x.m.example. A", "NXDOMAIN", ["m.example. NSEC p.example. DNAME"], UNPROVEN),
        ("m.example. A", "NXDOMAIN", ["example. NSEC zzz. NS SOA"], UNPROVEN),
        # Compact denial (RFC 9824).
        ("m.example. A", "NOERROR", [r"m.example. NSEC \000.m.example. RRSIG NSEC TYPE128"], "secure"),
        ("m.example. A", "NXDOMAIN", [r"m.example. NSEC \000.m.example. RRSIG NSEC TYPE128"], "secure"),
    ],
)
async def test_nsec_denials(world, question, rcode, proofs, verdict):
    world.say(question, (), world.example.soa() + world.example.sign(*proofs), rcode=rcode)
    assert await world.verdict(question) == verdict


async def test_nxdomain_for_an_empty_non_terminal_is_put_right(world):
    world.say("m.example. A", (), world.example.sign("k.example. NSEC x.m.example. A"), rcode="NXDOMAIN")
    answer = await world.resolve("m.example. A")
    assert (answer.rcode, answer.secure) == (codes.NOERROR, True)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "secure"),
        ({"iterations": 50, "salt": "abcd"}, "secure"),
        ({"flags": 1}, "insecure"),
        ({"flags": 2}, UNPROVEN),
        ({"without": "example."}, UNPROVEN),
        ({"without": "m.example."}, UNPROVEN),
        ({"without": "*.example."}, UNPROVEN),
        ({"iterations": 51}, "insecure"),
        ({"iterations": 501}, codes.EDE_NSEC3_ITERATIONS),
    ],
)
async def test_nsec3_name_errors(world, options, verdict):
    world.say(
        "m.example. A", (), world.example.soa() + world.example.nsec3(NAMES, **options), rcode="NXDOMAIN"
    )
    assert await world.verdict("m.example. A") == verdict


@pytest.mark.parametrize("types", ["NS DS", "DNAME"])
async def test_an_nsec3_at_a_delegation_or_dname_proves_nothing_below_it(world, types):
    world.say("x.a.example. A", (), world.example.nsec3(NAMES | {"a.example.": types}), rcode="NXDOMAIN")
    assert await world.verdict("x.a.example. A") == UNPROVEN


async def test_high_iterations_need_a_valid_signature_to_count_as_insecure(world):
    forged = Key("example.").nsec3(NAMES, iterations=100)
    world.say("m.example. A", (), world.example.soa() + forged, rcode="NXDOMAIN")
    assert await world.verdict("m.example. A") == codes.EDE_DNSKEY_MISSING


async def test_nsec3_records_must_share_their_parameters(world):
    mixed = world.example.nsec3(NAMES) + world.example.nsec3({"example.": "NS SOA"}, salt="ab")
    world.say("m.example. A", (), mixed, rcode="NXDOMAIN")
    assert await world.verdict("m.example. A") == codes.EDE_BOGUS


async def test_another_zones_nsec3_records_prove_nothing(world):
    other = world.delegate(world.root, Key("other."))
    world.say("m.example. A", (), world.example.soa() + other.nsec3(NAMES), rcode="NXDOMAIN")
    assert await world.verdict("m.example. A") == UNPROVEN


async def test_an_soa_that_is_no_ancestor_is_dropped(world):
    world.deny_ds("m.example.", "A")
    world.say("m.example. A", (), ["unrelated. SOA ns. mail. 1 1 1 1 1"], rcode="NXDOMAIN")
    assert await world.verdict("m.example. A") == UNPROVEN


async def test_a_negative_answer_lasts_an_hour_at_most_and_no_longer_than_its_proof(world):
    soa = world.example.sign(rrset("example. SOA ns. mail. 1 1 1 1 90000", ttl=90_000))
    for proof_ttl, expected in ((90_000, 3600), (20, 20)):
        world.say(
            "m.example. A",
            (),
            soa + world.example.sign(rrset("m.example. NSEC p.example. MX", ttl=proof_ttl)),
        )
        assert (await world.resolve("m.example. A")).authority[0].ttl == expected


@pytest.mark.parametrize(
    ("proofs", "verdict"),
    [
        (["k.example. NSEC p.example. A"], "secure"),
        ([], UNPROVEN),
        (["m.example. NSEC p.example. A"], UNPROVEN),
        (["k.example. NSEC z.m.example. A"], UNPROVEN),
    ],
)
async def test_a_wildcard_answer_needs_proof_that_nothing_is_closer(world, proofs, verdict):
    expanded = renamed(world.example.sign("*.example. A 192.0.2.1"), "x.m.example.")
    world.say("x.m.example. A", expanded, world.example.sign(*proofs))
    assert await world.verdict("x.m.example. A") == verdict


async def test_an_nsec_from_a_wildcard_proves_nothing(world):
    world.say("m.example. A", (), renamed(world.example.sign("*.example. NSEC p.example. MX"), "m.example."))
    assert await world.verdict("m.example. A") == codes.EDE_BOGUS


async def test_the_weakest_alias_sets_the_verdict(world):
    world.deny_ds("sub.example.", "NS")
    first = world.example.sign("a.example. CNAME b.sub.example.")
    last = world.example.sign("c.example. A 192.0.2.1")
    world.say("a.example. A", [*first, "b.sub.example. CNAME c.example.", *last])
    assert await world.verdict("a.example. A") == "insecure"
    world.say(
        "a.example. A", [*first, "b.sub.example. CNAME c.example.", "c.example. A 203.0.113.9", last[1]]
    )
    assert await world.verdict("a.example. A") == codes.EDE_BOGUS


async def test_an_unfinished_chain_is_followed(world):
    world.say("a.example. A", world.example.sign("a.example. CNAME b.example."))
    world.say("b.example. A", world.example.sign("b.example. A 192.0.2.1"))
    answer = await world.resolve("a.example. A")
    assert answer.secure and [each.rtype for each in answer.records] == [codes.CNAME, codes.A]


async def test_a_cname_that_does_not_fit_its_dname_is_bogus(world):
    answer = world.example.sign("old.example. DNAME new.example.", "evil.example. A 203.0.113.9")
    world.say("x.old.example. A", [*answer, "x.old.example. CNAME evil.example."])
    assert await world.verdict("x.old.example. A") == codes.EDE_BOGUS


async def test_the_cname_of_a_dname_is_made_anew(world):
    world.say("x.old.example. A", world.example.sign("old.example. DNAME new.example."))
    world.say("x.new.example. A", world.example.sign("x.new.example. A 192.0.2.1"))
    answer = await world.resolve("x.old.example. A")
    assert answer.secure and answer.records[1].rdatas == [to_wire("x.new.example")]
    assert [to_text(each.name) for each in answer.records] == [
        "old.example",
        "x.old.example",
        "x.new.example",
    ]


async def test_records_beside_a_dname_are_checked_too(world):
    world.say(
        "b.example. ANY", [*world.example.sign("b.example. DNAME c.example."), "b.example. A 203.0.113.9"]
    )
    world.deny_ds("b.example.", "DNAME")
    assert await world.verdict("b.example. ANY") == codes.EDE_RRSIGS_MISSING


async def test_records_off_the_chain_are_dropped(world):
    extras = [
        "bank.example. A 203.0.113.9",
        "www.example. MX 1 evil.test.",
        "other.example. DNAME evil.test.",
    ]
    world.say(
        "www.example. A", world.example.sign("www.example. A 192.0.2.1") + extras, ["example. NS evil.test."]
    )
    answer = await world.resolve("www.example. A")
    assert answer.secure and len(answer.records) == 1 and not answer.authority


@given(st.sets(st.integers(0, 65535), max_size=20))
def test_a_bitmap_holds_its_types_and_no_others(types):
    rdata = rrset(f". NSEC . {' '.join(f'TYPE{each}' for each in types - {0})}")[0].to_wire()
    bitmap = Types(rdata[1:])
    near = {each + step for each in types for step in (-1, 0, 1, 8, 256)}
    assert {each for each in near if each > 0 and each in bitmap} == types - {0}


@pytest.mark.parametrize("bitmap", [b"\0", b"\0\2\1", b"\0\x21" + bytes(33), b"\1\1\1\0\1\1", b"\0\0" * 3])
def test_a_malformed_bitmap_is_refused(bitmap):
    with pytest.raises(MalformedPacket):
        Types(bitmap)
