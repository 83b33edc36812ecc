"""The chain of trust: anchors, keys, DS records and signatures."""

import asyncio

import dns.dnssec
import dns.rdata
import dns.rrset
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from resolver.errors import Bogus
from resolver.wire import codes
from tests.dnssec.world import DAY, NOW, Key, World, key_set, renamed, rrset

WWW = "www.example. A 192.0.2.1"
SUB = "www.sub.example. A 192.0.2.1"


async def test_signed_data_is_secure_and_keys_are_fetched_once(world):
    for number in range(20):
        world.say(f"h{number}.example. A", world.example.sign(f"h{number}.example. A 192.0.2.1"))
    resolver = world.resolver()
    verdicts = await asyncio.gather(
        *(world.verdict(f"h{number}.example. A", resolver) for number in range(20))
    )
    assert verdicts == ["secure"] * 20
    assert len(world.asked) == 20 + 3


@pytest.mark.parametrize(
    ("types", "verdict"),
    [
        ("NS", "insecure"),
        ("A", codes.EDE_RRSIGS_MISSING),
        ("NS DS", codes.EDE_NSEC_MISSING),
        ("NS SOA", codes.EDE_NSEC_MISSING),
    ],
)
async def test_unsigned_data_needs_proof_of_an_unsigned_delegation(world, types, verdict):
    world.say("sub.example. A", ["sub.example. A 192.0.2.1"])
    world.deny_ds("sub.example.", types)
    assert await world.verdict("sub.example. A") == verdict


async def test_an_unsigned_denial_of_ds_proves_nothing(world):
    world.say("www.sub.example. A", [SUB])
    world.say("sub.example. DS", (), ["example. SOA ns. mail. 1 1 1 1 1", "sub.example. NSEC zz.example. NS"])
    assert await world.verdict("www.sub.example. A") == codes.EDE_NSEC_MISSING


@pytest.mark.parametrize(("flags", "verdict"), [(1, "insecure"), (0, codes.EDE_RRSIGS_MISSING)])
async def test_an_opt_out_span_stands_for_an_unsigned_delegation(world, flags, verdict):
    world.say("sub.example. A", ["sub.example. A 192.0.2.1"])
    world.say("sub.example. DS", (), world.example.nsec3({"example.": "NS SOA"}, flags=flags))
    assert await world.verdict("sub.example. A") == verdict


async def test_an_insecure_denial_keeps_its_soa_when_the_proof_has_no_ttl(world):
    world.say("sub.example. DS", (), world.example.sign(rrset("sub.example. NSEC zz.example. NS", ttl=0)))
    world.say("x.sub.example. A", (), ["sub.example. SOA ns. mail. 1 1 1 1 60"], rcode="NXDOMAIN")
    assert [each.rtype for each in (await world.resolve("x.sub.example. A")).authority] == [codes.SOA]


async def test_an_insecure_zone_costs_no_further_queries(world):
    world.deny_ds("sub.example.", "NS")
    resolver = world.resolver()
    for host in ("a", "b"):
        world.say(f"{host}.sub.example. A", [f"{host}.sub.example. A 192.0.2.1"])
        world.asked.clear()
        assert await world.verdict(f"{host}.sub.example. A", resolver) == "insecure"
    assert len(world.asked) == 1


async def test_the_key_that_matches_the_ds_must_itself_sign_the_key_set(world):
    intruder = Key("example.")
    world.publish(intruder, world.example)
    world.say("www.example. A", intruder.sign(WWW))
    assert await world.verdict("www.example. A") == codes.EDE_DNSKEY_MISSING


async def test_the_parent_must_sign_the_ds(world):
    intruder = Key("example.")
    world.say("example. DS", Key(".").sign(f"example. DS {intruder.ds()}"))
    world.publish(intruder)
    world.say("www.example. A", intruder.sign(WWW))
    assert await world.verdict("www.example. A") == codes.EDE_DNSKEY_MISSING


async def test_a_zone_cannot_sign_its_own_ds(world):
    world.say("example. DS", world.example.sign(f"example. DS {world.example.ds()}"))
    assert await world.verdict("example. DS") == codes.EDE_RRSIGS_MISSING


@pytest.mark.parametrize("signer", ["other.", "ple.", "deeper.www.example."])
async def test_the_signer_must_be_at_or_above_the_owner(world, signer):
    stranger = world.delegate(world.root, Key(signer))
    world.say("www.example. A", stranger.sign(WWW))
    world.deny_ds("www.example.", "A")
    assert await world.verdict("www.example. A") == codes.EDE_RRSIGS_MISSING


