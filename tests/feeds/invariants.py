"""What must hold for any list at all. Property tests and the fuzzer share it."""

import contextlib

from feeds.errors import ConfigError
from feeds.filter import Filter
from feeds.formats.operator import parse_operator_rule
from feeds.formats.reader import ListReader
from feeds.index.build import SegmentBuilder
from feeds.index.segment import read_table
from feeds.matching.precedence import Listed, Origin
from feeds.matching.table import operator_table
from feeds.names import to_wire

PROBES = [to_wire(name) for name in ("a.example", "b.a.example", "example", "ab.test", ".")]


def table_of(rules, origin):
    builder = SegmentBuilder(seed=1)
    builder.add(origin.name, rules)
    return read_table(b"".join(builder.pieces()), lambda _, form: Listed(form, origin))


def filter_over(tables):
    return Filter(tables, lambda _: True, group="", unlisted=None, other_tables=list)


def filter_of(rules, category):
    return filter_over([table_of(rules, Origin("sample", category))])


def check_list(text, category):
    lines = text.split("\n")
    reader = ListReader(category)
    rules = list(reader.read(lines))
    tally = reader.tally
    assert tally.used + tally.comments + sum(tally.skipped.values()) == tally.lines == len(lines)
    assert tally.entries == len(rules)
    filters = [filter_of(rules, category)] if rules else []
    with contextlib.suppress(ConfigError):
        parse_operator_rule(lines[0], "block")
        filters.append(filter_over([operator_table("operator", (), lines[:1])]))
    names = PROBES + [
        to_wire(target) for target, form in rules if form.scope in ("exact", "subtree", "below")
    ]
    for each in filters:
        for name in names:
            explained = each.explain(name, 1)
            assert each.decide(name, 1) == (explained and explained[0])
        each.address_hits(b"\xc0\0\2\1")
        each.url_hits(lines[-1])
