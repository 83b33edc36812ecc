"""The front's HTTP server under idle, slow and oversized requests, and over TLS."""

import asyncio
import contextlib
import socket
import ssl

import httpx
import pytest
import trustme
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from mcp_server.access.site import Site
from mcp_server.settings import AuthSettings
from mcp_server.web import listener, perimeter
from resolver.listeners.proxy import forwarded_client
from tests.hierarchy.programs import free_port
from tests.node import Node

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"


async def measure_body(scope, receive, send):
    body = await Request(scope, receive).body()
    if body == b"slow":
        await asyncio.sleep(0.3)
    padding = " " * 4_000_000 if body == b"large" else ""
    await PlainTextResponse(f"{len(body)} bytes.{padding}")(scope, receive, send)


@pytest.fixture
async def send():
    """Opens a connection, writes to it, and returns its reader."""
    site = Site(AuthSettings(), forwarded_client)
    bound = socket.create_server(("127.0.0.1", 0))
    async with listener.listening(perimeter.Perimeter(measure_body, lambda: site, ()), [bound], None):
        with contextlib.ExitStack() as opened:

            async def connect(data=b""):
                reader, writer = await asyncio.open_connection(*bound.getsockname())
                opened.callback(writer.close)
                writer.write(data)
                return reader

            yield connect


async def is_dropped(reader):
    with contextlib.suppress(ConnectionResetError):
        return await reader.read() == b""
    return True


@pytest.mark.parametrize("sent", [b"", b"GET / HTTP/1.1\r\nHost: local"])
async def test_a_request_that_never_comes_is_not_waited_for(send, monkeypatch, sent):
    monkeypatch.setattr(listener, "IDLE_SECONDS", 0.05)
    assert await is_dropped(await send(sent))


async def test_a_slow_tool_is_not_taken_for_an_idle_client(send, monkeypatch):
    monkeypatch.setattr(listener, "IDLE_SECONDS", 0.2)
    reader = await send(HEAD % 1 + b"x" + HEAD % 4 + b"slow")
    assert b"1 bytes." in await reader.readuntil(b"4 bytes.")


@pytest.mark.parametrize(
    "start",
    [b"GET / HTTP/1.1\r\n", b"POST / HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"],
    ids=["header", "trailer"],
)
async def test_an_endless_header_is_cut_off(send, start):
    async with asyncio.timeout(listener.IDLE_SECONDS / 2):
        assert await is_dropped(await send(start + b"Cookie: " + b"x" * 1_000_000))


async def test_a_client_that_never_reads_is_dropped(send, monkeypatch):
    monkeypatch.setattr(listener, "IDLE_SECONDS", 0.05)
    reader = await send((HEAD % 5 + b"large") * 20)
    await asyncio.sleep(0.5)
    with contextlib.suppress(ConnectionResetError):
        assert (await reader.read()).count(b"200 OK") < 20


@pytest.mark.parametrize("sent", [b"", HEAD % 10 + b"x"], ids=["idle", "dribbling"])
async def test_stalled_connections_make_room_for_a_real_client(send, monkeypatch, sent):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 5)
    stalled = [await send(sent) for _ in range(20)]
    await asyncio.sleep(0.05)
    assert b"200 OK" in await (await send(HEAD % 0)).readline()
    assert await is_dropped(stalled[0])


async def test_a_body_that_never_ends_gets_408(send, monkeypatch):
    monkeypatch.setattr(perimeter, "BODY_SECONDS", 0.05)
    assert b"408" in await (await send(HEAD % 10 + b"x")).readline()


async def test_large_bodies_share_one_budget_and_give_it_back(send, monkeypatch):
    monkeypatch.setattr(perimeter, "MAX_BYTES_OF_ALL_BODIES", 150_000)
    for _ in range(3):
        assert b"200" in await (await send(HEAD % 100_000 + bytes(100_000))).readline()
    unfinished = [
        asyncio.create_task((await send(HEAD % 200_000 + bytes(100_000))).readline()) for _ in range(2)
    ]
    assert b"503" in await next(asyncio.as_completed(unfinished))
    assert b"200" in await (await send(HEAD % 1 + b"x")).readline()


def test_the_front_serves_https_beside_http(tmp_path):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    urls = [f"{scheme}://127.0.0.1:{free_port()}" for scheme in ("http", "https")]
    context = ssl.create_default_context()
    authority.configure_trust(context)
    with Node(tmp_path, f'[listen]\nweb = {urls[::-1]}\ncertificate = "both.pem"\nprivate_key = "both.pem"'):
        for url in urls:
            card = httpx.get(f"{url}/mcp/server-card", verify=context, trust_env=False, timeout=60).json()
            assert card["remotes"][0]["url"] == f"{url}/mcp"
