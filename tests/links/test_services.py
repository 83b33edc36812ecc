"""The verdict cache, and the services that an operator may configure."""

import base64
import json
from datetime import UTC, datetime, timedelta

import pytest

from engine.domains import check_domain
from engine.http.errors import HttpError
from engine.links.check import check_links, check_url
from engine.links.recent import Recent
from engine.lookup import OWNER, Caller
from feeds.settings import GroupSettings
from tests.engine_fakes import Response, make_policy, redirect
from tests.links.conftest import codes


def as_json(value, status=200):
    return Response(status, {"content-type": "application/json"}, json.dumps(value))


def analysis(malicious):
    votes = {"malicious": malicious, "suspicious": 0, "harmless": 60, "undetected": 10}
    return as_json({"data": {"attributes": {"last_analysis_stats": votes}}})


async def test_a_verdict_is_kept_until_the_lists_change(engine, serve, tmp_path):
    site = await serve()
    url = site.url("/", "site.example")
    first = await check_url(engine, OWNER, url)
    first["hops"].clear()
    assert (await check_url(engine, OWNER, url))["hops"]
    assert set(await check_url(engine, OWNER, url, compact=True)) == {
        "verdict",
        "verdictReason",
        "resolvedUrl",
        "degraded",
    }
    assert site.connections == 1
    refreshed = make_policy(tmp_path, {"threat": "site.example"})
    engine.policy = lambda: refreshed
    assert (await check_url(engine, OWNER, url))["verdict"] == "DANGEROUS"


async def test_groups_do_not_share_verdicts(engine_with, serve):
    engine = engine_with(groups=(GroupSettings(name="kids", deny=("site.example",)),))
    url = (await serve()).url("/", "site.example")
    assert (await check_url(engine, Caller(trusted=True), url))["verdict"] == "SAFE"
    assert (await check_url(engine, Caller("kids", trusted=True), url))["verdict"] == "DANGEROUS"


async def test_an_unfinished_check_is_tried_again(engine, serve):
    site = await serve({"/": Response(503)})
    await check_url(engine, OWNER, site.url())
    site.routes["/"] = Response()
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == "SAFE"


def test_the_memory_is_bounded_in_size_and_age():
    now = [0]
    recent = Recent(60, 10, clock=lambda: now[0])
    for key in "abbc":
        recent.put(key, key, size=4)
    assert [recent.get(key) for key in "abc"] == [None, "b", "c"]
    now[0] = 60
    assert recent.get("c") is None


async def test_the_first_request_carries_no_trackers(engine, serve):
    site = await serve({"/a": redirect("/b?fbclid=1&x=2"), "/b": Response()})
    result = await check_url(engine, OWNER, site.url("/a?utm_source=mail&id=7"))
    assert (result["cleanedUrl"], result["resolvedUrl"]) == (site.url("/a?id=7"), site.url("/b?x=2"))
    assert (result["removedParams"], site.seen[0]) == (["utm_source", "fbclid"], ("HEAD", "/a?id=7"))


async def test_a_wrapper_is_unwound_without_being_asked(engine, serve, lookup):
    site = await serve()
    result = await check_url(engine, OWNER, f"https://www.google.com/url?q={site.url('/', 'site.example')}")
    assert (result["verdict"], [hop["status"] for hop in result["hops"]]) == ("SAFE", [None, 200])
    assert {name for name, _ in lookup.asked} == {"site.example"}


async def test_a_bad_link_does_not_sink_the_others(engine, serve):
    url = (await serve()).url()
    results = await check_links(engine, OWNER, [url, "http://[", url], compact=True)
    assert [result["degraded"] for result in results] == [[], ["invalid_link"], []]


@pytest.mark.parametrize(
    ("reply", "verdict", "checked", "code"),
    [
        (analysis(12), "DANGEROUS", True, "virustotal_flagged"),
        (analysis(1), "SAFE", True, "virustotal_flagged"),
        (analysis(0), "SAFE", True, "virustotal_clean"),
        (as_json({"error": {"code": "NotFoundError"}}, 404), "SAFE", True, "virustotal_unknown"),
        (
            as_json({"error": {"code": "WrongCredentialsError"}}, 401),
            "SUSPICIOUS",
            False,
            "virustotal_unavailable",
        ),
        (Response(404), "SUSPICIOUS", False, "virustotal_unavailable"),
        (as_json([1]), "SUSPICIOUS", False, "virustotal_unavailable"),
    ],
)
async def test_virustotal_is_only_looked_up(engine_with, serve, reply, verdict, checked, code):
    service, site = await serve({"*": reply}, address="127.0.0.2"), await serve()
    engine = engine_with(virustotal_url=service.url("/api/v3"), virustotal_key="k3y-s3cret")
    result = await check_url(engine, OWNER, site.url("/?a=1&utm_id=2#part", "site.example"))
    assert (result["verdict"], result["virusTotalChecked"], codes(result)) == (verdict, checked, [code])
    name = base64.urlsafe_b64encode(site.url("/?a=1", "site.example").encode()).decode().rstrip("=")
    assert service.seen == [("GET", f"/api/v3/urls/{name}")]
    assert service.requests[0].headers["x-apikey"] == "k3y-s3cret"
    assert "k3y-s3cret" not in json.dumps(result)


