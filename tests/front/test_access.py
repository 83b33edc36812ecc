"""Keys, anonymous callers and limits, on a running node. Other 127.x addresses stand in for the network."""

import re
import time
from unittest.mock import Mock

import pytest
from mcp import MCPError

from lookfirst import run_dir
from lookfirst.console import build_console
from mcp_server.keys import TOOLS
from mcp_server.web.app import Front
from tests import needs
from tests.front.clients import (
    bearer,
    content_of,
    new_key,
    over_http,
    post_call,
    tool_call,
    web_client,
)
from tests.hierarchy.programs import free_port
from tests.node import Node, wait_until

OWNER = "owner-key-for-these-tests"
METRICS = "metrics-key-for-these-tests"
PROXY = "127.0.0.9"
PUBLIC = {
    "/",
    "/static/{name}",
    "/health",
    "/health/live",
    "/health/ready",
    "/status",
    "/mcp/server-card",
    "/.well-known/mcp/server-card.json",
    "/.well-known/ai-catalog.json",
    "/admin/login",
    "/admin/setup",
    *(f"/admin/static/{name}" for name in ("base.css", "console.css", "console.js", "logo.svg")),
}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    settings = f'[auth]\nanonymous = "nobody"\nowner_key = "{OWNER}"\nmetrics_key = "{METRICS}"'
    with Node(tmp_path_factory.mktemp("private"), settings) as node:
        yield node


@pytest.fixture(scope="module")
def public(tmp_path_factory, internet, demo):
    needs.namespace()
    settings = f"""
        {internet.settings}
        [auth]
        anonymous = "everyone"
        anonymous_per_minute = 8
        owner_key = "{OWNER}"
        [access]
        trusted_proxies = ["{PROXY}"]
        [local]
        records = ["tea.example. A 127.0.0.1"]
        [web]
        allow_networks = ["127.0.0.1/32"]
        [[groups]]
        name = "sandbox"
        clients = ["127.0.0.7"]
        allow_only = true
        allow = ["signed.example"]
    """
    with Node(tmp_path_factory.mktemp("public"), settings) as node:
        yield node


def make_key(node, name, **terms):
    with web_client(node, headers=bearer(OWNER)) as web:
        return web.post("/admin/api/keys", json={"name": name, **terms}).raise_for_status().json()


def every_route(node):
    console = build_console(run_dir.find(node.state_dir), Mock(), Mock())
    for route in Front(Mock(), Mock(), console.routes).routes:
        for method in route.methods:
            yield method, route.path, re.sub(r"\{.*?\}", "page.css", route.path)


def test_every_route_that_is_not_public_refuses_every_bad_credential(private):
    expired = make_key(
        private, "expired", owner=True, expires=time.strftime("%FT%TZ", time.gmtime(time.time() + 2))
    )
    disabled = make_key(private, "disabled", owner=True)
    credentials = {
        "missing": {},
        "wrong": bearer("lf_" + "x" * 43),
        "empty": {"Authorization": "Bearer"},
        "another scheme": {"Authorization": f"Basic {OWNER}"},
        "disabled": bearer(disabled["key"]),
        "expired": bearer(expired["key"]),
        "under-privileged": bearer(make_key(private, "weak", tools=["resolve"])["key"]),
    }
    body = tool_call("check_domain", domain_or_url="a.example") | {
        "url": "https://a.example/",
        "name": "made",
    }
    with web_client(private) as web:
        web.post(f"/admin/api/keys/{disabled['id']}/disable", headers=bearer(OWNER)).raise_for_status()
        while web.get(f"/admin/api/keys/{expired['id']}", headers=bearer(OWNER)).json()["state"] != "expired":
            time.sleep(0.1)
        routes = list(every_route(private))
        assert {pattern for _, pattern, _ in routes} > PUBLIC
        for method, pattern, path in routes:
            if pattern in PUBLIC:
                assert web.get(path).status_code != 401, path
                continue
            for kind, headers in credentials.items():
                reply = web.request(method, path, headers=headers, json=body)
                sent_to_login = reply.status_code == 303 and reply.headers["location"].startswith(
                    "/admin/login"
                )
                assert reply.status_code in (401, 403) or sent_to_login, (method, path, kind)


def test_every_route_checks_host_and_origin(private):
    with web_client(private, headers=bearer(OWNER)) as web:
        for method, _, path in every_route(private):
            assert web.request(method, path, headers={"Host": "rebound.example"}).status_code == 421, path
            assert (
                web.request(method, path, headers={"Origin": "https://other.example"}).status_code == 403
            ), path


def test_a_change_to_a_key_holds_on_the_next_request(private):
    with web_client(private, headers=bearer(new_key(private, "laptop"))) as web:
        for action, status in [("disable", 401), ("enable", 200), ("delete", 401)]:
            assert private.cli("keys", action, "laptop").returncode == 0
            assert post_call(web, "service_status").status_code == status


def test_the_metrics_key_opens_nothing_else(private):
    with web_client(private, headers=bearer(METRICS)) as web:
        assert web.get("/metrics").status_code == 200
        assert post_call(web, "service_status").status_code == 401
        assert web.post("/admin/refresh-feeds").status_code == 401


async def test_a_key_sees_and_calls_only_its_tools(private):
    async with over_http(private, make_key(private, "narrow", tools=["resolve"])["key"]) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["resolve"]
        with pytest.raises(MCPError, match="may not use check_url"):
            await client.call_tool("check_url", {"url": "https://a.example/"})
        assert (await client.call_tool("resolve", {"name": "blocked.lookfirst.test"})).structured_content[
            "blocked"
        ]


