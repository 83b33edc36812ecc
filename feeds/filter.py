"""The rules that one group of clients gets."""

from collections.abc import Callable, Hashable, Sequence
from typing import Final, NamedTuple

from feeds import categories
from feeds.addresses import NetworkMap
from feeds.formats.rules import ALLOW, BLOCK, looks_like_address
from feeds.matching.matcher import Found, Matcher
from feeds.matching.precedence import Decision, Listed, Match, decision_of, in_force
from feeds.matching.table import Search, Table
from feeds.names import InvalidName, dotted, to_wire

__all__ = ["Decision", "Filter", "Hit"]

MAX_PLANS: Final = 8192
ALLOW_ONLY_RULE: Final = "allow_only: not among the group's allowed names"
_TYPE_A: Final = 1


class Hit(NamedTuple):
    feed: str
    category: str
    rule: str


class Filter:
    def __init__(
        self,
        tables: Sequence[Table],
        wanted: Callable[[Listed], bool],
        *,
        group: str,
        unlisted: Decision | None,
        other_tables: Callable[[], Sequence[Table]],
    ) -> None:
        """`unlisted` is the decision when no rule matches. `other_tables` hold feeds that only inform."""
        self._tables = tables
        self._wanted = wanted
        self._group = group
        self._unlisted = unlisted
        self._other_tables = other_tables
        self._matcher = Matcher(tables, wanted, group)
        self._look_up = self._matcher.look_up
        self._plans: dict[Found, tuple[Decision | None, Sequence[Search] | None]] = {}
        self._past_ads: Filter | None = None
        self._every_feed: Matcher | None = None
        forms = [rule.form for table in tables for rule in table.client_rules if wanted(rule)]
        clients = [client for form in forms for client in (*form.clients, *form.except_clients)]
        self._client_networks = NetworkMap((cidr, cidr) for cidr in clients if looks_like_address(cidr))
        self.client_specific = bool(self._client_networks)

    def decide(self, wire_name: bytes, rtype: int, client_packed: bytes = b"") -> Decision | None:
        """What to do with a query, or None if no rule applies. The name is in lower case."""
        found = self._look_up(wire_name)
        decision, searches = self._plans.get(found) or self._plan(wire_name, found)
        if searches is not None:
            if not searches:
                return decision
            text = dotted(wire_name)
            for search in searches:
                if search(text):
                    break
            else:
                return decision
        matches = self._matcher.name_matches(wire_name, found, rtype, client_packed)
        return decision_of(in_force(matches)) or self._unlisted

    def explain(
        self, wire_name: bytes, rtype: int, client_packed: bytes = b""
    ) -> tuple[Decision, str] | None:
        """The decision, and the rule that made it as its list writes it."""
        matches = self._matcher.name_matches(wire_name, self._look_up(wire_name), rtype, client_packed)
        return _explained(matches) or (self._unlisted and (self._unlisted, ALLOW_ONLY_RULE))

    def decide_address(self, packed: bytes) -> Decision | None:
        matches = self._matcher.address_matches(packed)
        return decision_of(in_force(matches)) if matches else None

    def explain_address(self, packed: bytes) -> tuple[Decision, str] | None:
        return _explained(self._matcher.address_matches(packed))

    def client_key(self, packed: bytes) -> Hashable:
        """Networks nest, so clients with the same longest prefix are in all the same networks."""
        return self._client_networks.get(packed)

    def past_ads(self) -> "Filter":
        """The same rules without those that only keep advertising and tracking out."""

        def wanted(rule: Listed) -> bool:
            is_ad = rule.origin.category in categories.ADVERTISING and rule.form.action != ALLOW
            return self._wanted(rule) and not (is_ad and not rule.form.badfilter)

        self._past_ads = self._past_ads or Filter(
            self._tables, wanted, group=self._group, unlisted=self._unlisted, other_tables=self._other_tables
        )
        return self._past_ads

    def hits(self, name: str) -> list[Hit]:
        """Every feed that lists the name, whether or not this group blocks by it, the strongest first.

        An operator's rule comes first, with the category "allow" or "deny", and hides nothing.
        """
        try:
            wire = to_wire(name)
        except InvalidName:
            return []
        matcher = self._everything()
        return _hits(matcher.name_matches(wire, matcher.look_up(wire), _TYPE_A, b""))

    def address_hits(self, packed: bytes) -> list[Hit]:
        return _hits(self._everything().address_matches(packed))

    def url_hits(self, url: str) -> list[Hit]:
        """Feeds that list this very page. Its host's listings are in `hits`."""
        return _hits(self._everything().url_matches(url))

    def _plan(self, name: bytes, found: Found) -> tuple[Decision | None, Sequence[Search] | None]:
        if len(self._plans) >= MAX_PLANS:
            self._plans.clear()
        plan = self._matcher.plan(name, found)
        self._plans[found] = plan.decision or self._unlisted, plan.searches
        return self._plans[found]

    def _everything(self) -> Matcher:
        def wanted(rule: Listed) -> bool:
            return self._wanted(rule) or not rule.origin.is_operator

        if self._every_feed is None:
            tables = dict.fromkeys([*self._tables, *self._other_tables()])
            self._every_feed = Matcher(list(tables), wanted, self._group)
        return self._every_feed


def _explained(matches: Sequence[Match]) -> tuple[Decision, str] | None:
    ranked = in_force(matches)
    decision = decision_of(ranked)
    return decision and (decision, ranked[0].text)


def _hits(matches: Sequence[Match]) -> list[Hit]:
    hits: dict[str | None, Hit] = {}
    for match in in_force(matches):
        origin = match.rule.origin
        if origin.is_operator or match.rule.form.action == BLOCK:
            hits.setdefault(
                None if origin.is_operator else origin.name, Hit(origin.name, origin.category, match.text)
            )
    return list(hits.values())
