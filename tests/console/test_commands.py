"""The commands, with no server running."""

import io
import json
import os
import subprocess
import sys

import pytest

from lookfirst.cli import main
from lookfirst.overlay import apply_overlay, merge
from lookfirst.settings import Settings, load_settings
from mcp_server.store.admin import AdminStore
from mcp_server.store.database import Database
from mcp_server.store.entries import Entries, Feed, Group, Rule
from mcp_server.store.mirror import overlay_path

SETTINGS = """state_dir = "state"
upstream.servers = ["udp://127.0.0.1:9"]
feeds = [{name = "own", source = "lists/own.txt"}]
groups = [{name = "kids"}]
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "a/lists").mkdir(parents=True)
    (tmp_path / "a/lists/own.txt").write_text("ads.example\n")
    (tmp_path / "a/lookfirst.toml").write_text(SETTINGS)
    return tmp_path / "a/lookfirst.toml"


@pytest.fixture
def run(config, capsys, monkeypatch):
    def run(*arguments, stdin=b"", status=0, config=config):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        code = main([*map(str, arguments), "--json", "--config", str(config)])
        out, run.errors = capsys.readouterr()
        assert code == status, out + run.errors
        return [json.loads(line) for line in out.splitlines()]

    return run


def test_allow_and_deny(run):
    typed = "\ufeff# mine\r\nBÜCHER.example.\r\n\r\nb.example, c.example\r\nno..good\r\n/^x{1,2}\\./\r\n"
    rows = run("deny", "-", stdin=typed.encode(), status=2)
    names = ["xn--bcher-kva.example", "b.example", "c.example", None, "/^x{1,2}\\./"]
    assert [row.get("name") for row in rows] == names
    run("allow", "ads.example", "--group", "Kids")
    run("deny", "--remove", "B.example")
    blocked = [
        row["blocked"] for row in run("why", "www.c.example", "b.example", "xx.example", "ads.example")
    ]
    assert blocked == [True, False, True, True]
    assert not run("why", "ads.example", "--group", "kids")[0]["blocked"]
    assert run("allow", "--list") == [{"name": "ads.example", "action": "allow", "group": "kids"}]
    assert "no rule" in run("allow", "--remove", "c.example", status=2)[0]["error"]


def test_pause(run):
    assert run("pause", "10", "minutes")[0]["paused"]
    assert run("why", "ads.example", "--group", "kids")[0]["paused"]
    assert run("pause", "off", "--group", "kids")[0]["paused"]  # everyone's pause goes on
    assert not run("pause", "off")[0]["paused"]
    assert not run("why", "ads.example")[0]["paused"]


def test_keys(run):
    (made,) = run("keys", "create", "ci", "--tools", "resolve, check_url", "--expires", "30d")
    assert made.pop("key").startswith("lf_")
    assert made["tools"] == ["resolve", "check_url"]
    assert run("keys", "list") == [made]
    rows = run("keys", "disable", "nobody", "ci", status=2)
    assert ("error" in rows[0], rows[1]["state"]) == (True, "disabled")
    assert run("keys", "enable", made["id"]) == [made]
    run("keys", "delete", "ci")
    assert run("keys", "list") == []


def test_password(run, config):
    settings = load_settings(config)
    with Database(settings.database, settings.state_dir) as database:
        admin = AdminStore(database)
        run("password", "-", stdin=b"from standard input\r\n")
        session = admin.log_in("from standard input")
        assert admin.is_valid("session", session)
        link = run("password")[0]["setup_link"]
        assert not admin.is_valid("session", session)
        assert not admin.log_in("from standard input")
        assert admin.is_valid("setup", link.removeprefix("http://127.0.0.1:8054/admin/setup?token="))


def test_a_backup_rebuilds_a_new_machine(run, tmp_path):
    saved, fresh = tmp_path / "saved.json", tmp_path / "b/lookfirst.toml"
    run("deny", "x.example", "--group", "kids")
    run("keys", "create", "ci")
    run("backup", saved)
    assert saved.stat().st_mode & 0o777 == 0o600
    run("restore", saved, config=fresh)
    assert fresh.read_text() == SETTINGS
    assert run("keys", "list", config=fresh) == run("keys", "list")
    rows = run("why", "x.example", "ads.example", "--group", "kids", config=fresh)
    assert [row["blocked"] for row in rows] == [True, True]


def test_neither_command_destroys_anything(run, config, tmp_path):
    saved = tmp_path / "saved.json"
    run("backup", config, status=2)
    run("backup", saved)
    run("deny", "later.example")
    config.write_text(SETTINGS + "# edited\n")
    (result,) = run("restore", saved)
    assert run("deny", "--list") == []
    assert config.read_text().endswith("# edited\n")
    assert config.with_name("lookfirst.toml.restored").read_text() == SETTINGS
    run("restore", result["previous"])
    assert run("deny", "--list")[0]["name"] == "later.example"

    saved.write_text(
        saved.read_text().replace('"entries": []', '"entries": [{"kind": "record", "line": "x A y"}]')
    )
    run("restore", saved, status=2)
    assert len(run("deny", "--list")) == 1


def test_offline_leaves_a_database_server_alone(run, monkeypatch):
    monkeypatch.setenv("LOOKFIRST_DATABASE__URL", "postgresql://127.0.0.1:9/none")
    run("keys", "list", "--offline", status=2)
    assert "--offline" in run.errors


def test_a_damaged_overlay_is_rebuilt_and_reported(run, config):
    run("deny", "x.example")
    overlay_path(config.parent / "state").write_text("{")
    assert run("why", "x.example")[0]["blocked"]
    assert "rebuilt" in run.errors


def test_a_deleted_overlay_is_rebuilt(run, config):
    run("deny", "x.example")
    overlay_path(config.parent / "state").unlink()
    assert run("why", "x.example")[0]["blocked"]


def test_root_leaves_the_files_with_the_service_user(run, config):
    if os.geteuid():
        pytest.skip("needs root")
    state = config.parent / "state"
    state.mkdir()
    os.chown(state, 65534, 65534)
    run("deny", "x.example")
    assert {path.stat().st_uid for path in state.iterdir()} == {65534}


def test_reading_the_overlay_loads_no_database_code(run, config):
    run("deny", "x.example")
    assert apply_overlay(load_settings(config)).filter.deny == ("x.example",)
    command = [sys.executable, "-X", "importtime", "-m", "lookfirst", "why", "x.example", "--config", config]
    assert "sqlalchemy" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_a_database_that_is_up_to_date_loads_no_alembic(run, config):
    run("keys", "list")
    command = [sys.executable, "-X", "importtime", "-m", "lookfirst", "keys", "list", "--config", config]
    assert "alembic" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_the_file_wins_and_only_default_feeds_can_be_left_out(config):
    entries = Entries(
        [
            Feed(name="own", enabled=False),
            Feed(name="hagezi-pro", enabled=False),
            Feed(name="from-a-later-catalogue"),
            Group(name="kids", allow_only=True),
            Rule(name="x.example", action="allow", group="gone"),
        ]
    )
    settings = load_settings(config)
    assert merge(settings, entries) == settings
    left = {feed.name for feed in merge(Settings(), entries).feeds}
    assert {feed.name for feed in Settings().feeds} - left == {"hagezi-pro"}
