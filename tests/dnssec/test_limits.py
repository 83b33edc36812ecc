"""Zones built to waste our time end quickly, with an Extended DNS Error, while others are answered."""

import asyncio
import itertools

import dns.dnssec
import dns.message
import dns.rcode
import dns.rrset
import pytest

from resolver.dnssec.keys import Key as ProductKey
from resolver.errors import BudgetSpent
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.flights import Flights
from tests.dnssec.world import Key, rrset
from tests.services import plain_service


@pytest.fixture
def checks(monkeypatch):
    """One entry for each signature that is checked."""
    made = []
    original = ProductKey.signed

    def counted(*arguments):
        made.append(1)
        return original(*arguments)

    monkeypatch.setattr(ProductKey, "signed", counted)
    return made


def colliding(key, count):
    """Keys with this key's tag: swapping two 16-bit words keeps their sum."""
    words = [key.dnskey.key[at : at + 2] for at in range(0, 64, 2)]
    return [
        key.dnskey.replace(key=b"".join(order))
        for order in itertools.islice(itertools.permutations(words), 1, count + 1)
    ]


def wrong_signatures(key, records, count):
    good = key.signature(records)[0]
    wrong = [good.replace(signature=bytes([1, number]) + good.signature[2:]) for number in range(count)]
    return dns.rrset.from_rdata_list(records.name, 300, wrong)


def key_trap(world):
    world.publish(world.example, *colliding(world.example, 100))
    records = rrset("bad.example. A 192.0.2.1")
    world.say("bad.example. A", [records, wrong_signatures(world.example, records, 200)])


def costly_chain(world):
    """Every link is valid, but only its eighth signature."""
    answer = []
    for name, target in itertools.pairwise(["bad", *"abcdefghij"]):
        records, good = world.example.sign(f"{name}.example. CNAME {target}.example.")
        answer += [records, wrong_signatures(world.example, records, 7), good]
    world.say("bad.example. A", answer + world.example.sign("j.example. A 192.0.2.1"))


def many_iterations(world):
    world.say(
        "bad.example. A", (), world.example.nsec3({"example.": "NS SOA"}, iterations=65535), rcode="NXDOMAIN"
    )


def alias_loop(world):
    world.say("bad.example. A", world.example.sign("bad.example. CNAME b.example."))
    world.say("b.example. A", world.example.sign("b.example. CNAME bad.example."))


def dname_loop(world):
    world.say("bad.example. A", world.example.sign("example. DNAME example."))


@pytest.mark.parametrize(
    ("build", "ede", "words", "most_checks"),
    [
        (key_trap, 6, "does not match", 12),
        (costly_chain, 0, "too many signature checks", 65),
        (many_iterations, 27, "65535 NSEC3 iterations", 5),
        (alias_loop, 0, "loop", 16),
        (dname_loop, 0, "loop", 4),
    ],
)
async def test_a_costly_zone_fails_while_others_are_answered(world, checks, build, ede, words, most_checks):
    world.say("good.example. A", world.example.sign("good.example. A 192.0.2.1"))
    build(world)
    service = plain_service(world.resolver(), world.clock)
    client = service.admit(bytes([127, 0, 0, 1]), "tcp")
    queries = [
        dns.message.make_query(name, "A", want_dnssec=True).to_wire()
        for name in ("bad.example.", "good.example.")
    ]
    bad, good = map(
        dns.message.from_wire, await asyncio.gather(*(service.answer(query, client) for query in queries))
    )
    assert bad.rcode() == dns.rcode.SERVFAIL and good.answer
    [error] = bad.extended_errors()
    assert error.code == ede and words in error.text
    assert len(checks) <= most_checks


async def test_other_tasks_run_between_batches_of_signature_checks(world, checks):
    costly_chain(world)
    task = asyncio.create_task(world.failure("bad.example. A"))
    seen = [0]
    while not task.done():
        await asyncio.sleep(0)
        seen.append(len(checks))
    assert seen[-1] == 64
    assert max(after - before for before, after in itertools.pairwise(seen)) < 16


async def test_one_honest_tag_collision_is_tolerated(world):
    signer = Key("example.", flags=256)
    world.publish(world.example, *colliding(signer, 1), signer)
    world.say("www.example. A", signer.sign("www.example. A 192.0.2.1"))
    assert await world.verdict("www.example. A") == "secure"


async def test_hashing_has_a_budget(world):
    name = "a." * 120 + "example."
    world.say(f"{name} A", (), world.example.nsec3({"example.": "NS SOA"}, iterations=500), rcode="NXDOMAIN")
    assert await world.verdict("example. DNSKEY") == "secure"
    failure = await world.failure(f"{name} A", world.resolver(max_nsec3_iterations=500))
    assert "too many NSEC3 hashes" in failure.text


@pytest.mark.parametrize(("aliases", "allowed"), [(11, True), (12, False)])
async def test_eleven_aliases_are_followed(world, aliases, allowed):
    for number in range(aliases):
        world.say(
            f"n{number}.example. A", world.example.sign(f"n{number}.example. CNAME n{number + 1}.example.")
        )
    world.say(f"n{aliases}.example. A", world.example.sign(f"n{aliases}.example. A 192.0.2.1"))
    if allowed:
        assert await world.verdict("n0.example. A") == "secure"
    else:
        assert "more than 11" in (await world.failure("n0.example. A")).text


def test_a_cache_stays_within_its_bytes_and_keeps_what_is_used():
    cache = ExpiringCache(10_000)
    for key in range(1000):
        cache.put(key, "value", expires=1, size=100)
        assert cache.get(0, now=0) and cache.bytes_used <= 10_000
    assert cache.get(500, now=0) is None and cache.get(0, now=1) is None


@pytest.mark.parametrize("ending", [BudgetSpent("seconds"), asyncio.CancelledError()])
async def test_a_waiter_takes_over_from_a_query_that_gives_up(ending):
    async def gives_up():
        await asyncio.sleep(0)
        raise ending

    async def succeeds():
        return "keys"

    flights = Flights()
    results = await asyncio.gather(flights.run(1, gives_up), flights.run(1, succeeds), return_exceptions=True)
    assert isinstance(results[0], type(ending)) and results[1] == "keys"
