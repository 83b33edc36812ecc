"""The kinds of work. Each takes a server and the number of the round, and returns what the generator saw."""

import random

from bench.dns import load
from bench.dns.world import MISS_NAMES, cached_names, miss_names

ROUNDS = 5
SECONDS = 1.5
BLOCKED_A_ROUND = 100_000
MIX_A_ROUND = 30_000


def _a_queries(world, label, names):
    return world.queries(label, (f"{name} A" for name in names))


def _expect(outcome, rcode):
    if outcome.rcodes.get(rcode, 0) <= 0.999 * outcome.answered:
        raise RuntimeError(f"expected {rcode}, got {outcome.rcodes}")
    return outcome


def warm(world, server):
    """Fill the cache, and have it learn both zones' keys."""
    names = [*cached_names(), "p256.example"]
    return _expect(load.dnsperf(server.port, _a_queries(world, "warm", names), "-n", 1, "-q", 20), "NOERROR")


def warm_streams(world, server):
    """dnsdist caches answers over TCP apart from those over UDP, and stalls on many such misses at once."""
    queries = _a_queries(world, "warm", cached_names())
    return _expect(load.dnsperf(server.port, queries, "-m", "tcp", "-n", 1, "-q", 1), "NOERROR")


def _cached(world, port, *options):
    queries = _a_queries(world, "cached", cached_names())
    return _expect(load.dnsperf(port, queries, "-l", SECONDS, *options), "NOERROR")


def udp_cached(world, server, _):
    return _cached(world, server.port, "-c", 8)


def tcp_cached(world, server, _):
    return _cached(world, server.port, "-m", "tcp", "-c", 8, "-q", 128)


def dot_cached(world, server, _):
    return _cached(world, server.dot_port, "-m", "dot", "-c", 8, "-q", 128)


def doh_cached(world, server, _):
    return load.h2load(server.doh_port, world.folder, cached_names(), 60_000)


def udp_blocked(world, server, number):
    names = world.listed[number * BLOCKED_A_ROUND : (number + 1) * BLOCKED_A_ROUND]
    return _expect(
        load.dnsperf(server.port, _a_queries(world, "blocked", names), "-n", 1, "-c", 8), "NXDOMAIN"
    )


def _misses(world, server, number, zone):
    share = MISS_NAMES // ROUNDS
    queries = _a_queries(world, "misses", miss_names(zone)[number * share : (number + 1) * share])
    return _expect(load.dnsperf(server.port, queries, "-n", 1, "-c", 8), "NOERROR")


def unsigned_misses(world, server, number):
    return _misses(world, server, number, "plain")


def signed_misses(world, server, number):
    return _misses(world, server, number, "p256")


def mix(world, server, number, *, per_second=0):
    """75% Zipf-distributed popular names, 15% blocked and 10% new, from three kinds of client."""
    generator = random.Random(number)
    popular, listed = cached_names(), world.listed[:20_000]
    count = MIX_A_ROUND
    kinds = ([], ["-D"], ["-E", "10:0123456789abcdef"])
    runs = []
    for client, options in enumerate(kinds):
        names = [
            *generator.choices(
                popular, [1 / rank for rank in range(1, len(popular) + 1)], k=count * 75 // 100
            ),
            *generator.choices(listed, [1 / rank for rank in range(1, len(listed) + 1)], k=count * 15 // 100),
            *(f"new-{number}-{client}-{serial}.plain.example" for serial in range(count * 10 // 100)),
        ]
        generator.shuffle(names)
        if client == 1:
            names = ["".join(generator.choice((c, c.upper())) for c in name) for name in names]
        types = generator.choices(["A", "AAAA", "TYPE65", "TXT"], [55, 30, 13, 2], k=len(names))
        lines = list(map(" ".join, zip(names, types, strict=True)))
        # Otherwise the first server would wait while the upstream fills its cache for the others.
        world.warm_upstream({line.lower() for line in lines if ".plain.example " in line.lower()})
        queries = world.queries(f"mix{client}", lines)
        pace = ["-v", "-Q", per_second // len(kinds)] if per_second else []
        runs.append((queries, ["-n", 1, "-c", 4, "-q", 40, *pace, *options]))
    started = [load.start_dnsperf(server.port, queries, *options) for queries, options in runs]
    outcomes = [load.finish_dnsperf(run) for run in started]
    if any(set(outcome.rcodes) != {"NOERROR", "NXDOMAIN"} for outcome in outcomes):
        raise RuntimeError(f"unexpected answers: {[outcome.rcodes for outcome in outcomes]}")
    answered = sum(outcome.answered for outcome in outcomes)
    return load.Outcome(
        answered,
        sum(outcome.lost for outcome in outcomes),
        answered / max(outcome.answered / outcome.per_second for outcome in outcomes),
        latencies=[seconds for outcome in outcomes for seconds in outcome.latencies],
    )
