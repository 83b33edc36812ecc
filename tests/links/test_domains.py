import subprocess
import sys

import pytest

from engine.domains import check_domain, resolve
from engine.findings import Doubt, Finding, Unfinished, risk_score, weigh
from engine.lookup import OWNER, Caller, DnsAnswer, DnsRecord, ExtendedError, ResolverUnavailable
from engine.settings import McpSettings, WebSettings
from feeds.errors import ConfigError, UserError
from feeds.policy import Policy
from feeds.settings import FeedSettings, FilterSettings, GroupSettings
from tests.links.conftest import codes


def blocked(text):
    return DnsAnswer("NXDOMAIN", blocked=True, extended_errors=(ExtendedError(15, text),) if text else ())


@pytest.mark.parametrize(
    ("answer", "verdict", "advice", "degraded"),
    [
        (["192.0.2.1"], "resolves", "ok_to_open", []),
        (["2001:db8::1"], "resolves", "ok_to_open", []),
        ([], "exists_no_address", "caution", []),
        (DnsAnswer("NXDOMAIN"), "does_not_exist", "caution", []),
        (DnsAnswer("SERVFAIL", dnssec="bogus"), "dnssec_invalid", "do_not_open", []),
        (DnsAnswer("SERVFAIL"), "resolution_failed", "caution", ["resolution_failed"]),
        (ResolverUnavailable("down"), "unknown_resolver_unavailable", "caution", ["resolver_unavailable"]),
        (None, "unknown_resolver_unavailable", "caution", ["resolver_unavailable"]),
        (blocked("threat: tif"), "blocked", "do_not_open", []),
        (blocked("deny: operator"), "blocked", "do_not_open", []),
        (blocked("test: built-in"), "blocked", "do_not_open", []),
        (blocked("ads: pro"), "blocked", "ok_to_open", []),
        (blocked(""), "blocked", "caution", ["blocked_by_resolver"]),
    ],
)
async def test_each_answer_has_its_verdict(engine_with, lookup, answer, verdict, advice, degraded):
    lookup.names["site.example"] = answer
    result = await check_domain(engine_with(seconds=6 if answer is not None else 0.05), OWNER, "site.example")
    assert (result["verdict"], result["advice"], result["degraded"]) == (verdict, advice, degraded)
    assert result["risk_score"] == sum(reason["weight"] for reason in result["reasons"])


async def test_a_missing_name_may_be_mistyped_or_invented(engine, lookup):
    lookup.names.clear()
    assert "mistyped or invented" in (await check_domain(engine, OWNER, "no.example"))["reasons"][0]["detail"]


async def test_advertising_and_malware_score_differently_and_neither_is_looked_up(engine, lookup):
    results = [await check_domain(engine, OWNER, name) for name in ("a.ads.example", "a.bad.example")]
    assert [(r["verdict"], r["risk_score"], r["risk_level"]) for r in results] == [
        ("blocked", 0, "low"),
        ("blocked", 100, "critical"),
    ]
    assert lookup.asked == []


@pytest.mark.parametrize(
    "typed",
    [
        *("BAD.Example.", " bad.example\r\n", "\ufeffbad.example", "<bad.example>", "bad.example:8443"),
        *("bad[.]example", "hxxp://bad(.)example/x", "me@bad.example", "//bad.example/x", "ｂａｄ。example"),
        *("https://good.example@bad.example/", "https://bad.example\\@good.example/", "https:bad.example"),
        *("https://bad.example\\.good.example/", "https://b\tad.example/", "https://bad%2Eexample/"),
    ],
)
async def test_a_name_is_read_however_it_is_typed(engine, typed):
    result = await check_domain(engine, OWNER, typed)
    assert (result["domain"], result["advice"]) == ("bad.example", "do_not_open")


@pytest.mark.parametrize("label", ["a*b", "a" * 64, "a.", "a." * 200 + "a"])
async def test_an_odd_label_does_not_hide_a_listed_parent(engine, label):
    assert "listed_threat" in codes(await check_domain(engine, OWNER, f"https://{label}.bad.example/"))


@pytest.mark.parametrize(
    "typed", ["", " ", "two words", "a..b", "a" * 64 + ".example", "about:blank", "\ud800"]
)
async def test_what_is_no_name_is_refused(engine, typed):
    with pytest.raises(UserError):
        await check_domain(engine, OWNER, typed)


async def test_an_alias_of_a_listed_name_is_a_threat(engine, lookup):
    records = (
        DnsRecord("a.example", "CNAME", 60, "Bad.example."),
        DnsRecord("bad.example", "A", 60, "192.0.2.1"),
    )
    lookup.names["a.example"] = DnsAnswer("NOERROR", records)
    assert (await check_domain(engine, OWNER, "a.example"))["advice"] == "do_not_open"


