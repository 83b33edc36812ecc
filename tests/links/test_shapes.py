"""What can be told from a link as it is written. Nothing here makes a request."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.http.errors import HttpError
from engine.http.guard import AddressGuard
from engine.links.check import judge_url
from engine.links.tokens import one_time_purpose
from engine.links.trackers import Cleaner
from engine.links.url import parse_url
from engine.links.wrappers import innermost, unwrap
from engine.lookup import OWNER, Caller
from tests.links.conftest import codes
from tests.needs import shared

BAD = "https://bad.example/x"
ENCODED = quote(BAD, safe="")
IN_BASE64 = base64.urlsafe_b64encode(BAD.encode()).decode()


@pytest.mark.parametrize(
    ("url", "verdict", "code"),
    [
        ("https://bank.com@site.example/", "DANGEROUS", "userinfo_trick"),
        ("https://me:word@site.example/", "SUSPICIOUS", "userinfo"),
        ("http://192.0.2.1/", "SUSPICIOUS", "private_address"),
        ("http://3221225985/", "SUSPICIOUS", "disguised_address"),
        ("http://0xc0.0.2.1/", "SUSPICIOUS", "disguised_address"),
        ("http://192.0.2.100/", "DANGEROUS", "listed_threat"),
        ("http://0xc0000264/", "DANGEROUS", "listed_threat"),
        ("JavaScript:alert(1)", "DANGEROUS", "dangerous_scheme"),
        ("data:text/html,hello", "DANGEROUS", "dangerous_scheme"),
        ("file:///notes.txt", "DANGEROUS", "dangerous_scheme"),
        ("ftp://site.example/", "SUSPICIOUS", "odd_scheme"),
        ("ftp://bad.example/", "DANGEROUS", "listed_threat"),
        (f"microsoft-edge:{BAD}", "DANGEROUS", "listed_threat"),
        ("https://files.example/u/1/tool.exe", "DANGEROUS", "listed_threat"),
        ("https://files.example/u/1/../1/tool.exe#x", "DANGEROUS", "listed_threat"),
        ("https://files.example/u/2/tool.exe", "SAFE", None),
    ],
)
async def test_tricks_and_listings(engine_with, url, verdict, code):
    engine = engine_with({"threat": "bad.example\n192.0.2.100\nhttps://files.example/u/1/tool.exe"})
    report = judge_url(engine, OWNER, url).report()
    assert (report["verdict"], next(iter(codes(report)), None)) == (verdict, code)


@pytest.mark.parametrize(
    "rest",
    [
        *(
            f"?to={BAD}",
            f"?a=1&to={ENCODED}",
            f"?to={quote(ENCODED)}",
            f"#to={ENCODED}",
            f"go/{BAD}",
            f"?{BAD}",
        ),
        *(f"?to={IN_BASE64}", f"r/{IN_BASE64}", "?to=//bad.example", f"?to=https://b.example/?u={ENCODED}"),
        f"?utm_source={ENCODED}",
        *(
            "?u=bad.example/x",
            "?u=BAD.example%2Fx",
            "?u=bad.example%252Fx",
            "#u=bad.example:8080",
            "?bad.example",
        ),
        "?q=bad.example/x",
        "?" + "".join(f"f={number}.example&" for number in range(30)) + "u=bad.example",
    ],
)
async def test_a_link_carried_in_another_is_judged(engine, rest):
    trail = judge_url(engine, OWNER, f"https://site.example/{rest}")
    assert (trail.verdict, trail.url.host) == ("DANGEROUS", "site.example")
    assert "carries another, to bad.example" in trail.reason


async def test_an_ordinary_carried_link_is_no_finding(engine):
    url = "https://site.example/share?u=https://ads.example/&back=http://127.0.0.1:3000/"
    assert judge_url(engine, OWNER, url).findings == []


async def test_a_parameter_with_no_scheme_counts_only_as_a_listed_link(engine):
    query = "q=bad.example&to=me@bad.example&file=paypal-login.zip&v=1.2.3.4&u=short.example/a"
    assert judge_url(engine, OWNER, f"https://site.example/?{query}").findings == []


async def test_padding_with_carried_links_is_never_safe(engine):
    padding = "&".join(f"u=https://site.example/{number}" for number in range(30))
    assert judge_url(engine, OWNER, f"https://site.example/?{padding}&u={BAD}").verdict != "SAFE"


async def test_nested_wrappers_unwind(engine):
    google = f"https://www.google.co.uk/url?sa=t&q={ENCODED}"
    outer = f"https://eur01.safelinks.protection.outlook.com/?url={quote(google, safe='')}&data=05"
    report = judge_url(engine, OWNER, outer).report()
    assert [hop["via"] for hop in report["hops"]] == ["input", "SafeLinks", "Google"]
    assert (report["verdict"], report["resolvedUrl"]) == ("DANGEROUS", BAD)


@pytest.mark.parametrize(
    "url",
    [
        f"https://www.google.com.other.example/url?q={ENCODED}",
        f"https://notsafelinks.protection.outlook.com/?url={ENCODED}",
        f"https://www.google.com/url?q=https://good.example/&url={ENCODED}",
        f"https://www.google.com/search?q={ENCODED}",
        "https://urldefense.com/v3/__https://a.example/",
    ],
)
def test_what_only_resembles_a_wrapper_is_not_unwrapped(url):
    assert unwrap(parse_url(url)) is None


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_unwrapping_returns_what_was_wrapped(path):
    inner = parse_url(f"https://site.example/{path}")
    assert innermost(parse_url(f"https://l.facebook.com/l.php?u={quote(inner.href, safe='')}&h=1")) == inner


@pytest.mark.parametrize(
    ("rest", "purpose"),
    [
        ("auth/verify?token=7f3a9c1e5b2d4f60", "sign-in"),
        ("users/password/edit?reset_password_token=zXy7-abcD_efGh", "password reset"),
        ("accounts/reset/MQ/bx3k9q-4f1e0c2a9b7d5e3f8a6c1b0d/", "password reset"),
        ("wp-login.php?action=rp&key=Xk29sLq0Pz7aBc4D&login=ann", "password reset"),
        ("__/auth/action?mode=signIn&oobCode=ABC123xyz", "sign-in"),
        ("login?code=482913", "sign-in"),
        ("confirmEmail/0b9f6c1e-7a52-4c1d-9a57-3f0f4c1d2e6b", "confirmation"),
        ("?confirm=7f3a9c1e5b2d4f60", "confirmation"),
        ("unsubscribe?email=ann@site.example", "unsubscribe"),
        ("list/opt-out/48213", "unsubscribe"),
        ("l?token=7f3a9c1e5b2d4f60", "token"),
        ("login", None),
        ("login?next=/account&lang=en", None),
        ("help/unsubscribe", None),
        ("docs/auth/OAuth2PasswordBearer", None),
        ("blog/how-to-reset-your-password-3f9a1c7e5b2d", None),
        ("commit/360b13a733f521a8d4903d3a5e1e46c357e9d3ce", None),
        ("videos?pageToken=CAUQAA7f3a9c", None),
        ("search?q=token", None),
        ("search?q=reset&ei=Zk3Lm9Xp2Vb7Nc4Qw", None),
        ("s?k=password+book", None),
        ("verify?k=482913", "confirmation"),
        ("acme/auth/commit/360b13a733f521a8d4903d3a5e1e46c357e9d3ce", None),
        ("acme/jwt/blob/360b13a733f521a8d4903d3a5e1e46c357e9d3ce/verify.js", None),
        ("login#token=7f3a9c1e5b2d4f60", None),
    ],
)
def test_one_time_links(rest, purpose):
    assert one_time_purpose(parse_url(f"https://site.example/{rest}")) == purpose


@pytest.mark.parametrize(
    ("rest", "left", "removed"),
    [
        ("?utm_source=a&id=%7e+b&&c&fbclid=1&d=#top", "?id=%7e+b&&c&d=#top", ["utm_source", "fbclid"]),
        ("?UTM_Medium=a&gclid=2", "", ["UTM_Medium", "gclid"]),
        ("?a=1#utm_source=b", "?a=1", ["utm_source"]),
        ("?#", "?#", []),
        ("?q=utm_source&source=a&ref=main", "?q=utm_source&source=a&ref=main", []),
    ],
)
async def test_cleaning_leaves_every_other_byte(engine, rest, left, removed):
    url, names = Cleaner(engine).clean(parse_url(f"https://site.example/p{rest}"))
    assert (url.href, names) == (f"https://site.example/p{left}", removed)


async def test_the_clearurls_feed_adds_rules_for_each_site(engine_with):
    cleaner = Cleaner(engine_with({"clearurls": shared("data/urls/clearurls.json").read_text("utf-8")}))

    def removed(url):
        return cleaner.clean(parse_url(url))[1]

    assert removed("https://www.amazon.de/dp/B0?pd_rd_w=1&psc=1&qid=2") == ["pd_rd_w", "qid"]
    assert removed("https://site.example/dp/B0?pd_rd_w=1&qid=2") == []
    assert removed("https://www.amazon.de/gp/redirector.html?qid=2") == []


async def test_one_bad_pattern_does_not_cost_the_other_rules(engine_with):
    providers = {
        "a": {"urlPattern": "(", "rules": ["x"]},
        "b": {"urlPattern": ".*", "rules": ["(y+)+z", "y"]},
    }
    cleaner = Cleaner(engine_with({"clearurls": json.dumps({"providers": providers})}))
    assert cleaner.clean(parse_url(f"https://site.example/?x=1&y=2&{'y' * 5000}=3"))[1] == ["y"]


@pytest.mark.parametrize(
    "address",
    [
        "0.0.0.0",
        "10.0.0.1",
        "127.0.0.1",
        "169.254.0.1",
        "224.0.0.1",
        "240.0.0.1",
        "::1",
        "fe80::1",
        "64:ff9b::a00:1",
    ],
)
async def test_the_guard_opens_only_the_named_range_to_trusted_callers(engine_with, address):
    guard = AddressGuard(engine_with(allow_networks=("198.18.0.0/15",)))
    guard.vet("site.example", ["198.18.0.1"], OWNER)
    for addresses, caller in (([address], OWNER), (["198.18.0.1"], Caller())):
        with pytest.raises(HttpError, match="not a public address"):
            guard.vet("site.example", addresses, caller)


def test_the_guard_refuses_the_ports_of_other_protocols():
    AddressGuard.vet_port(parse_url("http://site.example:8080/"))
    with pytest.raises(HttpError, match="Port 25"):
        AddressGuard.vet_port(parse_url("http://site.example:25/"))


@pytest.mark.parametrize(
    "url",
    [
        "https://www-very--bad-example.translate.goog/a?_x_tr_sl=auto",
        "https://www.google.com/amp/s/very-bad.example/a",
        "https://very--bad-example.cdn.ampproject.org/c/s/very-bad.example/a",
    ],
)
async def test_a_mirror_is_judged_by_the_site_that_it_shows(engine_with, url):
    engine = engine_with({"threat": "very-bad.example"})
    assert judge_url(engine, OWNER, url).verdict == "DANGEROUS"
    assert judge_url(engine, OWNER, url.replace("bad", "good")).verdict == "SAFE"
