"""Public tables of URLs. Each row passes, or is named here with the reason why we differ."""

import json
import lzma
from urllib.parse import unquote

from engine.links.check import judge_url
from engine.links.tokens import one_time_purpose
from engine.links.url import InvalidUrl, parse_typed, parse_url
from engine.links.wrappers import innermost, unwrap
from engine.lookup import OWNER
from engine.text.extract import find_links
from tests.needs import shared


def rows(name):
    return [
        row for row in json.loads(shared(f"data/urls/{name}").read_text("utf-8")) if isinstance(row, dict)
    ]


def parsed(text, base=None):
    try:
        return parse_url(text, parse_url(base) if base else None)
    except InvalidUrl:
        return None


def test_the_url_standards_cases():
    table = rows("wpt_urltestdata.json")
    wrong = [
        row["input"]
        for row in table
        if (url := parsed(row["input"], row["base"]), url and (url.href, url.authority, url.path))[1]
        != (None if row.get("failure") else (row["href"], row["host"], row["pathname"]))
    ]
    assert len(table) > 800
    assert wrong == []


def test_international_hosts():
    table = rows("wpt_toascii.json")
    hosts = [url.authority if (url := parsed(f"https://{row['input']}/x")) else None for row in table]
    assert len(table) > 50
    assert [row["input"] for row, host in zip(table, hosts, strict=True) if host != row["output"]] == []


def test_wrappers_of_many_services():
    table = rows("kachi_unwrap.json")
    assert [innermost(parse_url(row["input"])).href for row in table] == ["http://example.com/"] * 11


def test_proofpoint():
    table = rows("proofpoint.json")
    # One wrapper holds nothing, and so is treated as an ordinary link.
    assert [unwrap(parse_typed(row["input"])) for row in table if not row["expected"]] == [None]
    # The table has one input twice, with and without its percent escapes decoded. We keep them.
    found = [(innermost(parse_typed(row["input"])), row["expected"]) for row in table if row["expected"]]
    assert len(found) == len(table) - 1 > 20
    assert [unquote(url.href) for url, _ in found] == [unquote(parse_url(wanted).href) for _, wanted in found]


async def test_ordinary_links_raise_few_alarms(engine):
    with lzma.open(shared("data/names/measure/benign-urls.txt.xz"), "rt") as file:
        links = file.read().split()[::5]
    trails = [judge_url(engine, OWNER, link) for link in links]
    assert (
        sum(trail.verdict != "SAFE" or bool(one_time_purpose(trail.url)) for trail in trails)
        < len(links) / 100
    )
    found = [link.url for link in find_links(". And ".join(links))]
    assert len(set(links) - set(found)) < len(links) / 500
