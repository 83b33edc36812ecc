"""A table of rules: one segment of the index, or the operator's own rules."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from feeds import categories
from feeds.formats.patterns import compile_pattern, for_re2, re2_options
from feeds.formats.rules import ADDRESS, ALLOW, BLOCK, SUBTREE, Form
from feeds.index.keys import rule_key
from feeds.matching.precedence import Listed, Origin

# Gives the numbers of the patterns that match, or None.
Search = Callable[[bytes], Any]


class PatternSet:
    """Runs many patterns in one pass over a name. RE2 is not loaded until the first is needed."""

    def __init__(self, rules: Sequence[Listed]) -> None:
        self.rules = rules
        # One rule of each standing, which is all that planning has to look at.
        self.kinds = list({(r.origin, r.rank, r.form.action, r.form.badfilter): r for r in rules}.values())
        self._parts: list[tuple[Search, Sequence[Listed]]] = []

    def searches(self) -> list[Search]:
        return [search for search, _ in self._compiled()]

    def matching(self, text: bytes) -> list[Listed]:
        return [rules[number] for search, rules in self._compiled() for number in search(text) or ()]

    def _compiled(self) -> list[tuple[Search, Sequence[Listed]]]:
        self._parts = self._parts or _compile_sets(self.rules)
        return self._parts


class Bundle:
    """The rules filed under one key. Keys with the same rules share one, and it hashes by identity."""

    __slots__ = ("patterns", "rules")

    def __init__(self, rules: Sequence[Listed]) -> None:
        self.rules = [rule for rule in rules if not rule.form.pattern]
        self.patterns = _as_sets([rule for rule in rules if rule.form.pattern])


def _compile_sets(rules: Sequence[Listed]) -> list[tuple[Search, Sequence[Listed]]]:
    import re2

    # A Filter runs only the patterns whose literal parts are in the name. One automaton for them all
    # (re2.Set) outgrows its memory with a few thousand wildcards, and then takes 130 us a name.
    patterns, options = re2.Filter(), re2_options()
    try:
        for rule in rules:
            patterns.Add(for_re2(rule.form.pattern), options)
        patterns.Compile()
    except re2.error:
        # Too many literals for one filter. Halve it, down to a lone pattern, which needs none.
        if len(rules) == 1:
            alone = compile_pattern(rules[0].form.pattern)
            return [(lambda text: alone.search(text) and [0], rules)]
        half = len(rules) // 2
        return _compile_sets(rules[:half]) + _compile_sets(rules[half:])
    return [(patterns.Match, rules)]


class Table:
    def __init__(
        self,
        find: Callable[[bytes], Bundle | None],
        *,
        rules: Sequence[Listed],
        floating: Sequence[Listed],
        network_sizes: Iterable[Sequence[int]],
        has_top_level: bool,
    ) -> None:
        """`floating` patterns are filed under no name. A network's size is its bytes and its host bits."""
        self.find = find
        self.has_top_level = has_top_level
        self.network_sizes = {(size, host_bits) for size, host_bits in network_sizes}
        self.client_rules = [rule for rule in rules if rule.form.clients or rule.form.except_clients]
        self.name_patterns = _as_sets([rule for rule in floating if rule.form.scope != ADDRESS])
        self.address_patterns = _as_sets([rule for rule in floating if rule.form.scope == ADDRESS])


def _as_sets(rules: Sequence[Listed]) -> list[PatternSet]:
    return [PatternSet(rules)] if rules else []


def operator_table(name: str, allow: Sequence[str], deny: Sequence[str]) -> Table:
    from feeds.formats.operator import parse_operator_rule

    shared: dict[tuple[Form, Origin, tuple[int, ...]], Listed] = {}
    by_key: dict[bytes, tuple[Listed, ...]] = {}
    network_sizes = set()
    for entries, action, category in ((allow, ALLOW, categories.ALLOW), (deny, BLOCK, categories.DENY)):
        origin = Origin(name, category, is_operator=True)
        for entry in entries:
            target, form = parse_operator_rule(entry, action)
            key = rule_key(target, form.scope) if target else b""
            depth = target.count(".") + bool(target)
            if form.scope == ADDRESS:
                depth = -key[1] if key else -128
                network_sizes |= {(len(key) - 2, key[1])} if key else set()
            specificity = (depth, form.scope != SUBTREE or bool(form.pattern), form.is_narrowed)
            rule = shared.setdefault((form, origin, specificity), Listed(form, origin, specificity))
            by_key[key] = (*by_key.get(key, ()), rule)
    floating = by_key.pop(b"", ())
    bundles = {rules: Bundle(rules) for rules in by_key.values()}
    return Table(
        {key: bundles[rules] for key, rules in by_key.items()}.get,
        rules=list(shared.values()),
        floating=floating,
        network_sizes=network_sizes,
        has_top_level=any(key[0] + 2 == len(key) for key in by_key),
    )
