import time

import pytest

from feeds.errors import UserError
from mcp_server.store.admin import LIFETIME_SECONDS, AdminStore
from mcp_server.store.database import read_state


def test_a_set_up_link_works_once(database):
    admin = AdminStore(database)
    first, second = admin.new_setup_token(), admin.new_setup_token()
    assert admin.log_in("") is None
    assert not admin.is_valid("session", first)
    with pytest.raises(UserError, match="10"):
        admin.finish_setup(first, "short")
    assert admin.finish_setup(first, "caf\u00e9 au lait")
    assert not admin.finish_setup(second, "another password")
    assert admin.new_setup_token() is None
    assert admin.log_in("cafe\u0301 au lait")
    with database.reading() as connection:
        assert read_state(connection, "password").startswith("$argon2id$")


def test_sessions_end_by_age_logging_out_and_a_new_password(database, monkeypatch):
    admin = AdminStore(database)
    admin.require_password("first password")
    one, two = admin.log_in("first password"), admin.log_in("first password")
    admin.log_out(one)
    admin.require_password("first password")
    assert [admin.is_valid("session", token) for token in (one, two)] == [False, True]
    with monkeypatch.context() as later:
        expiry = time.time() + LIFETIME_SECONDS["session"]
        later.setattr(time, "time", lambda: expiry)
        assert not admin.is_valid("session", two)
    admin.require_password("second password")
    assert not admin.is_valid("session", two)
