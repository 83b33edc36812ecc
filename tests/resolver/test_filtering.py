import asyncio

import dns.flags
import pytest

from resolver.errors import Bogus
from tests.resolver.rig import Rig, answer_of, data, errors, rcode

ADS = [(15, "ads: ads-list")]
THREAT = [(15, "threat: threat-list")]
ALIASED = "shop.example. CNAME Cdn.Tracker.example.\ncdn.tracker.example. A 192.0.2.9"


@pytest.mark.parametrize("record_type", ["A", "AAAA", "HTTPS", "SVCB", "TXT", "MX", "ANY", "TYPE65280"])
async def test_a_block_covers_every_type_and_sends_nothing(tmp_path, record_type):
    rig = Rig(tmp_path, ads="ads.example.com")
    reply = await rig.ask("x.ADS.example.com", record_type, want_dnssec=True)
    assert (rcode(reply), errors(reply), reply.answer, reply.authority) == ("NXDOMAIN", ADS, [], [])
    assert not reply.flags & dns.flags.AD
    assert rig.source.asked == []
    assert rig.service.counters.blocked_by_feed == {"ads-list": 1}


@pytest.mark.parametrize(
    ("mode", "record_type", "expected"),
    [
        ("nxdomain", "A", ("NXDOMAIN", [])),
        ("null", "A", ("NOERROR", ["0.0.0.0"])),
        ("null", "AAAA", ("NOERROR", ["::"])),
        ("null", "HTTPS", ("NOERROR", [])),
        ("refused", "A", ("REFUSED", [])),
    ],
)
async def test_block_modes_and_never_the_address_in_a_hosts_list(tmp_path, mode, record_type, expected):
    rig = Rig(tmp_path, f'filter.block_mode = "{mode}"', ads="203.0.113.9 ads.example.com")
    reply = await rig.ask("ads.example.com", record_type)
    assert (rcode(reply), data(reply), errors(reply)) == (*expected, ADS)


async def test_a_newly_listed_name_is_blocked_at_once_cached_or_in_flight(tmp_path):
    rig = Rig(tmp_path, ads="other.example")
    client = rig.client()
    assert data(await rig.ask("a.example", client=client)) == data(await rig.ask("a.example", client=client))
    gate = rig.source.hold("b.example")
    in_flight = asyncio.create_task(rig.ask("b.example", client=client))
    await asyncio.sleep(0)
    rig.reload(ads="a.example\nb.example")
    gate.set()
    assert errors(await rig.ask("a.example", client=client)) == errors(await in_flight) == ADS


@pytest.mark.parametrize(
    ("settings", "lists", "expected"),
    [
        ("", {"ads": "tracker.example"}, ADS),
        ("", {"threat": "192.0.2.9"}, THREAT),
        ('filter.allow = ["shop.example"]', {"ads": "tracker.example"}, []),
        ('filter.allow = ["shop.example"]', {"threat": "192.0.2.9"}, []),
        ('filter.allow = ["tracker.example"]', {"ads": "tracker.example"}, []),
        ("", {"ads": "||tracker.example^\n@@||shop.example^"}, []),
        ("", {"ads": "@@||shop.example^", "threat": "tracker.example"}, THREAT),
        ("", {"ads": "tracker.example", "threat": "192.0.2.9"}, THREAT),
    ],
)
async def test_alias_targets_and_addresses_are_judged(tmp_path, settings, lists, expected):
    rig = Rig(tmp_path, settings, **lists)
    rig.source.script["shop.example"] = answer_of(ALIASED)
    for _ in ("cold", "cached"):
        reply = await rig.ask("shop.example")
        assert (errors(reply), rcode(reply)) == (expected, "NXDOMAIN" if expected else "NOERROR")


@pytest.mark.parametrize(
    ("record", "blocked"),
    [
        ("A 192.168.1.1", True),
        ("A 127.0.0.1", True),
        ("A 0.0.0.0", True),
        ("AAAA ::ffff:10.0.0.1", True),
        ("AAAA fd00::1", True),
        ("HTTPS 1 . ipv4hint=192.0.2.1,10.0.0.1", True),
        ("SVCB 1 . ipv6hint=fe80::1", True),
        ("A 192.0.2.1", False),
    ],
)
async def test_rebinding(tmp_path, record, blocked):
    settings = """
    filter.rebind_allow = ["media.example"]
    forward = [{zone = "corp.example", servers = ["udp://127.0.0.3"]}]
    """
    rig = Rig(tmp_path, settings)
    for name in ("public.example", "tv.media.example", "nas.corp.example"):
        rig.source.script[name] = answer_of(f"{name}. {record}")
        reply = await rig.ask(name, record.split()[0])
        assert errors(reply) == ([(15, "rebinding: built-in")] if blocked and "public" in name else [])


