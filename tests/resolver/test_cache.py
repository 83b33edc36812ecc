import asyncio
import gc
import tracemalloc

import dns.flags
import pytest

from resolver import flights
from resolver.cache import Cache, Entry
from resolver.errors import Bogus, ResolveError
from resolver.wire.outgoing import build_query
from tests.resolver.rig import SOA, Rig, answer_of, data, errors, rcode, wire

DOWN = ResolveError(23, "no upstream answers")


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    rig.source.script["a.example"] = answer_of("a.example. 60 A 192.0.2.1", secure=True)
    return rig


async def test_each_ttl_counts_down(rig):
    rig.source.script["b.example"] = answer_of("b.example. 300 CNAME c.example.\nc.example. 60 A 192.0.2.1")
    await rig.ask("b.example")
    for seconds, options in ((10, {}), (25, {"want_dnssec": True}), (40, {})):
        rig.clock.seconds = seconds
        reply = await rig.ask("b.example", **options)
        assert [rrset.ttl for rrset in reply.answer] == [300 - seconds, 60 - seconds]
    assert len(rig.source.asked) == 1


@pytest.mark.parametrize(
    ("answer", "asked"),
    [(answer_of("", SOA, 3), 1), (answer_of("", "", 3), 2), (answer_of("b.example. 0 A 192.0.2.1"), 2)],
)
async def test_negative_answers_are_kept_by_their_soa_and_zero_ttls_never(rig, answer, asked):
    rig.source.script["b.example"] = answer
    await rig.ask("b.example")
    await rig.ask("b.example")
    assert len(rig.source.asked) == asked


@pytest.mark.parametrize("clock", ["seconds", "wall_offset"], ids=["running", "asleep"])
async def test_a_fresh_answer_is_preferred_to_a_stale_one(rig, clock):
    await rig.ask("a.example")
    rig.source.script["a.example"] = answer_of("a.example. 60 A 192.0.2.2")
    setattr(rig.clock, clock, getattr(rig.clock, clock) + 6 * 3600)
    assert data(await rig.ask("a.example")) == ["192.0.2.2"]


async def test_a_clock_set_back_does_not_lengthen_a_ttl(rig):
    await rig.ask("a.example")
    rig.clock.wall_offset -= 86400
    rig.clock.seconds += 61
    await rig.ask("a.example")
    assert len(rig.source.asked) == 2
    assert rig.service.clock_jump == -86400


async def test_stale_only_while_upstreams_fail_and_for_a_day(rig):
    await rig.ask("a.example")
    rig.source.script["a.example"] = DOWN
    for rig.clock.seconds in (6 * 3600, 6 * 3600 + 1, 12 * 3600):
        reply = await rig.ask("a.example", want_dnssec=True)
        assert (data(reply), errors(reply)) == (["192.0.2.1"], [(3, "")])
        assert reply.answer[0].ttl <= 30
        assert not reply.flags & dns.flags.AD
    rig.clock.seconds = 25 * 3600
    assert rcode(await rig.ask("a.example")) == "SERVFAIL"


async def test_a_silent_upstream_gives_stale_before_the_client_gives_up(rig, monkeypatch):
    monkeypatch.setattr(flights, "STALE_AFTER_SECONDS", 0.01)
    await rig.ask("a.example")
    rig.clock.seconds = 100
    gate = rig.source.hold("a.example")
    assert errors(await rig.ask("a.example")) == [(3, "")]
    gate.set()
    await asyncio.sleep(0)
    assert errors(await rig.ask("a.example")) == []


async def test_bogus_is_never_covered_by_a_stale_answer(rig):
    await rig.ask("a.example")
    for rig.clock.seconds, rig.source.script["a.example"] in ((100, Bogus(7, "expired")), (200, DOWN)):
        assert rcode(await rig.ask("a.example")) == "SERVFAIL"


async def test_a_failure_is_remembered_briefly(rig):
    rig.source.script["b.example"] = DOWN
    assert errors(await rig.ask("b.example")) == errors(await rig.ask("b.example")) == [(23, DOWN.text)]
    assert len(rig.source.asked) == 1
    del rig.source.script["b.example"]
    rig.clock.seconds = 3
    assert data(await rig.ask("b.example")) == ["192.0.2.1"]


@pytest.mark.parametrize(("outcome", "ttl"), [(answer_of("a.example. 60 A 192.0.2.1"), 60), (DOWN, 5)])
async def test_a_name_in_use_is_fetched_again_before_it_expires(rig, outcome, ttl):
    await rig.ask("a.example")
    rig.source.script["a.example"] = outcome
    rig.clock.seconds = 55
    assert (await rig.ask("a.example")).answer[0].ttl == 5
    await asyncio.sleep(0)
    assert (await rig.ask("a.example")).answer[0].ttl == ttl
    assert len(rig.source.asked) == 2


async def test_identical_queries_in_flight_are_merged(rig):
    gate = rig.source.hold("example")
    asking = asyncio.gather(*(rig.ask(name) for name in ["a.example", "A.example"] * 10))
    await asyncio.sleep(0)
    gate.set()
    assert {data(reply)[0] for reply in await asking} == {"192.0.2.1"}
    assert rig.source.asked == ["a.example"]


async def test_a_flood_of_random_subdomains_starves_only_its_own_zone(rig):
    gate = rig.source.hold("victim.example")
    replies = []
    client = rig.client()
    for number in range(20_000):
        rig.service.answer_later(
            build_query(1, wire(f"{number}.x.victim.example"), 1, 0), client, replies.append
        )
    assert len(replies) == 20_000 - flights.CROWDED_FLIGHTS - flights.ZONE_SHARE
    assert data(await rig.ask("www.other.example", client=client)) == ["192.0.2.1"]
    gate.set()
    while len(replies) < 20_000:
        await asyncio.sleep(0)
    assert rig.service.flights.waiting == 0


@pytest.mark.parametrize(
    "records",
    [
        "{0} A 192.0.2.1",
        "{0} CNAME x.{0}\nx.{0} A 192.0.2.1\nx.{0} A 192.0.2.2\nx.{0} RRSIG A 13 2 300 1 0 1 example. "
        + "A" * 88,
        "\n".join(f'{{0}} TXT "{n} {"x" * 200}"' for n in range(10)),
    ],
    ids=["small", "signed alias", "large"],
)
def test_the_cache_stays_within_its_bytes(records):
    cache = Cache(300_000)
    answer_of(records.format("warm.example."))
    tracemalloc.start()
    for number in range(400):
        name = f"host-{number}.example."
        entry = Entry(wire(name), answer_of(records.format(name)), 1000)
        entry.body(True), entry.body(False)
        cache.store(wire(name) + b"\0\1\0", entry)
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert cache.evictions
    assert 0.6 * cache.max_bytes < used < 1.05 * cache.max_bytes


async def test_names_in_use_outlast_a_flood(tmp_path):
    rig = Rig(tmp_path, "cache.max_megabytes = 1")
    for number in range(1500):
        if number % 100 == 0:
            rig.clock.seconds += 1
            await rig.ask("popular.example")
        await rig.send(build_query(1, wire(f"{number}.example"), 1, 0))
    assert rig.service.cache.evictions
    assert rig.source.asked.count("popular.example") == 1
