import asyncio
import itertools
import os
import socket
import time

import dns.edns
import dns.flags
import dns.message
import pytest

from resolver.answer import Budget
from resolver.errors import BudgetSpent, ResolveError
from resolver.upstreams import inquiry, udp
from resolver.upstreams.direct import DirectNetwork
from tests.transports.kit import addresses_in, ask, free_port, query, reply_to, until
from tests.transports.mocks import answers, silence

STREAMS = ["tcp", "tls", "https"]
SIXTY = [f"192.0.2.{n}" for n in range(1, 61)]


def truncated(packet):
    reply = reply_to(packet, "192.0.2.1")
    reply.flags |= dns.flags.TC
    return [reply]


def failing_with(rcode, ede):
    def script(packet):
        reply = reply_to(packet, rcode=rcode)
        reply.use_edns(options=[dns.edns.EDEOption(ede)])
        reply.set_rcode(rcode)
        return [reply]

    return script


async def test_a_query_asks_for_unvalidated_dnssec_data_and_carries_nothing_else(mock, pool_of):
    server = await mock(answers("192.0.2.1"))
    assert addresses_in(await ask(pool_of(server.url("udp")), "a.example")) == ["192.0.2.1"]
    sent = dns.message.from_wire(server.datagrams[0][0])
    assert (sent.flags, sent.ednsflags, sent.options) == (dns.flags.RD | dns.flags.CD, dns.flags.DO, ())


@pytest.mark.parametrize("scheme", ["tls", "https"])
async def test_encrypted_queries_are_padded(mock, pool_of, scheme):
    server = await mock(answers("192.0.2.1"), scheme=scheme)
    await ask(pool_of(server.url(scheme)), "a.example")
    assert len(server.stream_queries[0]) == 128


async def test_ports_and_ids_vary(mock, pool_of):
    server = await mock(answers("192.0.2.1"))
    pool = pool_of(server.url("udp"))
    for _ in range(12):
        await asyncio.gather(*(ask(pool, f"n{n}.example") for n in range(50)))
    ports = [address[1] for _, address in server.datagrams]
    ids = [int.from_bytes(packet[:2], "big") for packet, _ in server.datagrams]
    assert max(map(ports.count, set(ports))) <= udp.QUERIES_PER_PORT
    assert len({later - earlier for earlier, later in itertools.pairwise(ids)}) > 550


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
async def test_replies_that_do_not_match_are_ignored(mock, pool_of, scheme):
    def script(packet):
        forged = reply_to(packet, "203.0.113.66").to_wire()
        return [
            bytes([forged[0] ^ 1]) + forged[1:],
            forged.replace(b"\4good", b"\4evil"),
            forged.replace(b"\0\0\x41\0\1", b"\0\0\x61\0\1"),
            packet,
            forged[:2] + b"\x81\x83" + bytes(8),
            forged[:5],
            reply_to(packet, "192.0.2.1").to_wire().replace(b"good", b"GOOD"),
        ]

    server = await mock(script)
    assert addresses_in(await ask(pool_of(server.url(scheme)), "good.example", 65)) == ["192.0.2.1"]


async def test_a_truncated_reply_is_retried_over_tcp(mock, pool_of):
    server = await mock(truncated, answers(*SIXTY))
    assert addresses_in(await ask(pool_of(server.url("udp")), "big.example")) == sorted(SIXTY)


async def test_a_reply_truncated_on_tcp_too_is_never_returned(mock, pool_of):
    server = await mock(truncated)
    with pytest.raises(ResolveError, match="truncated"):
        await ask(pool_of(server.url("udp")), "big.example")


async def test_a_server_without_edns_is_asked_again_without_it(mock, pool_of):
    def script(packet):
        return [packet[:2] + b"\x81\x01" + bytes(8) if packet[11] else reply_to(packet, "192.0.2.1")]

    server = await mock(script)
    assert addresses_in(await ask(pool_of(server.url("udp")), "a.example")) == ["192.0.2.1"]


@pytest.mark.parametrize(
    "script",
    [
        silence,
        answers(rcode=2),
        answers(rcode=5),
        lambda packet: [reply_to(packet, "192.0.2.9").to_wire()[:-14]],
    ],
    ids=["silent", "servfail", "refused", "malformed"],
)
async def test_the_next_upstream_answers_for_one_that_fails(mock, pool_of, impatient, script):
    first, second = await mock(script), await mock(answers("192.0.2.2"))
    assert addresses_in(await ask(pool_of(first.url("udp"), second.url("udp")), "a.example")) == ["192.0.2.2"]


@pytest.mark.parametrize("scheme", ["udp", "tcp", "tls", "http", "https", "quic"])
async def test_a_closed_port_is_noticed_without_waiting(pool_of, scheme):
    pool = pool_of(f"{scheme}://127.0.0.1:{free_port()}")
    with pytest.raises(ResolveError, match="connection refused") as failure:
        await ask(pool, "a.example")
    assert failure.value.ede == 23
    assert [(row["healthy"], row["queries"]) for row in pool.health()] == [(False, 1)]


