import hashlib
import time

import pytest
from sqlalchemy import select

from feeds.errors import UserError
from mcp_server.keys import new_key, settings_keys
from mcp_server.settings import AuthSettings
from mcp_server.store.keys import KeyConflict, KeyStore, NoSuchKey
from mcp_server.store.running import KeyRing, Outage
from mcp_server.store.tables import api_keys


def test_a_key_comes_back_whole_and_only_its_hash_is_stored(database):
    terms = {"tools": ("resolve",), "per_minute": 5, "group": "kids", "expires_at": 4_000_000_000}
    key, secret = new_key("Zoë's 🔑; DROP TABLE", owner=True, **terms)
    KeyStore(database).add(key)
    assert KeyStore(database).all() == [key]
    with database.reading() as connection:
        row = connection.execute(select(api_keys)).one()
    assert row.digest == hashlib.sha256(secret.encode()).hexdigest()
    assert secret not in str(row)


def test_names_clash_the_same_way_in_every_database(database):
    store = KeyStore(database)
    store.add(new_key("resume")[0])
    store.add(new_key("résumé")[0])
    with pytest.raises(KeyConflict, match="already"):
        store.add(new_key(" Resume ")[0])
    assert store.delete("RÉSUMÉ").name == "résumé"
    with pytest.raises(NoSuchKey):
        store.delete("résumé")


async def test_a_change_holds_on_the_next_request(database, monkeypatch):
    store = KeyStore(database)
    ring = KeyRing(database, KeyStore(database), Outage())
    key, secret = new_key("agent", expires_at=int(time.time()) + 1000)
    assert await ring.find(secret) is None
    store.add(key)
    assert await ring.find(secret) == key
    assert await ring.find(secret.upper()) is None
    assert await ring.find(key.digest) is None
    store.set_enabled("agent", False)
    assert await ring.find(secret) is None
    store.set_enabled(key.id, True)
    assert await ring.find(secret) == key
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: key.expires_at)
        assert await ring.find(secret) is None
    store.delete("agent")
    assert await ring.find(secret) is None


async def test_keys_from_the_environment_work_and_are_read_only(database):
    auth = AuthSettings(owner_key="o" * 20, keys=("ci:" + "a" * 20, "b" * 20))
    store = KeyStore(database, lambda: settings_keys(auth))
    ring = KeyRing(database, store, Outage())
    found = [await ring.find(letter * 20) for letter in "oab"]
    assert [(key.name, key.owner) for key in found] == [("owner", True), ("ci", False), ("key-2", False)]
    with pytest.raises(KeyConflict, match="environment"):
        store.set_enabled("ci", False)


@pytest.mark.parametrize(
    ("name", "terms", "cause"),
    [
        (" ", {}, "name"),
        ("x" * 65, {}, "name"),
        ("a\x1b[2J", {}, "printable"),
        ("a", {"tools": ()}, "at least one"),
        ("a", {"tools": ("check",)}, "no tool 'check'"),
        ("a", {"per_minute": -1}, "rate limit"),
        ("a", {"expires_at": 1000}, "passed"),
        ("a", {"expires_at": 0}, "passed"),
        ("a", {"expires_at": 10**15}, "2100"),
    ],
)
def test_a_bad_key_is_refused(name, terms, cause):
    with pytest.raises(UserError, match=cause):
        new_key(name, **terms)
