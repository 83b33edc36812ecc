import contextlib
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from feeds.errors import UserError
from lookfirst.cli import main
from lookfirst.importer.adguard import read_adguard
from lookfirst.importer.render import render
from lookfirst.importer.tree import Tree
from tests.feeds.lists import blocks
from tests.importer.imported import Imported

SAMPLE = Path(__file__).with_name("AdGuardHome.yaml")


@pytest.fixture
def imported(tmp_path, capsys):
    return Imported(SAMPLE, tmp_path, capsys)


def test_servers_listeners_and_local_names(imported):
    ours = imported.settings
    assert ours.listen.dns == ("0.0.0.0:53", "[::]:53")
    assert (ours.listen.doh[0], ours.listen.dot[0], ours.listen.doq) == (
        "https://0.0.0.0:443",
        "0.0.0.0:853",
        (),
    )
    assert ours.upstream.servers == (
        "https://dns.example/SECRET",
        "tls://192.0.2.1",
        "udp://[2001:1:2:3:4:5:6:7]",
    )
    assert (ours.access.allow, ours.access.deny) == (("192.168.0.0/16",), ("192.168.9.9",))
    assert list(imported.forward) == ["lan", "corp.test", "0.168.192.in-addr.arpa", "1.168.192.in-addr.arpa"]
    assert imported.forward["lan"] == ("udp://192.168.1.1:5353", "udp://192.168.1.2")
    assert ours.local.records == (
        "*.apps.lan. A 192.168.1.8",
        "files.lan. CNAME printer.lan.",
        "printer.lan. A 192.168.1.7",
    )
    assert (ours.filter.block_mode, ours.filter.refresh_hours) == ("refused", 12)


def test_lists_keep_their_address_and_known_ones_gain_a_category_and_mirrors(imported):
    assert [(feed.name, feed.category, len(feed.source)) for feed in imported.settings.feeds] == [
        ("adguard-dns", "ads", 2),
        ("hagezi-tif", "threat", 5),
        ("b-ro-ads", "ads", 1),
        ("allow-2", "allow", 1),
    ]
    assert imported.settings.feeds[1].source[0].endswith("/domains/tif.txt")


def test_rules_block_what_they_blocked_before(imported):
    blocked = ["x.ads.example", "exact.example", "tv1.example", "sunk.example"]
    resolved = ["ok.ads", "pixel.shop", "x.exact", "games", "cdn", "page"]
    everyone = imported.policy.filter()
    assert all(blocks(everyone, name) for name in blocked)
    assert not any(blocks(everyone, f"{name}.example") for name in resolved)
    assert blocks(imported.policy.filter("Kid's tablet"), "games.example")
    kid, work = imported.settings.groups
    assert (kid.clients, kid.token, kid.safe_search, kid.feeds) == (
        ("192.168.1.20",),
        "kid-tablet",
        True,
        None,
    )
    assert work.feeds == ()


def test_everything_else_is_listed_without_its_secrets(imported):
    assert imported.left_behind == [
        "dns.allowed_clients",
        "the upstream sdns://AgcAAAAA",
        "the exception to forwarding for www.corp.test",
        "the blocked services tiktok",
        "the local record files.lan -> 192.168.1.9",
        "the rewrite of old.lan",
        "the list Unused",
        "the rule ||cdn.example^$third-party",
        "the rule page.example/ad.js",
        "the client 12:34:56:12:34:56",
        "the upstreams for the client Work",
        "dhcp.enabled",
        "users",
    ]
    assert "SECRET" not in imported.notes
    assert imported.output.stat().st_mode & 0o077 == 0


def test_an_old_schema_as_windows_saves_it(tmp_path, capsys):
    old = "dns:\n  safesearch_enabled: true\n  rewrites:\n  - {domain: a.lan, answer: '::1'}\n"
    (tmp_path / "old.yaml").write_text(
        old + "clients:\n- {name: tv, ids: [10.0.0.2]}\n", "utf-16", newline="\r\n"
    )
    ours = Imported(tmp_path / "old.yaml", tmp_path, capsys).settings
    assert ours.filter.safe_search and ours.local.records == ("a.lan. AAAA ::1",)
    assert (ours.feeds, ours.groups[0].name) == ((), "tv")


def test_an_existing_file_is_not_replaced_unasked(imported, capsys):
    imported.output.write_text("mine")
    assert main(["import", str(SAMPLE), "-o", str(imported.output)]) == 2
    assert imported.output.read_text() == "mine" and "--force" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "none of AdGuard Home's sections"),
        (b"dns:\n\tport: 53", "line 2"),
        (b"[" * 5000, "not valid YAML"),
        (b"\x1f\x8b\x08", "Pi-hole 5"),
        (b"PK\3\4 cut", "cannot unpack"),
        (b"SQLite format 3\0 cut", "gravity.db"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_gets_its_cause(tmp_path, capsys, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert main(["import", str(tmp_path / "file")]) == 2
    assert cause in capsys.readouterr().err


def slots(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if not isinstance(value, str):
            yield from slots(value)


SLOTS = list(slots(ROOT := yaml.load(SAMPLE.read_text("utf-8"), yaml.BaseLoader)))
ODD_TEXT = st.text(max_size=8) | st.text("a1.:/#[]|^$@*'\"\\\n ", max_size=10)


@settings(max_examples=200)
@given(st.sampled_from(range(len(SLOTS))), ODD_TEXT | st.lists(ODD_TEXT, max_size=2) | st.just({}))
def test_any_value_is_carried_as_text_or_refused_clearly(number, value):
    node, key = SLOTS[number]
    original, node[key] = node[key], value
    try:
        with contextlib.suppress(UserError):
            draft = read_adguard(Tree(ROOT))
            mapping = draft.finish()
            assert tomllib.loads(render(draft.peer, mapping, draft.left_behind, draft.differences)) == mapping
    finally:
        node[key] = original
