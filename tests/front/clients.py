"""Ways to call the front: the SDK's client over either transport, and plain HTTP."""

import json
import sys
from contextlib import asynccontextmanager

import httpx
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


@asynccontextmanager
async def over_http(node, key="", **options):
    async with (
        httpx2.AsyncClient(headers=bearer(key), timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{node.web_url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(node, *flags, **options):
    arguments = ["-m", "lookfirst", "mcp", "--config", str(node.config), *flags]
    return Client(StdioServerParameters(command=sys.executable, args=arguments), **options)


async def result_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def web_client(node, source="127.0.0.1", **options):
    transport = httpx.HTTPTransport(local_address=source)
    return httpx.Client(base_url=node.web_url, transport=transport, timeout=60, trust_env=False, **options)


def tool_call(tool, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }


def post_call(web, tool, headers=None, **arguments):
    return web.post("/mcp", json=tool_call(tool, **arguments), headers=headers)


def content_of(reply):
    assert reply.status_code == 200, reply.text
    assert "structuredContent" in reply.json()["result"], reply.text
    return reply.json()["result"]["structuredContent"]


def new_key(node, name, *flags):
    done = node.cli("keys", "create", name, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["key"]
