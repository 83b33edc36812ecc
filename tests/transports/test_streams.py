"""TCP and DoT, and the limits that all connections share."""

import asyncio
import socket

import pytest

from feeds.errors import ConfigError
from resolver.listeners import roster
from resolver.listeners.session import MAX_QUERY_BYTES, MAX_WAITING
from tests.transports.kit import (
    answer_text,
    ask,
    framed,
    proxy_header,
    query,
    read_reply,
    read_to_end,
    until,
)

PROXIED = {"trusted_proxies": ("127.0.0.1",), "proxy_protocol": True, "deny": ("198.51.100.0/24",)}
WHO = framed(query("who.test"))


@pytest.fixture(params=["tcp", "dot"])
def dial(request, connect, authority):
    async def open_stream(server, header=b"", host="127.0.0.1"):
        reader, writer = await connect(getattr(server, request.param), host)
        writer.write(header)
        if request.param == "dot":
            await writer.start_tls(authority.client_context("dot"), server_hostname=host)
        return reader, writer

    open_stream.transport = request.param
    return open_stream


@pytest.mark.parametrize(("bound", "host"), [("127.0.0.1", "127.0.0.1"), ("[::]", "::1")])
async def test_the_service_learns_the_address_and_transport(serve, dial, bound, host):
    reader, writer = await dial(await serve(host=bound), host=host)
    writer.write(WHO)
    assert answer_text(await read_reply(reader)) == f"{host} {dial.transport}"


async def test_a_slow_query_does_not_hold_up_those_behind_it(serve, dial):
    server = await serve()
    reader, writer = await dial(server)
    writer.write(framed(query("slow.test", "A", 1)) + framed(query("quick.test", "A", 2)))
    assert (await read_reply(reader))[1] == 2
    server.service.release()
    assert (await read_reply(reader))[1] == 1


async def test_a_query_may_arrive_a_byte_at_a_time(serve, dial):
    reader, writer = await dial(await serve())
    for byte in framed(query("a.test")):
        writer.write(bytes([byte]))
        await asyncio.sleep(0.001)
    assert answer_text(await read_reply(reader)) == "192.0.2.1"


@pytest.mark.parametrize(("name", "count"), [("a.test", 5000), ("later.test", 5000), ("big.test", 400)])
async def test_a_long_pipeline_is_answered_in_full(serve, dial, name, count):
    reader, writer = await dial(await serve())
    rest = query(name)[2:]
    writer.write(b"".join(framed(n.to_bytes(2, "big") + rest) for n in range(count)))
    assert {int.from_bytes((await read_reply(reader))[:2], "big") for _ in range(count)} == set(range(count))


async def test_the_largest_query_is_answered_among_small_ones(serve, dial):
    reader, writer = await dial(await serve())
    writer.write((WHO + framed(query("a.test").ljust(MAX_QUERY_BYTES, b"\0"))) * 10)
    assert all([await read_reply(reader) for _ in range(20)])


async def test_a_client_that_has_finished_sending_still_gets_its_answer(serve, connect):
    server = await serve()
    reader, writer = await connect(server.tcp)
    writer.write(framed(query("slow.test")))
    writer.write_eof()
    await until(lambda: server.service.held)
    await asyncio.sleep(0.02)
    server.service.release()
    assert answer_text((await read_to_end(reader))[2:]) == "192.0.2.1"


@pytest.mark.parametrize("junk", [b"\0\0", b"\0\3abc", b"GET / HTTP/1.1\r\n\r\n"])
async def test_an_impossible_length_ends_the_connection_after_earlier_replies(serve, dial, junk):
    reader, writer = await dial(await serve())
    writer.write(framed(query("a.test")) + junk)
    assert answer_text((await read_to_end(reader))[2:]) == "192.0.2.1"


async def test_plain_dns_on_the_tls_port_gets_no_answer(serve, connect):
    server = await serve()
    reader, writer = await connect(server.dot)
    writer.write(WHO)
    await read_to_end(reader)
    await until(lambda: not server.listeners.connections)
    assert server.service.queries == 0


async def test_a_denied_address_is_turned_away(serve, connect):
    server = await serve(access={"deny": ("127.0.0.1",)})
    reader, _ = await connect(server.tcp)
    assert (await read_to_end(reader), server.listeners.connections) == (b"", 0)


