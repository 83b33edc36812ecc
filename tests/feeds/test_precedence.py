import time

import dns.rdata
import pytest

from feeds.addresses import pack
from feeds.errors import ConfigError
from feeds.names import to_wire
from feeds.schedule import Schedule
from feeds.settings import DEFAULT_FEEDS, FeedSettings, FilterSettings, GroupSettings, check_together
from tests.feeds.lists import AAAA, TXT, A, action, blocks

NAME = "a.b.example"


@pytest.mark.parametrize(
    ("feeds", "operator", "expected"),
    [
        ([("ads", NAME), ("threat", "b.example")], {}, "block threat1"),
        ([("ads", NAME), ("threat", r"/^a\./")], {}, "block threat1"),
        ([("ads", NAME), ("tracking", NAME)], {}, "block ads0"),
        ([("ads", NAME), ("ads", "@@||b.example^")], {}, "allow ads1"),
        ([("ads", NAME), ("allow", "b.example")], {}, "allow allow1"),
        ([("threat", NAME), ("allow", NAME)], {}, "block threat0"),
        ([("threat", NAME), ("ads", f"@@||{NAME}^$important")], {}, "block threat0"),
        ([("threat", NAME), ("threat", f"@@||{NAME}^")], {}, "block threat0"),
        ([("threat", NAME), ("ads", f"||{NAME}^$badfilter")], {}, "block threat0"),
        ([("threat", NAME), ("ads", f"||{NAME}^$dnsrewrite=192.0.2.1")], {}, "block threat0"),
        ([("threat", f"||{NAME}^$dnsrewrite=192.0.2.1")], {}, "block threat0"),
        ([("threat", f"b.example\n@@||{NAME}^")], {}, None),
        ([("threat", f"b.example\n@@||{NAME}^"), ("ads", NAME)], {}, "block ads1"),
        ([("ads", f"||b.example^$important\n@@||{NAME}^")], {}, "block ads0"),
        ([("ads", f"||{NAME}^$important\n@@||b.example^$important")], {}, "allow ads0"),
        ([("ads", f"||{NAME}^"), ("ads", f"||{NAME}^$badfilter")], {}, None),
        ([("ads", f"||b.example^\n||{NAME}^$badfilter")], {}, "block ads0"),
        ([("ads", f"||{NAME}^$important\n||{NAME}^$badfilter")], {}, "block ads0"),
        ([("ads", f"{NAME}\n@@||b.example^\n@@||b.example^$badfilter")], {}, "block ads0"),
        ([("ads", "/^a\\./\n/^a\\./$badfilter")], {}, None),
        ([("ads", "||*.example^$denyallow=b.example|c.example")], {}, None),
        ([("ads", "||*.example^$denyallow=ab.example")], {}, "block ads0"),
        ([("ads", "*$denyallow=com|net")], {}, "block ads0"),
        ([("ads", f"||{NAME}^$dnsrewrite=192.0.2.1\n@@||b.example^$dnsrewrite")], {}, None),
        ([("new-domain", NAME), ("shortener", NAME), ("abused-tld", "example")], {}, None),
        ([("threat", NAME)], {"allow": ("example",)}, "allow operator"),
        ([("allow", NAME)], {"deny": ("example",)}, "block operator"),
        ([("ads", NAME)], {"deny": (f"||{NAME}^$badfilter",)}, None),
        ([], {"allow": (NAME,), "deny": ("b.example",)}, "allow operator"),
        ([], {"allow": ("b.example",), "deny": (NAME,)}, "block operator"),
        ([], {"allow": (NAME,), "deny": (NAME,)}, "block operator"),
        ([], {"allow": (f"|{NAME}^",), "deny": (NAME,)}, "allow operator"),
        ([], {"allow": (r"/^[a-c]\.b\.example$/",), "deny": ("b.example",)}, "allow operator"),
        ([], {"allow": ("b.example",), "deny": (r"/^a\./",)}, "allow operator"),
        ([], {"allow": ("||example^$important",), "deny": (NAME,)}, "allow operator"),
        ([], {"deny": ("https://B.example/page",)}, "block operator"),
        ([], {"deny": ("|b.example^",)}, None),
    ],
)
def test_precedence(lists, feeds, operator, expected):
    for category, text in feeds:
        lists.add(text, category)
    rules = lists.filter(**operator)
    found = action(rules, NAME)
    assert (found and f"{found} {rules.decide(to_wire(NAME), A).feed}") == expected


