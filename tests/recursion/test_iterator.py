"""Following referrals, through servers that are slow, lame, old or dishonest."""

import asyncio
import errno
import random

import dns.flags
import dns.rcode
import dns.rdatatype
import pytest

from feeds.addresses import pack
from resolver.recursion.addresses import AddressFilter, root_addresses
from resolver.settings import UpstreamSettings
from resolver.wire import codes
from tests.dnssec.world import rrset
from tests.recursion.internet import LEAF, OTHER, ROOT, TLD, Internet

WWW = "198.51.100.1"
TWO_SERVERS = f"a NS ns.a\na NS ns2.a\nns.a A {LEAF}\nns2.a A {OTHER}"


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


def fail_with(rcode, when=lambda query: True):
    def fault(query, reply, tcp):
        if when(query):
            reply.answer, reply.authority = [], []
            reply.set_rcode(rcode)

    return fault


def refer_to(zone):
    def fault(query, reply, tcp):
        reply.flags &= ~dns.flags.AA
        reply.answer, reply.authority = [], [rrset(f"{zone} NS evil.a.example.")]
        reply.additional = [rrset("evil.a.example. A 203.0.113.9")]

    return fault


def stay_silent(query, reply, tcp):
    raise TimeoutError


def test_the_thirteen_root_servers_are_built_in():
    assert len(set(root_addresses(UpstreamSettings()))) == 26
    assert root_addresses(UpstreamSettings(ipv6=False))[0] == "198.41.0.4"


async def test_each_server_sees_only_what_it_needs():
    net = Internet()
    await net.resolve("x.wild.a.example", "MX")
    assert net.log == [
        (ROOT, ".", "NS"),
        (ROOT, "example", "A"),
        (TLD, "a.example", "A"),
        (LEAF, "wild.a.example", "A"),
        (LEAF, "x.wild.a.example", "MX"),
    ]
    net.log.clear()
    await net.resolve("y.wild.a.example")
    assert net.log == [(LEAF, "y.wild.a.example", "A")]


async def test_minimisation_can_be_turned_off():
    net = Internet(qname_minimisation=False)
    await net.resolve()
    assert net.asked(TLD) == [("www.a.example", "A")]


async def test_a_name_of_many_labels_costs_few_queries():
    name = "x." * 100 + "a.example"
    net = Internet(records=f"{name}. A {WWW}")
    assert await net.address(name) == WWW and len(net.log) <= 12


@pytest.mark.parametrize("rcode", [dns.rcode.NXDOMAIN, dns.rcode.REFUSED, dns.rcode.SERVFAIL])
async def test_a_server_that_mishandles_empty_non_terminals_gets_the_whole_name(rcode):
    net = Internet()
    net.faults[LEAF] = fail_with(rcode, lambda query: query.question[0].name[0] == b"wild")
    assert await net.address("x.wild.a.example") == "198.51.100.2"


async def test_priming_replaces_the_hints():
    net = Internet(root_hints=(OTHER,))
    net.serve(OTHER, ".", f"@ NS root.\nroot. A {ROOT}")
    assert await net.address() == WWW and net.asked(OTHER) == [(".", "NS")]


async def test_a_delegation_without_glue_is_followed():
    net = Internet(f"a NS host.b\nb NS ns.b\nns.b A {OTHER}")
    net.serve(OTHER, "b.example.", f"host CNAME real\nreal A {LEAF}")
    assert await net.address() == WWW


@pytest.mark.parametrize(
    "fault",
    [
        fail_with(dns.rcode.REFUSED),
        fail_with(dns.rcode.SERVFAIL),
        stay_silent,
        refer_to("."),
        refer_to("example."),
        refer_to("a.example."),
        refer_to("b.example."),
        refer_to("other.a.example."),
    ],
)
async def test_a_lame_server_is_passed_over_and_then_avoided(fault):
    net = Internet(TWO_SERVERS)
    net.mirror(OTHER)
    net.faults[OTHER], net.delays[LEAF] = fault, 0.1
    for number in range(30):
        assert await net.address(f"n{number}.wild.a.example") == "198.51.100.2"
    assert 1 <= len(net.asked(OTHER)) <= 2 and not net.asked("203.0.113.9")


