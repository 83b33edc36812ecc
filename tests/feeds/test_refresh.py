import asyncio
import gzip
import logging
import ssl
import time

import httpcore
import httpx
import pytest
import trustme

from feeds import intake, refresh
from feeds.dial import DialTransport, read_body
from feeds.refresh import download
from feeds.saved import downloads_due
from feeds.settings import FeedSettings
from tests.engine_fakes import Response, Site, redirect
from tests.feeds.lists import blocks

THOUSAND = "".join(f"n{number}.example\n" for number in range(1000)).encode()
HOST = "lists.example"


async def resolve(host):
    return ["127.0.0.1"]


def subscribe(lists, *urls, category="ads"):
    lists.feeds.append(FeedSettings(name=f"feed{len(lists.feeds)}", source=urls, category=category))


async def fetch(lists, **options):
    return await download(lists.state, lists.feeds, resolve, **{"force": True, **options})


def raw(data):
    return lambda request: request.writer.write(data) or request.writer.close() or asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Response(body=b""), "is empty"),
        (Response(body=b"<html><body>\nsee.example\n</body>"), "web page"),
        (Response(404), "HTTP 404"),
        (Response(206, body=THOUSAND[:500]), "HTTP 206"),
        (Response(304), "HTTP 304"),
        (Response(body=b"Forbidden"), "no usable rules"),
        (Response(body=b'{"error": "rate limit, see api.example"}'), "no usable rules"),
        (
            Response(body=b"Package size exceeded the limit.\nTry again later at\ncdn.example"),
            "no usable rules",
        ),
        (Response(body=b"# Title: only a heading\n"), "no usable rules"),
        (Response(body=THOUSAND[:6000]), "cut short"),
        (Response(body=b"# Number of entries: 2000\n" + THOUSAND), "cut short"),
        (Response(body=gzip.compress(THOUSAND)[:900]), "cut short"),
        (Response(headers={"content-encoding": "gzip"}, body=gzip.compress(THOUSAND)[:900]), "cut short"),
        (raw(b"HTTP/1.1 200 OK\r\ncontent-length: 99999\r\n\r\n" + THOUSAND), "cut short"),
        (raw(b"HTTP/1.0 200 OK\r\n\r\n# today\n" + THOUSAND[:6000]), "cut short"),
        (redirect("/list"), "redirects"),
    ],
)
async def test_a_failed_download_leaves_the_old_list_in_force(lists, reply, cause):
    async with Site({"/list": Response(body=THOUSAND)}) as site:
        subscribe(lists, site.url("/list", HOST))
        assert await fetch(lists) == {}
        first = lists.status()
        site.routes["/list"] = reply
        assert cause in (await fetch(lists))["feed0"]
    status = lists.status()
    assert (status["last_status"], status["entries"]) == ("failed", 1000)
    assert cause in status["last_error"] and status["last_refresh"] == first["last_refresh"]
    assert blocks(lists.saved_policy().filter(), "n999.example")


async def test_a_list_may_really_shrink_and_an_error_clears(lists):
    async with Site({"*": Response(500)}) as site:
        subscribe(lists, site.url("/list", HOST))
        for reply in (Response(body=THOUSAND), Response(500), Response(body=b"only.example\n")):
            site.routes["*"] = reply
            await fetch(lists)
    assert (lists.status()["entries"], lists.status()["last_error"]) == (1, None)
    assert not blocks(lists.filter(), "n1.example")


async def test_mirrors_are_tried_in_turn_and_asked_conditionally(lists):
    def mirror(request):
        unchanged = request.headers.get("if-none-match") == '"v1"'
        return Response(304 if unchanged else 200, {"etag": '"v1"'}, b"" if unchanged else THOUSAND)

    seen = []
    async with Site({"/moved": redirect("/mirror"), "/mirror": mirror}) as site:
        subscribe(lists, site.url("/gone", HOST), site.url("/moved", HOST))
        await fetch(lists, progress=lambda *report: seen.append(report))
        version = lists.policy().version
        assert await fetch(lists) == {}
        assert [request.headers.get("if-none-match") for request in site.requests[3:]] == [
            None,
            '"v1"',
            '"v1"',
        ]
        assert lists.policy().version == version

        next(lists.state.glob("lists/*.gz")).unlink()
        await fetch(lists)
        assert "if-none-match" not in site.requests[-1].headers
    assert seen[-1] == ("feed0", len(THOUSAND), len(THOUSAND))


async def test_one_silent_feed_does_not_hold_up_another(lists, monkeypatch):
    monkeypatch.setattr(refresh, "SILENCE_SECONDS", 1)
    async with Site({"/silent": lambda _: asyncio.Future(), "/list": Response(body=THOUSAND)}) as site:
        subscribe(lists, site.url("/silent", HOST), category="threat")
        subscribe(lists, site.url("/list", HOST))
        assert await fetch(lists) == {"feed0": f"{HOST}:{site.port}: timed out"}
    policy = lists.policy()
    assert blocks(policy.filter(), "n1.example")
    assert policy.missing_threat_feeds == ["feed0"] and "not here yet: feed0" in policy.problems[0]


