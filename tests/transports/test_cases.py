"""Faults that users have reported against other resolvers, each from a client's side of a real server."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import dns.flags
import dns.rcode
import pytest

from lookfirst.control import Control
from tests.node import Node
from tests.transports.mocks import answers
from tests.transports.test_pool import SIXTY, truncated

# What dig and glibc wait for.
CLIENT_TIMEOUT = 5


@asynccontextmanager
async def serving(tmp_path, upstream, more=""):
    settings = f'[upstream]\nservers = ["{upstream}"]\nca_file = "ca.pem"\n[dnssec]\nvalidate = false\n{more}'
    node = await asyncio.to_thread(Node(tmp_path, settings, web=False).start)
    node.ask = lambda *question, **options: asyncio.to_thread(node.query, *question, **options)
    try:
        yield node
    finally:
        await asyncio.to_thread(node.stop)


async def problems(node):
    counters = await asyncio.to_thread(asyncio.run, Control.for_state(node.state_dir).counters())
    return " ".join(counters["problems"])


async def test_a_truncated_reply_is_not_cached(mock, tmp_path):
    upstream = await mock(truncated, answers(*SIXTY))
    async with serving(tmp_path, upstream.url("udp")) as node:
        assert (await node.ask("big.example.com", use_edns=False)).flags & dns.flags.TC
        assert len((await node.ask("big.example.com", tcp=True)).answer[0]) == 60


@pytest.mark.parametrize("scheme", ["tls", "https"])
async def test_a_dead_upstream_connection_costs_less_than_one_client_timeout(mock, tmp_path, scheme):
    upstream = await mock(answers("192.0.2.1"), scheme=scheme)
    async with serving(tmp_path, upstream.url(scheme)) as node:
        assert (await node.ask("a.example.com")).answer
        upstream.deaf.update(upstream.writers)
        assert (await node.ask("b.example.com", timeout=CLIENT_TIMEOUT)).answer


async def test_a_forward_target_that_refuses_gets_bounded_tries_and_recovers(mock, tmp_path):
    target = await mock(answers(rcode=dns.rcode.REFUSED))
    forward = f'[[forward]]\nzone = "corp.test"\nservers = ["{target.url("udp")}"]'
    async with serving(tmp_path, "udp://127.0.0.1:9", forward) as node:
        assert (await node.ask("nas.corp.test")).rcode() == dns.rcode.SERVFAIL
        assert sum(b"\3nas" in packet for packet, _ in target.datagrams) == 1
        target.script = answers("192.168.1.5")
        assert (await node.ask("printer.corp.test")).answer
        async with asyncio.timeout(60):
            while not (await node.ask("nas.corp.test")).answer:
                await asyncio.sleep(0.1)


async def test_a_clock_before_the_certificate_still_lets_time_be_set(mock, authority, tmp_path):
    authority.issue(not_before=datetime.now(UTC) + timedelta(days=30))
    upstream = await mock(answers("192.0.2.123"), scheme="https")
    async with serving(tmp_path, upstream.url("https")) as node:
        failed = await node.ask("www.example.com")
        assert (failed.rcode(), failed.extended_errors()[0].code) == (dns.rcode.SERVFAIL, 8)
        time_server = await node.ask("0.pool.ntp.org", want_dnssec=True)
        assert time_server.answer and not time_server.flags & dns.flags.AD
        assert (await node.ask("mail.example.com")).rcode() == dns.rcode.SERVFAIL
        assert not any(b"example" in packet for packet in upstream.stream_queries)
        assert "clock" in await problems(node)
        authority.issue()
        upstream.context.load_cert_chain(authority.certificate, authority.private_key)
        assert (await node.ask("shop.example.com")).answer
        assert "clock" not in await problems(node)
