import sqlite3
import zipfile
from contextlib import closing

import pytest

from lookfirst.cli import main
from tests.feeds.lists import AAAA, action, blocks, run_json
from tests.importer.imported import Imported

GRAVITY = r"""
CREATE TABLE "group" (id, name, enabled);
CREATE TABLE adlist (id, address, enabled, comment, type);
CREATE TABLE domainlist (id, domain, enabled, comment, type);
CREATE TABLE client (id, ip);
CREATE TABLE adlist_by_group (adlist_id, group_id);
CREATE TABLE domainlist_by_group (domainlist_id, group_id);
CREATE TABLE client_by_group (client_id, group_id);
INSERT INTO "group" VALUES (0, 'Default', 1), (1, 'Kids', 1), (2, 'Holiday', 0);
INSERT INTO adlist VALUES
    (1, 'file://FOLDER/ads.txt', 1, 'Migrated from /etc/pihole/adlists.list', 0),
    (2, 'file://FOLDER/games.txt', 1, 'Games', 0),
    (3, 'file://FOLDER/fine.txt', 1, NULL, 1),
    (4, 'https://lists.example/SECRET', 0, NULL, 0);
INSERT INTO adlist_by_group VALUES (1, 0), (2, 1), (3, 0), (4, 0);
INSERT INTO domainlist VALUES
    (1, 'exact.example', 1, '', 1), (2, '(\.|^)wild\.example$', 1, '', 3), (3, 'ok.wild.example', 1, '', 0),
    (4, '^cdn[0-9]\.', 1, '', 2), (5, '^six\.;querytype=AAAA;reply=nodata', 1, '', 3),
    (6, 'chat.example', 1, '', 1), (7, 'beach.example', 1, '', 1), (8, '^a;invert', 1, '', 3);
INSERT INTO domainlist_by_group VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (6, 1), (7, 2), (8, 0);
INSERT INTO client VALUES (1, '10.0.0.1'), (2, '10.0.0.2'), (3, '10.0.0.3'),
    (4, 'AA:BB:CC:DD:EE:FF'), (5, ':eth1');
INSERT INTO client_by_group VALUES (1, 0), (1, 1), (2, 1), (2, 2), (4, 1), (5, 1);
"""
SETTINGS = """
[dns]
upstreams = ["192.0.2.1", "127.0.0.1#5335", "2001:db8::1#53"]
hosts = ["192.168.1.5 nas nas.home.arpa", "fd00::5 nas"]
cnameRecords = ["files.lan,media.lan,nas.home.arpa,300"]
revServers = [
    "true,192.168.1.0/24,192.168.1.1#53,lan", "true,fd00::/8,192.168.1.1", "false,10.0.0.0/8,10.0.0.1",
]
blocking = {mode = "NX"}
[dhcp]
active = true
"""


@pytest.fixture
def gravity(tmp_path):
    (tmp_path / "ads.txt").write_text("ads.example\nfine.example\n")
    (tmp_path / "games.txt").write_text("games.example\n")
    (tmp_path / "fine.txt").write_text("fine.example\n")
    with closing(sqlite3.connect(tmp_path / "gravity.db")) as database:
        database.executescript(GRAVITY.replace("FOLDER", str(tmp_path)))
    return tmp_path / "gravity.db"


@pytest.fixture
def imported(gravity, tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "teleporter.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(gravity, "etc/pihole/gravity.db")
        archive.writestr("etc/pihole/pihole.toml", SETTINGS)
    return Imported(tmp_path / "teleporter.zip", tmp_path, capsys)


def test_servers_and_local_names(imported):
    ours = imported.settings
    assert ours.upstream.servers == ("udp://192.0.2.1:53", "udp://127.0.0.1:5335", "udp://[2001:db8::1]:53")
    assert list(imported.forward) == ["1.168.192.in-addr.arpa", "lan", "d.f.ip6.arpa"]
    assert ours.local.records == (
        "nas. A 192.168.1.5",
        "nas. AAAA fd00::5",
        "nas.home.arpa. A 192.168.1.5",
        "files.lan. CNAME nas.home.arpa.",
        "media.lan. CNAME nas.home.arpa.",
    )
    assert imported.left_behind == [
        "conditional forwarding for 10.0.0.0/8",
        "dhcp.active",
        "the client AA:BB:CC:DD:EE:FF",
        "the client :eth1",
        "the list lists.example",
        "the rule beach.example",
        "the rule ^a;invert",
    ]
    assert "SECRET" not in imported.notes


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("10.9.9.9", ["ads", "exact", "a.wild"]),
        ("10.0.0.1", ["ads", "exact", "a.wild", "games", "chat"]),
        ("10.0.0.2", ["games", "chat"]),
        ("10.0.0.3", []),
    ],
)
def test_each_client_is_blocked_from_what_it_was_before(imported, capsys, monkeypatch, client, expected):
    monkeypatch.setenv("LOOKFIRST_STATE_DIR", str(imported.output.with_name("state")))
    labels = ["ads", "a.ads", "fine", "exact", "a.exact", "a.wild", "ok.wild", "cdn1.wild", "games", "chat"]
    names = [f"{label}.example" for label in labels]
    _, results = run_json(capsys, "why", *names, "--client", client, "--config", imported.output)
    assert [label for label, result in zip(labels, results, strict=True) if result["blocked"]] == expected


def test_regex_options(imported):
    rules = imported.policy.filter()
    assert [action(rules, "six.example"), action(rules, "six.example", AAAA)] == [None, "rewrite"]


def test_a_database_alone_says_what_it_lacks(gravity, tmp_path, capsys):
    imported = Imported(gravity, tmp_path, capsys)
    assert imported.left_behind[0] == "upstreams and local records"
    assert blocks(imported.policy.filter(), "exact.example")


def test_a_table_that_never_ends_is_refused(gravity, capsys, monkeypatch):
    monkeypatch.setattr("lookfirst.importer.pihole.MAX_THOUSANDS_OF_STEPS", 100)
    endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id FROM n) SELECT id FROM n WHERE id = 2"
    with closing(sqlite3.connect(gravity)) as database:
        database.executescript(f"DROP TABLE client; CREATE VIEW client AS {endless}")
    assert main(["import", str(gravity)]) == 2
    assert "gravity.db" in capsys.readouterr().err
