"""Everything that a name gives away by itself, with no lists and no network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from engine.findings import DO_NOT_OPEN, Finding
from engine.names.brands import built_in_brands, protected_brands
from engine.names.fingerprints import is_popular
from engine.names.lookalikes import Imitation, Lookalikes
from engine.names.model import model_findings
from engine.names.parts import namer
from engine.names.reading import Name, read_name
from engine.names.rules import character_findings, shape_findings

# Without clear impersonation, a name alone earns `caution` at most.
_MAX_UNCLEAR = DO_NOT_OPEN - 5


@cache
def _built_in() -> Lookalikes:
    return Lookalikes(built_in_brands())


@lru_cache(maxsize=64)
def _protected(entries: tuple[str, ...]) -> Lookalikes:
    return Lookalikes(protected_brands(entries))


def name_findings(host: str, protected: Sequence[str] = ()) -> list[Finding]:
    """Judge a host in normal form. `protected` holds the operator's own names."""
    name = read_name(host)
    if not name.parts.label or _built_in().owns(name):
        return []
    own = _protected(tuple(protected)) if protected else None
    if own and own.owns(name):
        return []

    popular = is_popular(host)
    brand = _brand_imitated(name, popular)
    imitations = [found for found in (own and own.strongest(name), brand) if found]
    imitation = max(imitations, key=lambda found: found.finding.weight, default=None)

    findings = [imitation.finding] if imitation else []
    findings += character_findings(name)
    named_by = namer(host)
    if not (popular or name.parts.vetted or named_by in ("provider", "local network")):
        by_hand = named_by == "registrant"
        findings += model_findings(name, imitation.finding if imitation else None, by_hand=by_hand)
        findings += shape_findings(name) if by_hand else ()
    return _capped(findings, 100 if imitation and imitation.clear else _MAX_UNCLEAR)


def _brand_imitated(name: Name, popular: bool) -> Imitation | None:
    found = _built_in().strongest(name)
    # A scam can be much visited too, so popularity does not excuse a disguise.
    disguised = found and found.clear and found.finding.code in ("brand_homoglyph", "brand_domain_prefix")
    return found if disguised or not popular else None


def _capped(findings: Iterable[Finding], room: int) -> list[Finding]:
    """Trim the last weights, so that the reasons shown always add up to the score."""
    kept = []
    for finding in findings:
        kept.append(finding if finding.weight <= room else replace(finding, weight=room))
        room -= kept[-1].weight
    return kept
