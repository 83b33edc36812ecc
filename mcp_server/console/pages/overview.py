"""This node's DNS figures, and every node's tool calls."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from mcp_server.console.charts import Chart, Series, shares, stacked, trend
from mcp_server.console.visit import Page, Visit, redirect
from mcp_server.store.usage import ALL_KEYS

RANGES = {"hour": (60, 1), "day": (48, 30)}  # bars, and minutes in each
ANSWERS = (
    ("From cache", "accent", ("cached", "stale")),
    ("Resolved", "blue", ("resolved",)),
    ("Blocked", "red", ("blocked",)),
    ("Local", "grey", ("local",)),
    ("Failed or refused", "amber", ("failed", "refused", "limited", "malformed")),
)
DNSSEC = (
    ("Secure", "accent", ("secure",)),
    ("Unsigned", "grey", ("insecure",)),
    ("Bogus", "red", ("bogus",)),
)
FEED_COLOURS = ("red", "violet", "amber", "blue")


def show(visit: Visit) -> Response:
    span = visit.text("range") if visit.text("range") in RANGES else "hour"
    count, minutes_each = RANGES[span]
    steps = visit.services.history.steps(count, minutes_each, time.time())
    labels = [*(_ago(back * minutes_each) for back in range(count, 1, -1)), "Now"]
    total: Counter[str] = Counter()
    for step in steps:
        total.update(step)
    by_feed = _under("feed:", total)

    def grouped(prefix: str, kinds: Sequence[tuple[str, str, Sequence[str]]]) -> Chart:
        return stacked(
            labels,
            [
                Series(label, colour, [sum(step[prefix + name] for name in names) for step in steps])
                for label, colour, names in kinds
            ],
        )

    return visit.render(
        "overview.html",
        span=span,
        total=total,
        queries=_queries(total),
        blocked_share=100 * total["answer:blocked"] / (_queries(total) or 1),
        hit_share=_hit_share(total),
        mean_latency=_latency(total),
        answers=grouped("answer:", ANSWERS),
        dnssec=grouped("dnssec:", DNSSEC),
        feed_shares=shares(by_feed, _queries(total)),
        blocked=stacked(labels, _blocked_series(by_feed, steps), "%"),
        hits=stacked(labels, [Series("Cache hits", "accent", [_hit_share(step) for step in steps])], "%"),
        latency=stacked(labels, [Series("Mean", "blue", [_latency(step) for step in steps])], " ms"),
        **usage_values(visit, ALL_KEYS),
    )


def usage_values(visit: Visit, key_id: str) -> dict[str, Any]:
    visit.services.recorder.flush()
    usage = visit.services.usage.summary(key_id, time.time())
    return {
        "usage": usage,
        "trend": trend(usage),
        "tool_shares": shares(usage.by_tool, usage.total),
        "usage_days": visit.services.node.fixed().database.usage_days,
    }


def _blocked_series(by_feed: Counter[str], steps: Sequence[Counter[str]]) -> list[Series]:
    ranked = [feed for feed, _ in by_feed.most_common()]
    kinds = [(feed, colour, [feed]) for feed, colour in zip(ranked, FEED_COLOURS, strict=False)]
    if others := ranked[len(FEED_COLOURS) :]:
        kinds.append(("others", "grey", others))

    def share(step: Counter[str], feeds: list[str]) -> float:
        return 100 * sum(step["feed:" + feed] for feed in feeds) / (_queries(step) or 1)

    return [
        Series(label, colour, [share(step, feeds) for step in steps])
        for label, colour, feeds in kinds or [("Blocked", "red", [])]
    ]


def _under(prefix: str, counts: Counter[str]) -> Counter[str]:
    return Counter({name[len(prefix) :]: count for name, count in counts.items() if name.startswith(prefix)})


def _queries(counts: Counter[str]) -> int:
    return _under("answer:", counts).total()


def _hit_share(counts: Counter[str]) -> float:
    """Of the queries that reached the cache."""
    hits = counts["answer:cached"] + counts["answer:stale"]
    return 100 * hits / (hits + counts["answer:resolved"] + counts["answer:failed"] or 1)


def _latency(counts: Counter[str]) -> float:
    return counts["upstream:microseconds"] / 1000 / (counts["upstream:count"] or 1)


def _ago(minutes: int) -> str:
    if minutes < 60:
        return f"{minutes} min ago"
    return f"{minutes / 60:g} h ago"


PAGES = [Page("/admin", show), Page("/admin/", lambda visit: redirect("/admin"))]
