"""Finds the rules in a set of tables that match a name, an address or a URL."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from feeds.addresses import embedded_ipv4, unmapped
from feeds.formats.rules import BELOW, EXACT, URL
from feeds.formats.urls import url_key
from feeds.index.keys import network_key, page_keys
from feeds.matching.precedence import Decision, Listed, Match, decision_of, in_force
from feeds.matching.table import Bundle, PatternSet, Search, Table
from feeds.names import dotted

# Each bundle, followed by the number of labels that the name has in front of its key. One flat tuple is
# the cheapest thing to build and hash.
Found = tuple[Any, ...]


class Plan(NamedTuple):
    """What every name with the same bundles gets, unless one of the searches finds a pattern in it."""

    decision: Decision | None
    searches: Sequence[Search] | None  # None if the record type, the client or the whole name has a say


class Matcher:
    def __init__(self, tables: Sequence[Table], wanted: Callable[[Listed], bool], group: str) -> None:
        self._name_patterns = [patterns for table in tables for patterns in table.name_patterns]
        self._address_patterns = [patterns for table in tables for patterns in table.address_patterns]
        self._wanted = wanted
        self._group = group.lower()
        self._finders = [table.find for table in tables]
        self._top_level_finders = [table.find for table in tables if table.has_top_level]
        self._network_finders = {
            size: [(table.find, bits) for table in tables for of, bits in table.network_sizes if of == size]
            for size in (4, 16)
        }

    def look_up(self, name: bytes) -> Found:
        """The bundles filed under the name and each of its parents."""
        found: Found = ()
        depth = 0
        while length := name[0]:
            parent = name[length + 1 :]
            for find in self._finders if parent[0] else self._top_level_finders:
                if bundle := find(name):
                    found += (bundle, depth)
            name = parent
            depth += 1
        return found

    def plan(self, name: bytes, found: Found) -> Plan:
        matches = self._in_scope(name, found)
        if any(rule.form.is_narrowed for rule, _ in matches):
            return Plan(None, None)
        ranked = in_force(matches)
        searches = []
        for patterns, _ in self._pattern_sets(name, found):
            kinds = filter(self._wanted, patterns.kinds)
            if any(not ranked or kind.could_overturn(ranked[0].rule) for kind in kinds):
                searches += patterns.searches()
        return Plan(decision_of(ranked), searches)

    def name_matches(self, name: bytes, found: Found, rtype: int, client: bytes) -> list[Match]:
        matches = self._in_scope(name, found)
        text = dotted(name)
        for patterns, key in self._pattern_sets(name, found):
            matches += self._searched(patterns, text, key)
        return [match for match in matches if match.rule.applies(text.decode(), rtype, client, self._group)]

    def address_matches(self, packed: bytes) -> list[Match]:
        if len(packed) == 16 and (inner := embedded_ipv4(packed)) is not packed:
            outer = self._network_matches(packed) if unmapped(packed) is packed else []
            return outer + self._network_matches(inner)
        return self._network_matches(packed)

    def url_matches(self, url: str) -> list[Match]:
        host_and_path = url_key(url)
        return [
            Match(rule, key)
            for key, is_page in (page_keys(*host_and_path) if host_and_path else ())
            for find in self._finders
            if (bundle := find(key))
            for rule in bundle.rules
            if (is_page or rule.form.scope != URL) and self._wanted(rule)
        ]

    def _network_matches(self, packed: bytes) -> list[Match]:
        matches = []
        for find, host_bits in self._network_finders.get(len(packed), ()):
            if bundle := find(key := network_key(packed, host_bits)):
                matches += [Match(rule, key) for rule in bundle.rules if self._wanted(rule)]
        for patterns in self._address_patterns if len(packed) == 4 else ():
            matches += self._searched(patterns, b"%d.%d.%d.%d" % tuple(packed))
        return matches

    def _in_scope(self, name: bytes, found: Found) -> list[Match]:
        return [
            Match(rule, key)
            for bundle, key in _with_keys(name, found)
            for rule in bundle.rules
            if rule.form.scope != (BELOW if key == name else EXACT) and self._wanted(rule)
        ]

    def _pattern_sets(self, name: bytes, found: Found) -> list[tuple[PatternSet, bytes]]:
        filed = [(patterns, key) for bundle, key in _with_keys(name, found) for patterns in bundle.patterns]
        return filed + [(patterns, b"") for patterns in self._name_patterns]

    def _searched(self, patterns: PatternSet, text: bytes, key: bytes = b"") -> list[Match]:
        return [Match(rule, key) for rule in patterns.matching(text) if self._wanted(rule)]


def _with_keys(name: bytes, found: Found) -> Iterator[tuple[Bundle, bytes]]:
    for bundle, depth in zip(found[::2], found[1::2], strict=True):
        key = name
        for _ in range(depth):
            key = key[key[0] + 1 :]
        yield bundle, key
