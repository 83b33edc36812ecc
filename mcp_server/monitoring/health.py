"""What `/health` says, from what the node already knows. It sends no query."""

from collections.abc import Mapping
from typing import Any

from mcp_server.monitoring.monitor import public_feeds
from mcp_server.monitoring.probes import Report


def why_not_ready(workers_answer: bool, feeds: list[Report]) -> str:
    """Whether a balancer should send clients here.

    The database and the upstreams do not count: all nodes share them, and would drop out together.
    """
    if not workers_answer:
        return "No DNS worker takes queries."
    if feeds and not any(feed["in_force"] for feed in feeds):
        return "No list is in force yet, so answers are unfiltered."
    return ""


def health(
    counters: Mapping[str, Any] | None, feeds: list[Report], database_problem: str, *, detailed: bool
) -> Report:
    """`detailed` adds the problems in words, which may name paths and inner hosts."""
    upstreams = counters["upstreams"] if counters else []
    problems = list(counters["problems"]) if counters else [why_not_ready(False, feeds)]
    checks = {
        "dns": not problems,
        "feeds": all(feed["ok"] for feed in feeds),
        "upstreams": not upstreams or any(upstream["healthy"] for upstream in upstreams),
        "database": not database_problem,
    }
    report: Report = {
        "status": "ok" if all(checks.values()) else "degraded" if counters else "unavailable",
        "checks": checks,
        "feeds": public_feeds(feeds),
    }
    if detailed:
        problems += [f"Feed {feed['name']}: {feed['last_status']}." for feed in feeds if not feed["ok"]]
        problems += [] if checks["upstreams"] else ["No upstream answers."]
        report["problems"] = [*problems, *filter(None, [database_problem])]
    return report
