"""The nine tools through the SDK's client, and `POST /check`."""

import asyncio
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from mcp import Client

from engine import domains
from mcp_server.keys import TOOLS
from mcp_server.tools.server import ToolServer
from tests.demo import SKILL
from tests.front.clients import content_of, over_http, over_stdio, post_call, result_of
from tests.node import Node


@pytest.mark.parametrize("transport", ["http", "http with a handshake", "stdio"])
async def test_every_tool_answers(demo, transport):
    good, bad = demo.link("short.example", "/tea"), demo.link("short.example", "/prize")
    mode = "legacy" if "handshake" in transport else "auto"
    async with (
        over_stdio(demo.node) if transport == "stdio" else over_http(demo.node, demo.key, mode=mode) as client
    ):
        call = partial(result_of, client)
        assert "follow `advice`" in client.instructions
        assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS)
        assert (await call("check_domain", domain_or_url="malware.example"))["advice"] == "do_not_open"
        assert (await call("resolve", name="www.signed.example"))["records"][0]["data"] == "192.0.2.2"
        assert (await call("service_status"))["status"] == "ok"
        assert len((await call("check_url", url=bad))["hops"]) == 3
        assert "hops" not in await call("check_url", url=good, compact=True)
        assert (await call("check_text", text=f"See {good} and {bad}."))["worstVerdict"] == "DANGEROUS"
        assert (await call("check_skill", files=[{"path": "SKILL.md", "content": SKILL}]))[
            "verdict"
        ] == "DANGEROUS"
        start = await call("web_fetch", url=good, maxChars=200)
        rest = await call("web_fetch", url=good, offset=start["nextOffset"])
        assert "Green tea turns bitter" in start["markdown"]
        assert "Sencha" in rest["markdown"]
        assert rest["nextOffset"] is None
        found = await call("web_search", query="tea", maxResults=5, timeRange="week", language="en")
        assert [result["title"] for result in found["results"]] == ["Brewing green tea"]
        read = await call("web_search_and_fetch", query="tea", fetchCount=1, searchMaxResults=2)
        assert "Sencha" in read["results"][0]["page"]["markdown"]


async def test_schemas_use_nothing_that_model_providers_reject():
    for tool in await ToolServer(None, None).list_tools():
        schema = json.dumps(tool.input_schema)
        assert not [word for word in ("anyOf", "$ref", "exclusiveM", '"format"') if word in schema], tool.name
        assert all(
            "type" in each and each["description"] for each in tool.input_schema["properties"].values()
        )


@pytest.mark.parametrize(
    ("arguments", "asked"),
    [({"recordType": "MX"}, "MX"), ({"type": "MX"}, "MX"), ({"record_type": None}, "A")],
)
def test_arguments_are_understood_as_models_write_them(web, arguments, asked):
    assert content_of(post_call(web, "resolve", name="signed.example", **arguments))["record_type"] == asked


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("resolve", {"name": "a.example", "record_type": "NOPE"}, "not a record type"),
        ("check_domain", {}, "domain_or_url: Field required."),
        ("check_url", {"url": 5}, "url"),
        ("check_skill", {}, "files"),
        ("no_such_tool", {}, "no tool"),
    ],
)
def test_bad_arguments_get_an_error_that_names_the_cause(web, tool, arguments, cause):
    result = post_call(web, tool, **arguments).json()["result"]
    assert result["isError"]
    assert cause in result["content"][0]["text"]


async def test_a_fault_is_logged_without_the_name_that_caused_it(monkeypatch, caplog, capsys):
    async def crash(engine, caller, name):
        raise KeyError(name)

    monkeypatch.setattr(domains, "check_domain", crash)
    async with Client(ToolServer(partial(asyncio.sleep, 0), None)) as client:
        result = await client.call_tool("check_domain", {"domain_or_url": "private-matter.example"})
    logged = caplog.text + capsys.readouterr().err
    assert result.is_error
    assert "unchecked" in result.content[0].text
    assert "KeyError" in logged
    assert "private-matter" not in logged


def test_check_gives_the_same_result_as_the_tool(web, demo):
    link = demo.link("short.example", "/prize")
    assert web.post("/check", json={"url": link}).json() == content_of(post_call(web, "check_url", url=link))
    compact = web.post("/check", content="\ufeff" + json.dumps({"url": link, "compact": True})).json()
    assert compact["verdict"] == "DANGEROUS", compact
    assert "hops" not in compact


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"url=a.example",
        b"[]",
        b"{}",
        b'{"url": null}',
        b'{"url": ""}',
        b'{"url": "\\ud800"}',
        b"\xff",
        b"[" * 50_000,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_check_explains_a_bad_request(web, body):
    reply = web.post("/check", content=body)
    assert reply.status_code == 400
    assert reply.json()["error"]


async def test_stdio_fetches_missing_lists_in_the_background(tmp_path, internet):
    (tmp_path / "threats.txt").write_text("www.unsigned.example\n")
    released = threading.Event()

    class HeldBack(SimpleHTTPRequestHandler):
        def do_GET(self):
            released.wait()
            super().do_GET()

    async def check_until(client, wanted):
        while not wanted(
            result := await result_of(client, "check_domain", domain_or_url="www.unsigned.example")
        ):
            await asyncio.sleep(0.1)
        return result

    with HTTPServer(("127.0.0.1", 0), partial(HeldBack, directory=tmp_path)) as lists:
        threading.Thread(target=lists.handle_request, daemon=True).start()
        source = f"http://127.0.0.1:{lists.server_port}/threats.txt"
        node = Node(
            tmp_path, f'{internet.settings}[[feeds]]\nname = "t"\nsource = "{source}"\ncategory = "threat"'
        )
        async with over_stdio(node) as client:
            early = await check_until(client, bool)
            released.set()
            late = await check_until(client, lambda result: result["verdict"] == "blocked")
            assert node.cli("allow", "www.unsigned.example").returncode == 0
            await check_until(client, lambda result: result["verdict"] == "resolves")
    assert early["degraded"]
    assert early["advice"] != "ok_to_open"
    assert not late["degraded"]


def test_stdio_starts_without_the_engine_the_database_or_anything_that_windows_lacks():
    script = "import sys, lookfirst.commands.mcp, lookfirst.stdio; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"uvloop", "sqlalchemy", "httpx", "dns", "engine.context"} & set(loaded.stdout.split())


def test_stdio_ends_quietly_when_its_client_does(tmp_path):
    done = Node(tmp_path).cli("mcp", input="")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