async def test_a_load_balancer_may_deny_a_type_with_its_parents_soa():
    def foreign_soa(query, reply, tcp):
        reply.authority = [rrset("example. SOA ns. mail. 1 1 1 1 1")]

    net = Internet()
    net.faults[LEAF] = foreign_soa
    answer = await net.resolve(rtype="AAAA")
    assert (answer.rcode, answer.records, answer.authority) == (codes.NOERROR, [], [])


async def test_the_faster_server_is_preferred():
    net = Internet(TWO_SERVERS)
    net.mirror(OTHER)
    net.delays = {LEAF: 0.2, OTHER: 0.01}
    for number in range(50):
        await net.resolve(f"n{number}.wild.a.example")
    assert len(net.asked(OTHER)) > 45


async def test_a_distant_server_is_given_longer():
    net = Internet()
    net.delays[LEAF] = 0.9
    assert await net.address() == WWW


async def test_a_truncated_reply_is_fetched_over_tcp():
    def truncate(query, reply, tcp):
        if not tcp:
            reply.flags |= dns.flags.TC
            reply.answer = [rrset("www.a.example. A 203.0.113.9")]

    net = Internet()
    net.faults[LEAF] = truncate
    assert await net.address() == WWW


async def test_a_server_without_edns_is_asked_without_it():
    with_edns = []

    def refuse_edns(query, reply, tcp):
        if query.edns >= 0:
            with_edns.append(query)
            reply.use_edns(False)
            fail_with(dns.rcode.FORMERR)(query, reply, tcp)

    net = Internet()
    net.faults[LEAF] = refuse_edns
    assert await net.address() == WWW and await net.address("x.wild.a.example")
    assert len(with_edns) == 1


async def test_a_reply_to_another_question_is_not_believed():
    def swap(query, reply, tcp):
        reply.question[0] = rrset("other.a.example. A 203.0.113.9")
        reply.question[0].clear()

    net = Internet()
    net.faults[LEAF] = swap
    assert "without our question" in (await net.failure()).text


@pytest.mark.parametrize(("settings", "reached"), [({}, True), ({"ipv6": False}, False)])
async def test_a_server_with_only_ipv6(settings, reached):
    net = Internet("a NS ns.a\nns.a AAAA 2001:db8::53", **settings)
    net.mirror("2001:db8::53")
    if reached:
        assert await net.address() == WWW
    else:
        assert (await net.failure()).ede == codes.EDE_NO_REACHABLE_AUTHORITY and not net.asked("2001:db8::53")


async def test_a_network_without_ipv6_soon_stops_trying_it():
    def unreachable(query, reply, tcp):
        raise OSError(errno.ENETUNREACH, "no route")

    net = Internet(
        "".join(
            f"z{n} NS ns.z{n}\nns.z{n} A 192.0.2.{n}\nns.z{n} AAAA 2001:db8::{n}\n" for n in range(10, 60)
        )
    )
    for n in range(10, 60):
        for address in (f"192.0.2.{n}", f"2001:db8::{n}"):
            net.serve(address, f"z{n}.example.", f"@ A {WWW}")
        net.faults[f"2001:db8::{n}"] = unreachable
        assert await net.address(f"z{n}.example") == WWW
    assert 1 <= sum(":" in address for address, _, _ in net.log) <= 4


