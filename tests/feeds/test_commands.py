import io
import sys

import pytest

from lookfirst.cli import main
from lookfirst.commands.feeds import ProgressBar
from tests.feeds.lists import run_json
from tests.node import Node

ADS = """\
||ads.example.com^
@@||ok.ads.example.com^
203.0.113.9 hosts.example.com
||cdn.example.com^$third-party
||example.org/ad.js
example.net##.promo
nas.example.com
192.0.2.0/24
"""
SETTINGS = """
feeds = [{name = "pro", source = "ads.txt"}, {name = "new", source = "new.txt", category = "new-domain"}]
groups = [{name = "kids", clients = ["10.1.0.0/16"], feeds = ["new"], safe_search = true}]
filter = {deny = ["own.example.com"], allow = ["mask-h2.icloud.com"]}
local = {records = ["nas.example.com. A 192.168.1.5"]}
"""


@pytest.fixture
def node(tmp_path):
    (tmp_path / "ads.txt").write_text(ADS)
    (tmp_path / "new.txt").write_text("new.example.com\n")
    return Node(tmp_path, SETTINGS, web=False)


@pytest.mark.parametrize(
    ("arguments", "blocked", "feed", "rule"),
    [
        ("WWW.Ads.Example.com.", True, "pro", "||ads.example.com^"),
        ("https://ads.example.com/page", True, "pro", "||ads.example.com^"),
        ("ok.ads.example.com", False, "pro", "@@||ok.ads.example.com^"),
        ("own.example.com", True, "operator", "own.example.com"),
        ("192.0.2.77", True, "pro", "192.0.2.0/24"),
        ("nas.example.com", False, "operator", "a local record"),
        ("blocked.lookfirst.test", True, "built-in", "blocked.lookfirst.test"),
        ("mask.icloud.com", True, "built-in", "mask.icloud.com (filter.block_icloud_relay)"),
        ("mask-h2.icloud.com", False, "operator", "mask-h2.icloud.com"),
        ("new.example.com", False, None, None),
        ("new.example.com --client 10.1.2.3", True, "new", "new.example.com"),
        ("ads.example.com --group kids", False, None, None),
        ("www.bing.com --group kids", False, "operator", "safe_search: strict.bing.com"),
    ],
)
def test_why_names_the_feed_and_the_rule(node, capsys, arguments, blocked, feed, rule):
    status, (result,) = run_json(capsys, "why", *arguments.split(), "--config", node.config)
    assert (status, result["blocked"], result["feed"], result["rule"]) == (0, blocked, feed, rule)


def test_why_goes_on_past_a_bad_name(node, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("a..example\n\nnew.example.com\n"))
    status, (bad, good) = run_json(capsys, "why", "-", "--config", node.config)
    assert status == 2 and "empty label" in bad["error"]
    assert good["also_listed"] == [{"feed": "new", "category": "new-domain", "rule": "new.example.com"}]


def test_status_counts_skipped_lines_by_reason_and_shows_samples(node, capsys):
    assert main(["feeds", "status", "--config", str(node.config)]) == 0
    assert capsys.readouterr().out.splitlines()[:3] == [
        "pro (ads): 5 entries, 3 lines skipped, refreshed just now",
        "  1 skipped: a modifier that only browsers can apply",
        "      line 4: ||cdn.example.com^$third-party",
    ]


def test_refresh_reports_each_feed_and_fails_if_one_did(node, capsys):
    (node.directory / "new.txt").unlink()
    status, rows = run_json(capsys, "feeds", "refresh", "--config", node.config)
    assert (status, [row["last_status"] for row in rows]) == (2, ["ok", "failed"])


def test_the_progress_bar_follows_the_downloads(capsys):
    bar = ProgressBar()
    bar.update("pro", 1_000_000, 4_000_000)
    bar.update("tif", 2_000_000, 2_000_000)
    bar.clear()
    *_, last, blank = filter(None, capsys.readouterr().err.split("\r"))
    assert last.split() == ["[###############---------]", "62%", "3.0", "MB", "tif"]
    assert blank == " " * len(last)


def test_a_server_blocks_just_what_why_says_and_never_serves_a_lists_address(node, capsys):
    names = ["hosts.example.com", "cdn.example.com", "example.org", "example.net", "nas.example.com"]
    _, results = run_json(capsys, "why", *names, "--config", node.config)
    assert [result["blocked"] for result in results] == [True, False, False, False, False]
    with node:
        replies = [node.query(name) for name in names]
    assert [reply.rcode() == 3 for reply in replies] == [True, False, False, False, False]
    assert not replies[0].answer and replies[0].extended_errors()[0].text == "ads: pro"
