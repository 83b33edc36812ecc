"""Migrations, crashes and outages."""

import signal
import subprocess
import sys

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from feeds.errors import ConfigError
from mcp_server.keys import StoreUnavailable, new_key
from mcp_server.settings import DatabaseSettings
from mcp_server.store import migrate, running, tables
from mcp_server.store.database import Database
from mcp_server.store.entries import Rule
from mcp_server.store.keys import KeyStore
from mcp_server.store.mirror import read_mirror
from mcp_server.store.rules import RuleStore
from mcp_server.store.running import KeyRing, Outage, UsageRecorder
from mcp_server.store.usage import UsageStore
from tests.needs import ROOT
from tests.store.servers import PASSWORD


def start_writers(url, state_dir, count):
    """Start processes that write without end, and release them together."""
    writers = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.store.writer", url, state_dir, f"w{number}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
        )
        for number in range(count)
    ]
    for writer in writers:
        assert writer.stdout.readline() == "ready\n"
    for writer in writers:
        writer.stdin.close()
    return writers


def test_nodes_migrate_together_and_kill_9_loses_no_key_or_rule(url, database, tmp_path):
    writers, confirmed = start_writers(url, tmp_path, 3), []
    try:
        for writer in writers:
            confirmed += [writer.stdout.readline().strip() for _ in range(6)]
            writer.kill()
            confirmed += writer.stdout.read().split()
            assert writer.wait() == -signal.SIGKILL
    finally:
        for writer in writers:
            writer.kill()
            writer.wait()
            writer.stdout.close()
    assert read_mirror(tmp_path).entries
    assert set(confirmed) <= {key.name for key in KeyStore(database).all()}
    assert set(confirmed) <= {rule.name for rule in RuleStore(database, tmp_path).pull().entries.of(Rule)}


def test_the_migrations_make_the_tables_that_queries_use(database):
    assert ScriptDirectory(str(migrate.SCRIPTS)).get_current_head() == tables.SCHEMA_VERSION
    with database.reading() as connection:
        made = inspect(connection)
        for name in set(made.get_table_names()) - {"alembic_version"}:
            assert [each["name"] for each in made.get_columns(name)] == getattr(tables, name).c.keys()


def test_an_interrupted_migration_resumes(url, database, tmp_path):
    with database.writing() as connection:
        for statement in ("DELETE FROM alembic_version", "DELETE FROM state", "DROP TABLE usage_days"):
            connection.execute(text(statement))
    with Database(DatabaseSettings(url=url), tmp_path) as again:
        assert UsageStore(again).totals(["a"]) == {}


def test_a_later_schema_is_refused(url, database, tmp_path):
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with Database(DatabaseSettings(url=url), tmp_path) as old, pytest.raises(StoreUnavailable, match="later"):
        KeyStore(old).all()


@pytest.mark.parametrize("kind", ["postgres", "mariadb"])
async def test_an_outage_keeps_keys_for_a_while_and_loses_no_usage(kind, request, tmp_path, monkeypatch):
    server = request.getfixturevalue(kind)
    with Database(DatabaseSettings(url=server.new_database()), tmp_path) as database:
        store, outage, usage = KeyStore(database), Outage(), UsageStore(database)
        ring, recorder = KeyRing(database, store, outage), UsageRecorder(usage)
        key, secret = new_key("agent")
        store.add(key)
        monkeypatch.setattr(running, "GRACE_SECONDS", 0)
        impatient = KeyRing(database, store, outage)
        await impatient.refresh()
        monkeypatch.undo()
        await ring.refresh()
        server.stop()
        try:
            assert await ring.find(secret) == key
            assert outage.active
            with pytest.raises(StoreUnavailable):
                await impatient.find(secret)
            recorder.record(key.id, "resolve")
            with pytest.raises(StoreUnavailable) as refusal:
                recorder.flush()
            assert PASSWORD not in str(refusal.value)
        finally:
            server.start()
        recorder.flush()
        assert usage.totals([key.id])[key.id][0] == 1


@pytest.mark.parametrize(
    "bad",
    ["hunter2", "oracle://u:hunter2@127.0.0.1/x", "mysql://u:hunter2@127.0.0.1", "mysql://u:a@hunter2@h/x"],
)
def test_a_bad_url_is_refused_without_quoting_it(bad, tmp_path):
    with pytest.raises(ConfigError, match=r"database\.url") as refusal:
        Database(DatabaseSettings(url=bad), tmp_path)
    assert "hunter2" not in str(refusal.value)


def test_the_default_file_is_private_and_damage_is_named(tmp_path):
    with Database(DatabaseSettings(), tmp_path) as database:
        KeyStore(database).all()
    file = tmp_path / "lookfirst.db"
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_bytes(b"x" * 5000)
    with Database(DatabaseSettings(), tmp_path) as database, pytest.raises(StoreUnavailable, match=file.name):
        KeyStore(database).all()