async def test_a_server_cannot_speak_for_another_zone():
    def poison(query, reply, tcp):
        reply.answer.append(rrset("www.b.example. A 203.0.113.9"))
        reply.authority.append(rrset("example. NS evil.a.example."))
        reply.additional.append(rrset("evil.a.example. A 203.0.113.9"))

    net = Internet(f"a NS ns.a\nns.a A {LEAF}\nb NS ns.b\nns.b A {OTHER}", "link CNAME www.b.example.")
    net.serve(OTHER, "b.example.", "www A 198.51.100.7")
    net.faults[LEAF] = poison
    answer = await net.resolve("link.a.example")
    assert answer.records[-1].rdatas == [pack("198.51.100.7")] and not answer.authority
    assert not net.asked("203.0.113.9")


async def test_glue_from_outside_the_zone_is_ignored():
    net = Internet("a NS ns.elsewhere.")
    net.faults[TLD] = lambda query, reply, tcp: reply.additional.append(rrset(f"ns.elsewhere. A {LEAF}"))
    await net.failure()
    assert not net.asked(LEAF)


async def test_glue_is_never_the_answer():
    net = Internet(records="ns A 198.51.100.53\n@ NS own")
    await net.resolve()
    assert await net.address("ns.a.example") == "198.51.100.53"
    assert (await net.resolve("a.example", "NS")).records[0].rdatas == [b"\3own\1a\7example\0"]


async def test_a_zone_cannot_outlive_its_delegation():
    net = Internet(f"a 100 NS ns.a\nns.a A {LEAF}", f"sub 86400 NS ns.sub\nns.sub 86400 A {OTHER}")
    net.serve(OTHER, "sub.a.example.", f"* A {WWW}")
    net.faults[LEAF] = lambda query, reply, tcp: reply.authority.append(
        rrset("a.example. NS ns.a.example.", ttl=86_400)
    )
    await net.resolve("1.sub.a.example")
    net.serve(TLD, "example.", "")
    net.clock.advance(99)
    assert await net.address() == await net.address("2.sub.a.example") == WWW
    net.clock.advance(2)
    for name in ("www.a.example", "3.sub.a.example"):
        assert (await net.resolve(name)).rcode == codes.NXDOMAIN


async def test_an_alias_is_fetched_once_for_all_types_until_it_expires():
    net = Internet(records="link 60 CNAME www")
    for rtype in ("A", "AAAA", "HTTPS"):
        answer = await net.resolve("link.a.example", rtype)
        net.clock.advance(25)
    assert answer.records[0].ttl == 10
    await net.resolve("link.a.example")
    assert [name for name, _ in net.asked(LEAF)].count("link.a.example") == 2


@pytest.mark.parametrize(
    "glue",
    [
        "A 0.0.0.0",
        "A 127.0.0.1",
        "A 169.254.0.9",
        "A 224.0.0.1",
        "A 255.255.255.255",
        "A 192.0.2.99",
        "AAAA ::",
        "AAAA ::1",
        "AAAA ::ffff:127.0.0.1",
        "AAAA ff02::1",
    ],
)
async def test_glue_cannot_send_us_to_ourselves_or_to_no_host(glue):
    net = Internet(f"a NS ns.a\nns.a {glue}", listen=("192.0.2.99:53",))
    assert "no usable address" in (await net.failure()).text
    assert {address for address, _, _ in net.log} == {ROOT, TLD}


@pytest.mark.parametrize(
    ("listen", "usable"),
    [((), 2), (("127.0.0.2:5335",), 2), (("127.0.0.2:53",), 1), (("0.0.0.0:53",), 0)],
)
def test_allowing_loopback_still_leaves_out_our_own_listener(listen, usable):
    addresses = AddressFilter(UpstreamSettings(allow_loopback=True), listen)
    assert len(addresses.usable([pack("127.0.0.2"), pack("127.0.0.3")])) == usable


async def test_identical_queries_in_flight_are_sent_once():
    net = Internet()
    await asyncio.gather(*(net.resolve(f"n{number}.wild.a.example") for number in range(20)))
    assert len(net.log) == len(set(net.log)) == 4 + 20


