"""Invented keys, usage and traffic, for the benchmark and for screenshots."""

import math
import random
import time
from collections import Counter

from mcp_server.console.history import KEPT_MINUTES, History
from mcp_server.keys import ANONYMOUS, TOOLS, new_key
from mcp_server.store.keys import insert_keys
from mcp_server.store.usage import DAY, Call, UsageStore

TOOL_WEIGHTS = (22, 4, 1, 35, 9, 2, 18, 7, 3)


def add_usage(database, key_names, calls, days):
    """Store the keys, and `calls` calls spread over `days`. The first key is the busiest."""
    chance, now = random.Random(1), int(time.time())
    keys = [new_key(name)[0] for name in key_names]
    with database.writing() as connection:
        insert_keys(connection, keys)
    ids = [*(key.id for key in keys), ANONYMOUS]
    weights = [1 / rank for rank in range(1, len(ids) + 1)]
    shares = [chance.uniform(0.4, 1) for _ in range(days)]
    per_day = Counter(chance.choices(range(days), shares, k=calls))
    for age in reversed(range(days)):
        start, count = (now // DAY - age) * DAY, per_day[age]
        times = sorted(chance.choices(range(start, min(start + DAY, now + 1)), k=count))
        callers, tools = chance.choices(ids, weights, k=count), chance.choices(TOOLS, TOOL_WEIGHTS, k=count)
        UsageStore(database).add(list(map(Call, callers, tools, times)))
    return keys


def add_traffic(state_dir, feeds):
    """Save a day of counters, as the front would have."""
    chance, history, now = random.Random(1), History(state_dir), time.time()
    answers, blocked, dnssec, seconds = Counter(), Counter(), Counter(), 0
    for age in reversed(range(KEPT_MINUTES)):
        rate = (70 + 45 * math.cos(age / 210) + 12 * math.sin(age / 23)) * chance.uniform(0.7, 1.3)
        outcomes = Counter(
            chance.choices(
                ["cached", "resolved", "blocked", "local", "failed"], [60, 20, 17, 3, 0.3], k=int(rate)
            )
        )
        answers += outcomes
        blocked.update(chance.choices(feeds, [4**-rank for rank in range(len(feeds))], k=outcomes["blocked"]))
        dnssec.update(chance.choices(["insecure", "secure", "bogus"], [80, 20, 0.3], k=outcomes["resolved"]))
        seconds += outcomes["resolved"] * chance.uniform(0.012, 0.035)
        counters = {
            "answers": {"udp": answers},
            "blocked_by_feed": blocked,
            "dnssec": dnssec,
            "resolve_seconds": {"counts": [answers["resolved"]], "sum": seconds},
        }
        history.add(counters, now - 60 * age)
    history.save()
