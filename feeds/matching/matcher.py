"""Finds the rules in a set of tables that match a name, an address or a URL."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from feeds.addresses import embedded_ipv4, unmapped
from feeds.formats.patterns import compile_pattern
from feeds.formats.rules import BELOW, EXACT, URL
from feeds.formats.urls import url_key
from feeds.index.keys import network_key, page_keys
from feeds.matching.precedence import Listed, Match
from feeds.matching.table import Bundle, PatternSet, Table
from feeds.names import to_text

# Bundles, each with the number of labels that the name has in front of its key.
Found = tuple[tuple[Bundle, int], ...]

_compiled = lru_cache(maxsize=1024)(compile_pattern)


class Matcher:
    def __init__(self, tables: Sequence[Table], wanted: Callable[[Listed], bool], group: str) -> None:
        self.plain_patterns = [patterns for table in tables for patterns in table.plain_patterns]
        self.strong_patterns = [patterns for table in tables for patterns in table.strong_patterns]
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
                    found += ((bundle, depth),)
            name = parent
            depth += 1
        return found

    def in_scope(self, name: bytes, found: Found) -> list[Match]:
        """The rules whose scope covers the name, before patterns and modifiers have their say."""
        matches = []
        for bundle, depth in found:
            key = name
            for _ in range(depth):
                key = key[key[0] + 1 :]
            matches += [
                Match(rule, key)
                for rule in bundle.rules
                if rule.form.scope != (EXACT if depth else BELOW) and self._wanted(rule)
            ]
        return matches

    def name_matches(self, name: bytes, found: Found, rtype: int, client: bytes) -> list[Match]:
        text = to_text(name)
        matches = [
            match
            for match in self.in_scope(name, found)
            if not match.rule.form.pattern or _compiled(match.rule.form.pattern).search(text.encode())
        ]
        matches += self._floating(self.strong_patterns + self.plain_patterns, text)
        return [match for match in matches if match.rule.applies(text, rtype, client, self._group)]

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
        if self._address_patterns and len(packed) == 4:
            matches += self._floating(self._address_patterns, "%d.%d.%d.%d" % tuple(packed))  # noqa: UP031
        return matches

    def _floating(self, sets: Sequence[PatternSet], text: str) -> list[Match]:
        return [
            Match(rule, b"") for patterns in sets for rule in patterns.matching(text) if self._wanted(rule)
        ]