async def test_a_dead_zone_is_left_alone_for_a_while_and_then_recovers():
    net = Internet()
    net.faults[LEAF] = stay_silent
    for number in range(50):
        assert (await net.failure(f"n{number}.a.example")).ede == codes.EDE_NO_REACHABLE_AUTHORITY
    assert len(net.asked(LEAF)) == 3
    net.faults.clear()
    net.clock.advance(31)
    assert await net.address() == WWW


async def test_running_out_of_sockets_is_not_held_against_the_server():
    def no_socket(query, reply, tcp):
        raise OSError(errno.EMFILE, "too many open files")

    net = Internet()
    net.faults[LEAF] = no_socket
    for _ in range(5):
        assert (await net.failure()).ede == codes.EDE_OTHER
    net.faults.clear()
    assert await net.address() == WWW


async def test_a_few_failing_names_do_not_take_their_zone_down():
    net = Internet()
    net.faults[LEAF] = fail_with(
        dns.rcode.SERVFAIL, lambda query: query.question[0].name[0].startswith(b"bad")
    )
    for number in range(10):
        await net.failure(f"bad{number}.a.example")
    assert await net.address() == WWW


async def test_servers_that_depend_on_each_other_fail_quickly():
    net = Internet("a NS ns.b\nb NS ns.a")
    failures = await asyncio.gather(net.failure("www.a.example"), net.failure("www.b.example"))
    assert [failure.ede for failure in failures] == [codes.EDE_NO_REACHABLE_AUTHORITY] * 2 and len(
        net.log
    ) < 10


async def test_a_delegation_to_many_missing_servers_is_no_amplifier():
    net = Internet(
        "".join(f"a NS n{number}.victim\n" for number in range(500))
        + f"victim NS ns.victim\nns.victim A {OTHER}"
    )
    net.serve(OTHER, "victim.example.", "@ A 198.51.100.9")
    failure, address = await asyncio.gather(net.failure(), net.address("victim.example"))
    assert failure.ede == codes.EDE_NO_REACHABLE_AUTHORITY and address == "198.51.100.9"
    assert len(net.asked(OTHER)) <= 6


async def test_fan_out_at_every_level_spends_one_budget():
    def fan_out(query, reply, tcp):
        refer_to(query.question[0].name)(query, reply, tcp)
        hosts = [f"ns.z{random.getrandbits(40)}.example." for _ in range(13)]
        reply.authority = [rrset(f"{query.question[0].name} NS {hosts[0]}", *hosts[1:])]
        reply.set_rcode(dns.rcode.NOERROR)

    net = Internet()
    net.faults[TLD] = fan_out
    failure = await net.failure()
    assert (failure.ede, failure.text) == (0, "the query needed too many look-ups of name servers")
    assert len(net.log) < 30


async def test_following_aliases_does_not_renew_the_budget():
    """Each alias leads into a zone where only the last of many servers works."""
    zones = range(11)
    net = Internet(
        "".join(
            f"z{z} NS n{n}.z{z}\nn{n}.z{z} A 10.{z}.{n}.{a}\n"
            for z in zones
            for n in range(13)
            for a in range(4)
        )
    )
    for z in zones:
        answers_late = fail_with(
            dns.rcode.REFUSED,
            lambda query, z=z: sum(entry[0].startswith(f"10.{z}.") for entry in net.log) < 50,
        )
        for address in (f"10.{z}.{n}.{a}" for n in range(13) for a in range(4)):
            net.serve(address, f"z{z}.example.", f"@ A {WWW}\nwww CNAME www.z{z + 1}.example.")
            net.faults[address] = answers_late
    assert (await net.failure("www.z0.example")).text == "the query needed too many outgoing queries"
    assert len(net.log) == 200


async def test_a_query_takes_ten_seconds_at_most():
    net = Internet("".join(f"a NS n{n}.a\nn{n}.a A 10.0.0.{n}\n" for n in range(13)))
    assert (await net.failure()).text == "the query needed too many seconds"
    assert net.clock.elapsed == pytest.approx(10)
