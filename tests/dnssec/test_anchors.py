"""Trust anchors: how they are written, how the root's roll over (RFC 5011), and a wrong clock."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.errors import ConfigError
from resolver.dnssec.anchors import read_anchors
from resolver.dnssec.rollover import FILE_NAME
from resolver.lookup import resolver as resolver_module
from resolver.lookup.build import check_settings
from resolver.settings import DnssecSettings, ForwardSettings, UpstreamSettings
from resolver.wire import codes
from tests.dnssec.world import DAY, NOW, Key, key_set

MISSING = codes.EDE_DNSKEY_MISSING


def test_both_root_keys_are_built_in():
    assert {int.from_bytes(ds[:2], "big") for ds in read_anchors(None)[b"\0"]} == {20326, 38696}


@pytest.mark.parametrize(
    "line",
    [
        "example. IN DS 1 13 2 ABCD",
        "\ufeffEXAMPLE\t3600\tin\tds\t1 13 2 ab cd\r\n",
        "example. IN 60 DS 1 ECDSAP256SHA256 2 ( AB ; first half\n CD ) ; key id = 1",
        "example. DS 1 13 2 abcd",
    ],
)
def test_an_anchor_reads_the_same_however_it_is_typed(line):
    assert read_anchors([line, "", "; a comment"]) == {b"\7example\0": {bytes.fromhex("00010d02abcd")}}


@given(
    st.lists(
        st.sampled_from([".", "a..b", "IN", "DS", "DNSKEY", "1", "257", "99999", "-1", "ab", "(", "é", "²"])
    )
)
def test_any_anchor_line_is_read_or_refused_by_name(words):
    for line in (" ".join(words), ". DS " + " ".join(words), ". DNSKEY " + " ".join(words)):
        try:
            assert len(read_anchors([line])) <= 1
        except ConfigError as error:
            assert "dnssec.trust_anchors" in str(error)


@pytest.mark.parametrize(
    ("upstream", "dnssec", "forward", "words"),
    [
        ({}, {"trust_anchors": ("example. IN A 192.0.2.1",)}, [], "dnssec.trust_anchors"),
        ({}, {"trust_anchors": ("example. DS 1 5 2 00",)}, [], "allow_sha1"),
        ({}, {"negative_anchors": ("a b",)}, [], "dnssec.negative_anchors"),
        ({}, {"max_nsec3_iterations": 501}, [], "dnssec.max_nsec3_iterations"),
        ({"servers": ("recursive", "udp://127.0.0.1")}, {}, [], "one or the other"),
        ({"servers": ("recursive",), "root_hints": ("a.root",)}, {}, [], "upstream.root_hints"),
        ({"servers": ("recursive",), "ipv4": False, "ipv6": False}, {}, [], "upstream.ipv4"),
        ({"servers": ("gopher://127.0.0.1",)}, {}, [], "upstream.servers"),
        ({}, {}, [("corp.test", ())], "forward.servers"),
        ({}, {}, [(".", ("udp://127.0.0.1",))], "forward.zone"),
        ({}, {}, [("corp.test", ("udp://127.0.0.1",)), ("CORP.test.", ("udp://127.0.0.2",))], "twice"),
    ],
)
def test_bad_settings_are_named(upstream, dnssec, forward, words):
    with pytest.raises(ConfigError, match=words):
        rules = [ForwardSettings(zone=zone, servers=servers) for zone, servers in forward]
        check_settings(UpstreamSettings(**upstream), DnssecSettings(**dnssec), rules)


async def visit(world, state_dir, days, keys, signers, **settings):
    """Let days pass, publish this key set, and ask a newly started resolver."""
    world.clock.advance(days * DAY)
    dnskeys = key_set(*keys)
    world.say(". DNSKEY", [dnskeys, *(signer.signature(dnskeys) for signer in signers)])
    return await world.verdict(". DNSKEY", world.resolver(state_dir, **settings))


async def test_either_anchor_is_enough_beside_a_revoked_key(world, tmp_path):
    old, new = world.root, Key(".")
    both = {"trust_anchors": (old.anchor(), new.anchor())}
    assert await visit(world, tmp_path, 0, [old, new], [old], **both) == "secure"
    assert await visit(world, tmp_path, 1, [old.revoked(), new], [old.revoked(), new], **both) == "secure"
    assert await visit(world, tmp_path, 1, [old], [old], **both) == MISSING
    assert await visit(world, tmp_path, 0, [old, new], [new], **both) == "secure"
    assert await visit(world, tmp_path, 31, [old, new], [new], **both) == "secure"
    assert await visit(world, tmp_path, 0, [old], [old], **both) == MISSING


async def test_a_new_key_is_trusted_after_thirty_days(world, tmp_path):
    old, new = world.root, Key(".")
    await visit(world, tmp_path, 0, [old, new], [old])
    await visit(world, tmp_path, 29, [old, new], [old])
    assert await visit(world, tmp_path, 0, [new], [new]) == MISSING
    await visit(world, tmp_path, 1, [old, new], [old])
    assert await visit(world, tmp_path, 0, [new], [new]) == "secure"
    assert await visit(world, tmp_path, 0, [new], [new], trust_anchors=(Key(".").anchor(),)) == MISSING


async def test_a_key_that_disappears_starts_its_wait_again(world, tmp_path):
    old, new = world.root, Key(".")
    for days, keys in ((0, [old, new]), (20, [old]), (11, [old, new])):
        await visit(world, tmp_path, days, keys, [old])
    assert await visit(world, tmp_path, 0, [new], [new]) == MISSING


async def test_an_unvalidated_key_set_teaches_nothing(world, tmp_path):
    old, intruder = world.root, Key(".")
    for days in (0, 31, 1):
        assert await visit(world, tmp_path, days, [old, old.revoked(), intruder], [intruder]) == MISSING
    assert await visit(world, tmp_path, 0, [old], [old]) == "secure"


async def test_with_every_anchor_revoked_nothing_validates(world, tmp_path):
    old = world.root
    assert await visit(world, tmp_path, 0, [old.revoked()], [old.revoked()]) == MISSING
    assert await visit(world, tmp_path, 0, [old], [old]) == MISSING


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b"[]", b'{"origin": 1', b"null"])
async def test_a_damaged_state_file_is_reported_and_replaced(world, tmp_path, damage):
    (tmp_path / FILE_NAME).write_bytes(damage)
    resolver = world.resolver(tmp_path)
    assert FILE_NAME in resolver.health()["problems"][0]
    assert await world.verdict(". DNSKEY", resolver) == "secure"
    assert world.resolver(tmp_path).health()["problems"] == []


async def test_a_state_folder_that_cannot_be_written_is_reported(world, tmp_path):
    (tmp_path / "file").touch()
    resolver = world.resolver(tmp_path / "file" / "state")
    assert await world.verdict(". DNSKEY", resolver) == "secure"
    assert "cannot be saved" in resolver.health()["problems"][0]


async def test_an_idle_resolver_keeps_watching_the_root(world, tmp_path, monkeypatch):
    monkeypatch.setattr(resolver_module, "ANCHOR_CHECK_SECONDS", 0)
    new = Key(".")
    world.publish(world.root, new)
    task = asyncio.create_task(world.resolver(tmp_path).maintain())
    while len(world.asked) < 2:
        await asyncio.sleep(0)
    task.cancel()
    assert new.ds().split()[-1] in (tmp_path / FILE_NAME).read_text()


@pytest.mark.parametrize(("error", "ede"), [(-30 * DAY, 8), (400 * DAY, 7)])
async def test_a_wrong_clock_does_not_lock_out_time_servers(world, error, ede):
    world.say(
        "0.time.example. A",
        world.example.sign("0.time.example. CNAME ntp.example.", "ntp.example. A 192.0.2.1"),
    )
    world.say("1.time.example. A", Key("example.").sign("1.time.example. A 203.0.113.9"))
    world.say("www.example. A", world.example.sign("www.example. A 192.0.2.2"))
    resolver = world.resolver(time_servers=("time.example",))
    world.clock.wall = NOW + error

    answer = await world.resolve("0.time.example. A", resolver)
    assert not answer.secure and [each.ttl for each in answer.records] == [30, 30]
    assert await world.verdict("1.time.example. A", resolver) == MISSING
    assert await world.verdict("www.example. A", resolver) == ede
    assert resolver.health()["clock_suspect"] and "clock" in resolver.health()["problems"][0]

    world.clock.wall = NOW
    world.clock.advance(6)
    assert not resolver.health()["clock_suspect"]
    assert await world.verdict("www.example. A", resolver) == "secure"
    assert await world.verdict("0.time.example. A", resolver) == "secure"


async def test_keys_do_not_outlast_a_suspended_machine(world):
    resolver = world.resolver()
    world.say("www.example. A", world.example.sign("www.example. A 192.0.2.2"))
    assert await world.verdict("www.example. A", resolver) == "secure"
    world.clock.wall += 7 * DAY
    world.say("www.example. A", world.delegate(world.root, Key("example.")).sign("www.example. A 192.0.2.2"))
    assert await world.verdict("www.example. A", resolver) == "secure"


async def test_one_expired_zone_does_not_blame_the_clock(world):
    world.say("www.example. A", world.example.sign("www.example. A 192.0.2.2", expiration=NOW - 1))
    resolver = world.resolver()
    for _ in range(5):
        assert await world.verdict("www.example. A", resolver) == 7
    assert not resolver.health()["clock_suspect"]