async def test_virustotal_hears_nothing_from_others_or_of_private_links(engine_with, serve):
    service, site = await serve({"*": analysis(12)}), await serve()
    engine = engine_with(virustotal_url=service.url(), virustotal_key="key")
    await check_url(engine, Caller(trusted=True), site.url())
    for path in ("/reset?token=7f3a9c1e5b2d4f60", "/file?sig=k3Z"):
        assert "virustotal_skipped" in codes(await check_url(engine, OWNER, site.url(path)))
    assert service.connections == 0


async def test_a_spent_quota_is_not_asked_again_at_once(engine_with, serve):
    service, site = await serve({"*": Response(429)}), await serve()
    engine = engine_with(virustotal_url=service.url(), virustotal_key="key")
    for path in ("/a", "/b"):
        assert "quota" in (await check_url(engine, OWNER, site.url(path)))["verdictReason"]
    assert len(service.requests) == 1


@pytest.fixture
async def registry(serve):
    def registered(days):
        date = (datetime.now(UTC) - timedelta(days)).strftime("%Y-%m-%dT%H:%M:%SZ")
        events = [("last changed", "2001-01-01T00:00:00Z"), ("registration", date)]
        return as_json({"events": [{"eventAction": action, "eventDate": at} for action, at in events]})

    site = await serve(
        {
            "/rdap/domain/young.example": registered(3),
            "/rdap/domain/old.example": registered(900),
            "/rdap/domain/broken.example": as_json({"events": 5}),
        }
    )
    site.routes["/dns.json"] = as_json(
        {"services": [[["example"], [site.url("/rdap/", "registry.example")]]]}
    )
    return site


@pytest.mark.parametrize(
    ("host", "advice", "code"),
    [
        ("www.young.example", "caution", "new_domain"),
        ("old.example", "ok_to_open", "domain_age"),
        ("absent.example", "ok_to_open", "age_unknown"),
        ("site.test", "ok_to_open", "age_unknown"),
        ("broken.example", "caution", "rdap_unavailable"),
    ],
)
async def test_domain_age(engine_with, serve, registry, host, advice, code):
    engine = engine_with(rdap=True, rdap_bootstrap_url=registry.url("/dns.json"))
    site = await serve()
    for result in (
        await check_domain(engine, OWNER, host),
        await check_url(engine, OWNER, site.url("/", host)),
    ):
        assert (result["advice"], codes(result)) == (advice, [code])
    assert registry.seen.count(("GET", "/dns.json")) == 1


async def test_rdap_is_off_until_configured_and_its_registries_are_guarded(engine_with, registry):
    bootstrap = registry.url("/dns.json")
    await check_domain(engine_with(rdap_bootstrap_url=bootstrap), OWNER, "young.example")
    assert registry.seen == []
    engine = engine_with(rdap=True, rdap_bootstrap_url=bootstrap, allow_networks=())
    assert (await check_domain(engine, OWNER, "young.example"))["degraded"] == ["rdap_unavailable"]
    assert registry.seen == [("GET", "/dns.json")]


async def test_a_service_keeps_its_headers_and_its_exemption_to_itself(engine, serve):
    allowed, refused = await serve(), await serve(address="127.0.0.3")
    routes = {"/a": redirect("/b"), "/b": redirect(allowed.url()), "/c": redirect(refused.url())}
    service = await serve(routes, address="127.0.0.2")
    async with engine.http.service(service.url("/a"), headers={"Authorization": "key"}, redirects=2) as reply:
        assert await reply.read(100) == b"<p>Hello</p>"
    assert [r.headers.get("authorization") for r in service.requests + allowed.requests] == [
        "key",
        "key",
        None,
    ]
    with pytest.raises(HttpError, match="not a public address"):
        async with engine.http.service(service.url("/c"), redirects=1):
            pass
    assert refused.connections == 0
