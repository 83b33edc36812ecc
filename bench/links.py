"""Link and text checks through MCP over stdio, against loopback servers, beside the SDK's empty call."""

import asyncio
import itertools
import random
import socket
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from tests.engine_fakes import Response, Site

ROUNDS = 200
SLOWEST_REPLY_SECONDS = 1.0
EMPTY_SERVER = """
import httpx, ssl
from mcp.server import MCPServer
no_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
server = MCPServer("empty", log_level="ERROR")
@server.tool()
async def empty(url: str) -> dict[str, str]:
    return {}
@server.tool()
async def requests(url: str) -> dict[str, str]:
    async with httpx.AsyncClient(verify=no_tls, trust_env=False) as http:
        await http.head(url)
        await http.get(url)
    return {}
server.run()
"""
SETTINGS = """
state_dir = "state"
local.records = ["site.example. A 127.0.0.1"]
web.allow_networks = ["127.0.0.1"]
feeds = [{ name = "threats", source = "threats.txt", category = "threat" }]
"""
SENTENCES = {
    "prose": "We met on Tuesday, e.g. to read notes.md. The plan (version 2.1) doesn’t change much.\n",
    "HTML": '<tr><td style="color:#333;padding:4px"><p class="a">Tea &amp; cake <b>£4</b></p></td></tr>\n',
}

Step = Callable[[], Awaitable[object]]


async def timed(step: Step) -> float:
    started = time.perf_counter()
    await step()
    return time.perf_counter() - started


async def medians(steps: dict[str, Step], rounds: int) -> dict[str, float]:
    """The steps take turns, so that a busy moment hits them all. The first round warms up."""
    times = [[await timed(step) for step in steps.values()] for _ in range(rounds + 1)][1:]
    return dict(zip(steps, map(statistics.median, zip(*times, strict=True)), strict=True))


async def call(client: Client, tool: str, expected: dict[str, object], **arguments: object) -> Any:
    reply = await client.call_tool(tool, arguments)
    result = reply.structured_content
    if result is None or not expected.items() <= result.items():
        raise SystemExit(f"{tool} gave {str(result or reply.content)[:500]}, not {expected}")
    return result


def row(work: str, seconds: float, target: str = "") -> None:
    print(f"| {work} | {seconds * 1000:,.2f} | {target} |", flush=True)


async def one_link(client: Client, empty: Client, site: Site) -> None:
    paths = itertools.count()

    def check(path: str) -> Awaitable[object]:
        return call(client, "check_url", {"verdict": "SAFE"}, url=site.url(path, "site.example"))

    steps: dict[str, Step] = {
        "empty": lambda: call(empty, "empty", {}, url=site.url()),
        "requests": lambda: call(empty, "requests", {}, url=site.url()),
        "new": lambda: check(f"/{next(paths)}?utm_source=mail"),
        "cached": lambda: check("/"),
    }
    took = await medians(steps, ROUNDS)
    row("The SDK's empty call", took["empty"])
    row("An SDK tool that only sends HEAD and GET with httpx", took["requests"])
    row("`check_url`, a new link", took["new"], f"under {(took['empty'] + took['requests']) * 1000:.2f}")
    row("`check_url`, cached", took["cached"], f"under {2 * took['empty'] * 1000:.2f}")


async def slow_links(client: Client) -> None:
    async def answer(request: Any) -> Response:
        await asyncio.sleep(SLOWEST_REPLY_SECONDS * min(1, (int(request.target[1:]) + 1) / 200))
        return Response()

    await call(client, "check_text", {"worstVerdict": "SAFE"}, text="Warm up on <b>notes.md</b>.")
    async with Site({"*": answer}) as site:
        for work, numbers in (("the slowest link alone", [200]), ("200 links on slow servers", range(200))):
            text = " ".join(site.url(f"/{number}", "site.example") for number in numbers)
            took = await timed(
                lambda text=text: call(client, "check_text", {"worstVerdict": "SAFE"}, text=text)
            )
            row(f"`check_text`, {work}", took)


def message(sentence: str, size: int, site: Site) -> str:
    lines = [sentence] * (size // len(sentence))
    for number in random.Random(1).sample(range(len(lines)), 20):
        lines[number] = f"See {site.url(f'/page/{number}', 'site.example')}.\n"
    return "".join(lines)


async def large_texts(client: Client, site: Site) -> None:
    def scan(text: str) -> Awaitable[object]:
        return call(client, "check_text", {"worstVerdict": "SAFE", "linkCount": 20}, text=text)

    def small_call() -> Awaitable[object]:
        return call(client, "check_domain", {"verdict": "resolves"}, domain_or_url="site.example")

    for kind, sentence in SENTENCES.items():
        usual, large = message(sentence, 1_000_000, site), message(sentence, 10_000_000, site)
        took = await medians({"usual": lambda text=usual: scan(text)}, 3)
        row(f"`check_text`, 1 MB of {kind}", took["usual"], "under 1,000")
        row(f"`check_text`, 10 MB of {kind}", await timed(lambda text=large: scan(text)))
    row("`check_domain`, idle", (await medians({"idle": small_call}, 50))["idle"])
    scanning, waits = asyncio.ensure_future(scan(usual)), []
    while not scanning.done():
        waits.append(await timed(small_call))
    await scanning
    row("`check_domain`, during a 1 MB scan", statistics.median(waits))
    row("`check_domain`, the slowest during that scan", max(waits))


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder, socket.socket(type=socket.SOCK_DGRAM) as unused:
        unused.bind(("127.0.0.1", 0))
        settings = Path(folder, "lookfirst.toml")
        settings.write_text(f'{SETTINGS}upstream.servers = ["udp://127.0.0.1:{unused.getsockname()[1]}"]')
        Path(folder, "threats.txt").write_text("".join(f"bad{number}.example\n" for number in range(100_000)))
        ours = StdioServerParameters(
            command=sys.executable, args=["-m", "lookfirst", "mcp", "--config", str(settings)]
        )
        bare = StdioServerParameters(command=sys.executable, args=["-c", EMPTY_SERVER])
        async with Client(ours) as client, Client(bare) as empty, Site() as site:
            print("| Work | Milliseconds | Target |\n|---|---|---|")
            await one_link(client, empty, site)
            await slow_links(client)
            await large_texts(client, site)


if __name__ == "__main__":
    asyncio.run(main())