async def test_a_failed_upstream_is_passed_over_and_taken_back(mock, pool_of, impatient):
    first, second = await mock(silence), await mock(answers("192.0.2.2"))
    pool = pool_of(first.url("udp"), second.url("udp"))
    for _ in range(20):
        await ask(pool, "a.example")
    assert len(first.datagrams) < 10
    assert [row["healthy"] for row in pool.health()] == [False, True]
    first.script = answers("192.0.2.1")
    async with asyncio.timeout(20):
        while addresses_in(await ask(pool, "a.example")) != ["192.0.2.1"]:
            await asyncio.sleep(0.02)
    assert pool.health()[0]["healthy"]


async def test_an_upstream_that_is_always_slow_gives_way_to_a_quick_one(mock, pool_of, monkeypatch):
    async def dawdle(packet):
        await asyncio.sleep(0.11)
        return [reply_to(packet, "192.0.2.1")]

    monkeypatch.setattr("resolver.upstreams.upstream.SLOW_SECONDS", 0.1)
    pool = pool_of((await mock(dawdle)).url("udp"), (await mock(answers("192.0.2.2"))).url("udp"))
    await asyncio.gather(*(ask(pool, f"n{n}.example") for n in range(3)))
    assert addresses_in(await ask(pool, "a.example")) == ["192.0.2.2"]
    assert pool.health()[0]["healthy"]


async def test_closing_ends_queries_in_flight_and_opens_nothing_more(mock, pool_of):
    first, second = await mock(silence), await mock(answers("192.0.2.2"))
    pool = pool_of(first.url("udp"), second.url("udp"))
    asking = asyncio.create_task(ask(pool, "a.example"))
    await until(lambda: first.datagrams)
    pool.close()
    with pytest.raises(ResolveError, match="no longer in use"):
        await asking
    assert not second.datagrams


async def test_refusals_end_after_one_try_each_and_recovery_is_immediate(mock, pool_of):
    server = await mock(answers(rcode=5))
    pool = pool_of(server.url("udp"))
    with pytest.raises(ResolveError, match="answered REFUSED"):
        await ask(pool, "a.example")
    assert len(server.datagrams) == 1
    server.script = answers("192.0.2.1")
    assert addresses_in(await ask(pool, "a.example")) == ["192.0.2.1"]


async def test_servfail_for_one_name_does_not_mark_the_upstream_down(mock, pool_of):
    pool = pool_of((await mock(answers(rcode=2))).url("udp"))
    with pytest.raises(ResolveError, match="SERVFAIL"):
        await ask(pool, "a.example")
    assert pool.health()[0]["healthy"]


async def test_a_lost_packet_is_sent_again(mock, pool_of, impatient):
    server = await mock(lambda packet: [reply_to(packet, "192.0.2.1")] * (len(server.datagrams) > 1))
    assert addresses_in(await ask(pool_of(server.url("udp")), "a.example")) == ["192.0.2.1"]


@pytest.mark.parametrize("scheme", ["udp", "tcp"])
async def test_an_overdue_reply_still_counts(mock, pool_of, impatient, scheme):
    async def script(packet):
        if server.script is script:
            server.script = silence
        await until(lambda: len(server.datagrams + server.stream_queries) > 1)
        return [reply_to(packet, "192.0.2.1")]

    server = await mock(script)
    assert addresses_in(await ask(pool_of(server.url(scheme)), "a.example")) == ["192.0.2.1"]


@pytest.mark.parametrize("scheme", ["udp", *STREAMS])
async def test_a_silent_upstream_gets_bounded_tries_and_leaves_no_socket_behind(
    mock, pool_of, impatient, monkeypatch, scheme
):
    monkeypatch.setattr(inquiry, "GIVE_UP_SECONDS", 0.8)
    server = await mock(silence, scheme=scheme)
    pool = pool_of(server.url(scheme))
    before = len(os.listdir("/dev/fd"))
    failures = await asyncio.gather(*(ask(pool, f"n{n}.example") for n in range(300)), return_exceptions=True)
    assert {failure.ede for failure in failures} == {22}
    assert pool.health()[0]["queries"] <= 300 * inquiry.MAX_TRIES_PER_UPSTREAM
    await until(lambda: len(os.listdir("/dev/fd")) <= before + len(server.writers) + 4)


async def test_every_try_spends_the_budget(mock, pool_of):
    pool = pool_of(*[(await mock(answers(rcode=2))).url("udp") for _ in range(3)])
    budget = Budget(time.monotonic())
    budget.queries = 2
    with pytest.raises(BudgetSpent):
        await pool.ask(b"\0", 2, budget)


@pytest.mark.parametrize("scheme", STREAMS)
async def test_queries_share_one_open_connection(mock, pool_of, scheme):
    server = await mock(answers("192.0.2.1"), scheme=scheme)
    pool = pool_of(server.url(scheme))
    for _ in range(3):
        replies = await asyncio.gather(*(ask(pool, f"n{n:02}.example") for n in range(50)))
        assert [reply.qname[2:4] for reply in replies] == [b"%02d" % n for n in range(50)]
    assert len(server.writers) == 1


