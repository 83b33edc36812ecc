"""Runs the snippets of docs/agents.md."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
import yaml
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from lookfirst.cli import COMMANDS
from mcp_server.tools.definitions import TITLES
from resolver.settings import ListenSettings
from tests import needs
from tests.node import Node

PAGE = (needs.ROOT / "docs/agents.md").read_text()
SHELL = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
CONFIGS = [json.loads(text) for text in re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)]
DEFAULT_URL = ListenSettings().web[0]
BLOCKED = "https://blocked.lookfirst.test/"
PROGRAMS = Path(sys.executable).parent


def snippets(start):
    found = [text for text in SHELL if text.startswith(start)]
    assert found, f"no snippet starts with {start}"
    return found


def servers():
    command, *args = shlex.split(snippets("claude mcp add")[0].partition(" -- ")[2])
    listed = [config["mcpServers"]["lookfirst"] for config in CONFIGS if "mcpServers" in config]
    return [{"command": command, "args": args}, *listed]


class User:
    def __init__(self, node):
        self.node = node
        self.environment = os.environ | {
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(node.directory),
            "LOOKFIRST_CONFIG": str(node.config),
        }
        created = self.run(snippets("lookfirst keys")[0].strip() + " --json")
        self.key = self.environment["LOOKFIRST_KEY"] = json.loads(created)["key"]

    def here(self, text):
        return text.replace(DEFAULT_URL, self.node.web_url).replace("/full/path/to", str(PROGRAMS))

    def run(self, script, stdin=""):
        options = {"env": self.environment, "cwd": needs.ROOT, "input": stdin, "text": True}
        return subprocess.check_output(self.here(script), shell=True, **options)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    with Node(tmp_path_factory.mktemp("agents"), 'auth.anonymous = "nobody"') as node:
        yield User(node)


@pytest.mark.parametrize("server", servers(), ids=lambda server: server.get("command", "http"))
async def test_each_client_set_up_reaches_the_tools(user, server, resources):
    if "command" in server:
        command = user.here(server["command"])
        way_in = StdioServerParameters(command=command, args=server["args"], env=user.environment)
    else:
        key = re.sub(r"\$\{(?:env:)?LOOKFIRST_KEY\}", user.key, server["headers"]["Authorization"])
        http = httpx2.AsyncClient(headers={"Authorization": key}, timeout=60, trust_env=False)
        await resources.enter_async_context(http)
        way_in = streamable_http_client(user.here(server["url"]), http_client=http)
    async with Client(way_in) as client:
        refusal = await client.call_tool("web_fetch", {"url": BLOCKED})
    assert refusal.is_error and "Refused as DANGEROUS" in refusal.content[0].text


def test_the_curl_commands_get_a_verdict(user):
    needs.program("curl")
    tool_call, check = (json.loads(user.run(script)) for script in snippets("curl"))
    assert tool_call["result"]["structuredContent"]["verdict"] == check["verdict"] == "DANGEROUS"


def test_the_hook_set_up_denies_a_blocked_link(user):
    (entry,) = next(config["hooks"]["PreToolUse"] for config in CONFIGS if "hooks" in config)
    assert all(re.fullmatch(entry["matcher"], tool) for tool in ("WebFetch", "Bash", "mcp__browser__open"))
    event = {"hook_event_name": "PreToolUse", "tool_name": "WebFetch", "tool_input": {"url": BLOCKED}}
    answer = json.loads(user.run(entry["hooks"][0]["command"], json.dumps(event)))
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_the_skill_installs_names_only_what_exists_and_passes_our_own_scan(user):
    user.run(snippets("mkdir")[0])
    folder = user.node.directory / ".claude/skills/lookfirst"
    _, header, text = (folder / "SKILL.md").read_text().split("---\n", 2)
    assert yaml.safe_load(header)["name"] == folder.name
    assert set(re.findall(r"`((?:web|check)_\w+)`", text)) < {tool.__name__ for tool in TITLES}
    assert set(re.findall(r"`lookfirst (\w+)", text)) < set(COMMANDS)
    assert json.loads(user.run(f"lookfirst skill --json --offline {folder}"))["findings"] == []