async def test_a_signer_above_the_anchor_does_not_make_a_name_insecure(world):
    world.say("www.example. A", world.root.sign(WWW))
    world.deny_ds("www.example.", "A")
    resolver = world.resolver(trust_anchors=(world.example.anchor(),))
    assert await world.verdict("www.example. A", resolver) == codes.EDE_RRSIGS_MISSING


async def test_a_wildcard_above_the_signer_is_refused(world):
    proof = world.example.sign("example. NSEC zz.example. NS SOA")
    world.say("www.example. A", renamed(world.example.sign("*. A 192.0.2.1"), "www.example."), proof)
    assert await world.verdict("www.example. A") == codes.EDE_BOGUS


async def test_more_labels_than_the_owner_has_are_refused(world):
    world.say("www.example. A", renamed(world.example.sign("a.www.example. A 192.0.2.1"), "www.example."))
    assert await world.verdict("www.example. A") == codes.EDE_BOGUS


@pytest.mark.parametrize(("ds", "ede"), [("1 200 2 " + "00" * 32, 1), ("1 13 200 00", 2)])
async def test_a_zone_is_insecure_only_if_every_ds_is_unsupported(world, ds, ede):
    world.say("www.example. A", [WWW])
    world.deny_ds("www.example.", "A")
    world.say("example. DS", world.root.sign(f"example. DS {ds}"))
    answer = await world.resolve("www.example. A")
    assert (answer.secure, answer.ede) == (False, ede)
    world.say("example. DS", world.root.sign(rrset(f"example. DS {ds}", world.example.ds())))
    assert await world.verdict("www.example. A") == codes.EDE_RRSIGS_MISSING


async def test_a_sha1_ds_counts_only_when_it_stands_alone(world):
    world.say("www.example. A", world.example.sign(WWW))
    weak = f"example. DS {world.example.ds('SHA1')}"
    world.say("example. DS", world.root.sign(weak))
    assert await world.verdict("www.example. A") == "secure"
    world.say("example. DS", world.root.sign(rrset(weak, Key("example.").ds())))
    assert await world.verdict("www.example. A") == codes.EDE_DNSKEY_MISSING


@pytest.mark.parametrize(("allow_sha1", "verdict"), [(False, "insecure"), (True, "secure")])
async def test_rsasha1_is_insecure_unless_allowed(world, allow_sha1, verdict):
    key = Key("example.", algorithm="RSASHA1", private=rsa.generate_private_key(65537, 1024))
    world.say("www.example. A", world.delegate(world.root, key).sign(WWW))
    assert await world.verdict("www.example. A", world.resolver(allow_sha1=allow_sha1)) == verdict


async def test_a_large_rsa_exponent_is_accepted(world):
    numbers = rsa.generate_private_key(65537, 1024).private_numbers()
    p, q, e = numbers.p, numbers.q, 2**61 - 1
    d = pow(e, -1, (p - 1) * (q - 1))
    private = rsa.RSAPrivateNumbers(
        p, q, d, d % (p - 1), d % (q - 1), numbers.iqmp, rsa.RSAPublicNumbers(e, p * q)
    )
    key = Key("example.", algorithm="RSASHA256", private=private.private_key())
    world.say("www.example. A", world.delegate(world.root, key).sign(WWW))
    assert await world.verdict("www.example. A") == "secure"


@pytest.mark.parametrize("algorithm", [8, 10, 13, 14, 15, 16])
async def test_a_malformed_key_fails_that_key_only(world, algorithm):
    broken = dns.rdata.from_text("IN", "DNSKEY", f"256 3 {algorithm} AAEC")
    world.publish(world.example, broken)
    records, good = world.example.sign(WWW)
    bad = dns.rrset.from_rdata(
        records.name, 300, good[0].replace(algorithm=algorithm, key_tag=dns.dnssec.key_id(broken))
    )
    world.say("www.example. A", [records, bad, good])
    assert await world.verdict("www.example. A") == "secure"
    world.say("www.example. A", [records, bad])
    assert await world.verdict("www.example. A") == codes.EDE_BOGUS


async def test_a_key_without_the_zone_bit_signs_nothing(world):
    world.say("www.example. A", world.delegate(world.root, Key("example.", flags=1)).sign(WWW))
    assert await world.verdict("www.example. A") == codes.EDE_NO_ZONE_KEY_BIT


async def test_a_time_out_is_neither_insecure_nor_remembered(world):
    resolver = world.resolver()
    world.say("www.sub.example. A", [SUB])
    failure = await world.failure("www.sub.example. A", resolver)
    assert failure.ede == codes.EDE_NO_REACHABLE_AUTHORITY and not isinstance(failure, Bogus)
    world.deny_ds("sub.example.", "NS")
    assert await world.verdict("www.sub.example. A", resolver) == "insecure"


