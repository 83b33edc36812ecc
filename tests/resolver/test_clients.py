"""Groups, access lists, rate limits and cookies."""

import hashlib
import time

import dns.edns
import dns.flags
import pytest

from feeds.addresses import pack
from resolver.policy import admission
from tests.resolver.rig import Rig, answer_of, data, errors, rcode

PUBLIC = 'access.allow = ["0.0.0.0/0", "::/0"]\n'
GROUPS = f"""
local.records = ["nas.home.arpa A 192.168.1.5"]
[[groups]]
name = "kids"
clients = ["192.168.2.0/24"]
deny = ["games.example"]
[[groups]]
name = "adults"
clients = ["192.168.2.9"]
token = "a-long-secret-token"
feeds = []
[[groups]]
name = "sandbox"
token = "sha256:{hashlib.sha256(b"another-secret-token").hexdigest()}"
allow_only = true
allow = ["api.example"]
"""


@pytest.mark.parametrize(
    ("address", "token", "resolved"),
    [
        ("192.168.1.1", "", {"games.example", "api.example", "nas.home.arpa"}),
        ("192.168.2.1", "", {"api.example", "nas.home.arpa"}),
        ("192.168.2.9", "", {"ads.example", "games.example", "api.example", "nas.home.arpa"}),
        (
            "192.168.1.1",
            "a-long-secret-token",
            {"ads.example", "games.example", "api.example", "nas.home.arpa"},
        ),
        ("192.168.2.1", "a-long-secret-token", {"api.example", "nas.home.arpa"}),
        ("192.168.1.1", "another-secret-token", {"api.example"}),
        ("192.168.1.1", "a-wrong-token", set()),
    ],
)
async def test_each_group_has_its_own_rules_over_one_cache(tmp_path, address, token, resolved):
    rig = Rig(tmp_path, GROUPS, ads="ads.example")
    rig.source.script["api.example"] = answer_of("api.example. CNAME cdn.example.\ncdn.example. A 192.0.2.1")
    names = ("ads.example", "games.example", "api.example", "nas.home.arpa")
    for name in names:
        await rig.ask(name, client=rig.client("192.168.2.9"))
    client = rig.client(address, "doh", token)
    assert {name for name in names if data(await rig.ask(name, client=client))} == resolved


async def test_a_schedule_starts_and_ends_under_an_open_connection(tmp_path):
    group = 'name = "kids", clients = ["127.0.0.1"], deny = ["a.example"], schedule = ["20:00-21:00"]'
    rig = Rig(tmp_path, f"groups = [{{{group}}}]")
    client = rig.client(transport="tcp")
    seen = []
    for minute in (-1, 1, 61):
        rig.clock.seconds = time.mktime((2027, 6, 1, 20, minute, 0, 0, 0, -1)) - rig.clock.wall_offset
        seen.append(rcode(await rig.ask("a.example", client=client)))
    assert seen == ["NOERROR", "NXDOMAIN", "NOERROR"]


async def test_a_rule_for_one_client_spares_the_others(tmp_path):
    rig = Rig(tmp_path, ads="||a.example^$client=192.168.1.7")
    for address, expected in (("192.168.1.8", "NOERROR"), ("192.168.1.7", "NXDOMAIN")) * 2:
        assert rcode(await rig.ask("a.example", client=rig.client(address))) == expected


async def test_a_group_can_block_lookalikes_of_its_names(tmp_path):
    settings = """
    [[groups]]
    name = "office"
    clients = ["10.0.0.0/8"]
    protected_names = ["northwind.com"]
    block_lookalikes = true
    """
    rig = Rig(tmp_path, settings)
    office = rig.client("10.0.0.1")
    assert errors(await rig.ask("n0rthwind.com", client=office)) == [(15, "lookalike: protected-names")]
    assert data(await rig.ask("www.northwind.com", client=office))
    assert data(await rig.ask("n0rthwind.com"))


