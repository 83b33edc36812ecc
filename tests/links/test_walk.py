import asyncio
import gzip

import pytest
import trustme

from engine.http.errors import TooLarge
from engine.links.check import check_url
from engine.links.redirects import page_redirect, parse_refresh
from engine.links.walk import walk
from engine.lookup import OWNER, Caller, DnsAnswer, ExtendedError, ResolverUnavailable
from engine.web.fetch import web_fetch
from feeds.settings import FilterSettings
from tests.engine_fakes import Response, redirect
from tests.links.conftest import codes

BAD = "https://bad.example/"


async def silent(request):
    await asyncio.Future()


def endless(head, chunk):
    async def answer(request):
        request.writer.write(head)
        while True:
            request.writer.write(chunk)
            await request.writer.drain()
            await asyncio.sleep(0.001)

    return answer


async def test_head_goes_first_with_our_name_and_no_cookies_or_passwords(engine, serve):
    file = Response(headers={"content-type": "application/pdf"})
    site = await serve({"/": Response(302, {"location": "/file", "set-cookie": "id=1"}), "/file": file})
    await check_url(engine, OWNER, site.url("/", "me:secret@site.example"))
    assert site.seen == [("HEAD", "/"), ("GET", "/"), ("HEAD", "/file"), ("GET", "/file")]
    assert site.connections == 2
    for request in site.requests:
        assert "lookfirst" in request.headers["user-agent"]
        assert not {"cookie", "authorization", "referer"} & set(request.headers)


@pytest.mark.parametrize(
    "on_head",
    [
        Response(405),
        Response(404),
        Response(500),
        Response(200),
        Response(302),
        lambda _: None,
        silent,
        Response(headers={"content-type": "application/pdf"}),
        redirect("/harmless"),
        redirect("http://[bad"),
    ],
)
async def test_get_follows_a_head_that_is_refused_or_misleads(engine_with, serve, on_head):
    def answer(request):
        if request.method == "GET":
            return redirect(BAD)
        return on_head(request) if callable(on_head) else on_head

    site = await serve({"/": answer, "/harmless": Response()})
    engine = engine_with({"threat": "bad.example"}, seconds=2)
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == "DANGEROUS"


async def test_head_is_enough_to_condemn(engine, serve):
    site = await serve({"/": redirect(BAD)})
    result = await check_url(engine, OWNER, site.url())
    assert (result["verdict"], result["resolvedUrl"], site.seen) == ("DANGEROUS", BAD, [("HEAD", "/")])


@pytest.mark.parametrize(
    ("status", "target", "verdict"), [(403, "/on", "DANGEROUS"), (503, "/end", "SUSPICIOUS")]
)
async def test_heads_redirect_is_followed_when_get_is_refused(engine, serve, status, target, verdict):
    def answer(request):
        return redirect(target) if request.method == "HEAD" else Response(status)

    site = await serve({"/": answer, "/on": redirect(BAD), "/end": Response()})
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == verdict


@pytest.mark.parametrize("refresh", [f"0; url={BAD}", f"3,URL='{BAD}'", f"0 {BAD}", f"600;url={BAD}"])
async def test_the_refresh_header_counts(engine, serve, refresh):
    site = await serve({"/": Response(headers={"refresh": refresh})})
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == "DANGEROUS"


@pytest.mark.parametrize("target", ["/files/tool.exe", f"/out?to={BAD}"])
async def test_a_slow_refresh_on_the_same_host_is_judged(engine_with, serve, target):
    site = await serve({"/": Response(headers={"refresh": f"31; url={target}"})})
    engine = engine_with({"threat": "bad.example\nhttp://site.example/files/tool.exe"})
    assert (await check_url(engine, OWNER, site.url("/", "site.example")))["verdict"] == "DANGEROUS"
    assert {path for _, path in site.seen} == {"/"}