async def test_the_canary_and_the_test_name_are_nxdomain_whatever_the_list_and_mode(tmp_path):
    settings = 'filter = {block_mode = "null", allow = ["lookfirst.test"]}'
    rig = Rig(tmp_path, settings, ads="use-application-dns.net")
    for name in ("use-application-dns.net", "blocked.lookfirst.test"):
        reply = await rig.ask(name)
        assert (rcode(reply), errors(reply)[0][0]) == ("NXDOMAIN", 15)


async def test_the_icloud_rule_is_named_and_can_be_beaten(tmp_path):
    rig = Rig(tmp_path)
    assert errors(await rig.ask("mask.icloud.com")) == [(15, "icloud-relay: built-in")]
    for settings in ('filter.allow = ["mask.icloud.com"]', "filter.block_icloud_relay = false"):
        rig.reload(settings)
        assert data(await rig.ask("mask.icloud.com")) == ["192.0.2.1"]


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("www.google.com", "forcesafesearch.google.com."),
        ("google.co.uk", "forcesafesearch.google.com."),
        ("www.google.com.au", "forcesafesearch.google.com."),
        ("m.youtube.com", "restrict.youtube.com."),
        ("mail.google.com", "192.0.2.1"),
        ("google.example", "192.0.2.1"),
    ],
)
async def test_safe_search(tmp_path, name, target):
    rig = Rig(tmp_path, "filter.safe_search = true")
    for _ in ("cold", "cached"):
        found = data(await rig.ask(name))
        assert (found[0], found[-1]) == (target, "192.0.2.1")


async def test_a_rewritten_answer_has_no_ad_and_a_bogus_target_still_fails(tmp_path):
    rig = Rig(tmp_path, "filter.safe_search = true")
    rig.source.script["strict.bing.com"] = answer_of("strict.bing.com. A 192.0.2.5", secure=True)
    rig.source.script["restrict.youtube.com"] = Bogus(6, "forged")
    assert not (await rig.ask("www.bing.com", want_dnssec=True)).flags & dns.flags.AD
    assert errors(await rig.ask("www.youtube.com")) == [(6, "forged")]


@pytest.mark.parametrize(
    ("rewrite", "record_type", "expected"),
    [
        ("192.0.2.7", "A", ("NOERROR", ["192.0.2.7"])),
        ("192.0.2.7", "AAAA", ("NOERROR", [])),
        ("other.example", "A", ("NOERROR", ["other.example.", "192.0.2.1"])),
        ("REFUSED", "A", ("REFUSED", [])),
    ],
)
async def test_dnsrewrite_rules(tmp_path, rewrite, record_type, expected):
    rig = Rig(tmp_path, other=f"||a.example^$dnsrewrite={rewrite}")
    reply = await rig.ask("a.example", record_type)
    assert (rcode(reply), data(reply)) == expected


async def test_a_pause_ends_by_itself_and_tools_ignore_it(tmp_path):
    rig = Rig(tmp_path, "filter.paused_until = 1_800_000_100", ads="ads.example")
    device, tool = rig.client(), rig.service.tool_client("", trusted=True, past_ads=False)
    assert data(await rig.ask("ads.example", client=device)) == ["192.0.2.1"]
    assert errors(await rig.ask("ads.example", client=tool)) == ADS
    rig.clock.seconds = 101
    assert errors(await rig.ask("ads.example", client=device)) == ADS


async def test_a_tool_may_pass_ads_but_not_threats_and_opens_nothing_for_devices(tmp_path):
    rig = Rig(tmp_path, ads="ads.example", threat="bad.example")
    tool = rig.service.tool_client("", trusted=True, past_ads=True)
    assert data(await rig.ask("ads.example", client=tool)) == ["192.0.2.1"]
    assert errors(await rig.ask("bad.example", client=tool)) == THREAT
    assert errors(await rig.ask("ads.example")) == ADS
