import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from feeds.formats.patterns import compile_pattern, pattern_rule
from feeds.formats.reader import ListReader
from feeds.formats.rules import SUBTREE, Form, Skip
from feeds.matching.precedence import Origin
from feeds.names import to_wire
from tests.feeds.invariants import check_list, filter_of, filter_over, table_of
from tests.feeds.lists import blocks

PIECES = [
    *'|^$*./#!,;=~\\()[]":abü٣ \t\n\n',
    *("||", "@@", "example", ".example", "0.0.0.0 ", "192.0.2.1", "::1", "http://", "url"),
    *(" CNAME .", ".rpz-ip", "local=/", "local-zone: ", "important", "badfilter", "denyallow="),
    *("dnstype=A", "client=", "dnsrewrite=", "NOERROR;MX;", "all"),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(["ads", "threat", "allow"]))
def test_any_text_loads_with_every_line_accounted_for(pieces, category):
    check_list("".join(pieces), category)


REGEX_PIECES = [
    *"ab.*+?|()^$$",
    *("{0,2}", "(?:", "(?i)", "[a/]", "[^.]", r"\.", r"\/", r"\w", r"\x61", r"(^|\.)", r"\.a\.b$"),
]
NAMES = [
    ".".join(filter(None, (first, second, third)))
    for first in ("", "a", "ab")
    for second in ("", "a", "b", "ba")
    for third in ("a", "b", "ab")
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(REGEX_PIECES), min_size=1, max_size=8))
def test_filing_a_pattern_under_a_domain_changes_nothing_that_it_matches(pieces):
    pattern = "".join(pieces)
    with contextlib.suppress(Skip):
        regex = compile_pattern(pattern)
        expected = [name for name in NAMES if regex.search(name.encode())]
        try:
            rules = filter_of([pattern_rule(pattern, pattern)], "ads")
        except Skip:
            assert not expected
        else:
            assert [name for name in NAMES if blocks(rules, name)] == expected


RULES = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "", "@@"]),
    st.sampled_from(["||a.b^", "||b.a.b^", "|a.a.b^", "||*.a.b^", "||a*.a.b^", "||a.", "/^b/"]),
    st.sampled_from(["", "", "$important", "$badfilter", "$dnstype=A", "$dnsrewrite=REFUSED"]),
)
ORIGINS = st.sampled_from(["ads", "ads", "adult", "threat", "allow", "shortener", "deny"])


@settings(max_examples=300)
@given(st.lists(st.tuples(ORIGINS, st.lists(RULES, min_size=1, max_size=3)), min_size=1, max_size=4))
def test_the_hot_paths_short_cuts_never_change_a_decision(feeds):
    tables = [
        table_of(ListReader(category).read(lines), Origin(f"f{order}", category, order, category == "deny"))
        for order, (category, lines) in enumerate(feeds)
    ]
    rules = filter_over(tables)
    for name in map(to_wire, NAMES):
        explained = rules.explain(name, 1)
        assert rules.decide(name, 1) == (explained and explained[0])


@given(st.sets(st.integers(0, 600), max_size=300))
def test_the_index_holds_exactly_its_names(numbers):
    rules = filter_of([(f"n{number}.example", Form(SUBTREE)) for number in numbers], "ads")
    assert {n for n in range(601) if rules.decide(to_wire(f"www.n{n}.example"), 1)} == numbers