@pytest.mark.parametrize("refresh", ["30", "5; url=/", "1800; url=/logout"])
async def test_a_page_that_reloads_or_times_out_is_the_destination(engine, serve, refresh):
    site = await serve({"/": Response(headers={"refresh": refresh})})
    result = await check_url(engine, OWNER, site.url())
    assert (result["verdict"], result["resolvedUrl"]) == ("SAFE", site.url())


@pytest.mark.parametrize(
    ("content", "parsed"),
    [
        ("0;url=a", (0, "a")),
        (" 1.5 , URL = 'a b'c", (1, "a b")),
        ("5", None),
        ("x;url=a", None),
        ("5;", None),
    ],
)
def test_refresh_is_read_as_html_says(content, parsed):
    assert parse_refresh(content) == parsed


@pytest.mark.parametrize(
    ("page", "target"),
    [
        ("<META content='0;URL=/a?b=1&amp;c=2' HTTP-EQUIV=Refresh>", "/a?b=1&c=2"),
        ('<noscript><meta http-equiv="refresh" content="0;url=/a"></noscript>', "/a"),
        ('<script>window.location.href = "https:\\/\\/a.example\\x2f";</script>', "https://a.example/"),
        ("<script>setTimeout(function () { location.replace('/a') }, 500)</script>", "/a"),
        ("<script>var to = '/a'; top.location = to</script>", "/a"),
        ("<body onload=\"location='/a'\">", "/a"),
        ("<!-- <meta http-equiv=refresh content='0;url=/a'> -->", None),
        ("<script>// location = '/a'\n</script>", None),
        ("<script>if (mobile) location = '/a'</script>", None),
        ("<script>function leave() { location = '/a' }</script>", None),
        ("<script>var location = 'Paris'; shop.location = 'Rome'</script>", None),
        ("<p>location = '/a'</p>", None),
    ],
)
def test_plain_redirects_in_a_page(page, target):
    assert page_redirect(page) == target


@pytest.mark.parametrize(
    "page",
    [f'<meta http-equiv=refresh content="0;url={BAD}">', f'<script>if (x) location = "{BAD}"</script>'],
)
async def test_only_inspect_reads_the_page(engine, serve, page):
    site = await serve(
        {"/": Response(headers={"content-encoding": "gzip"}, body=gzip.compress(page.encode()))}
    )
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == "SAFE"
    assert (await check_url(engine, OWNER, site.url(), inspect=True))["verdict"] == "DANGEROUS"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (silent, "timeout"),
        (endless(b"HTTP/1.1 200 OK\r\n", b"a: b\r\n"), "timeout"),
        (endless(b"", b"HTTP/1.1 103 Early Hints\r\n\r\n" * 50), "timeout"),
        (endless(b"HTTP/1.1 200 OK\r\n", b"a" * 65536), "bad_reply"),
        (lambda request: request.writer.write(b"SSH-2.0\r\n\r\n"), "bad_reply"),
        (redirect("http://[bad"), "bad_redirect"),
        (redirect("/a\r\nlocation: /b"), "bad_redirect"),
        (Response(503), "server_error"),
        (Response(429), "server_error"),
        (Response(408), "server_error"),
    ],
)
async def test_a_check_that_cannot_finish_names_the_cause(engine_with, serve, answer, cause):
    site = await serve({"/": answer})
    result = await check_url(engine_with(seconds=0.3 if cause == "timeout" else 6), OWNER, site.url())
    assert (result["verdict"], result["degraded"]) == ("SUSPICIOUS", [cause])


@pytest.mark.parametrize("inspect", [False, True])
async def test_an_endless_body_is_dropped(engine, serve, inspect):
    site = await serve({"/": endless(b"HTTP/1.1 200 OK\r\n\r\n", b"a" * 65536)})
    assert (await check_url(engine, OWNER, site.url(), inspect=inspect))["hops"][0]["status"] == 200


