import asyncio
import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from engine.lookup import OWNER
from engine.web import searxng
from engine.web.search import web_search, web_search_and_fetch
from feeds.errors import UserError
from tests.engine_fakes import Response, Site, redirect
from tests.needs import ROOT


def row(url, title="Tea"):
    return {"url": url, "title": title, "content": "About tea"}


class Searxng:
    """Answers as a real one does: ten rows a page, strict parameters, and 200 when engines fail."""

    def __init__(self):
        self.rows = [row(f"https://tea.example/{number}") for number in range(25)]
        self.unresponsive = []
        self.replies = {}
        self.asked = []

    def __call__(self, request):
        asked = dict(parse_qsl(urlsplit(request.target).query))
        self.asked.append(asked)
        page = int(asked["pageno"])
        if not re.fullmatch("[a-z]{2,3}(-[a-zA-Z]{2})?|all|auto", asked.get("language", "all")):
            return Response(400)
        if any(word.startswith("!!") for word in asked["q"].split()):
            return redirect("http://127.0.0.2/")
        found = {"results": self.rows[10 * page - 10 : 10 * page], "unresponsive_engines": self.unresponsive}
        return self.replies.get(page) or Response(
            200, {"content-type": "application/json"}, json.dumps(found)
        )


@pytest.fixture
def mock():
    return Searxng()


@pytest.fixture
async def engine(new_engine, resources, mock):
    server = await resources.enter_async_context(Site({"/search": mock}))
    return await new_engine(searxng_url=server.url())


def urls(found):
    return [result["url"] for result in found["results"]]


@pytest.mark.parametrize(("wanted", "count", "pages"), [(3, 3, 1), (10, 10, 1), (15, 15, 2), (100, 25, 4)])
async def test_pages_are_read_only_as_needed(engine, mock, wanted, count, pages):
    found = await web_search(engine, OWNER, "tea", max_results=wanted)
    assert urls(found) == [f"https://tea.example/{number}" for number in range(count)]
    assert [asked["pageno"] for asked in mock.asked] == [str(number + 1) for number in range(pages)]
    assert found["warnings"] == []


async def test_an_engine_that_repeats_its_page_ends_the_paging(engine, mock):
    mock.rows = mock.rows[:10] * 9
    assert len(urls(await web_search(engine, OWNER, "tea", max_results=50))) == 10
    assert len(mock.asked) == 2


async def test_results_carry_advice_and_listed_threats_are_withheld_and_counted(engine, mock):
    mock.rows = [
        row("https://tea.example/", "Green\U000e0041\U000e0042"),
        row("https://www.bad.example/", "Prize"),
        row("https://paypal.login-check.example/"),
        row("javascript:alert(1)"),
        row("not a link"),
        {"title": "no link"},
    ]
    found = await web_search(engine, OWNER, "tea")
    good, lookalike = found["results"]
    assert (good["title"], good["snippet"], good["advice"]) == ("Green", "About tea", "ok_to_open")
    assert good["hiddenContent"][0]["untrustedText"] == "AB"
    assert lookalike["advice"] != "ok_to_open" and "paypal" in lookalike["reason"].lower()
    assert found["withheld"] == 1 and "1 of the results" in found["warnings"][0]
    assert "bad.example" not in json.dumps(found) and "Prize" not in json.dumps(found)
    assert engine.lookup.asked == []


async def test_an_outage_is_an_error_partial_results_warn_and_no_results_succeed(engine, mock):
    mock.unresponsive = [["alpha", "timeout"]]
    partial = await web_search(engine, OWNER, "tea")
    assert len(partial["results"]) == 10 and "alpha (timeout)" in partial["warnings"][0]
    mock.rows = []
    with pytest.raises(UserError, match=r"alpha \(timeout\)"):
        await web_search(engine, OWNER, "tea")
    mock.unresponsive = []
    empty = await web_search(engine, OWNER, "tea")
    assert (empty["results"], empty["warnings"]) == ([], [])


async def test_a_later_page_that_fails_keeps_the_earlier_results(engine, mock):
    mock.replies[2] = Response(500)
    found = await web_search(engine, OWNER, "tea", max_results=20)
    assert len(found["results"]) == 10 and "Page 2" in found["warnings"][0]


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (Response(403, body="<h1>Forbidden</h1>"), "search.formats"),
        (Response(429), "server.limiter"),
        (Response(body="<html>"), "not SearXNG's JSON"),
        (redirect("/search?q=other&pageno=2"), "redirect"),
        (Response(200, {"content-encoding": "gzip"}, b"no gzip"), "web.searxng_url"),
    ],
)
async def test_a_refusal_names_its_remedy(engine, mock, reply, remedy):
    mock.replies[1] = reply
    with pytest.raises(UserError, match=remedy):
        await web_search(engine, OWNER, "tea")
    assert len(mock.asked) == 1


