"""Prometheus metrics. Every label comes from the settings or from a fixed set, never from a query."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from prometheus_client import Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from mcp_server.keys import TOOLS

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
TOOL_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

Row = Mapping[str, Any]


class ToolMetrics:
    def __init__(self) -> None:
        self._calls = Counter(
            "lookfirst_tool_calls", "Tool calls over HTTP", ["tool", "outcome"], registry=None
        )
        self._seconds = Histogram(
            "lookfirst_tool_seconds",
            "Time that tool calls took",
            ["tool"],
            buckets=TOOL_SECONDS,
            registry=None,
        )
        # rate() misses the first call of a series that did not start at zero.
        for tool in TOOLS:
            for outcome in ("ok", "error", "refused"):
                self._calls.labels(tool, outcome)

    def count(self, tool: str, outcome: str, seconds: float) -> None:
        self._calls.labels(tool, outcome).inc()
        if outcome != "refused":
            self._seconds.labels(tool).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        for family in (*self._calls.collect(), *self._seconds.collect()):
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
            yield family


@dataclass(frozen=True, slots=True)
class Scrape:
    counters: Row | None  # None while no worker answers
    feeds: Sequence[Row]
    peers: Sequence[Row]
    database_up: bool
    tools: ToolMetrics

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield _gauge("workers", "DNS workers that answer", self.counters["workers"] if self.counters else 0)
        yield _gauge("database_up", "1 if the database can be used", self.database_up)
        if self.counters:
            yield from _answers(self.counters)
            yield from _cache(self.counters["cache"])
            yield from _upstreams(self.counters["upstreams"])
        yield from _feeds(self.feeds)
        peer_up = {(peer["name"],): peer["healthy"] for peer in self.peers}
        yield _gauge("peer_up", "1 if the peer passed its last probe", peer_up, "peer")
        yield from self.tools.collect()


def _answers(counters: Row) -> Iterator[Metric]:
    answers = {
        (transport, outcome): count
        for transport, outcomes in counters["answers"].items()
        for outcome, count in outcomes.items()
    }
    yield _counter("answers", "DNS queries handled", answers, "transport", "outcome")
    yield _counter("blocked", "Queries blocked", _by_key(counters["blocked_by_feed"]), "feed")
    yield _counter("dnssec_validations", "Answers validated", _by_key(counters["dnssec"]), "result")
    yield _gauge("connections", "Open DNS connections", counters["connections"])
    yield _gauge("problems", "Problems that /health lists for the workers", len(counters["problems"]))
    latency = counters["resolve_seconds"]
    bounds = [*(str(float(bound)) for bound in latency["bounds"]), "+Inf"]
    yield HistogramMetricFamily(
        "lookfirst_resolve_seconds",
        "Time to resolve a name that was not cached",
        buckets=list(zip(bounds, accumulate(latency["counts"]), strict=True)),
        sum_value=latency["sum"],
    )


def _cache(cache: Row) -> Iterator[Metric]:
    yield _gauge("cache_entries", "Answers in the caches", cache["entries"])
    yield _gauge("cache_bytes", "Size of the caches", cache["bytes"])
    yield _counter("cache_evictions", "Answers dropped for lack of room", cache["evictions"])
    yield _counter("cache_prefetches", "Answers renewed before they expired", cache["prefetches"])


def _upstreams(rows: Sequence[Row]) -> Iterator[Metric]:
    servers: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        servers.setdefault((row["server"],), []).append(row)
    up = {server: any(row["healthy"] for row in same) for server, same in servers.items()}
    yield _gauge("upstream_up", "1 if the upstream answers", up, "upstream")
    for key, text in (("queries", "Queries sent upstream"), ("failures", "Queries that an upstream failed")):
        totals = {server: sum(row[key] for row in same) for server, same in servers.items()}
        yield _counter(f"upstream_{key}", text, totals, "upstream")
    latency = {(row["server"],): row["latency_ms"] / 1000 for row in rows if row["latency_ms"] is not None}
    yield _gauge("upstream_latency_seconds", "Smoothed round-trip time", latency, "upstream")


def _feeds(feeds: Sequence[Row]) -> Iterator[Metric]:
    for name, key, text in (
        ("feed_age_seconds", "age_seconds", "Time since the feed was last known to be current"),
        ("feed_entries", "entries", "Rules in force from the feed"),
        ("feed_up", "ok", "1 if the feed is in force and its last refresh worked"),
    ):
        values = {(feed["name"], feed["category"]): feed[key] for feed in feeds if feed[key] is not None}
        yield _gauge(name, text, values, "feed", "category")


Values = float | Mapping[Any, float]


def _gauge(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"lookfirst_{name}", text, labels=labels), values)


def _counter(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"lookfirst_{name}", text, labels=labels), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: Values) -> Metric:
    for labels, value in (values if isinstance(values, Mapping) else {(): values}).items():
        family.add_metric(labels, value)
    return family


def _by_key(counts: Mapping[str, int]) -> dict[tuple[str, ...], int]:
    return {(key,): count for key, count in counts.items()}
