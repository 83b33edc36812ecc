import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
from aioquic.asyncio.protocol import QuicConnectionProtocol
from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection

from resolver.errors import ResolveError
from resolver.listeners import quic, roster
from resolver.upstreams import inquiry
from tests.transports.kit import answer_text, ask, framed, query, until


class Client(QuicConnectionProtocol):
    def __init__(self, connection):
        super().__init__(connection)
        self.replies = {}
        self.error_code = None

    def send(self, data, end=True, one_way=False):
        stream = self.quic_connection.get_next_available_stream_id(one_way)
        self.quic_connection.send_stream_data(stream, data, end)
        self.transmit()
        return stream

    def quic_event_received(self, event):
        if isinstance(event, events.StreamDataReceived):
            self.replies[event.stream_id] = self.replies.get(event.stream_id, b"") + event.data
        elif isinstance(event, events.ConnectionTerminated):
            self.error_code = event.error_code


@asynccontextmanager
async def connected(server):
    configuration = QuicConfiguration(alpn_protocols=["doq"], verify_mode=0)
    transport, client = await asyncio.get_running_loop().create_datagram_endpoint(
        lambda: Client(QuicConnection(configuration=configuration)), local_addr=("127.0.0.1", 0)
    )
    client.connect(("127.0.0.1", server.doq))
    await client.wait_connected()
    yield client
    client.transmit = lambda: None
    transport.close()


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (framed(query("a.test", "A", 7)), {}),
        (framed(query("a.test")) * 2, {}),
        (framed(query("a.test"))[:-1], {}),
        (b"", {}),
        (bytes(5000), {"end": False}),
        (framed(query("a.test")), {"one_way": True}),
    ],
    ids=["an ID", "two queries", "cut short", "empty", "too large", "one-way stream"],
)
async def test_a_protocol_error_ends_the_connection(serve, data, options):
    server = await serve()
    async with connected(server) as client:
        client.send(data, **options)
        await until(lambda: client.error_code is not None)
    assert (client.error_code, server.service.queries, server.listeners.connections) == (
        quic.PROTOCOL_ERROR,
        0,
        0,
    )


async def test_cancelled_queries_leave_the_connection_working(serve):
    server = await serve()
    async with connected(server) as client:
        stopped = client.send(framed(query("slow.test")))
        abandoned = client.send(b"\0", end=False)
        await until(lambda: server.service.held)
        client.quic_connection.stop_stream(stopped, quic.REQUEST_CANCELLED)
        client.quic_connection.reset_stream(abandoned, quic.REQUEST_CANCELLED)
        await client.ping()
        await client.ping()
        server.service.release()
        stream = client.send(framed(query("who.test")))
        await until(lambda: stream in client.replies)
    assert answer_text(client.replies[stream][2:]) == "127.0.0.1 doq"
    assert not client.replies.get(stopped)


async def test_a_client_that_acknowledges_nothing_is_dropped_for_room(serve, monkeypatch):
    monkeypatch.setattr(roster, "MAX_HELD_BYTES", 1 << 19)
    server = await serve()
    async with connected(server) as client:
        await client.ping()
        client.datagram_received = lambda data, address: None
        for _ in range(20):
            client.send(framed(query("big.test")))
        await until(lambda: server.service.queries and not server.listeners.connections)
    assert server.service.queries <= 20


async def test_a_damaged_handshake_harms_nobody_else(serve, pool_of):
    server = await serve(idle_seconds=0.2)
    for place in (0, 5, 6, 20, 130, 400):
        connection = QuicConnection(configuration=QuicConfiguration(alpn_protocols=["doq"]))
        address = ("127.0.0.1", server.doq)
        connection.connect(address, now=0)
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.setblocking(False)
            client.sendto(connection.datagrams_to_send(now=0)[0][0], address)
            retry = await asyncio.get_running_loop().sock_recv(client, 2000)
            connection.receive_datagram(retry, address, now=0)
            packet = bytearray(connection.datagrams_to_send(now=0)[0][0])
            packet[place] ^= 0x4F
            for junk in (packet, packet[:place], b""):
                client.sendto(junk, address)
    assert (await ask(pool_of(f"quic://127.0.0.1:{server.doq}"), "a.test")).answer
    await until(lambda: not server.listeners.connections)


async def test_connections_count_towards_the_shared_limit(serve):
    server = await serve(max_connections=1)
    async with connected(server) as first, connected(server):
        await until(lambda: first.error_code is not None)
        assert (first.error_code, server.listeners.connections) == (quic.EXCESSIVE_LOAD, 1)


async def test_a_denied_address_gets_no_handshake(serve, pool_of, monkeypatch):
    monkeypatch.setattr(inquiry, "GIVE_UP_SECONDS", 0.2)
    server = await serve(access={"deny": ("127.0.0.1",)})
    with pytest.raises(ResolveError, match="no upstream replied"):
        await ask(pool_of(f"quic://127.0.0.1:{server.doq}"), "a.test")
    assert server.listeners.connections == 0


@pytest.mark.parametrize(("bound", "asked"), [("0.0.0.0", "127.0.0.9"), ("[::]", "[::1]")])
async def test_replies_leave_from_the_address_that_was_asked(serve, pool_of, bound, asked):
    server = await serve(host=bound)
    assert (await ask(pool_of(f"quic://{asked}:{server.doq}#dns.example"), "a.test")).answer


@pytest.mark.parametrize("says_so", [True, False])
async def test_an_upstream_that_has_forgotten_our_connection_is_redialled(serve, pool_of, impatient, says_so):
    server = await serve()
    pool = pool_of(f"quic://127.0.0.1:{server.doq}")
    await ask(pool, "a.test")
    (member,) = server.listeners._roster.members()
    if says_so:
        member.drop()
    else:
        member.datagram_received = lambda data, address: None
    assert (await ask(pool, "b.test")).answer