async def test_a_body_sent_for_head_does_not_spoil_the_next_request(engine, serve):
    ends_its_head_early = Response(headers={"server": "x\r\n\r\nHello"}, body=b"")
    site = await serve({"/": ends_its_head_early})
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == "SAFE"
    assert site.connections == 2


async def test_a_refusal_hides_a_shorteners_destination_but_not_a_sites(engine, serve):
    site = await serve({"/": Response(403)})
    assert (await check_url(engine, OWNER, site.url("/", "site.example")))["verdict"] == "SAFE"
    assert (await check_url(engine, OWNER, site.url("/", "short.example")))["verdict"] == "SUSPICIOUS"


async def test_a_closed_port_is_unreachable(engine, serve):
    site = await serve()
    await site.__aexit__()
    assert (await check_url(engine, OWNER, site.url()))["degraded"] == ["unreachable"]


async def test_each_name_is_verified_though_the_address_is_the_same(engine, serve):
    site = await serve({}, names=["one.example"])
    site.routes["/"] = redirect(site.url("/next", "two.example"))
    result = await check_url(engine, OWNER, site.url("/", "one.example"))
    assert (result["degraded"], site.seen) == (["tls_failed"], [("HEAD", "/"), ("GET", "/")])
    assert "two.example" in result["verdictReason"]


async def test_an_unknown_authority_is_not_trusted(engine, serve):
    site = await serve(names=["site.example"], issuer=trustme.CA())
    result = await check_url(engine, OWNER, site.url("/", "site.example"))
    assert (result["verdict"], result["degraded"], site.seen) == ("SUSPICIOUS", ["tls_failed"], [])


async def test_a_downgrade_matters_when_the_link_ends_on_it(engine, serve):
    secure, plain = await serve({}, names=["site.example"]), await serve()
    secure.routes.update({"/end": Response(), "*": lambda request: redirect(plain.url(request.target))})
    plain.routes["/back"] = redirect(secure.url("/end", "site.example"))
    ended = await check_url(engine, OWNER, secure.url("/stay", "site.example"))
    passed = await check_url(engine, OWNER, secure.url("/back", "site.example"))
    assert (ended["verdict"], codes(ended)) == ("SUSPICIOUS", ["downgrade"])
    assert (passed["verdict"], codes(passed)) == ("SAFE", ["passing_downgrade"])


@pytest.mark.parametrize("host", ["xn--ls8h.example", "bücher.example", "a_b.example", "site.example."])
async def test_links_go_out_as_a_browser_sends_them(engine, serve, host):
    site = await serve()
    result = await check_url(engine, OWNER, site.url("/a|b/%7e/é/%zz?q=[1]^ x&r=%2F#part", host))
    assert result["degraded"] == []
    assert site.requests[0].target == "/a|b/%7e/%C3%A9/%zz?q=[1]^%20x&r=%2F"


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.2",
        "2130706434",
        "0x7f.2",
        "0177.0.0.2",
        "[::ffff:127.0.0.2]",
        "１２７．０．０．２",
        "%31%32%37.2",
    ],
)
async def test_the_guard_holds_on_a_redirect_in_every_spelling(engine, serve, host):
    inside = await serve(address="127.0.0.2")
    site = await serve({"/": redirect(inside.url("/", host))})
    result = await check_url(engine, OWNER, site.url())
    assert (result["degraded"], inside.connections) == (["address_refused"], 0)


async def test_the_connection_goes_to_the_address_that_was_vetted(engine, serve, lookup):
    def rebind(request):
        lookup.names["site.example"] = ["127.0.0.2"]
        return Response(302, {"location": "/next", "connection": "close"})

    site = await serve({"/": rebind})
    result = await check_url(engine, OWNER, site.url("/", "site.example"))
    assert (result["degraded"], site.seen) == (["address_refused"], [("HEAD", "/"), ("GET", "/")])


