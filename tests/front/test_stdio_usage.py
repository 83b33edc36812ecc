"""Calls over stdio are recorded where there is a database, and never depend on it."""

import asyncio
import time

from mcp_server.keys import STDIO
from mcp_server.settings import DatabaseSettings
from mcp_server.store import stdio_usage
from mcp_server.store.database import Database
from mcp_server.store.stdio_usage import StdioUsage
from mcp_server.store.usage import UsageStore
from tests.console.client import Admin
from tests.console.conftest import ENVIRONMENT, PASSWORD
from tests.front.clients import over_stdio, result_of, web_client
from tests.node import Node, wait_until


def recorded(state_dir):
    with Database(DatabaseSettings(), state_dir) as database:
        return UsageStore(database).summary(STDIO, time.time()).by_tool


async def test_calls_reach_the_console_without_their_arguments(tmp_path):
    with Node(tmp_path, environment=ENVIRONMENT) as node:
        state = tmp_path / "state"
        assert recorded(state) == {}
        async with over_stdio(node, "--offline") as client:
            await client.call_tool("private-tool", {})
            await result_of(client, "check_domain", domain_or_url="private-name.example")
            assert await asyncio.to_thread(wait_until, lambda: recorded(state)) == {"check_domain": 1}
            await result_of(client, "check_url", url="https://private-name.example/")
        assert recorded(state) == {"check_domain": 1, "check_url": 1}
        with web_client(node) as browser:
            admin = Admin(browser, PASSWORD)
            assert 'href="/admin/keys/stdio"' in admin.page("/keys")
            assert "<code>check_url</code>" in admin.page("/keys/stdio")
            assert "Calls with no key" in admin.page("/keys/anonymous")
    assert not any(b"private-" in file.read_bytes() for file in state.glob("lookfirst.db*"))


def test_no_database_is_made_for_them(tmp_path):
    usage = StdioUsage(DatabaseSettings(), tmp_path)
    usage.start()
    usage.record("resolve")
    usage.close()
    assert not list(tmp_path.iterdir())


def test_calls_wait_for_a_broken_database(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(stdio_usage, "FLUSH_SECONDS", 0.01)
    monkeypatch.setattr(stdio_usage, "CLOSING_SECONDS", 30)
    (tmp_path / "lookfirst.db").mkdir()
    usage = StdioUsage(DatabaseSettings(), tmp_path)
    usage.start()
    usage.record("resolve")
    wait_until(lambda: "not being recorded" in capsys.readouterr().err)
    (tmp_path / "lookfirst.db").rmdir()
    usage.close()
    assert recorded(tmp_path) == {"resolve": 1}
