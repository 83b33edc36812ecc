"""Restarts, two nodes on one database, and that database going away."""

import json

import httpx

from mcp_server.store.mirror import overlay_path
from tests.console.client import Admin, call_tool, is_blocked
from tests.console.conftest import ENVIRONMENT, PASSWORD, sample_node
from tests.node import wait_until
from tests.store import servers


def test_nodes_stay_in_step_and_outlive_the_database(internet, tmp_path):
    first, second = "one.wild.signed.example", "two.wild.signed.example"
    with servers.Postgres() as server:
        environment = {**ENVIRONMENT, "LOOKFIRST_DATABASE__URL": server.new_database()}
        front = sample_node(tmp_path / "front", internet, environment=environment)
        plain = sample_node(tmp_path / "plain", internet, environment=environment, web=False)
        with front, httpx.Client(base_url=front.web_url, timeout=60) as client:
            admin = Admin(client, PASSWORD)
            admin.submit("/rules", action="deny", names=first)
            with plain:
                assert is_blocked(plain, first), "a new node has the rules before its first answer"
                admin.submit("/rules", action="pause", duration="5m")
                wait_until(lambda: not is_blocked(plain, first))
                admin.submit("/rules", action="resume")
                wait_until(lambda: is_blocked(plain, first))
                admin.submit("/feeds", name="shared", source="http://127.0.0.1:9/")
                wait_until(lambda: '"shared"' in overlay_path(plain.state_dir).read_text())
            key = json.loads(plain.cli("keys", "create", "elsewhere", "--json").stdout)["key"]
            assert call_tool(front, key, domain_or_url=first).status_code == 200

            server.stop()
            assert client.get("/admin").status_code == 503
            assert call_tool(front, key, domain_or_url=first).status_code == 200
            assert is_blocked(front, first)

        with front, httpx.Client(base_url=front.web_url, timeout=60) as client:
            assert is_blocked(front, first)
            assert front.query(second).answer
            assert call_tool(front, key, domain_or_url=first).status_code == 503
            server.start()
            assert plain.cli("deny", second).returncode == 0
            wait_until(lambda: is_blocked(front, second))
            wait_until(lambda: call_tool(front, key, domain_or_url=first).status_code == 200)
            assert second in Admin(client, PASSWORD).page("/rules")
    assert servers.PASSWORD not in front.output() + plain.output()
