"""Tool calls: key, tool and time. Pages read daily sums, so their cost does not grow with the calls."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select, update

from mcp_server.store.database import Database
from mcp_server.store.tables import usage_calls, usage_days

ALL_KEYS = "*"
DAY = 86_400
TREND_DAYS = 14
MAX_CALL_ROWS = 2_000_000
PRUNE_BATCH = 10_000
RECENT_CALLS = 10


class Call(NamedTuple):
    key_id: str
    tool: str
    called_at: int


@dataclass(frozen=True, slots=True)
class Usage:
    by_tool: dict[str, int]  # over all days that are kept, busiest first
    trend: list[tuple[int, int]]  # (start of a UTC day, calls), oldest first

    @property
    def total(self) -> int:
        return sum(self.by_tool.values())


class UsageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, calls: Sequence[Call]) -> None:
        counts: Counter[tuple[str, int, str]] = Counter()
        latest: dict[tuple[str, int, str], int] = {}
        for key_id, tool, called_at in calls:
            for bucket in ((key_id, called_at // DAY, tool), (ALL_KEYS, called_at // DAY, tool)):
                counts[bucket] += 1
                latest[bucket] = max(called_at, latest.get(bucket, 0))
        days = usage_days.c
        increase = (
            update(usage_days)
            .where(days.key_id == bindparam("k"), days.day == bindparam("d"), days.tool == bindparam("t"))
            .values(calls=days.calls + bindparam("more"), last_at=bindparam("at"))
        )
        with self._database.writing() as connection:
            connection.execute(insert(usage_calls), [call._asdict() for call in calls])
            for (key_id, day, tool), count in counts.items():
                at = latest[key_id, day, tool]
                change = {"k": key_id, "d": day, "t": tool, "more": count, "at": at}
                if not connection.execute(increase, change).rowcount:
                    row = {"key_id": key_id, "day": day, "tool": tool, "calls": count, "last_at": at}
                    connection.execute(insert(usage_days), row)

    def summary(self, key_id: str, now: float) -> Usage:
        days = usage_days.c
        by_tool: Counter[str] = Counter()
        by_day: Counter[int] = Counter()
        with self._database.reading() as connection:
            query = select(days.day, days.tool, days.calls).where(days.key_id == key_id)
            for day, tool, calls in connection.execute(query):
                by_tool[tool] += calls
                by_day[day] += calls
        today = int(now) // DAY
        trend = [(day * DAY, by_day[day]) for day in range(today - TREND_DAYS + 1, today + 1)]
        return Usage(dict(by_tool.most_common()), trend)

    def totals(self, key_ids: Iterable[str]) -> dict[str, tuple[int, int]]:
        """Each key's number of calls and the time of its last."""
        days = usage_days.c
        query = select(days.key_id, func.sum(days.calls), func.max(days.last_at)).group_by(days.key_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(days.key_id.in_(list(key_ids))))
            return {key_id: (int(calls), last_at) for key_id, calls, last_at in rows}

    def recent(self, key_id: str) -> list[Call]:
        calls = usage_calls.c
        query = select(calls.key_id, calls.tool, calls.called_at).where(calls.key_id == key_id)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(calls.called_at.desc()).limit(RECENT_CALLS))
            return [Call(*row) for row in rows]

    def prune(self, keep_days: int, now: float, max_rows: int = MAX_CALL_ROWS) -> bool:
        """Delete one batch, so that other writers get their turn. Return whether more may be left."""
        first_day = int(now) // DAY - keep_days + 1
        calls = usage_calls.c
        with self._database.writing() as connection:
            newest = connection.scalar(select(func.max(calls.id))) or 0
            for excess in (calls.called_at < first_day * DAY, calls.id <= newest - max_rows):
                if ids := connection.scalars(select(calls.id).where(excess).limit(PRUNE_BATCH)).all():
                    connection.execute(delete(usage_calls).where(calls.id.in_(ids)))
                    return True
            connection.execute(delete(usage_days).where(usage_days.c.day < first_day))
        return False
