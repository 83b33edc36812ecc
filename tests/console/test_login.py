import httpx
import pytest

from mcp_server.console.throttle import ATTEMPTS_PER_MINUTE, FREE_ATTEMPTS, Throttle
from tests.console.client import Admin
from tests.console.conftest import OWNER_KEY, PASSWORD


def test_the_cookie_is_closed_to_scripts_and_dies_at_logout(client):
    cookie = client.post("/admin/login", data={"password": PASSWORD}).headers["set-cookie"].lower()
    assert all(part in cookie for part in ("httponly", "samesite=lax", "path=/admin"))
    admin = Admin(client, PASSWORD)
    copied = {"Cookie": f"lookfirst_session={client.cookies['lookfirst_session']}"}
    assert client.get("/admin/keys", headers=copied).status_code == 200
    admin.submit("/logout")
    assert client.get("/admin/keys", headers=copied).headers["location"] == "/admin/login"


def test_a_form_needs_the_token_of_its_own_session(admin, client):
    other = Admin(client, PASSWORD)
    for csrf in ("", "é", other.csrf):
        assert admin.post("/rules", action="deny", names="forged.example", csrf=csrf).status_code == 403
    assert "forged.example" not in admin.page("/rules")


def test_a_key_is_no_session_and_a_session_is_no_key(admin, client):
    assert client.get("/admin/keys", headers={"Authorization": f"Bearer {OWNER_KEY}"}).status_code == 303
    assert admin.client.get("/admin/api/keys").status_code == 401


def test_no_link_sets_a_password_once_there_is_one(client, node):
    form = {"token": "", "password": "a new password", "again": "a new password"}
    assert client.post("/admin/setup", data=form).status_code == 403
    assert "/admin/setup" not in node.output()
    assert "change it there" in node.cli("password").stderr


def test_guessing_is_throttled_for_that_client_alone(node, client):
    elsewhere = httpx.HTTPTransport(local_address="127.0.0.77")
    with httpx.Client(base_url=node.web_url, transport=elsewhere, timeout=60) as guesser:
        for _ in range(FREE_ATTEMPTS):
            assert guesser.post("/admin/login", data={"password": "wrong"}).status_code == 401
        refused = guesser.post("/admin/login", data={"password": PASSWORD})
    assert refused.status_code == 429
    assert int(refused.headers["retry-after"]) > 0
    assert client.post("/admin/login", data={"password": PASSWORD}).status_code == 303


@pytest.mark.parametrize("body", [b"password=" + b"x" * 300_000, b"a=1&" * 2000], ids=["long", "many"])
def test_an_oversized_form_is_refused(client, body):
    assert client.post("/admin/login", content=body).status_code == 413


def test_the_wait_doubles_and_covers_a_whole_ipv6_network():
    throttle = Throttle()
    assert [throttle.attempt(f"2001:db8::{number}", 0) for number in range(6)] == [0, 0, 0, 0, 0, 15]
    assert [throttle.attempt("2001:db8::9", 15) for _ in range(2)] == [0, 30]
    assert throttle.attempt("2001:db8:1::", 15) == 0


def test_many_clients_together_are_slowed_but_cannot_lock_the_admin_out():
    throttle = Throttle()
    throttle.succeeded("198.51.100.1")
    assert not any(throttle.attempt(f"192.0.2.{number}", 0) for number in range(ATTEMPTS_PER_MINUTE))
    assert throttle.attempt("192.0.2.200", 20) == 40
    assert throttle.attempt("198.51.100.1", 20) == 0
