from mcp_server.console.charts import Series, stacked
from mcp_server.console.history import History


def counters(cached):
    return {
        "answers": {"udp": {"cached": cached}, "doh": {"cached": 1}},
        "blocked_by_feed": {},
        "dnssec": {},
        "resolve_seconds": {"counts": [0], "sum": 0},
    }


def cached(history, now):
    return [step["answer:cached"] for step in history.steps(3, 1, now)]


def test_growth_lands_in_its_minute_and_a_fall_counts_as_nothing(tmp_path):
    history = History(tmp_path)
    for now, total in [(0, 4), (30, 9), (60, 2), (120, 5)]:
        history.add(counters(total), now)
    assert cached(history, 120) == [10, 0, 3]
    history.add(counters(5), 2 * 86_400)
    assert cached(history, 120) == [0, 0, 0]


def test_a_restart_of_the_front_or_of_everything_counts_each_query_once(tmp_path):
    for run, total, expected in [("a", 9, 10), ("a", 11, 12), ("b", 4, 17)]:
        history = History(tmp_path)
        history.load(run)
        history.add(counters(total), 0)
        history.save()
        assert cached(history, 0) == [0, 0, expected]


def test_a_damaged_file_is_reported(tmp_path, capsys):
    (tmp_path / "history.json").write_text('{"format": 1, "minutes": {"x": 1}}')
    History(tmp_path).load("a")
    assert "damaged" in capsys.readouterr().err


def test_bars_stack_under_a_round_axis():
    chart = stacked(["a", "b"], [Series("x", "red", [100, 0]), Series("y", "blue", [50, 0])])
    assert chart.top == 200
    assert [bar.parts for bar in chart.bars] == [[("red", 50, 50), ("blue", 25, 25)], []]