def test_the_narrower_network_of_the_operator_wins(lists):
    rules = lists.filter(deny=("192.0.2.0/24",), allow=("192.0.2.8/29",))
    assert [rules.decide_address(pack(f"192.0.2.{n}")).action for n in (7, 8)] == ["block", "allow"]


def test_rules_for_some_record_types(lists):
    lists.add("||only.example^$dnstype=AAAA|txt\n||but.example^$dnstype=~A")
    for name in ("only.example", "but.example"):
        assert [blocks(lists.filter(), name, rtype) for rtype in (A, AAAA, TXT)] == [False, True, True]


def test_rules_for_some_clients(lists):
    lists.add("||tv.example^$client=10.0.0.0/24|~10.0.0.9|'Kids\\' room'")
    policy = lists.policy([GroupSettings(name="Kids' room")])
    rules = policy.filter()
    clients = [pack(text) for text in ("10.0.0.1", "10.0.0.2", "10.0.0.9", "10.0.1.1")]
    assert [blocks(rules, "tv.example", A, client) for client in clients] == [True, True, False, False]
    assert rules.client_specific
    keys = [rules.client_key(client) for client in clients]
    assert keys[0] == keys[1] != keys[2]
    assert blocks(policy.filter("Kids' room"), "tv.example", A, clients[3])


@pytest.mark.parametrize(
    ("values", "rcode", "records"),
    [
        (["192.0.2.1", "2001:db8::1"], 0, ["A 192.0.2.1", "AAAA 2001:db8::1"]),
        (["Other.example"], 0, ["CNAME other.example."]),
        (["NOERROR;MX;10 mail.example"], 0, ["MX 10 mail.example."]),
        (["NOERROR;TXT;a\\, b"], 0, ['TXT "a, b"']),
        (["NOERROR;HTTPS;1 . alpn=h3"], 0, ['HTTPS 1 . alpn="h3"']),
        (["NOERROR;;"], 0, []),
        (["192.0.2.1", "REFUSED"], 5, []),
    ],
)
def test_rewrites(lists, values, rcode, records):
    lists.add("".join(f"||{NAME}^$dnsrewrite={value}\n" for value in values))
    expected = [dns.rdata.from_text("IN", *text.split(" ", 1)) for text in records]
    decision = lists.filter().decide(to_wire(NAME), A)
    assert decision.rewrite == (rcode, tuple((rdata.rdtype, rdata.to_wire()) for rdata in expected))


def test_the_engine_sees_every_feed_even_under_an_operators_exception(lists):
    for category in ("ads", "new-domain", "threat"):
        lists.add("b.example", category)
    lists.add("||*.example^$denyallow=b.example", "abused-tld")
    rules = lists.policy([GroupSettings(name="open", feeds=())], allow=(NAME,)).filter("open")
    assert [hit.category for hit in rules.hits(NAME)] == ["allow", "threat", "ads", "new-domain"]
    assert rules.hits("c.example") == [("abused-tld3", "abused-tld", "||*.example^$denyallow=b.example")]


def test_looking_past_ads_still_meets_every_other_block(lists):
    lists.add("ads.example\nboth.example\n/^pixel\\./")
    lists.add("both.example", "gambling")
    rules = lists.filter(deny=("own.example",)).past_ads()
    names = ("ads.example", "pixel.example", "both.example", "own.example")
    assert [blocks(rules, name) for name in names] == [False, False, True, True]


def test_a_group_has_its_own_feeds_and_adds_to_the_operators_rules(lists):
    lists.add("ads.example")
    lists.add("new.example", "new-domain")
    lists.add("adult.example", "adult", name="grown-up", groups_only=True)
    kids = GroupSettings(name="kids", feeds=("new-domain", "grown-up"), deny=("games.example",))
    policy = lists.policy([kids], deny=("all.example",))
    names = ["ads.example", "new.example", "adult.example", "games.example", "all.example"]
    assert [name for name in names if blocks(policy.filter(), name)] == ["ads.example", "all.example"]
    assert [name for name in names if blocks(policy.filter("kids"), name)] == names[1:]


