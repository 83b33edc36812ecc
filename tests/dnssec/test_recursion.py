"""Recursion and its trace, on the signed hierarchy."""

import json
import time
from collections import Counter

import pytest

from feeds.errors import UserError
from feeds.names import to_wire
from lookfirst.settings import Settings
from lookfirst.trace import describe, trace
from resolver.errors import Bogus
from resolver.lookup.build import build_resolver
from resolver.settings import DnssecSettings, LocalSettings, UpstreamSettings
from resolver.upstreams.direct import DirectNetwork
from resolver.wire import codes
from tests.dnssec.world import Clock
from tests.hierarchy.servers import Hierarchy
from tests.hierarchy.zones import Zone
from tests.node import Node


def settings_for(hierarchy, server="recursive", **dnssec):
    return (
        UpstreamSettings(
            servers=(server,), bootstrap=(), root_hints=hierarchy.root_hints, allow_loopback=True
        ),
        DnssecSettings(trust_anchors=(hierarchy.anchor,), **dnssec),
    )


class Watched(DirectNetwork):
    """Counts queries, and forges the address in the first server's answers."""

    def __init__(self, forge=False):
        super().__init__()
        self.queries = Counter()
        self.forger = None if forge else ""

    async def exchange(self, address, query, *, tcp, timeout):
        self.queries[address] += 1
        reply = await super().exchange(address, query, tcp=tcp, timeout=30)
        if b"\xc0\0\2\1" in reply and self.forger in (None, address, "all"):
            self.forger = self.forger or address
            return reply.replace(b"\xc0\0\2\1", b"\xcb\0\x71\x09")
        return reply


@pytest.mark.usefixtures("hierarchy")
async def test_a_bogus_answer_is_fetched_again_from_another_server(tmp_path):
    zones = [Zone("."), Zone("example.", "www A 192.0.2.1", addresses=("127.54.0.1", "127.54.0.2", "::1"))]
    with Hierarchy(tmp_path, zones, port_53=True) as small:
        network = Watched(forge=True)
        resolver = build_resolver(*settings_for(small), (), None, network=network)
        answer = await resolver.resolve(to_wire("www.example"), codes.A)
        assert network.forger and answer.secure and answer.records[0].rdatas == [b"\xc0\0\2\1"]
        network.forger = "all"
        with pytest.raises(Bogus):
            await resolver.resolve(to_wire("www.example"), codes.A)
        assert network.queries.keys() >= set(zones[1].addresses)


async def test_referrals_spare_the_ds_queries(hierarchy):
    network = Watched()
    resolver = build_resolver(*settings_for(hierarchy), (), None, network=network)
    assert (await resolver.resolve(to_wire("www.p256.example"), codes.A)).secure
    assert network.queries.total() == 1 + 3 + 3  # Priming, the way down, and each zone's keys.


@pytest.mark.parametrize("aggressive", [False, True])
async def test_nsec_records_deny_other_names_only_if_asked_to(hierarchy, aggressive):
    network, clock = Watched(), Clock(time.time())
    settings = settings_for(hierarchy, aggressive_nsec=aggressive, negative_anchors=("m3.p256.example",))
    resolver = build_resolver(*settings, (), None, network=network, clock=clock)

    async def is_asked(host):
        before = network.queries.total()
        answer = await resolver.resolve(to_wire(f"{host}.p256.example"), codes.A)
        assert answer.rcode == codes.NXDOMAIN and answer.authority[0].rtype == codes.SOA
        return network.queries.total() > before

    assert await is_asked("m1")
    assert await is_asked("m2") != aggressive
    assert await is_asked("m3") and await is_asked("zzz")
    clock.advance(3601)
    assert await is_asked("m4")


@pytest.mark.parametrize("recursive", [True, False])
@pytest.mark.parametrize(
    ("name", "outcome", "summary"),
    [
        ("WWW.p256.example.", "secure", "every link"),
        ("missing.p256.example", "secure", "every link"),
        (
            "www.unsigned.example",
            "insecure",
            "ends at unsigned.example: its parent proves that it is not signed",
        ),
        ("www.rsasha1.example", "insecure", "uses RSASHA1"),
        (
            "www.wrong-ds.example",
            "bogus",
            "at wrong-ds.example: no key of wrong-ds.example matches the DS record",
        ),
        (
            "www.expired.example",
            "bogus",
            "at expired.example: the signature over expired.example DNSKEY expired",
        ),
        (
            "to-bogus.p256.example",
            "bogus",
            "at www.forged.example: the signature over www.forged.example A does not",
        ),
        ("www.stripped-a.example", "bogus", "www.stripped-a.example A has no signature"),
    ],
)
async def test_a_trace_names_the_broken_link(
    hierarchy, upstream, tmp_path, recursive, name, outcome, summary
):
    upstreams, dnssec = settings_for(hierarchy, "recursive" if recursive else upstream.url)
    result = await trace(Settings(state_dir=tmp_path, upstream=upstreams, dnssec=dnssec), name)
    assert result["outcome"] == outcome and summary in result["summary"]
    assert [(zone["zone"], zone["depth"]) for zone in result["path"][:2]] == [(".", 0), ("example", 1)]
    assert [link["status"] for link in result["chain"][:2]] == ["secure", "secure"]
    assert ("BROKEN" in describe(result)) == (outcome == "bogus")


async def test_a_trace_shows_the_server_that_fails(tmp_path):
    upstreams = UpstreamSettings(servers=("recursive",), root_hints=("127.54.0.9",))
    settings = Settings(state_dir=tmp_path, upstream=upstreams)
    result = await trace(settings, "www.example")
    assert result["outcome"] == "failed" and "FAILED 127.54.0.9: it cannot be reached" in describe(result)
    with pytest.raises(UserError, match="not a record type"):
        await trace(settings, "www.example", "NOPE")


@pytest.mark.parametrize("name", ["printer.lan", "5.1.168.192.in-addr.arpa", "nas.office.example"])
async def test_a_trace_sends_no_private_name(tmp_path, name):
    local = LocalSettings(records=("nas.office.example. A 10.0.0.5",))
    upstreams = UpstreamSettings(servers=("udp://127.0.0.1:9",))
    result = await trace(Settings(state_dir=tmp_path, upstream=upstreams, local=local), name)
    assert (result["outcome"], result["path"]) == ("local", [])
    assert describe(result).startswith("Nothing to trace")


def test_a_node_resolves_from_the_root_and_why_traces_it(hierarchy, tmp_path):
    settings = f"""
        upstream.servers = ["recursive"]
        upstream.root_hints = {list(hierarchy.root_hints)}
        upstream.allow_loopback = true
        dnssec.trust_anchors = ["{hierarchy.anchor}"]
    """
    with Node(tmp_path, settings, web=False) as node:
        assert node.query("www.ed25519.example", want_dnssec=True).flags & codes.AD
        assert node.query("www.forged.example").extended_errors()[0].code == codes.EDE_BOGUS
        assert json.loads((node.state_dir / "root-anchors.json").read_text())["valid"]
        assert (
            "The chain of trust breaks at expired.example"
            in node.cli("why", "expired.example", "--trace").stdout
        )