async def test_a_stranger_gets_neither_the_allowed_networks_nor_the_owners_verdict(engine, serve):
    site = await serve()
    assert (await check_url(engine, OWNER, site.url()))["verdict"] == "SAFE"
    result = await check_url(engine, Caller(), site.url())
    assert (result["degraded"], site.connections) == (["address_refused"], 1)


async def test_proxy_variables_are_ignored(engine, serve, monkeypatch):
    proxy, site = await serve(), await serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.url())
    monkeypatch.setenv("NO_PROXY", "")
    await check_url(engine, OWNER, site.url("/", "site.example"))
    assert (proxy.connections, site.connections) == (0, 1)


@pytest.mark.parametrize(
    ("answer", "verdict", "code"),
    [
        (DnsAnswer("NXDOMAIN"), "SUSPICIOUS", "does_not_exist"),
        (DnsAnswer("SERVFAIL"), "SUSPICIOUS", "resolution_failed"),
        (DnsAnswer("SERVFAIL", dnssec="bogus"), "DANGEROUS", "dnssec_invalid"),
        (ResolverUnavailable("no node answered"), "SUSPICIOUS", "resolver_unavailable"),
        (
            DnsAnswer("NXDOMAIN", (), "unknown", True, (ExtendedError(15, "ads: pro"),)),
            "SUSPICIOUS",
            "blocked_by_resolver",
        ),
        (
            DnsAnswer("NXDOMAIN", (), "unknown", True, (ExtendedError(15, "threat: tif"),)),
            "DANGEROUS",
            "listed_threat",
        ),
        (["127.0.0.1", "127.0.0.66"], "DANGEROUS", "listed_threat"),
    ],
)
async def test_dns_can_end_the_walk(engine_with, serve, lookup, answer, verdict, code):
    site = await serve()
    lookup.names["site.example"] = answer
    result = await check_url(engine_with({"threat": "127.0.0.66"}), OWNER, site.url("/", "site.example"))
    assert (result["verdict"], codes(result)[0], site.connections) == (verdict, code, 0)


async def test_a_name_that_the_operator_denies_is_never_contacted(engine_with, serve):
    site = await serve()
    engine = engine_with(filter=FilterSettings(deny=("site.example",)))
    result = await check_url(engine, OWNER, site.url("/", "www.site.example"))
    assert (result["verdict"], codes(result), site.connections) == ("DANGEROUS", ["denied_by_operator"], 0)


async def test_offline_contacts_nothing_and_is_never_safe(engine_with, serve, lookup):
    site = await serve()
    engine = engine_with(offline=True)
    lookup.names["far.example"] = ResolverUnavailable("nothing is looked up offline")
    for url in (site.url(), site.url("/", "local.example"), site.url("/", "far.example")):
        result = await check_url(engine, OWNER, url)
        assert (result["verdict"], result["degraded"]) == ("SUSPICIOUS", ["offline"])
    assert site.connections == 0


async def test_a_fetch_opens_the_link_as_written_and_bounds_the_body(engine, serve):
    bomb = Response(headers={"content-encoding": "gzip"}, body=gzip.compress(bytes(5_000_000)))
    site = await serve({"/verify": redirect("/page"), "/page": bomb})
    async with walk(engine, OWNER, site.url("/verify?token=7f3a9c1e&utm_id=1"), fetch=True) as trail:
        with pytest.raises(TooLarge):
            await trail.reply.read(1000)
    assert site.seen == [("GET", "/verify?token=7f3a9c1e&utm_id=1"), ("GET", "/page")]


async def test_a_fetch_sees_a_downgrade_made_by_a_page(engine, serve):
    plain = await serve()
    signpost = Response(body=f'<meta http-equiv=refresh content="0;url={plain.url()}">')
    secure = await serve({"/": signpost}, names=["site.example"])
    page = await web_fetch(engine, OWNER, secure.url("/", "site.example"))
    assert (page["url"], page["verdict"]) == (plain.url(), "SUSPICIOUS")