@pytest.mark.parametrize(
    ("settings", "address", "allowed"),
    [
        ("", "192.168.1.1", True),
        ("", "fd00::1", True),
        ("", "2001:db8:1::7", True),
        ("", "2001:db8:2::7", False),
        ("", "203.0.113.5", False),
        (PUBLIC, "203.0.113.5", True),
        (PUBLIC + 'access.deny = ["203.0.113.0/24"]', "203.0.113.5", False),
        ('access.allow = ["10.1.0.0/16"]', "10.2.0.1", False),
    ],
)
async def test_who_may_ask(tmp_path, monkeypatch, settings, address, allowed):
    monkeypatch.setattr(admission, "attached_networks", lambda: ["2001:db8:1::1/64"])
    rig = Rig(tmp_path, settings)
    assert rcode(await rig.ask("a.example", client=rig.client(address))) == (
        "NOERROR" if allowed else "REFUSED"
    )
    assert (rig.service.admit(pack(address), "tcp") is not None) == allowed


def test_attached_networks_are_read_from_the_system():
    assert "127.0.0.1/8" in admission.attached_networks()


@pytest.mark.parametrize("anywhere", [False, True])
def test_a_token_opens_the_access_list_only_if_asked_to(tmp_path, anywhere):
    rig = Rig(tmp_path, f"access.tokens_from_anywhere = {str(anywhere).lower()}\n{GROUPS}")
    assert (rig.service.admit(pack("203.0.113.5"), "doh", "a-long-secret-token") is not None) == anywhere


async def test_strangers_on_a_public_node_see_nothing_private(tmp_path):
    private = """
    local.records = ["nas.home.arpa A 192.168.1.5"]
    forward = [{zone = "corp.example", servers = ["udp://127.0.0.3"]}]
    """
    rig = Rig(tmp_path, PUBLIC + private)
    rig.source.script["bait.example"] = answer_of(
        "bait.example. CNAME a.corp.example.\na.corp.example. A 192.0.2.3"
    )
    for name in ("nas.home.arpa", "a.corp.example", "bait.example"):
        assert data(await rig.ask(name))
        for stranger in (
            rig.client("203.0.113.5"),
            rig.service.tool_client("", trusted=False, past_ads=False),
        ):
            assert not data(await rig.ask(name, client=stranger))


async def test_the_lan_has_no_rate_limit(tmp_path):
    rig = Rig(tmp_path)
    client = rig.client("192.168.1.20")
    assert all([data(await rig.ask("a.example", client=client)) for _ in range(300)])


async def test_a_public_prefix_is_truncated_past_its_rate_unless_it_proves_its_address(tmp_path):
    rig = Rig(tmp_path, PUBLIC + "access.queries_per_second = 5")

    async def truncated(address, transport="udp", **options):
        reply = await rig.ask("a.example", client=rig.client(address, transport), **options)
        return bool(reply.flags & dns.flags.TC)

    fresh = [dns.edns.CookieOption(b"12345678", b"")]
    cookie = (await rig.ask("a.example", client=rig.client("203.0.113.1"), options=fresh)).options
    assert [await truncated(f"203.0.113.{n}") for n in range(6)] == [False] * 4 + [True] * 2
    assert not await truncated("198.51.100.1")
    assert not await truncated("203.0.113.1", "tcp")
    assert not await truncated("203.0.113.1", options=cookie)
    assert await truncated("203.0.113.2", options=cookie)
    assert await truncated("203.0.113.1", options=fresh)
    rig.clock.seconds += 1
    assert not await truncated("203.0.113.1")


async def test_the_live_view_is_off_until_asked_for_and_then_forgets(tmp_path):
    rig = Rig(tmp_path, ads="ads.example")
    await rig.ask("before.example")
    rig.service.watch_for(60)
    await rig.ask("ads.example", "AAAA")
    (row,) = rig.service.watch.rows()
    assert (row["name"], row["type"], row["client"], row["feed"]) == (
        "ads.example",
        "AAAA",
        "127.0.0.1",
        "ads-list",
    )
    rig.clock.seconds = 61
    await rig.ask("after.example")
    assert rig.service.watch.rows() == []
