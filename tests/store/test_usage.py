from sqlalchemy import func, select

from mcp_server.store.tables import usage_calls
from mcp_server.store.usage import ALL_KEYS, DAY, Call, UsageStore

NOW = 30_000 * DAY + 100  # after 2038


def test_calls_are_summed_by_key_tool_and_day(database):
    store = UsageStore(database)
    store.add(
        [Call("a", "resolve", NOW - 20 * DAY), Call("a", "resolve", NOW - 101), Call("b", "resolve", NOW)]
    )
    store.add([Call("a", "check_url", NOW - 1), Call("b", "resolve", NOW)])
    everyone = store.summary(ALL_KEYS, NOW)
    assert everyone.by_tool == {"resolve": 4, "check_url": 1}
    assert [calls for _, calls in everyone.trend] == [0] * 12 + [1, 3]
    assert store.summary("a", NOW).total == 3
    assert store.totals(["a", "b", "c"]) == {"a": (3, NOW - 1), "b": (2, NOW)}
    assert [call.tool for call in store.recent("a")] == ["check_url", "resolve", "resolve"]


def test_old_and_surplus_calls_are_deleted(database):
    store = UsageStore(database)
    store.add([Call("a", "resolve", NOW - age * DAY) for age in reversed(range(10))])

    def rows_after_pruning(**limits):
        while store.prune(7, NOW, **limits):
            pass
        with database.reading() as connection:
            return connection.scalar(select(func.count()).select_from(usage_calls))

    assert rows_after_pruning() == 7
    assert rows_after_pruning(max_rows=3) == 3
    assert store.summary("a", NOW).total == 7