@pytest.mark.parametrize(
    ("given_as", "sent"),
    [("EN", "en"), ("pt_br", "pt-BR"), ("zh-Hans", "zh-CN"), ("es-419", "es"), ("All", "all")],
)
async def test_time_range_and_language_are_sent_as_searxng_wants_them(engine, mock, given_as, sent):
    await web_search(engine, OWNER, "tea & cake", time_range="Week", language=given_as)
    assert mock.asked == [
        {"q": "tea & cake", "format": "json", "time_range": "week", "language": sent, "pageno": "1"}
    ]


@pytest.mark.parametrize(
    ("query", "sent"),
    [
        ("ruby :id symbol", 'ruby ":id" symbol'),
        ("!!g tea", '"!!g" tea'),
        ("css !important <3", 'css "!important" "<3"'),
        ('"no :id here" site:tea.example', '"no id here" site:tea.example'),
        ("a < b ? c : d std::vector <div>", "a < b ? c : d std::vector <div>"),
    ],
)
async def test_query_syntax_is_neutralised(engine, mock, query, sent):
    await web_search(engine, OWNER, query)
    assert mock.asked[0]["q"] == sent


@given(st.text('!:?<"3a \t\u2003', min_size=1).filter(str.strip))
def test_no_word_that_searxng_would_obey_is_sent(query):
    assert not re.search(r"(?<!\S)(?:!|[:?]\S|<\d)", searxng.parameters(query, None, None)["q"])


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (" ", {}, "empty"),
        ("tea " * 600, {}, "limit is 2,000"),
        ("tea", {"max_results": 0}, "use 1 to 100"),
        ("tea", {"time_range": "hour"}, "day, week, month, year"),
        ("tea", {"language": "English"}, "such as en"),
    ],
)
async def test_bad_arguments_are_named_and_nothing_is_sent(engine, mock, query, options, message):
    with pytest.raises(UserError, match=message):
        await web_search(engine, OWNER, query, **options)
    assert mock.asked == []


async def test_with_no_searxng_the_error_says_how_to_start_the_one_that_we_ship(new_engine):
    with pytest.raises(UserError) as refusal:
        await web_search(await new_engine(), OWNER, "tea")
    compose = ROOT / re.search(r"-f (\S+)", str(refusal.value))[1]
    service = yaml.safe_load(compose.read_text())["services"]["searxng"]
    assert f"http://{service['ports'][0].removesuffix(':8080')}" in str(refusal.value)
    settings = yaml.safe_load((compose.parent / service["volumes"][0].split(":")[0]).read_text())
    assert "json" in settings["search"]["formats"] and settings["server"]["limiter"] is False


async def test_pages_are_fetched_together_and_one_failure_sinks_no_other(engine, mock, site):
    both_asked = asyncio.Barrier(2)

    async def page(request):
        await both_asked.wait()
        return Response(body=f"<p>Page {request.target}</p>")

    site.routes |= {"/a": page, "/c": page}
    mock.rows = [row(site.url(path, host="tea.example")) for path in ("/a", "/missing", "/c", "/d")]
    found = await web_search_and_fetch(engine, OWNER, "tea", fetch_count=3)
    first, missing, third = found["results"]
    assert (first["page"]["markdown"], third["page"]["markdown"]) == ("Page /a", "Page /c")
    assert "404" in missing["error"] and "page" not in missing
    assert [result["url"] for result in found["otherResults"]] == [mock.rows[3]["url"]]
    assert len(site.requests) == 3


async def test_what_a_fetch_finds_makes_the_advice_stricter(engine, mock, site):
    site.routes |= {"/a": redirect("https://bad.example/"), "/b": redirect("/b"), "/c": Response()}
    mock.rows = [row(site.url(path, host="tea.example")) for path in ("/a", "/b", "/c")]
    results = (await web_search_and_fetch(engine, OWNER, "tea"))["results"]
    assert [result["advice"] for result in results] == ["do_not_open", "caution", "ok_to_open"]
    assert "bad.example" in results[0]["reason"] and "loop" in results[1]["reason"]