async def test_when_feeds_come_due(lists, monkeypatch):
    def due_after(seconds):
        with monkeypatch.context() as patch:
            then = time.time() + seconds
            patch.setattr(time, "time", lambda: then)
            return downloads_due(lists.state, lists.feeds, 24)

    async with Site({"*": Response(body=THOUSAND)}) as site:
        subscribe(lists, site.url("/list", HOST))
        assert "no lists yet" in lists.policy().problems[0] and due_after(0)
        await fetch(lists, force=False)
        await fetch(lists, force=False)
        assert len(site.requests) == 1
        assert [due_after(hours * 3600) for hours in (23, 25, -1)] == [False, True, True]
        site.routes["*"] = Response(503)
        for wait in (30, 60, 120):
            await fetch(lists)
            assert [due_after(wait - 10), due_after(wait + 1)] == [False, True]


async def test_a_key_in_the_url_is_never_shown_or_saved(lists, caplog):
    caplog.set_level(logging.INFO)
    async with Site({"*": Response(410)}) as site:
        subscribe(
            lists, site.url("/exports/SECRET/recent.csv?k=SECRET", f"me:SECRET@{HOST}"), "http://h:x/SECRET"
        )
        errors = await fetch(lists)
    saved = [path.read_bytes() for path in lists.state.rglob("*.*")]
    assert "HTTP 410" in errors["feed0"]
    assert "SECRET" not in str([errors, lists.status(), lists.feeds, saved, caplog.text])


async def test_a_download_that_expands_past_the_limit_is_refused(lists, monkeypatch):
    monkeypatch.setattr(refresh, "MAX_LIST_BYTES", 1 << 20)
    monkeypatch.setattr(intake, "MAX_LIST_BYTES", 1 << 20)
    bomb = gzip.compress(b"a.example\n" * 1_000_000)
    routes = {"/file": Response(body=bomb), "/coded": Response(200, {"content-encoding": "gzip"}, bomb)}
    async with Site(routes) as site:
        for path in routes:
            subscribe(lists, site.url(path, HOST))
        assert ["larger than" in error for error in (await fetch(lists)).values()] == [True, True]
    assert not list(lists.state.rglob("*.part"))


async def test_tls_is_verified_and_never_given_up(lists, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(lists.directory / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(lists.directory / "ca.pem"))
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(tls)
    async with Site() as plain, Site({"/list": Response(body=THOUSAND)}, tls=tls) as site:
        site.routes["/down"] = redirect(plain.url("/", HOST))
        for url in (site.url("/list", HOST), site.url("/list", "other.example"), site.url("/down", HOST)):
            subscribe(lists, url)
        errors = await fetch(lists)
    assert list(errors) == ["feed1", "feed2"]
    assert "CERTIFICATE_VERIFY_FAILED" in errors["feed1"] and "without TLS" in errors["feed2"]
    assert plain.connections == 0


async def test_a_public_server_cannot_redirect_into_the_local_network(lists, monkeypatch):
    monkeypatch.setattr(refresh, "is_public", lambda packed: packed == b"\x7f\0\0\1")
    async with Site(address="127.0.0.2") as inside, Site({"*": redirect(inside.url())}) as site:
        subscribe(lists, site.url("/list", HOST))
        assert "not public" in (await fetch(lists))["feed0"]
    assert inside.connections == 0


async def test_a_data_feed_is_kept_as_a_file(lists):
    rules = b'{"providers": {"all": {}}}'
    async with Site({"*": Response(body=rules)}) as site:
        subscribe(lists, site.url("/rules", HOST), category="clearurls")
        await fetch(lists)
        site.routes["*"] = Response(body=b'{"message": "gone"}')
        assert "ClearURLs" in (await fetch(lists))["feed0"]
    assert lists.policy().data_file("clearurls").read_bytes() == rules


async def test_dialling_moves_on_from_a_silent_address_and_reads_a_bounded_body():
    class Network(httpcore.AnyIOBackend):
        async def connect_tcp(self, host, *arguments):
            return await (asyncio.Future() if host == "silent" else super().connect_tcp(host, *arguments))

    async def choose(host, port):
        return ["silent", "127.0.0.2", "127.0.0.1"]

    body = gzip.compress(b"a" * 100_000) + gzip.compress(b"b" * 100_000)
    client = httpx.AsyncClient(transport=DialTransport(choose, network=Network()))
    async with Site({"*": Response(200, {"content-encoding": "gzip"}, body)}) as site, client:
        for limit, expected in ((200_000, (b"a" * 100_000 + b"b" * 100_000, True)), (3, (b"aaa", False))):
            async with client.stream("GET", site.url("/", HOST)) as response:
                assert await read_body(response, limit) == expected