@pytest.mark.parametrize(
    ("header", "client"),
    [
        (proxy_header("203.0.113.5"), "203.0.113.5"),
        (proxy_header("2001:db8::5", b"\x04\0\1x"), "2001:db8::5"),
        (b"PROXY TCP4 203.0.113.5 192.0.2.1 40000 53\r\n", "203.0.113.5"),
    ],
    ids=["IPv4", "IPv6", "version 1"],
)
async def test_a_trusted_proxys_client_is_judged_by_its_own_address(serve, dial, header, client):
    reader, writer = await dial(await serve(access=PROXIED), header)
    writer.write(WHO)
    assert answer_text(await read_reply(reader)) == f"{client} {dial.transport}"


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("127.0.0.1", b""),
        ("127.0.0.1", proxy_header("198.51.100.7")),
        ("127.0.0.2", proxy_header("10.0.0.1")),
    ],
    ids=["no header", "denied client", "untrusted sender"],
)
async def test_a_bad_proxy_claim_gets_no_answer(serve, connect, source, header):
    server = await serve(access=PROXIED)
    reader, writer = await connect(server.tcp, local_addr=(source, 0))
    writer.write(header + WHO)
    writer.write_eof()
    assert (await read_to_end(reader), server.service.queries) == (b"", 0)


async def test_one_public_client_cannot_take_every_connection(serve, connect):
    server = await serve(access=PROXIED, max_connections=100)

    async def is_served(source):
        reader, writer = await connect(server.tcp)
        writer.write(proxy_header(source) + WHO)
        try:
            return bool(await read_reply(reader))
        except (asyncio.IncompleteReadError, ConnectionError):
            return False

    assert sum([await is_served(f"2001:db8::{n + 1}") for n in range(15)]) == 10
    assert all([await is_served("192.168.1.9") for _ in range(15)])
    assert await is_served("2001:db8:1::1")


@pytest.mark.parametrize("port", ["tcp", "dot", "http", "https"])
async def test_dribbling_does_not_keep_a_connection_open(serve, connect, port):
    server = await serve(idle_seconds=0.1)
    _, writer = await connect(getattr(server, port))
    writer.write({"tcp": b"\x0f\xff", "http": b"GET /"}.get(port, b"\x16\3\1\x0f\xff"))
    await until(lambda: server.listeners.connections)
    for _ in range(1000):
        if not server.listeners.connections:
            return
        writer.write(b"a")
        await asyncio.sleep(0.01)
    pytest.fail("the connection stayed open")


async def test_waiting_for_an_answer_is_not_idleness(serve, connect):
    server = await serve(idle_seconds=0.3)
    reader, writer = await connect(server.tcp)
    writer.write(framed(query("slow.test")))
    await read_to_end((await connect(server.tcp))[0])
    server.service.release()
    assert await read_reply(reader)


async def test_silent_newcomers_cannot_push_out_a_working_client(serve, connect):
    server = await serve(max_connections=10)
    reader, writer = await connect(server.tcp)
    for _ in range(3):
        writer.write(WHO)
        assert await read_reply(reader)
        for _ in range(30):
            await connect(server.tcp)
        assert server.listeners.connections == 10
    reader, writer = await connect(server.tcp)
    writer.write(WHO)
    assert await read_reply(reader)


async def test_a_connection_has_only_so_many_queries_resolving(serve, dial):
    server = await serve()
    reader, writer = await dial(server)
    writer.write(framed(query("slow.test")) * (MAX_WAITING + 50))
    for expected in (MAX_WAITING, 50):
        await until(lambda count=expected: len(server.service.held) >= count)
        await asyncio.sleep(0.02)
        assert len(server.service.held) == expected
        server.service.release()
    for _ in range(MAX_WAITING + 50):
        assert await read_reply(reader)


async def test_clients_that_never_read_stop_being_served_and_are_dropped_for_room(serve, monkeypatch):
    monkeypatch.setattr(roster, "MAX_HELD_BYTES", 1 << 19)
    server = await serve()
    clients = [socket.create_connection(("127.0.0.1", server.tcp)) for _ in range(40)]
    for client in clients:
        client.sendall(framed(query("big.test")) * 1000)
    await until(lambda: server.service.queries > 40 and server.listeners.connections < 30)
    await asyncio.sleep(0.1)
    assert server.service.queries < 40 * 20
    for client in clients:
        client.close()


@pytest.mark.parametrize("scheme", ["tcp", "tls", "http", "https", "quic"])
async def test_draining_answers_what_was_asked_and_accepts_nobody_new(serve, pool_of, connect, scheme):
    server = await serve()
    port = getattr(server, {"tls": "dot", "quic": "doq"}.get(scheme, scheme))
    asking = asyncio.create_task(ask(pool_of(f"{scheme}://127.0.0.1:{port}"), "slow.test"))
    await connect(server.tcp)
    await until(lambda: server.service.held)
    draining = asyncio.create_task(server.listeners.drain(600))
    await asyncio.sleep(0.05)
    with pytest.raises(ConnectionRefusedError):
        await connect(server.tcp)
    server.service.release()
    assert (await asking).answer
    await asyncio.wait_for(draining, 20)
    assert server.listeners.connections == 0


async def test_a_taken_port_is_named(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        endpoint = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"listen.dot: cannot listen on {endpoint}"):
            await serve(dot=(endpoint,))
