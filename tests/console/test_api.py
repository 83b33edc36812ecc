import pytest

from tests.console.client import call_tool
from tests.console.conftest import OWNER_KEY


@pytest.fixture
def api(client):
    client.headers["Authorization"] = f"Bearer {OWNER_KEY}"
    return client


def test_the_life_of_a_key(api, node):
    terms = {"name": "rest", "tools": ["check_domain"], "per_minute": 50, "group": "sandbox"}
    created = api.post("/admin/api/keys", json={**terms, "expires": "2099-01-31"})
    key, path = created.json()["key"], "/admin/api/keys/" + created.json()["id"]
    assert created.status_code == 201
    assert created.json().items() >= {**terms, "expires": "2099-01-31T23:59:59Z", "owner": False}.items()
    assert api.post("/admin/api/keys", json=terms).status_code == 409
    assert key not in api.get("/admin/api/keys").text
    assert api.get(path, headers={"Authorization": f"Bearer {key}"}).status_code == 403

    def call():
        return call_tool(node, key, domain_or_url="signed.example")

    assert call().json()["result"]["structuredContent"]["verdict"] == "blocked"  # by its group
    assert api.post(path + "/disable").json()["state"] == "disabled"
    assert call().status_code == 401
    assert api.post(path + "/enable").json()["state"] == "active"
    assert call().status_code == 200
    assert api.get(path).json()["usage"]["by_tool"] == {"check_domain": 2}
    assert api.get("/admin/api/usage").json()["days"][-1]["calls"] >= 2
    assert api.delete(path).status_code == 204
    assert (call().status_code, api.get(path).status_code) == (401, 404)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"[", "JSON object"),
        (b"[" * 100_000, "JSON object"),
        (b'{"name": "a", "per_minute": true}', "whole number"),
        (b'{"name": "a", "tool": []}', "unknown field 'tool'"),
        (b'{"name": "a", "tools": [{}]}', "no tool"),
        (b'{"name": "a", "group": "nobody"}', "no group"),
        (b'{"name": "\\ud800"}', "printable"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_refused_with_its_cause(api, body, cause):
    response = api.post("/admin/api/keys", content=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_a_key_from_the_environment_cannot_be_changed(api):
    assert api.delete("/admin/api/keys/owner").status_code == 409
