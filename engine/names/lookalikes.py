"""Decides whether a host imitates a brand, and says how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from engine.findings import Finding
from engine.names.brands import Brand
from engine.names.lures import find_lure
from engine.names.parts import namer
from engine.names.reading import Name
from engine.names.spelling import Sighting, Speller

# Country codes that are sold worldwide like generic endings: a brand is not presumed to hold its name there.
_OPEN_COUNTRY_CODES = frozenset({"cc", "cf", "ga", "gq", "ml", "pw", "su", "tk", "ws"})
_USUAL_SUFFIXES = frozenset({"com", "net", "org", "cat", "jobs"})
# A shorter word has too many innocent twins, and a longer one stands out even among other words.
_MIN_DISGUISED_WORD = 5
_LONG_WORD = 8


class Imitation(NamedTuple):
    brand: Brand
    finding: Finding
    # Hard to explain as chance. Only such a name can reach `do_not_open`.
    clear: bool


class Lookalikes:
    def __init__(self, brands: Sequence[Brand]) -> None:
        self._speller = Speller(brands)
        self._own_domains = {domain for brand in brands for domain in brand.domains}

    def owns(self, name: Name) -> bool:
        return name.parts.registrable in self._own_domains

    def strongest(self, name: Name) -> Imitation | None:
        if self.owns(name) or name.parts.vetted:
            return None
        imitations = [
            imitation
            for index, label in enumerate(name.latin)
            for sighting in self._speller.sightings(label)
            if (imitation := _Case(name, index, sighting).judge())
        ]
        if not imitations:
            return None
        best = max(imitations, key=lambda found: (found.finding.weight, found.clear))
        # Delivery networks repeat their customers' names: "www.paypal.com.edgekey.net".
        repeated = not best.clear or best.finding.code == "brand_domain_prefix"
        return None if repeated and namer(name.host) == "provider" else best


@dataclass(slots=True)
class _Case:
    """One sighting of a brand's word, in label number `index` of a name."""

    name: Name
    index: int
    sighting: Sighting

    @property
    def registered(self) -> bool:
        return self.index == len(self.name.latin) - 1

    @property
    def whole(self) -> bool:
        return self.sighting.piece == self.name.latin[self.index].replace("-", "")

    def judge(self) -> Imitation | None:
        word, spelling, piece = self.sighting
        if spelling == "homoglyph":
            return self._ascii_homoglyph()
        if spelling in ("typo", "loose"):
            return self._typo()
        shown = self.name.shown[self.index].replace("-", "")
        if piece not in shown and not (word.brand.protected and word.brand.protected_label in shown):
            return self._unicode_homoglyph()
        return self._spelt_right()

    def _unicode_homoglyph(self) -> Imitation | None:
        word, spelling, piece = self.sighting
        # Accents on an ordinary word are ordinary spelling in some language.
        if not word.distinctive and not (self.whole and len(piece) >= _MIN_DISGUISED_WORD):
            return None
        shown = self.name.shown[self.index]
        clear = spelling == "exact" and (word.distinctive or max(shown) >= "\u0370")
        detail = f"{shown!r} imitates {self._brand()} with lookalike characters"
        return self._found("brand_homoglyph", 60 if clear else 30, detail, clear)

    def _ascii_homoglyph(self) -> Imitation | None:
        word, _, piece = self.sighting
        lure = self._lure()
        alone = self.whole and self.registered and (len(piece) >= _MIN_DISGUISED_WORD or word.brand.protected)
        if not (word.distinctive or lure or alone):
            return None
        detail = f"{piece!r} imitates {self._brand()} with lookalike characters{_beside(lure)}"
        return self._found(
            "brand_homoglyph", 50 if word.distinctive and lure else 35, detail, word.distinctive
        )

    def _typo(self) -> Imitation | None:
        word, spelling, piece = self.sighting
        lure, close = self._lure(), spelling == "typo" and word.distinctive
        detail = f"{piece!r} is a near miss of {self._brand()}{_beside(lure)}"
        if lure:
            return self._found("brand_typo", 35 if close else 15, detail, close)
        if close and self.registered and (self.whole or len(word.text) >= _LONG_WORD):
            return self._found("brand_typo", 25, detail)
        return self._found("brand_typo", 10, detail) if word.distinctive else None

    def _spelt_right(self) -> Imitation | None:
        word, spelling, _ = self.sighting
        brand, parts, lure = word.brand, self.name.parts, self._lure()
        if spelling == "exact" and (domain := self._domain_worn()):
            detail = f"reads like {domain}, a site of {brand.name}, but belongs to {parts.registrable}"
            return self._found("brand_domain_prefix", 50 if lure else 35, detail, clear=True)
        if self.whole and self.registered and not parts.shared:
            foreign = brand.protected or (word.distinctive and not _brands_usually_hold(parts.suffix))
            detail = f"has the name of {self._brand()} under an ending that it is not known to use"
            return self._found("brand_other_suffix", 25, detail) if foreign and brand.domains else None
        stranger = "but is not known to be one of its sites"
        if lure:
            clear = word.distinctive and spelling == "exact" and self.registered
            detail = f"names {self._brand()}{_beside(lure)}, {stranger}"
            return self._found("brand_lure", 35 if clear else 25, detail, clear)
        if word.distinctive:
            squats = brand.protected and brand.domains and spelling == "exact" and self.registered
            return self._found("brand_mention", 25 if squats else 10, f"names {self._brand()} {stranger}")
        return None

    def _lure(self) -> str | None:
        word, spelling, piece = self.sighting
        labels = list(self.name.latin)
        label = labels.pop(self.index)
        if lure := find_lure((label if piece in label else label.replace("-", "")).replace(piece, "-")):
            return lure
        if self.registered:
            # "login" is the commonest of subdomains, so it counts only against a disguised word.
            return find_lure(".".join(labels)) if spelling == "homoglyph" else None
        if word.distinctive:
            return find_lure(".".join(labels))
        return find_lure(labels[-1]) if self.whole else None

    def _domain_worn(self) -> str | None:
        """The brand's domain, if it is spelt out left of the real suffix: "paypal.com.example.net"."""
        text = "." + ".".join(self.name.latin[self.index :]).replace("-", ".") + "."
        for domain in self.sighting.word.brand.domains:
            if self.sighting.piece in domain.replace("-", "") and f".{domain.replace('-', '.')}." in text:
                return domain
        return None

    def _brand(self) -> str:
        brand = self.sighting.word.brand
        return brand.name if brand.protected else f"{brand.name} ({brand.domains[0]})"

    def _found(self, code: str, weight: int, detail: str, clear: bool = False) -> Imitation:
        return Imitation(self.sighting.word.brand, Finding(code, weight, detail), clear)


def _beside(lure: str | None) -> str:
    return f" beside the lure word {lure!r}" if lure else ""


def _brands_usually_hold(suffix: str) -> bool:
    """Large brands register their name in most countries, and no table lists them all."""
    top_level = suffix.rpartition(".")[2]
    return top_level in _USUAL_SUFFIXES or (len(top_level) == 2 and top_level not in _OPEN_COUNTRY_CODES)
