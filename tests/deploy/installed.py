"""An installed `lookfirst` does its main job. `.ci/install` names each one in INSTALLED_COMMAND."""

import json
import os
import shlex

import httpx
from mcp import Client, StdioServerParameters

from tests import node as nodes
from tests.resolver.rig import data, errors, rcode


async def test_it_filters_validates_and_answers_an_agent(tmp_path, internet, monkeypatch):
    command = shlex.split(os.environ["INSTALLED_COMMAND"])
    monkeypatch.setattr(nodes, "LOOKFIRST", command)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.txt").write_text("mail.signed.example\n")
    feed = 'feeds = [{name = "mine", source = "list.txt", category = "threat"}]\n'
    with nodes.Node(tmp_path, feed + internet.settings) as node:
        assert errors(node.query("mail.signed.example")) == [(15, "threat: mine")]
        assert data(node.query("www.signed.example")) == ["192.0.2.2"]
        assert rcode(node.query("www.forged.example")) == "SERVFAIL"
        with httpx.Client(base_url=node.web_url, trust_env=False, follow_redirects=True) as browser:
            assert [browser.get(path).status_code for path in ("/", "/admin", "/admin/static/base.css")] == [
                200
            ] * 3
        assert json.loads(node.cli("keys", "create", "agent", "--json").stdout)["key"]
    server = StdioServerParameters(
        command=command[0], args=[*command[1:], "mcp", "--config", str(node.config)], env=dict(os.environ)
    )
    async with Client(server) as agent:
        for name, advice in (("mail.signed.example", "do_not_open"), ("www.signed.example", "ok_to_open")):
            result = await agent.call_tool("check_domain", {"domain_or_url": name})
            assert result.structured_content["advice"] == advice
