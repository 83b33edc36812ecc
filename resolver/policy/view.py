"""Policy as one kind of client meets it: on the name asked for, then on the answer."""

from collections.abc import Callable
from typing import Final

from feeds.addresses import is_rebinding
from feeds.categories import THREAT
from feeds.filter import Decision, Filter
from feeds.names import normalise, to_text, to_wire
from feeds.settings import FilterSettings
from resolver import counters
from resolver.answer import Answer
from resolver.policy import built_in
from resolver.policy.local import LocalNames
from resolver.policy.ruling import NO_DATA, PROHIBITED, Ruling, block
from resolver.policy.safe_search import safe_alias
from resolver.policy.special_zones import special_answer, special_zone
from resolver.wire import codes
from resolver.wire.names import is_within
from resolver.wire.rdata import addresses_in

_ADDRESS_TYPES: Final = frozenset((codes.A, codes.AAAA, codes.SVCB, codes.HTTPS))
_MAX_RULINGS: Final = 4096

Imitated = Callable[[str], str | None]


class View:
    def __init__(
        self,
        *,
        bit: int,
        rules: Filter | None,
        client: bytes,
        settings: FilterSettings,
        local: LocalNames,
        is_private: Callable[[bytes], bool],
        trusted: bool,
        allow_only: bool,
        safe_search: bool,
        imitated: Imitated | None,
    ) -> None:
        """`rules` is None during a pause. `client` stands for every client that the rules treat alike."""
        self.bit = bit
        self._rules = rules
        self._client = client
        self._mode = settings.block_mode
        self._rebind_protection = settings.rebind_protection
        self._may_rebind = [to_wire(normalise(name)) for name in settings.rebind_allow]
        self._built_in = built_in.built_in_rules(settings)
        self._local = local if trusted else LocalNames(special_zones=local.special_zones)
        self._is_private = is_private
        self._trusted = trusted
        self._allow_only = allow_only
        self._safe_search = safe_search
        self._imitated = imitated
        self._blocks: dict[object, Ruling] = {}

    def rule(self, name: bytes, rtype: int) -> Ruling | None:
        """Answer the question by policy alone, or return None if it must be resolved."""
        decision = None if self._rules is None else self._rules.decide(name, rtype, self._client)
        fixed = self._built_in.get(name)
        if fixed is not None and not (fixed[2] and _operator_allows(decision)):
            return block(fixed[0], built_in.FEED)
        blocked = decision is not None and decision.action == "block"
        if not (blocked and self._allow_only):
            ruling = self._local.answer(name, rtype)
            if ruling is not None:
                return ruling
        if decision is not None and decision.action != "allow":
            return self._block(decision, rtype) if blocked else _rewritten(decision, rtype)
        if self._imitated is not None and not _operator_allows(decision) and self._imitated(to_text(name)):
            return block("lookalike", "protected-names", self._mode, rtype)
        if self._is_private(name):
            return None if self._trusted else PROHIBITED
        zone = special_zone(name) if self._local.special_zones else b""
        if zone:
            return NO_DATA if name in self._local.ancestors else special_answer(name, rtype, zone)
        return safe_alias(name) if self._safe_search else None

    def screen(self, name: bytes, rtype: int, answer: Answer) -> Ruling | None:
        """Judge where the answer leads: its alias targets and its addresses."""
        rules = self._rules
        found: list[Decision | None] = []
        rebinds = False
        for rrset in answer.records:
            if rrset.rtype == codes.CNAME:
                target = rrset.rdatas[0].lower()
                if not self._trusted and self._is_private(target):
                    return PROHIBITED
                if rules is not None:
                    found.append(rules.decide(target, rtype, self._client))
            elif rrset.rtype in _ADDRESS_TYPES:
                for rdata in rrset.rdatas:
                    for address in addresses_in(rrset.rtype, rdata):
                        rebinds = rebinds or (self._rebind_protection and is_rebinding(address))
                        if rules is not None:
                            found.append(rules.decide_address(address))
        if rules is not None and any(found):
            blocks = [each for each in found if each is not None and self._stands(rules, each, name, rtype)]
            if blocks:
                threats = [each for each in blocks if each.category == THREAT]
                return self._block((threats or blocks)[0], rtype)
        if rebinds and not self._may_be_private(name):
            return block("rebinding", built_in.FEED, self._mode, rtype)
        return None

    def _stands(self, rules: Filter, found: Decision, name: bytes, rtype: int) -> bool:
        """Whether a block on part of the answer outranks any exception for the name that was asked for."""
        if found.action != "block":
            return False
        own = rules.decide(name, rtype, self._client)
        if own is None or own.action != "allow":
            return True
        return not own.by_operator and (found.by_operator or found.category == THREAT)

    def _may_be_private(self, name: bytes) -> bool:
        return self._is_private(name) or any(is_within(name, zone) for zone in self._may_rebind)

    def _block(self, decision: Decision, rtype: int) -> Ruling:
        key = (decision, rtype) if self._mode == "null" else decision
        ruling = self._blocks.get(key)
        if ruling is None:
            if len(self._blocks) >= _MAX_RULINGS:
                self._blocks.clear()
            ruling = self._blocks[key] = block(decision.category, decision.feed, self._mode, rtype)
        return ruling


def _operator_allows(decision: Decision | None) -> bool:
    return decision is not None and decision.action == "allow" and decision.by_operator


def _rewritten(decision: Decision, rtype: int) -> Ruling:
    assert decision.rewrite is not None
    rcode, records = decision.rewrite
    served = codes.CNAME if any(kind == codes.CNAME for kind, _ in records) else rtype
    rdatas = [rdata for kind, rdata in records if kind == served]
    return Ruling(
        rcode,
        served if rdatas else 0,
        rdatas[:1] if served == codes.CNAME else rdatas,
        outcome=counters.BLOCKED if rcode else counters.LOCAL,
        feed=decision.feed if rcode else "",
        ede=codes.EDE_BLOCKED if rcode else codes.EDE_FORGED,
        ede_text=f"{decision.category}: {decision.feed}",
    )
