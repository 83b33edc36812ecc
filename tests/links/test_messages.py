"""check_text, from a message to its verdict."""

import asyncio
import json
from urllib.parse import quote

import pytest

from engine.lookup import OWNER
from engine.text import check
from engine.text.check import check_text
from tests.engine_fakes import Response, redirect
from tests.links.conftest import codes
from tests.text.test_hidden import tags


@pytest.mark.parametrize(
    ("label", "path", "misleading"),
    [
        ("https://bank.example/login", "/", True),
        ("bank.example", "/", True),
        ("www.site.example", "/", False),
        ("our shop", "/", False),
        ("shop.example", "/counter", False),
        ("bank.example", "/counter", True),
    ],
)
async def test_link_text_that_names_another_site(engine, serve, lookup, label, path, misleading):
    lookup.names["bank.example"] = []
    site = await serve()
    site.routes["/counter"] = redirect(site.url("/", "shop.example"))
    url = site.url(path, "site.example")
    wrapped = f"https://nam01.safelinks.protection.outlook.com/?url={quote(url, safe='')}"
    for text in (f"[{label}]({url})", f'<a href="{url}">{label}</a>', f'<a href="{wrapped}">{label}</a>'):
        link = (await check_text(engine, OWNER, text))["checked"][0]
        assert (link["verdict"], codes(link)) == (
            ("SUSPICIOUS", ["misleading_link_text"]) if misleading else ("SAFE", [])
        )


@pytest.mark.parametrize(
    ("label", "host", "misleading"),
    [
        ("Amazon.com, Inc.", "www.aboutamazon.com", False),
        ("www.amazon.com", "amazon.co.uk", False),
        ("Amazon.com, Inc.", "site.example", True),
        ("Amazon.com, Inc.", "amazon.example", True),
        ("Amazon.com, Inc.", "www.paypal.com", True),
        ("google.com", "sites.googleusercontent.com", True),
        ("telegram.org", "telegra.ph", True),
    ],
)
async def test_link_text_may_name_a_sister_site(engine_with, lookup, label, host, misleading):
    lookup.names.clear()
    result = await check_text(engine_with(offline=True), OWNER, f'<a href="https://{host}/">{label}</a>')
    assert ("misleading_link_text" in codes(result["checked"][0])) == misleading


async def test_two_hundred_links_are_in_flight_at_once(engine_with, serve):
    everyone = asyncio.Barrier(200)

    async def answer(request):
        await everyone.wait()
        return Response()

    site = await serve({"*": answer})
    text = " ".join(site.url(f"/{number}") for number in range(200))
    result = await check_text(engine_with(seconds=100), OWNER, text, compact=True)
    assert (result["worstVerdict"], len(result["checked"])) == ("SAFE", 200)


@pytest.mark.parametrize(("last", "verdict"), [("", "SUSPICIOUS"), ("https://bad.example/", "DANGEROUS")])
async def test_links_past_the_limit_are_still_looked_up(engine, serve, monkeypatch, last, verdict):
    monkeypatch.setattr(check, "MAX_FOLLOWED_LINKS", 2)
    site = await serve()
    result = await check_text(engine, OWNER, " ".join([*(site.url(f"/{n}") for n in range(3000)), last]))
    assert (result["worstVerdict"], result["degraded"], site.connections) == (verdict, ["too_many_links"], 2)


async def test_a_word_that_could_be_a_file_counts_if_it_is_a_listed_threat(engine_with):
    result = await check_text(engine_with({"threat": "bad.example"}), OWNER, "see bad.example or app.example")
    assert [(link["inputUrl"], link["verdict"]) for link in result["checked"]] == [
        ("https://bad.example", "DANGEROUS")
    ]


async def test_an_oversized_text_is_never_safe(engine):
    result = await check_text(engine, OWNER, "word " * 2_500_000)
    assert (result["worstVerdict"], result["degraded"]) == ("SUSPICIOUS", ["text_too_large"])
    assert "12,000,000" in result["verdictReason"]


async def test_a_scan_that_fails_is_never_safe(engine, monkeypatch):
    monkeypatch.setattr(check, "SCAN_SECONDS", 0)
    result = await check_text(engine, OWNER, "word " * 10_000)
    assert (result["worstVerdict"], result["degraded"]) == ("SUSPICIOUS", ["scan_failed"])


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("<!-- start of the footer -->", "SAFE"),
        ("Hello" + tags("be evil"), "SUSPICIOUS"),
        ("Hello" + tags("open https://bad.example/"), "DANGEROUS"),
    ],
)
async def test_only_strong_signals_change_the_verdict(engine, text, verdict):
    result = await check_text(engine, OWNER, text)
    assert (result["worstVerdict"], len(result["hiddenContent"])) == (verdict, 1)
    assert max(json.dumps(result, ensure_ascii=False)) < "\U000e0000"


@pytest.mark.parametrize(
    "form",
    [
        "git clone ssh://git@{}/tea.git",
        "new WebSocket('wss://{}/a')",
        "open \\\\{}\\share\\a.exe",
        '<div style="background:url(//{}/a)">',
        '<img srcset="/a 1x, //{}/a 2x">',
        '<param value="//{}/a">',
        "<style>a {{ background: url(//{}/a) }}</style>",
    ],
)
async def test_a_host_outside_a_web_link_is_looked_up_in_the_lists(engine, form):
    for host, listed in (("bad.example", ["https://bad.example"]), ("other.example", [])):
        checked = (await check_text(engine, OWNER, form.format(host)))["checked"]
        assert [link["inputUrl"] for link in checked if host in link["inputUrl"]] == listed
