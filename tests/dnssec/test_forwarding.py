"""Private zones, filtering upstreams and forwarding loops."""

from contextlib import closing

import dns.asyncquery
import dns.message
import dns.rcode
import pytest

from feeds.names import to_wire
from resolver.errors import Bogus
from resolver.lookup.build import bootstrap_for, build_resolver
from resolver.lookup.loops import LoopProbes
from resolver.settings import DEFAULT_UPSTREAMS, DnssecSettings, ForwardSettings, UpstreamSettings
from resolver.upstreams import inquiry
from resolver.wire import codes
from tests.dnssec.world import rrset
from tests.services import plain_service
from tests.transports.kit import reply_to, until
from tests.transports.mocks import Mock, answers, silence

PRIVATE = b"\xc0\xa8\1\5"


@pytest.fixture
async def router():
    mock = Mock(answers("192.168.1.5"))
    await mock.start()
    with closing(mock):
        yield mock


@pytest.fixture
async def resolver(world, router):
    rule = ForwardSettings(zone="Corp.Example.", servers=(router.url("udp"),))
    with closing(world.resolver(forward=[rule])) as built:
        yield built


async def test_a_private_zone_is_not_validated_and_never_goes_upstream(world, resolver):
    answer = await world.resolve("nas.corp.example. A", resolver)
    assert (answer.records[0].rdatas, answer.secure, world.asked) == ([PRIVATE], False, [])
    private = [
        resolver.is_private(to_wire(name)) for name in ("corp.example", "a.corp.example", "xcorp.example")
    ]
    assert private == [True, True, False]
    world.say("www.example. A", ["www.example. A 203.0.113.9"])
    world.deny_ds("www.example.", "A")
    assert await world.verdict("www.example. A", resolver) == codes.EDE_RRSIGS_MISSING


async def test_the_upstream_cannot_answer_for_a_private_zone(world, resolver):
    alias = world.example.sign("www.example. CNAME nas.corp.example.")
    world.say("www.example. A", [*alias, "nas.corp.example. A 203.0.113.9"])
    answer = await world.resolve("www.example. A", resolver)
    assert (answer.records[-1].rdatas, answer.secure) == ([PRIVATE], False)


async def test_a_private_server_cannot_answer_for_public_names(world, resolver, router):
    def overreach(packet):
        reply = reply_to(packet)
        reply.answer = [rrset("link.corp.example. CNAME www.example."), rrset("www.example. A 203.0.113.9")]
        return [reply]

    router.script = overreach
    world.say("www.example. A", world.example.sign("www.example. A 192.0.2.1"))
    answer = await world.resolve("link.corp.example. A", resolver)
    assert (answer.records[-1].rdatas, answer.secure) == ([b"\xc0\0\2\1"], False)


@pytest.mark.parametrize(
    ("target", "rcode", "last"),
    [
        ("printer.lan.", codes.NXDOMAIN, to_wire("printer.lan")),
        ("5.1.168.192.in-addr.arpa.", codes.NXDOMAIN, to_wire("5.1.168.192.in-addr.arpa")),
        ("app.localhost.", codes.NOERROR, b"\x7f\0\0\1"),
    ],
)
async def test_an_alias_does_not_carry_a_special_name_upstream(world, router, target, rcode, last):
    def alias(packet):
        reply = reply_to(packet)
        reply.answer = [rrset(f"link.corp.example. CNAME {target}")]
        return [reply]

    router.script = alias
    rule = ForwardSettings(zone="corp.example", servers=(router.url("udp"),))
    upstream = UpstreamSettings(servers=("udp://127.0.0.1:9",))
    built = build_resolver(upstream, DnssecSettings(), [rule], None, pool=world, special_zones=True)
    with closing(built):
        answer = await world.resolve("link.corp.example. A", built)
    assert (answer.rcode, answer.records[-1].rdatas, world.asked) == (rcode, [last], [])


