"""The UDP listener on real sockets."""

import socket

import dns.message
import dns.query
import pytest

from resolver.listeners import udp_sockets
from resolver.listeners.endpoints import bind
from tests.hierarchy.programs import free_port
from tests.node import Node
from tests.resolver.rig import data, errors, rcode


@pytest.mark.parametrize("kind", ["batched", "one by one"])
@pytest.mark.parametrize(
    ("bound", "asked"), [("0.0.0.0", "127.0.0.77"), ("127.0.0.1", "127.0.0.1"), ("::", "::1"), ("::1", "::1")]
)
def test_replies_reach_their_senders_from_the_address_that_was_asked(kind, bound, asked):
    with bind(bound, 0, socket.SOCK_DGRAM, shared=False) as listener:
        datagrams = udp_sockets.datagrams(listener)
        if kind == "one by one":
            datagrams = udp_sockets.OneByOne(listener, 64)
        port = listener.getsockname()[1]
        clients = [socket.socket(listener.family, socket.SOCK_DGRAM) for _ in range(udp_sockets.BATCH + 3)]
        for number, client in enumerate(clients):
            client.settimeout(5)
            client.sendto(b"q" * number, (asked, port))
        while received := datagrams.receive():
            assert {source for source, _, _ in received} <= {b"\x7f\0\0\1", bytes(15) + b"\1"}
            datagrams.send([(peer, packet + b"!") for _, peer, packet in reversed(received)])
        for number, client in enumerate(clients):
            with client:
                reply, sender = client.recvfrom(512)
                assert (reply, sender[:2]) == (b"q" * number + b"!", (asked, port))


def test_several_workers_serve_both_families_on_wildcards(tmp_path, internet):
    port = free_port()
    listen = f'listen = {{dns = ["0.0.0.0:{port}", "[::]:{port}"], workers = 3}}\n'
    with Node(tmp_path, listen + internet.settings, web=False) as node:
        assert len(node.children("worker")) == 3
        for address in ("127.0.0.1", "127.0.0.9", "::1") * 5:
            for send in (dns.query.udp, dns.query.tcp):
                reply = send(
                    dns.message.make_query("www.signed.example", "A"), address, port=port, timeout=10
                )
                assert data(reply) == ["192.0.2.2"]


def test_a_proxied_client_is_judged_by_its_own_address_and_only_from_a_trusted_proxy(tmp_path):
    settings = """
    access = {proxy_protocol = true, trusted_proxies = ["127.0.0.2"]}
    groups = [{name = "kids", clients = ["192.168.2.0/24"], deny = ["games.test"]}]
    """

    def ask(proxy, client):
        header = b"\r\n\r\n\0\r\nQUIT\n\x21\x12\0\x0c" + socket.inet_aton(client) + bytes(8)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.bind((proxy, 0))
            sender.settimeout(5)
            query = dns.message.make_query("games.test", "A", use_edns=0)
            sender.sendto(header + query.to_wire(), ("127.0.0.1", node.dns_port))
            return dns.message.from_wire(sender.recv(512))

    with Node(tmp_path, settings, web=False) as node:
        assert errors(ask("127.0.0.2", "192.168.2.5")) == [(15, "deny: group kids")]
        assert errors(ask("127.0.0.2", "192.168.3.5")) == []
        assert rcode(ask("127.0.0.2", "203.0.113.5")) == "REFUSED"
        assert rcode(ask("127.0.0.3", "192.168.2.5")) in ("FORMERR", "NOTIMP")