async def test_a_broken_zone_is_spared_for_a_moment_and_then_recovers(world):
    resolver = world.resolver()
    world.say("www.example. A", world.example.sign(WWW))
    world.publish(Key("example."))
    assert await world.verdict("www.example. A", resolver) == codes.EDE_DNSKEY_MISSING
    world.publish(world.example)
    assert await world.verdict("www.example. A", resolver) == codes.EDE_DNSKEY_MISSING
    world.clock.advance(6)
    assert await world.verdict("www.example. A", resolver) == "secure"


async def test_an_insecure_verdict_ends_with_its_proof(world):
    resolver = world.resolver()
    world.say("sub.example. A", ["sub.example. A 192.0.2.1"])
    world.deny_ds("sub.example.", "NS")
    assert await world.verdict("sub.example. A", resolver) == "insecure"
    world.delegate(world.example, Key("sub.example."))
    world.clock.advance(301)
    assert await world.verdict("sub.example. A", resolver) == codes.EDE_RRSIGS_MISSING


async def test_verdicts_stay_with_the_upstreams_that_gave_them(world):
    other = World()
    for each in (world, other):
        each.say("sub.example. A", ["sub.example. A 192.0.2.1"])
    world.deny_ds("sub.example.", "NS")
    other.delegate(other.example, Key("sub.example."))
    assert await world.verdict("sub.example. A") == "insecure"
    assert await other.verdict("sub.example. A") == codes.EDE_RRSIGS_MISSING


@pytest.mark.parametrize(
    ("inception", "expiration", "verdict"),
    [
        (NOW - DAY, NOW - 1, codes.EDE_SIGNATURE_EXPIRED),
        (NOW + DAY, NOW + 2 * DAY, codes.EDE_SIGNATURE_NOT_YET_VALID),
        (NOW + 30, NOW + DAY, "secure"),
    ],
)
async def test_signatures_hold_between_their_dates(world, inception, expiration, verdict):
    world.say("www.example. A", world.example.sign(WWW, inception=inception, expiration=expiration))
    assert await world.verdict("www.example. A") == verdict


async def test_dates_wrap_around(world):
    world.clock.wall = 2**32 + 10
    dates = {"inception": 2**32 - DAY, "expiration": DAY}
    world.publish(world.root, **dates)
    world.say(". TXT", world.root.sign(". TXT later", **dates))
    assert await world.verdict(". TXT") == "secure"


@pytest.mark.parametrize(("expiration", "ttl"), [(NOW + DAY, 300), (NOW + 40, 40)])
async def test_the_ttl_is_capped_by_the_signature(world, expiration, ttl):
    signed = world.example.sign(WWW, expiration=expiration)
    for part in signed:
        part.ttl = 50_000
    world.say("www.example. A", signed)
    assert (await world.resolve("www.example. A")).records[0].ttl == ttl


async def test_letter_case_and_order_do_not_matter(world):
    _, signature = world.example.sign(rrset("example. MX 1 b.example.", "1 a.example."))
    world.say("example. MX", [rrset("EXAMPLE. MX 1 B.Example.", "1 a.EXAMPLE."), signature])
    assert await world.verdict("example. MX") == "secure"


async def test_an_anchor_works_at_any_name_as_ds_or_dnskey(world):
    island = Key("sub.example.")
    world.publish(island)
    world.deny_ds("sub.example.", "NS")
    world.say("www.sub.example. A", island.sign(SUB))
    assert await world.verdict("www.sub.example. A") == "insecure"
    for anchor in (island.anchor(), key_set(island).to_text()):
        resolver = world.resolver(trust_anchors=(world.root.anchor(), anchor))
        assert await world.verdict("www.sub.example. A", resolver) == "secure"


async def test_a_negative_anchor_exempts_its_names_down_to_the_next_anchor(world):
    island = Key("sub.example.")
    world.publish(island)
    world.say("www.example. A", [WWW])
    world.say("sub.example. A", ["sub.example. A 192.0.2.1"])
    resolver = world.resolver(
        trust_anchors=(world.root.anchor(), island.anchor()), negative_anchors=("Example.",)
    )
    assert await world.verdict("www.example. A", resolver) == "insecure"
    assert await world.verdict("sub.example. A", resolver) == codes.EDE_RRSIGS_MISSING


async def test_checking_disabled_returns_bogus_data_with_its_signatures(world):
    world.say("www.example. A", Key("example.").sign(WWW))
    answer = await world.resolve("www.example. A", checking_disabled=True)
    assert not answer.secure and answer.records[0].signatures
