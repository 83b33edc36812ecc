import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import insert, select

from feeds.errors import UserError
from mcp_server.settings import DatabaseSettings
from mcp_server.store import tables
from mcp_server.store.database import Database
from mcp_server.store.entries import Feed, Group, Pause, Record, Rule
from mcp_server.store.mirror import overlay_path, read_mirror
from mcp_server.store.rules import NotInForce, RuleStore

DENY = Rule(name="ads.example", action="deny")
ONE_OF_EACH = {
    DENY,
    Pause(until=4_000_000_000, group="kids"),
    Feed(name="extra", source=("https://lists.example/a",), category="ads", subdomains=False),
    Group(name="kids", clients=("192.0.2.0/24",), default_feeds=False, feeds=("extra",)),
    Record(line='note.home.arpa. TXT "Grüße 🏠"'),
}


def put(store, *new):
    with store.editing() as entries:
        for entry in new:
            entries.put(entry)


def test_entries_reach_this_node_at_once_and_another_at_its_next_pull(database, tmp_path):
    other = RuleStore(database, tmp_path / "b")
    assert not other.pull().entries
    put(RuleStore(database, tmp_path / "a"), *ONE_OF_EACH)
    assert set(read_mirror(tmp_path / "a").entries) == ONE_OF_EACH
    other.pull()
    assert set(read_mirror(tmp_path / "b").entries) == ONE_OF_EACH

    allow = Rule(name=DENY.name, action="allow")
    put(other, allow)
    assert RuleStore(database, tmp_path / "a").pull().entries.of(Rule) == [allow]


def test_a_refused_change_stores_nothing_but_a_removal_always_passes(database, tmp_path):
    def refuse(_):
        raise UserError("no")

    store = RuleStore(database, tmp_path)
    put(store, DENY)
    with pytest.raises(UserError), store.editing(refuse) as entries:
        entries.discard(DENY)
        entries.put(Record(line="nonsense"))
    assert set(store.pull().entries) == {DENY}
    with store.editing(refuse) as entries:
        entries.discard(DENY)
    assert not read_mirror(tmp_path).entries


def test_writers_at_the_same_time_lose_nothing(database, tmp_path):
    rules = [Rule(name=f"n{number}.example", action="deny") for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda rule: put(RuleStore(database, tmp_path), rule), rules))
    assert set(read_mirror(tmp_path).entries) == set(rules)


def test_a_new_database_inherits_the_rules_in_force(database, tmp_path):
    with Database(DatabaseSettings(url="sqlite:///old.db"), tmp_path) as old:
        put(RuleStore(old, tmp_path), *ONE_OF_EACH)
    assert set(RuleStore(database, tmp_path).pull().entries) == ONE_OF_EACH
    assert set(RuleStore(database, tmp_path / "other").pull().entries) == ONE_OF_EACH


@pytest.mark.parametrize("damage", [b"", b'{"format": 1, "revision": "x", "entries": [7]}'])
def test_a_damaged_mirror_is_rewritten(database, tmp_path, damage):
    store = RuleStore(database, tmp_path)
    overlay_path(tmp_path).write_bytes(damage)
    store.pull()
    assert not read_mirror(tmp_path).entries
    put(store, DENY)
    overlay_path(tmp_path).write_bytes(damage)
    store.pull()
    assert set(read_mirror(tmp_path).entries) == {DENY}


def test_a_node_that_cannot_write_says_so_and_loses_nothing(database, tmp_path):
    overlay_path(tmp_path).mkdir()
    with pytest.raises(NotInForce, match="not in force"):
        put(RuleStore(database, tmp_path), DENY)
    overlay_path(tmp_path).rmdir()
    assert set(RuleStore(database, tmp_path).pull().entries) == {DENY}


def test_rows_from_a_later_version_are_left_alone(database, tmp_path):
    later = {"id": "later", "body": json.dumps({"kind": "quota", "size": 3})}
    with database.writing() as connection:
        connection.execute(insert(tables.entries), later)
    put(RuleStore(database, tmp_path), DENY)
    assert set(read_mirror(tmp_path).entries) == {DENY}
    with database.reading() as connection:
        assert later["body"] in connection.scalars(select(tables.entries.c.body)).all()