def test_an_allow_only_group_resolves_its_own_names_and_nothing_else(lists):
    lists.add("@@||feed.example^\n||rewritten.example^$dnsrewrite=192.0.2.1")
    sandbox = GroupSettings(name="sandbox", allow_only=True, allow=("api.example",))
    policy = lists.policy([sandbox], allow=("everyone.example",), deny=("old.api.example",))
    for rules in (policy.filter("sandbox"), policy.filter("sandbox").past_ads()):
        assert action(rules, "v2.api.example") == "allow"
        for name in ("feed", "rewritten", "everyone", "old.api", "other"):
            assert blocks(rules, f"{name}.example")
        assert blocks(rules, ".")


def moment(day, clock):
    """Local time in a week whose Monday is day 0."""
    return time.mktime((2026, 1, 5 + day, *map(int, clock.split(":")), 0, 0, 0, -1))


@pytest.mark.parametrize(
    ("period", "inside", "outside"),
    [
        ("mon-fri 08:00-16:00", [(0, "08:00"), (4, "15:59")], [(0, "07:59"), (4, "16:00"), (5, "12:00")]),
        ("Sunday 21:00 – 7:00", [(6, "23:00"), (0, "06:59")], [(6, "06:00"), (0, "21:00")]),
        ("fri-mon, wed", [(6, "00:00"), (2, "23:59")], [(1, "00:00"), (3, "12:00")]),
        ("00:00-24:00", [(3, "23:59")], []),
        ("weekends", [(5, "09:00")], [(4, "23:59")]),
    ],
)
def test_outside_its_schedule_a_group_gets_the_default_rules(lists, period, inside, outside):
    policy = lists.policy([GroupSettings(name="kids", deny=(NAME,), schedule=(period,))])
    assert all(blocks(policy.filter("kids", moment(*when)), NAME) for when in inside)
    assert all(policy.filter("kids", moment(*when)) is policy.filter() for when in outside)


def test_the_version_follows_lists_and_rules(lists):
    path = lists.add("a.example")
    first = lists.policy().version
    assert lists.policy().version == first != lists.policy(deny=(NAME,)).version
    path.write_text("b.example")
    assert lists.policy().version != first


PRO = FeedSettings(name="hagezi-pro")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FeedSettings(name="hagezi-por"), "nearest there is hagezi-pro"),
        (lambda: FeedSettings(name="x", source=("x",), category="threats"), "use one of threat"),
        (lambda: FeedSettings(name="x", source=("ftp://x.example/KEY",)), "https://"),
        (lambda: FilterSettings(deny=("a b.example",)), "filter.deny: .* contains ' '"),
        (lambda: FilterSettings(deny=("@@||a.example^",)), "move it to allow"),
        (lambda: FilterSettings(allow=("||a.example^$script",)), "filter.allow: .*browsers"),
        (lambda: FilterSettings(allow=("",)), "filter.allow"),
        (lambda: FilterSettings(block_mode="drop"), "nxdomain, null, refused"),
        (lambda: GroupSettings(name="g", clients=("laptop",)), "group 'g': clients"),
        (lambda: GroupSettings(name="g", token="a/b"), "token"),
        (lambda: Schedule(["mon 8-16"]), "mon-fri 08:00-16:00"),
        (lambda: Schedule(["25:00-26:00"]), "not a period"),
        (lambda: check_together([PRO, PRO], []), "two feeds"),
        (lambda: check_together([PRO], [GroupSettings(name="g", feeds=("pro",))]), "nearest is hagezi-pro"),
        (
            lambda: check_together([], [GroupSettings(name=n, clients=("::1",)) for n in "ab"]),
            "keep it in one",
        ),
        (lambda: check_together([], [GroupSettings(name=n, token="t") for n in "ab"]), "same token"),
    ],
)
def test_a_bad_setting_gets_its_key_and_the_remedy(make, message):
    with pytest.raises(ConfigError, match=message):
        make()


def test_the_defaults_cover_blocking_and_link_verdicts_from_mirrors_over_tls():
    wanted = {"ads", "threat", "new-domain", "high-entropy", "shortener", "abused-tld", "clearurls"}
    assert {feed.category for feed in DEFAULT_FEEDS} == wanted
    assert all(len(feed.source) > 1 for feed in DEFAULT_FEEDS)
    assert all(url.startswith("https://") for feed in DEFAULT_FEEDS for url in feed.source)
