import pytest
from hypothesis import given
from hypothesis import strategies as st

from feeds.errors import UserError
from mcp_server.store.durations import parse_duration, parse_expiry


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("30s", 30), (" 10 Minutes ", 600), ("1h30m", 5400), ("1.5 h", 5400), ("2w", 1_209_600)],
)
def test_lengths_of_time(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "-5m", "1,5h", "3 months", "m"])
def test_an_unclear_length_is_refused(text):
    with pytest.raises(UserError, match="give a unit"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("text", "moment"),
    [("Never", None), ("1d", 86_500), ("1970-01-02", 172_799), ("1970-01-02t01:00+01:00", 86_400)],
)
def test_expiries(text, moment):
    assert parse_expiry(text, 100) == moment


@pytest.mark.parametrize("text", ["01/02/2030", "2030-02-30", "20300131"])
def test_an_unclear_expiry_is_refused(text):
    with pytest.raises(UserError, match="2030-01-31"):
        parse_expiry(text, 0)


@given(
    st.lists(
        st.tuples(st.integers(0, 10**6), st.sampled_from([("s", 1), (" min ", 60), ("H", 3600)])),
        min_size=1,
        max_size=6,
    )
)
def test_parts_add_up(parts):
    text = "".join(f"{count}{unit}" for count, (unit, _) in parts)
    assert parse_duration(text) == sum(count * size for count, (_, size) in parts)
