"""Everything that a name gives away by itself, with no lists and no network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from engine.findings import Finding
from engine.names.brands import built_in_brands, protected_brands
from engine.names.lookalikes import Lookalikes
from engine.names.parts import is_infrastructure
from engine.names.reading import read_name
from engine.names.rules import character_findings, shape_findings

# Without clear impersonation a name alone earns `caution` at most.
_MAX_UNCLEAR = 45


@cache
def _built_in() -> Lookalikes:
    return Lookalikes(built_in_brands(), lambda word: False)


@lru_cache(maxsize=64)
def _protected(entries: tuple[str, ...]) -> Lookalikes:
    return Lookalikes(protected_brands(entries), lambda word: False)


def name_findings(host: str, protected: Sequence[str] = ()) -> list[Finding]:
    name = read_name(host)
    if not name.parts.label or _built_in().owns(name) or is_infrastructure(host):
        return []
    imitation = (
        _protected(tuple(protected)).strongest(name) if protected else None
    ) or _built_in().strongest(name)
    findings = [imitation.finding] if imitation else []
    findings += [*character_findings(name), *shape_findings(name)]
    return _capped(findings, 100 if imitation and imitation.clear else _MAX_UNCLEAR)


def _capped(findings: Iterable[Finding], room: int) -> list[Finding]:
    kept = []
    for finding in findings:
        kept.append(finding if finding.weight <= room else replace(finding, weight=room))
        room -= kept[-1].weight
    return kept