async def test_local_callers_need_a_key_only_for_the_web_tools(demo, web):
    async with over_http(demo.node) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS[:6])
    refused = post_call(web, "web_fetch", url=demo.link("tea.example", "/brewing"))
    assert refused.status_code == 401
    assert refused.headers["www-authenticate"].startswith("Bearer")
    assert "needs a key" in refused.json()["error"]["message"]
    assert web.post("/admin/refresh-feeds").status_code == 401


@pytest.mark.parametrize(
    "headers", [{"X-Forwarded-For": "127.0.0.1"}, {"Host": "192.168.1.2"}, bearer("wrong")]
)
def test_by_default_other_callers_need_a_key(web, headers):
    assert post_call(web, "service_status", headers).status_code == 401
    assert web.post("/check", json={"url": "a.example"}, headers=headers).status_code == 401
    assert web.get("/metrics", headers=headers).status_code == 401


def test_a_stranger_reaches_no_local_record_and_no_opened_network(public, demo):
    link = demo.link("127.0.0.1", "/brewing")
    with web_client(public, "127.0.0.2") as web:
        for key, records, status in [("", [], None), (make_key(public, "friend")["key"], ["127.0.0.1"], 200)]:
            found = content_of(post_call(web, "resolve", bearer(key), name="tea.example"))["records"]
            assert [record["data"] for record in found] == records
            assert (
                web.post("/check", json={"url": link}, headers=bearer(key)).json()["hops"][0]["status"]
                == status
            )
        assert post_call(web, "web_fetch", url=link).status_code == 401
        assert web.get("/metrics").status_code == 401
        assert "problems" not in web.get("/health").json()


def test_a_group_follows_the_key_or_else_the_address(public):
    def blocked(source, key=""):
        with web_client(public, source, headers=bearer(key)) as web:
            names = ("www.signed.example", "www.unsigned.example")
            return [content_of(post_call(web, "resolve", name=name))["blocked"] for name in names]

    assert blocked("127.0.0.3") == [False, False]
    assert blocked("127.0.0.3", make_key(public, "agent", group="sandbox")["key"]) == [False, True]
    assert blocked("127.0.0.7") == [False, True]
    assert blocked("127.0.0.7", make_key(public, "plain")["key"]) == [False, True]


def test_a_key_has_one_allowance_for_both_endpoints(public):
    with web_client(public, headers=bearer(make_key(public, "slow", per_minute=1)["key"])) as web:
        assert post_call(web, "resolve", name="signed.example").status_code == 200
        for refused in (
            post_call(web, "resolve", name="signed.example"),
            web.post("/check", json={"url": "a.example"}),
        ):
            assert refused.status_code == 429
            assert 0 < int(refused.headers["retry-after"]) <= 60


def test_strangers_are_limited_by_network_even_behind_a_proxy(public):
    def statuses(source, clients):
        with web_client(public, source) as web:
            return [
                post_call(web, "resolve", {"X-Forwarded-For": client}, name="ads.lookfirst.test").status_code
                for client in clients
            ]

    one_subscriber = [f"2001:db8:0:{number}::1" for number in range(12)]
    many = [f"192.0.2.{number}" for number in range(12)]
    assert statuses(PROXY, one_subscriber)[:8] == [200] * 8
    assert 429 in statuses(PROXY, one_subscriber)
    assert 429 not in statuses(PROXY, many)
    assert 429 in statuses("127.0.0.4", many)
    assert statuses(PROXY, ["not an address"]) == [400]


@pytest.mark.parametrize("declared", [True, False])
def test_an_oversized_body_is_refused(public, declared):
    with web_client(public, "127.0.0.5", headers={"Content-Type": "application/json"}) as web:
        for path, size in (("/check", 300_000), ("/mcp", 5_000_000)):
            reply = web.post(path, content=b" " * size if declared else iter([b" " * size]))
            assert reply.status_code == 413
            assert "limit" in reply.text


def test_a_key_whose_group_is_gone_is_refused_and_not_given_the_default_rules(tmp_path):
    auth = f'[auth]\nowner_key = "{OWNER}"\n'
    with (
        Node(tmp_path, auth + '[[groups]]\nname = "sandbox"\nallow_only = true') as node,
        web_client(node) as web,
    ):
        web.headers.update(bearer(make_key(node, "agent", group="sandbox")["key"]))
        assert node.reload(auth)
        wait_until(lambda: post_call(web, "resolve", name="blocked.lookfirst.test").status_code == 403)


def test_the_front_serves_while_the_database_is_down(tmp_path):
    settings = f"""
        auth.owner_key = "{OWNER}"
        database.url = "postgresql://lookfirst:database-password@127.0.0.1:{free_port()}/lookfirst"
    """
    with Node(tmp_path, settings) as node, web_client(node) as web:
        for key in ("", OWNER):
            assert content_of(post_call(web, "resolve", bearer(key), name="blocked.lookfirst.test"))[
                "blocked"
            ]
        assert post_call(web, "service_status", bearer("lf_" + "x" * 43)).status_code == 503
        health = web.get("/health")
        assert (health.status_code, health.json()["status"]) == (200, "degraded")
        assert not health.json()["checks"]["database"]
        assert web.get("/health/ready").status_code == 200
        assert "database-password" not in health.text + node.output()
