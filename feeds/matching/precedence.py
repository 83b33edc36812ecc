"""Of the rules that match, which one wins.

The operator's rules come first (the more specific wins; deny on a tie), then threat feeds, then other
feeds' rewrites, their `$important` rules, their exceptions and their blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from feeds import categories
from feeds.addresses import Networks
from feeds.formats.rules import ALLOW, BLOCK, KEEP, REWRITE, TARGET, Form, looks_like_address
from feeds.index.keys import target_of

MAX_REWRITE_RECORDS: Final = 32

_OPERATOR, _THREAT, _REWRITE, _OTHER = 3, 2, 1, 0
_ON_A_TIE: Final = {ALLOW: 0, KEEP: 0, BLOCK: 1, REWRITE: 2}

Rewrite = tuple[int, tuple[tuple[int, bytes], ...]]


class Decision(NamedTuple):
    action: str  # "block", "allow" or "rewrite"
    category: str
    feed: str
    rewrite: Rewrite | None = None  # the response code, and records of every type as (type, data)
    by_operator: bool = False


@dataclass(frozen=True, slots=True)
class Origin:
    """The feed, or the operator's setting, that rules come from."""

    name: str
    category: str
    order: int = 0
    is_operator: bool = False

    @property
    def keeps_to_itself(self) -> bool:
        """Such a feed's exceptions only trim its own entries."""
        return self.category == categories.THREAT or self.category in categories.INFORMING


class Listed:
    """A form, with the standing that its origin gives it."""

    __slots__ = ("_clients", "_except_clients", "_except_names", "form", "origin", "rank")

    def __init__(self, form: Form, origin: Origin, specificity: tuple[int, ...] = ()) -> None:
        self.form = form
        self.origin = origin
        self.rank: tuple[object, ...]
        if origin.is_operator:
            self.rank = (_OPERATOR, form.important, specificity, _ON_A_TIE[form.action])
        else:
            tier = _THREAT if origin.category == categories.THREAT else _REWRITE if form.rewrite else _OTHER
            # Exceptions cancel blocks before ranking, so a block that is left has beaten them. Only
            # the entries of a list that informs are left to be reported, and lose here.
            standing = 1 if form.action == ALLOW else 0 if origin.category in categories.INFORMING else 2
            is_telling = origin.category not in categories.ADVERTISING
            self.rank = (tier, standing, not form.pattern, is_telling, -origin.order)
        self._except_names = frozenset(form.except_names) if form.except_names else None
        self._clients = _networks(form.clients)
        self._except_clients = _networks(form.except_clients)

    def could_overturn(self, winner: "Listed") -> bool:
        """Whether this rule, if it matched too, could change the decision."""
        cancels = self.form.action in (ALLOW, KEEP) and _has_power_over(self, winner)
        return not self.form.badfilter and (cancels or self.rank >= winner.rank)

    def applies(self, name: str, rtype: int, client: bytes, group: str) -> bool:
        """Whether the modifiers let the rule apply to this query. `group` is in lower case."""
        form = self.form
        if rtype in form.except_types or (form.types and rtype not in form.types):
            return False
        if group in form.except_clients or (self._except_clients and client in self._except_clients):
            return False
        if form.clients and group not in form.clients and not (self._clients and client in self._clients):
            return False
        while self._except_names and name:
            if name in self._except_names:
                return False
            name = name.partition(".")[2]
        return True


class Match(NamedTuple):
    rule: Listed
    key: bytes  # empty for a pattern that is filed under no name

    @property
    def text(self) -> str:
        text = self.rule.form.text
        return text.replace(TARGET, target_of(self.key)) if TARGET in text else text


def in_force(matches: Sequence[Match]) -> list[Match]:
    """The matches that no other match cancels, the strongest first."""
    badfilters = [match for match in matches if match.rule.form.badfilter]
    enabled = [match for match in matches if not any(_disables(other, match) for other in badfilters)]
    exceptions = [
        rule for rule, _ in enabled if rule.form.action in (ALLOW, KEEP) and not rule.form.badfilter
    ]
    kept = [
        match
        for match in enabled
        if not _only_cancels(match.rule) and not any(_lifts(other, match.rule) for other in exceptions)
    ]
    return sorted(kept, key=lambda match: match.rule.rank, reverse=True)


def decision_of(ranked: Sequence[Match]) -> Decision | None:
    if not ranked:
        return None
    first = ranked[0].rule
    rewrite = None
    if first.form.rewrite:
        # Rules that rewrite the same name add up, as when one gives its IPv4 address and one its IPv6.
        parts = [rule.form.rewrite for rule, _ in ranked if rule.form.rewrite and rule.rank == first.rank]
        rcode = max(part[0] for part in parts)
        records = dict.fromkeys((rtype, bytes.fromhex(data)) for _, rtype, data in parts if rtype)
        rewrite = (rcode, () if rcode else tuple(records)[:MAX_REWRITE_RECORDS])
    origin = first.origin
    return Decision(first.form.action, origin.category, origin.name, rewrite, origin.is_operator)


def _networks(clients: tuple[str, ...]) -> Networks | None:
    return Networks(filter(looks_like_address, clients)) if clients else None


def _only_cancels(rule: Listed) -> bool:
    form = rule.form
    return form.badfilter or form.action == KEEP or (form.action == ALLOW and rule.origin.keeps_to_itself)


def _has_power_over(rule: Listed, other: Listed) -> bool:
    if rule.origin.is_operator or rule.origin is other.origin:
        return True
    is_protected = other.origin.is_operator or other.origin.category == categories.THREAT
    return not is_protected and not rule.origin.keeps_to_itself


def _disables(match: Match, other: Match) -> bool:
    form = match.rule.form
    return (
        match.key == other.key
        and other.rule.form == form._replace(badfilter=False, text=other.rule.form.text)
        and _has_power_over(match.rule, other.rule)
    )


def _lifts(rule: Listed, other: Listed) -> bool:
    """The operator's exceptions win by rank instead, so that what they overrule is still reported."""
    form, lifted = rule.form, other.form
    if not _has_power_over(rule, other) or (lifted.important and not form.important):
        return False
    if form.action == KEEP:
        return lifted.action == REWRITE and form.rewrite in (None, lifted.rewrite)
    if form.action != ALLOW or lifted.action != BLOCK or rule.origin.is_operator:
        return False
    # An ad list's exception says that a name is needed, not that it is old or reputable.
    is_informing = other.origin.category in categories.INFORMING
    return not is_informing or rule.origin is other.origin or rule.origin.category == categories.ALLOW