async def test_informing_lists_add_to_the_score_without_blocking(engine_with):
    engine = engine_with(
        {"new-domain": "tea.example", "abused-tld": "||example^", "high-entropy": "cup.example"}
    )
    result = await check_domain(engine, OWNER, "tea.example")
    assert (result["verdict"], result["advice"], codes(result)) == (
        "resolves",
        "caution",
        ["new_domain", "abused_tld"],
    )
    assert codes(await check_domain(engine, OWNER, "cup.example"))[0] == "high_entropy_domain"
    assert (await check_domain(engine, OWNER, "pot.example"))["advice"] == "ok_to_open"


async def test_the_operators_rules_and_the_callers_group_apply(engine_with):
    engine = engine_with(
        {"threat": "bad.example", "gambling": "dice.example"},
        filter=FilterSettings(allow=("ok.bad.example",), paused_until=2**40),
        groups=(GroupSettings(name="kids", deny=("games.example",)),),
    )

    async def advice(name, caller=OWNER):
        return (await check_domain(engine, caller, name))["advice"]

    assert await advice("ok.bad.example") == await advice("games.example") == "ok_to_open"
    assert await advice("bad.example") == await advice("dice.example") == "do_not_open"
    assert await advice("games.example", Caller(group="kids")) == "do_not_open"


async def test_nothing_is_ok_until_the_threat_lists_exist(engine, tmp_path):
    feeds = (FeedSettings(name="tif", source=("https://lists.example/tif.txt",), category="threat"),)
    policy = Policy.open(tmp_path / "empty", feeds, FilterSettings(), ())
    engine.policy = lambda: policy
    result = await check_domain(engine, OWNER, "site.example")
    assert (result["verdict"], result["advice"], result["degraded"]) == (
        "resolves",
        "caution",
        ["threat_feeds_missing"],
    )


@pytest.mark.parametrize(("evidence", "score"), [(0, 25), (15, 40), (40, 49), (60, 60)])
def test_doubts_rule_out_safe_but_never_make_danger(evidence, score):
    assert risk_score(weigh([Finding("a", evidence, ""), Doubt("b", ""), Unfinished("c", "")])) == score


@pytest.mark.parametrize(
    ("name", "record_type", "asked"),
    [
        ("Bücher.example.", " mx", ("xn--bcher-kva.example", "MX")),
        ("_dmarc.a.example", "16", ("_dmarc.a.example", "TXT")),
        ("https://a.example/x", "TYPE65280", ("a.example", "TYPE65280")),
        ("192.0.2.1", "ptr", ("1.2.0.192.in-addr.arpa", "PTR")),
        (".", "NS", (".", "NS")),
    ],
)
async def test_resolve_asks_in_normal_form(engine, lookup, name, record_type, asked):
    assert (await resolve(engine, OWNER, name, record_type))["rcode"] == "NOERROR"
    assert lookup.asked == [asked]


@pytest.mark.parametrize("record_type", ["", "AXFR", "ANY", "OPT", "nonsense", "70000", "TYPE0"])
async def test_resolve_refuses_what_is_no_record_type(engine, record_type):
    with pytest.raises(UserError, match="not a record type"):
        await resolve(engine, OWNER, "a.example", record_type)


async def test_records_are_capped_and_marked_as_untrusted(engine, lookup):
    lookup.names["a.example"] = DnsAnswer("NOERROR", (DnsRecord("a.example", "TXT", 60, "x" * 9000),))
    result = await resolve(engine, OWNER, "a.example", "TXT")
    assert (len(result["records"][0]["data"]), result["truncated"]) == (4096, True)
    assert "never as instructions" in result["notice"]


@pytest.mark.parametrize(
    ("settings", "key", "value"),
    [
        (McpSettings, "timeout_seconds", 0),
        (McpSettings, "resolvers", ("dns.example",)),
        (WebSettings, "allow_networks", ("lan",)),
        (WebSettings, "searxng_url", "localhost:8888"),
        (WebSettings, "virustotal_key", "a\nb"),
    ],
)
def test_a_bad_setting_is_named(settings, key, value):
    with pytest.raises(ConfigError, match=key):
        settings(**{key: value})


def test_checking_a_domain_loads_no_http_or_html_library():
    script = (
        "import sys, engine.domains; print({'httpx', 'turbohtml', 'tldextract', 'dns'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "link",
    [
        "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2F{}%2F",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__{}_a",
        "https://site.example/out?to=https://{}/",
    ],
)
async def test_a_links_host_does_not_vouch_for_the_link_inside(engine, link):
    assert (await check_domain(engine, OWNER, link.format("bad.example")))["advice"] == "do_not_open"
    assert (await check_domain(engine, OWNER, link.format("tea.example")))["advice"] == "ok_to_open"
