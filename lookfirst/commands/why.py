"""`lookfirst why`: what policy does with a name, and which rule says so. Only `--trace` sends anything."""

import sys
import time
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

from feeds.addresses import pack, unpack
from feeds.errors import UserError
from feeds.filter import Decision
from feeds.formats.modifiers import record_type
from feeds.formats.rules import Skip, looks_like_address
from feeds.formats.urls import url_key
from feeds.names import normalise, to_text, to_wire
from feeds.policy import Policy
from lookfirst.assembly import rules_for
from lookfirst.commands.common import Result, add_common, emit, emit_error, items, settings_for
from lookfirst.lists import current_policy
from lookfirst.settings import Settings
from resolver import counters
from resolver.policy.admission import Standing
from resolver.policy.built_in import FEED, built_in_rule
from resolver.policy.local import LocalNames
from resolver.policy.local_sources import local_records
from resolver.wire.names import is_within

WORDING = {
    "block": "blocked",
    "allow": "allowed",
    "rewrite": "rewritten",
    "local": "answered locally",
    "resolve": "not blocked",
}


class Outcome(NamedTuple):
    action: str
    feed: str | None = None
    category: str | None = None
    rule: str | None = None


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="a name, address or URL; - reads stdin")
    parser.add_argument("--type", default="A", help="the record type asked for (default A)")
    parser.add_argument("--group", default="", help="as this group's clients meet it")
    parser.add_argument("--client", metavar="ADDRESS", help="as the client at this address meets it")
    parser.add_argument("--trace", action="store_true", help="also resolve it and show the chain of trust")
    add_common(parser)


def run(args: Namespace) -> int:
    if args.trace and args.offline:
        raise UserError("--trace sends queries; leave out --offline")
    settings = settings_for(args)
    explainer = Explainer(settings, current_policy(settings), args.type, args.group, args.client)
    status = 0
    for item in items(args.names):
        try:
            result = explainer.explain(item)
            if args.trace and not looks_like_address(result["name"]):
                import asyncio

                from lookfirst.trace import trace

                result["trace"] = asyncio.run(trace(settings, result["name"], args.type))
            emit(args, result, describe)
        except UserError as error:
            emit_error(args, item, error)
            status = 2
    for problem in explainer.policy.problems:
        print(f"lookfirst: {problem}", file=sys.stderr)
    return status


class Explainer:
    """Puts the question to the same view of the rules that a worker uses, so the two cannot disagree."""

    def __init__(
        self, settings: Settings, policy: Policy, type_name: str, group: str, client: str | None
    ) -> None:
        try:
            self._rtype = record_type(type_name)
        except Skip:
            raise UserError(f"--type: {type_name!r} is not a record type; try A, AAAA or TYPE65") from None
        groups = {each.name: each for each in settings.groups}
        if group and group not in groups:
            raise UserError(
                f"--group: there is no group {group!r}; the groups are: {', '.join(groups) or 'none'}"
            )
        self.policy = policy
        self._settings = settings
        self._client = pack(client) if client else b""
        now = time.time()
        records = local_records(settings.local, settings.listen)
        self._local = LocalNames(records)
        rules = rules_for(settings, self.policy, records)
        if client and not group:
            standing = rules.admission.standing(self._client, "", int(now))
            if standing is None:
                raise UserError(f"--client: the [access] settings refuse every query from {client}")
            group = standing.group
        self._group = group
        self._paused = now < (groups[group] if group else settings.filter).paused_until
        self._filter = self.policy.filter(group, now)
        zones = [to_wire(forward.zone) for forward in settings.forward]
        self._view = rules.view(
            Standing(group, trusted=True, limited=False),
            self._client,
            now,
            lambda name: any(is_within(name, zone) for zone in zones),
            for_tool=True,
            past_ads=False,
        )

    def explain(self, item: str) -> dict[str, Any]:
        host = key[0] if "/" in item and (key := url_key(item.strip())) else item.strip().strip("[]")
        if looks_like_address(host):
            address = pack(host)
            name, hits = unpack(address), self._filter.address_hits(address)
            outcome = _by_rule(self._filter.explain_address(address))
        else:
            name = normalise(host)
            hits, outcome = self._filter.hits(name), self._for_name(to_wire(name))
        hits += self._filter.url_hits(item.strip()) if "/" in item else []
        return {
            "name": name,
            "blocked": outcome.action == "block",
            **outcome._asdict(),
            "group": self._group or None,
            "paused": self._paused,
            "also_listed": [
                hit._asdict() for hit in hits if (hit.feed, hit.rule) != (outcome.feed, outcome.rule)
            ],
        }

    def _for_name(self, wire: bytes) -> Outcome:
        by_rule = _by_rule(self._filter.explain(wire, self._rtype, self._client))
        ruling = self._view.rule(wire, self._rtype)
        if ruling is None:
            return by_rule
        if ruling.outcome == counters.BLOCKED:
            if by_rule.feed == ruling.feed:
                return by_rule._replace(action="block")
            if built_in := built_in_rule(wire, self._settings.filter):
                return Outcome("block", ruling.feed, built_in[0], built_in[1])
            return Outcome("block", ruling.feed, "lookalike", "block_lookalikes")
        if self._local.answer(wire, self._rtype):
            return Outcome("local", "operator", "local", "a local record")
        if by_rule.action == "rewrite":
            return by_rule
        if ruling.alias:
            return Outcome("rewrite", "operator", "safe-search", f"safe_search: {to_text(ruling.alias)}")
        return Outcome("local", FEED, "special-use", "a special-use name, never sent upstream")


def _by_rule(explained: tuple[Decision, str] | None) -> Outcome:
    if explained is None:
        return Outcome("resolve")
    decision, rule = explained
    return Outcome(decision.action, decision.feed, decision.category, rule)


def describe(result: Result) -> str:
    line = f"{result['name']}: {WORDING[result['action']]}"
    if result["feed"]:
        line += f" by {result['feed']} ({result['category']}): {result['rule']}"
    if result["group"]:
        line += f", for the group {result['group']}"
    lines = [line + ("; filtering is paused for now" if result["paused"] else "")]
    lines += [
        f"  listed in {hit['feed']} ({hit['category']}): {hit['rule']}" for hit in result["also_listed"]
    ]
    if "trace" in result:
        from lookfirst import trace

        lines.append(trace.describe(result["trace"]))
    return "\n".join(lines)
