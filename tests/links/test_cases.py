"""Faults of other link checkers, on real loopback servers."""

import pytest

from engine.links.check import check_url
from engine.lookup import OWNER
from engine.text.check import check_text
from tests.engine_fakes import Response, redirect
from tests.links.conftest import codes


@pytest.fixture(params=["http", "https"])
def site_for(request, serve):
    return lambda routes, *names, **options: serve(
        routes, names=names if request.param == "https" else (), **options
    )


async def test_a_signed_link_keeps_its_tracker(engine, site_for):
    site = await site_for(None, "dl.example")
    url = site.url("/app.zip?utm_source=mail&expires=99&sig=k3Z", "dl.example")
    result = await check_url(engine, OWNER, url)
    assert (result["cleanedUrl"], result["resolvedUrl"], result["removedParams"]) == (url, url, [])
    assert [f["detail"] for f in result["findings"]] == [
        "The tracker utm_source stays, because the link looks signed."
    ]
    assert site.requests[0].target == "/app.zip?utm_source=mail&expires=99&sig=k3Z"


@pytest.mark.parametrize("start", ["/auth/verify?token=7f3a9c1e5b2d4f60", "/short"])
async def test_a_one_time_link_is_not_spent(engine, site_for, start):
    site = await site_for({"/short": redirect("/auth/verify?token=7f3a9c1e5b2d4f60")}, "app.example")
    result = await check_url(engine, OWNER, site.url(start, "app.example"), inspect=True)
    assert not [target for _, target in site.seen if "token" in target]
    assert (result["verdict"], result["degraded"]) == ("SUSPICIOUS", ["one_time_link"])
    assert "could use it up" in result["verdictReason"]


async def test_the_host_is_the_one_that_a_browser_takes(engine, site_for, lookup):
    site = await site_for(None, "other.example")
    result = await check_url(engine, OWNER, site.url("\\@good.example/", "other.example"))
    assert result["resolvedUrl"] == site.url("/@good.example/", "other.example")
    assert {name for name, _ in lookup.asked} == {"other.example"}
    assert site.requests[0].headers["host"] == f"other.example:{site.port}"


async def test_closing_punctuation_is_not_part_of_a_link(engine, site_for):
    site = await site_for(None, "example.com")
    first, second = site.url("/a", "example.com"), site.url("/Tea_(drink)", "example.com")
    result = await check_text(engine, OWNER, f"(see {first}). [tea]({second})")
    assert [link["resolvedUrl"] for link in result["checked"]] == [first, second]
    assert result["worstVerdict"] == "SAFE"


async def test_file_names_are_not_links(engine, lookup):
    result = await check_text(engine, OWNER, "edit notes.md, run setup.py, call os.system")
    assert (result["worstVerdict"], result["checked"], lookup.asked) == ("SAFE", [], [])


async def test_a_defanged_link_is_refanged_and_marked(engine):
    (link,) = (await check_text(engine, OWNER, "hxxps[:]//bad[.]example/x"))["checked"]
    assert (link["inputUrl"], link["defanged"], link["verdict"]) == (
        "https://bad.example/x",
        True,
        "DANGEROUS",
    )


async def test_one_tenant_does_not_condemn_a_platform(engine_with, site_for):
    engine = engine_with({"threat": "bad.host.example"})
    site = await site_for(None, "ok.host.example")
    result = await check_url(engine, OWNER, site.url("/", "ok.host.example"))
    assert (result["verdict"], result["feedHits"]) == ("SAFE", [])
    assert (await check_url(engine, OWNER, site.url("/", "bad.host.example")))["verdict"] == "DANGEROUS"


async def test_a_tenant_inherits_no_trust_from_its_platform(engine, site_for):
    site = await site_for(None, "paypal-login.github.io")
    result = await check_url(engine, OWNER, site.url("/", "paypal-login.github.io"))
    assert result["verdict"] != "SAFE"
    assert "paypal" in result["verdictReason"].lower()


async def test_a_listed_middle_hop_is_never_contacted(engine, site_for, lookup):
    last = await site_for(None, "last.example")
    middle = await site_for({"/": redirect(last.url("/", "last.example"))}, "bad.example")
    first = await site_for({"/": redirect(middle.url("/", "bad.example"))}, "first.example")
    result = await check_url(engine, OWNER, first.url("/", "first.example"))
    assert result["verdict"] == "DANGEROUS"
    assert [hop["status"] for hop in result["hops"]] == [302, None]
    assert (middle.connections, last.connections) == (0, 0)
    assert ("bad.example", "A") not in lookup.asked


async def test_a_redirect_loop_is_never_safe(engine, site_for):
    site = await site_for({"/a": redirect("/b"), "/b": redirect("/a")}, "loop.example")
    result = await check_url(engine, OWNER, site.url("/a", "loop.example"))
    assert (result["verdict"], result["degraded"], len(site.requests)) == ("SUSPICIOUS", ["redirect_loop"], 4)


@pytest.mark.parametrize(
    ("hops", "verdict", "degraded"), [(10, "SAFE", []), (11, "SUSPICIOUS", ["too_many_redirects"])]
)
async def test_ten_hops_are_followed_and_no_more(engine, site_for, hops, verdict, degraded):
    routes = {f"/{number}": redirect(f"/{number + 1}") for number in range(1, hops)}
    site = await site_for(routes | {f"/{hops}": Response()}, "long.example")
    result = await check_url(engine, OWNER, site.url("/1", "long.example"))
    assert (result["verdict"], result["degraded"]) == (verdict, degraded)


async def test_the_twenty_first_link_counts(engine, site_for):
    site = await site_for(None, "fine.example")
    links = [site.url(f"/{number}", "fine.example") for number in range(20)]
    result = await check_text(engine, OWNER, " ".join([*links, "https://bad.example/"]))
    assert [link["verdict"] for link in result["checked"]] == ["SAFE"] * 20 + ["DANGEROUS"]
    assert result["worstVerdict"] == "DANGEROUS"


async def test_a_shortener_that_ends_on_an_ordinary_site_is_safe(engine, site_for, serve):
    shop = await serve(names=["shop.example"])
    short = await site_for({"/x": redirect(shop.url("/tea", "shop.example"), 301)}, "short.example")
    result = await check_url(engine, OWNER, short.url("/x", "short.example"))
    assert (result["verdict"], codes(result)) == ("SAFE", ["shortener"])
    assert result["resolvedUrl"] == shop.url("/tea", "shop.example")


async def test_advertising_is_reported_and_unwound(engine, site_for, serve):
    shop = await serve(names=["shop.example"])
    counter = await site_for({"/": redirect(shop.url("/", "shop.example"))}, "ads.example")
    result = await check_url(engine, OWNER, counter.url("/", "ads.example"))
    assert (result["verdict"], result["resolvedUrl"]) == ("SAFE", shop.url("/", "shop.example"))
    assert [(hit["category"], hit["host"]) for hit in result["feedHits"]] == [("ads", "ads.example")]
    assert "ads list" in result["verdictReason"]


@pytest.mark.parametrize("addresses", [["127.0.0.2"], ["127.0.0.1", "127.0.0.2"], ["::ffff:127.0.0.2"]])
async def test_a_name_that_resolves_outside_the_allowed_network_is_refused(
    engine, site_for, lookup, addresses
):
    inside = await site_for(None, "inside.example", address="127.0.0.2")
    lookup.names["inside.example"] = addresses
    result = await check_url(engine, OWNER, inside.url("/", "inside.example"))
    assert (result["verdict"], result["degraded"], inside.connections) == (
        "SUSPICIOUS",
        ["address_refused"],
        0,
    )
