"""Health, metrics, and nodes that probe each other."""

import json
import os
import signal
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mcp_server.monitoring.probes import PeerUrls, pair_urls
from tests import needs
from tests.front.clients import bearer, content_of, over_stdio, post_call, result_of, web_client
from tests.hierarchy.programs import free_port
from tests.node import Node, wait_until

OWNER = "owner-key-for-these-tests"


def scrape(web):
    families = text_string_to_metric_families(web.get("/metrics").raise_for_status().text)
    return {
        (
            sample.name.removeprefix("lookfirst_"),
            *(value for _, value in sorted(sample.labels.items())),
        ): sample.value
        for family in families
        for sample in family.samples
    }


def test_health_gives_each_feeds_state(web):
    health = web.get("/health").json()
    assert (health["status"], health["problems"]) == ("ok", [])
    assert [(feed["name"], feed["last_status"]) for feed in health["feeds"]] == [
        (f"sample-{category}", "ok") for category in ("ads", "threat", "shortener")
    ]
    assert all(feed["last_refresh"].endswith("Z") for feed in health["feeds"])


def test_metrics_count_what_happened_and_name_nobody(demo, web):
    before = scrape(web)
    for name in ("a.malware.example", "b.malware.example", "metrics.wild.signed.example"):
        demo.node.query(name)
    post_call(web, "resolve", name="www.unsigned.example")
    post_call(web, "resolve", name="not a name")
    post_call(web, "web_fetch", url="https://a.example/")
    post_call(web, "made-up.example")
    after = scrape(web)
    change = {key: value - before.get(key, 0) for key, value in after.items()}
    assert change["answers_total", "blocked", "udp"] == change["blocked_total", "sample-threat"] == 2
    assert change["dnssec_validations_total", "secure"] == 1
    assert change["resolve_seconds_bucket", "+Inf"] == change["resolve_seconds_count",] >= 1
    assert change["tool_calls_total", "ok", "resolve"] == change["tool_calls_total", "error", "resolve"] == 1
    assert change["tool_calls_total", "refused", "web_fetch"] == 1
    assert after["feed_entries", "threat", "sample-threat"] == 2
    assert after["workers",] == after["database_up",] == 1
    assert "example" not in str(after)
    assert not [key for key in after if "127." in str(key) and not key[0].startswith("upstream_")]


def test_promtool_accepts_the_metrics(web):
    command = [needs.program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=web.get("/metrics").text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_node_is_alive_but_not_ready_without_lists_or_workers(tmp_path, demo):
    source = f"http://127.0.0.1:{demo.site.server_port}/key-in-the-path/list.txt"
    settings = (
        f'auth.owner_key = "{OWNER}"\n[[feeds]]\nname = "late"\nsource = "{source}"\ncategory = "threat"'
    )
    with Node(tmp_path, settings) as node, web_client(node) as web:
        statuses = lambda: [web.get(f"/health{end}").status_code for end in ("/live", "", "/ready")]  # noqa: E731
        wait_until(lambda: web.get("/health").json()["feeds"][0]["last_status"] == "failed")
        assert statuses() == [200, 200, 503]
        assert web.get("/health").json()["status"] == "degraded"
        assert not [
            path for path in ("/health", "/status", "/metrics") if "key-in-the-path" in web.get(path).text
        ]

        demo.site.pages["/key-in-the-path/list.txt"] = "listed.example\n"
        wait_until(lambda: web.post("/admin/refresh-feeds", headers=bearer(OWNER)).json()["finished"])
        assert statuses() == [200, 200, 200]
        assert "threat: late" in node.query("listed.example").to_text()

        (worker,) = node.children("worker")
        os.kill(worker, signal.SIGSTOP)
        try:
            assert statuses() == [200, 503, 503]
        finally:
            os.kill(worker, signal.SIGCONT)


def test_a_node_reports_on_its_peers(tmp_path, internet, demo):
    with Node(tmp_path / "peer", "dnssec.validate = false", web=False) as weak:
        peers = [demo.node.doh_url, f"{demo.node.web_url}/status", weak.doh_url]
        peers += [f"http://127.0.0.1:{free_port()}/dns-query/secret-token"]
        settings = f"{internet.settings}[status]\npeers = {json.dumps(peers)}"
        with Node(tmp_path / "node", settings) as node, web_client(node) as web:
            # It probes unasked.
            wait_until(lambda: [key for key in scrape(web) if key[0] == "peer_up"])
            report = content_of(post_call(web, "service_status"))
            own, good, failing, gone = report["nodes"]
            assert report["status"] == "degraded"
            assert [(each["healthy"], each["filters"], each["validates"]) for each in (own, good)] == [
                (True,) * 3
            ] * 2
            assert good["latency_ms"] > 0
            assert good["last_check"]
            assert good["feeds"][0]["name"] == "sample-ads"
            assert (failing["reachable"], failing["healthy"]) == (True, False)
            assert "upstreams" in failing["problems"][0]
            assert not gone["reachable"]
            assert web.get("/status").json()["nodes"] == report["nodes"]
            assert "secret-token" not in web.get("/status").text + web.get("/metrics").text

            weak.stop()
            wait_until(lambda: not content_of(post_call(web, "service_status"))["nodes"][2]["reachable"])
            done = node.cli("status", "--json")
            assert done.returncode == 1
            assert [each["reachable"] for each in json.loads(done.stdout)["nodes"]] == [
                True,
                True,
                False,
                False,
            ]
            offline = json.loads(node.cli("status", "--json", "--offline").stdout)
            assert [each["reachable"] for each in offline["nodes"]] == [True, None, None, None]


def test_status_says_when_nothing_is_running(tmp_path):
    done = Node(tmp_path).cli("status")
    assert done.returncode == 1
    assert "DOWN" in done.stdout
    assert "lookfirst serve" in done.stdout


async def test_the_mcp_server_fails_over_between_nodes(tmp_path, demo):
    resolvers = [f"http://127.0.0.1:{free_port()}/dns-query", demo.node.doh_url]
    async with over_stdio(Node(tmp_path, f"mcp.resolvers = {json.dumps(resolvers)}")) as client:
        verdict = await result_of(client, "check_domain", domain_or_url="malware.example")
        report = await result_of(client, "service_status")
    assert (verdict["verdict"], verdict["advice"]) == ("blocked", "do_not_open")
    assert [node["reachable"] for node in report["nodes"]] == [False, True]


@pytest.mark.parametrize(
    ("urls", "pairs"),
    [
        ("a/dns-query a/status b/dns-query", [("a/dns-query", "a/status"), ("b/dns-query", "")]),
        ("a/dns-query b/dns-query b:1/status", [("a/dns-query", ""), ("b/dns-query", "b:1/status")]),
        ("a:1/dns-query a:2/dns-query a:3/status", [("a:1/dns-query", ""), ("a:2/dns-query", "a:3/status")]),
        ("a/status a/status", [("", "a/status")]),
    ],
)
def test_a_status_url_joins_its_nodes_doh_url(urls, pairs):
    expected = [PeerUrls(*(url and f"http://{url}" for url in pair)) for pair in pairs]
    assert pair_urls(tuple(f"http://{url}" for url in urls.split())) == expected