@pytest.mark.parametrize(
    ("code", "rcode", "records"),
    [(15, "NXDOMAIN", []), (16, "NOERROR", ["ads.example. A 0.0.0.0"]), (17, "REFUSED", [])],
)
async def test_a_filtering_upstream_is_reported_as_such(world, code, rcode, records):
    world.say("ads.example. A", records, rcode=rcode, ede=(code, "ads"))
    answer = await world.resolve("ads.example. A")
    assert (answer.rcode, answer.records, answer.authority, answer.secure) == (codes.NXDOMAIN, [], [], False)
    assert (answer.ede, answer.ede_text) == (code, "blocked by the upstream: ads")


async def test_a_block_cannot_turn_dane_or_validation_off(world):
    world.say("_25._tcp.example. TLSA", rcode="NXDOMAIN", ede=(15, ""))
    assert (await world.failure("_25._tcp.example. TLSA")).ede == 15
    world.say("www.sub.example. A", ["www.sub.example. A 203.0.113.9"])
    world.say("sub.example. DS", rcode="NXDOMAIN", ede=(15, ""))
    assert isinstance(await world.failure("www.sub.example. A"), Bogus)


@pytest.mark.parametrize("loops", [True, False])
async def test_a_forwarding_loop_is_cut_and_told_from_a_silent_server(router, monkeypatch, loops):
    monkeypatch.setattr(inquiry, "GIVE_UP_SECONDS", 1.0)
    rule = ForwardSettings(zone="1.168.192.in-addr.arpa", servers=(router.url("udp"),))
    upstream = UpstreamSettings(servers=("udp://127.0.0.1:9",), bootstrap=())
    with closing(build_resolver(upstream, DnssecSettings(), [rule], None)) as resolver:
        service = plain_service(resolver)
        client = service.admit(bytes([127, 0, 0, 1]), "tcp")

        async def send_back(packet):
            return [await service.answer(packet, client)]

        async def ask(host):
            query = dns.message.make_query(f"{host}.1.168.192.in-addr.arpa", "PTR", use_edns=0)
            return dns.message.from_wire(await service.answer(query.to_wire(), client))

        router.script = send_back if loops else silence
        assert (await ask(5)).rcode() == dns.rcode.SERVFAIL
        await until(lambda: any(b"loop-" in packet for packet, _ in router.datagrams))
        if not loops:
            assert resolver.health()["forwarding_loops"] == []
            return
        await until(lambda: resolver.health()["forwarding_loops"] == ["1.168.192.in-addr.arpa"])
        assert "Forwarding loop" in resolver.health()["problems"][0]
        router.datagrams.clear()
        assert "forwarding loop" in (await ask(6)).extended_errors()[0].text
        assert len(router.datagrams) <= 3


def test_only_this_node_answers_its_probes():
    name = LoopProbes(b"node 1").name_below(to_wire("x." * 120 + "example"))
    assert len(name) <= codes.MAX_NAME_BYTES
    assert LoopProbes(b"node 1").answer(name) and not LoopProbes(b"node 2").answer(name)


NAMED, ROUTER, NODE = "tls://dns.example", "udp://192.168.1.1", "https://node.example"


@pytest.mark.parametrize(
    ("servers", "urls", "asked"),
    [
        ([NAMED], [NAMED], DEFAULT_UPSTREAMS),
        (DEFAULT_UPSTREAMS, [NODE], DEFAULT_UPSTREAMS),
        ([NAMED, ROUTER], [NAMED, ROUTER], ()),
        ([ROUTER], [NODE], (ROUTER,)),
        ([NAMED], [NODE], ()),
        (["recursive"], [NODE], ()),
        (DEFAULT_UPSTREAMS, ["https://node.home.arpa"], ()),
        *[([url], [url], ()) for url in ("udp://unbound", "tls://dns.lan", "tls://dns.corp.example")],
    ],
)
def test_the_public_bootstrap_is_a_last_resort_for_public_names(servers, urls, asked):
    forward = [ForwardSettings(zone="corp.example", servers=(ROUTER,))]
    assert tuple(bootstrap_for(urls, UpstreamSettings(servers=tuple(servers)), forward)) == asked
    chosen = UpstreamSettings(servers=tuple(servers), bootstrap=("udp://192.168.1.2",))
    assert bootstrap_for(urls, chosen, forward) == chosen.bootstrap