@pytest.mark.parametrize("scheme", STREAMS)
async def test_a_connection_that_goes_silent_is_replaced(mock, pool_of, impatient, scheme):
    server = await mock(answers("192.0.2.1"), scheme=scheme)
    pool = pool_of(server.url(scheme))
    await ask(pool, "a.example")
    server.deaf.update(server.writers)
    assert addresses_in(await ask(pool, "b.example")) == ["192.0.2.1"]
    assert pool.health()[0]["healthy"]


@pytest.mark.parametrize("scheme", STREAMS)
async def test_a_server_that_ends_connections_early_loses_no_query(mock, pool_of, scheme):
    server = await mock(answers("192.0.2.1"), scheme=scheme)
    server.queries_per_connection = 3
    pool = pool_of(server.url(scheme))
    assert len(await asyncio.gather(*(ask(pool, f"n{n}.example") for n in range(20)))) == 20
    for _ in range(7):
        assert addresses_in(await ask(pool, "a.example")) == ["192.0.2.1"]


async def test_an_http_error_is_named_and_the_path_is_not(mock, pool_of):
    server = await mock(lambda packet: [b""], scheme="https")
    pool = pool_of(server.url("https") + "/account-secret")
    with pytest.raises(ResolveError, match="HTTP status 503") as failure:
        await ask(pool, "a.example")
    assert "secret" not in failure.value.text + str(pool.health())


@pytest.mark.parametrize("scheme", ["udp", *STREAMS])
async def test_a_cancelled_query_leaves_the_pool_usable(mock, pool_of, scheme):
    server = await mock(silence, scheme=scheme)
    pool = pool_of(server.url(scheme))
    asking = asyncio.create_task(ask(pool, "a.example"))
    await until(lambda: server.datagrams or server.stream_queries)
    asking.cancel()
    server.script = answers("192.0.2.1")
    assert addresses_in(await ask(pool, "b.example")) == ["192.0.2.1"]


async def test_a_filtering_upstreams_refusal_is_its_answer(mock, pool_of):
    first, second = await mock(failing_with(5, 17)), await mock(answers("192.0.2.2"))
    reply = await ask(pool_of(first.url("udp"), second.url("udp")), "a.example")
    assert (reply.rcode, second.datagrams) == (5, [])


@pytest.mark.parametrize(("ede", "rcode"), [(6, 2), (22, 0)])
async def test_a_validating_upstreams_bogus_verdict_is_final(mock, pool_of, ede, rcode):
    first, second = await mock(failing_with(2, ede)), await mock(answers("192.0.2.2"))
    pool = pool_of(first.url("udp"), second.url("udp"))
    assert (await pool.ask_validated(b"\0", 1, Budget(time.monotonic()))).rcode == rcode
    assert dns.message.from_wire(first.datagrams[0][0]).flags == dns.flags.RD | dns.flags.AD


@pytest.mark.parametrize("system", ["fails", "hangs", "blocks"])
async def test_a_host_name_is_found_without_the_system_resolver(mock, pool_of, monkeypatch, system):
    async def getaddrinfo(host, port, **options):
        if system == "hangs":
            await asyncio.Event().wait()
        if system == "fails":
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("0.0.0.0", 0))]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", getaddrinfo)
    bootstrap, server = await mock(answers("127.0.0.1")), await mock(answers("192.0.2.1"), scheme="tls")
    pool = pool_of(f"tls://dns.example:{server.port}", bootstrap=[bootstrap.url("udp")])
    assert addresses_in(await ask(pool, "private.example")) == ["192.0.2.1"]
    assert {packet[12:25] for packet, _ in bootstrap.datagrams} == {b"\3dns\7example\0"}


@pytest.mark.parametrize("scheme", ["udp", "tls"])
async def test_a_name_that_the_system_knows_needs_no_bootstrap(mock, pool_of, scheme):
    bootstrap, server = await mock(silence), await mock(answers("192.0.2.1"), scheme=scheme)
    pool = pool_of(f"{scheme}://localhost:{server.port}", bootstrap=[bootstrap.url("udp")])
    assert addresses_in(await ask(pool, "a.example")) == ["192.0.2.1"]
    assert not bootstrap.datagrams


@pytest.mark.parametrize("tcp", [False, True])
async def test_a_direct_exchange_returns_the_reply_under_the_callers_id(mock, tcp):
    server = await mock(answers("192.0.2.1"), answers("192.0.2.2"))
    reply = await DirectNetwork(server.port).exchange(
        "127.0.0.1", query("a.test", "A", 77), tcp=tcp, timeout=9
    )
    assert (reply[:2], reply[-1]) == (b"\0\x4d", 1 + tcp)


@pytest.mark.parametrize("tcp", [False, True])
async def test_a_direct_exchange_tells_silence_from_refusal(mock, tcp):
    with pytest.raises(TimeoutError):
        await DirectNetwork((await mock(silence)).port).exchange(
            "127.0.0.1", query("a"), tcp=tcp, timeout=0.05
        )
    with pytest.raises(ConnectionRefusedError):
        await DirectNetwork(free_port()).exchange("127.0.0.1", query("a"), tcp=tcp, timeout=9)
