"""Decides whether a host imitates a brand, and says how."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from engine.findings import Finding
from engine.names.brands import Brand
from engine.names.lures import find_lure
from engine.names.reading import Name
from engine.names.spelling import Sighting, Speller

# Country codes that are sold worldwide like generic endings, so a brand is not presumed to hold its name there.
_OPEN_COUNTRY_CODES = frozenset({"cc", "cf", "ga", "gq", "ml", "pw", "su", "tk", "ws"})
_CLASSIC_SUFFIXES = frozenset({"com", "net", "org"})


class Imitation(NamedTuple):
    brand: Brand
    finding: Finding
    # Hard to explain as chance: only such a name can reach `do_not_open`.
    clear: bool


class Lookalikes:
    def __init__(self, brands: Sequence[Brand], is_ordinary: Callable[[str], bool]) -> None:
        self._speller = Speller(brands, is_ordinary)
        self._own_domains = {domain for brand in brands for domain in brand.domains}

    def owns(self, name: Name) -> bool:
        return name.parts.registrable in self._own_domains

    def strongest(self, name: Name) -> Imitation | None:
        if self.owns(name):
            return None
        return max(
            self._imitations(name), key=lambda found: (found.finding.weight, found.clear), default=None
        )

    def _imitations(self, name: Name) -> Iterator[Imitation]:
        for index, label in enumerate(name.latin):
            for sighting in self._speller.sightings(label):
                if found := _judge(name, index, sighting):
                    yield found


def _judge(name: Name, index: int, sighting: Sighting) -> Imitation | None:
    word, spelling, piece = sighting
    brand, label, shown = word.brand, name.latin[index], name.shown[index]
    flat = label.replace("-", "")
    registered = index == len(name.latin) - 1
    whole = piece == flat and (spelling != "typo" or len(piece) <= len(word.text) + 3)
    site = f" ({brand.domains[0]})" if brand.domains and brand.domains[0] != brand.name else ""

    def found(code: str, weight: int, how: str, *, clear: bool = False) -> Imitation:
        return Imitation(brand, Finding(code, weight, how.replace("\0", brand.name + site)), clear)

    if spelling in ("exact", "inside") and piece not in shown.replace("-", ""):
        # Accents on an ordinary word are ordinary spelling in some language.
        if word.distinctive or (whole and len(piece) > 4):
            clear = word.distinctive and spelling == "exact"
            how = f"{shown!r} imitates \0 with lookalike characters"
            return found("brand_homoglyph", 60 if clear else 30, how, clear=clear)
        return None

    # An ordinary word says something only with the lure right beside it.
    rest = label.replace(piece, "-") if piece in label else flat.replace(piece, "-")
    lure = find_lure(rest)
    if not lure and (word.distinctive or (whole and not registered)):
        others = name.latin[:index] + name.latin[index + 1 :]
        lure = (
            None
            if registered and spelling != "homoglyph"
            else find_lure(".".join(others if word.distinctive else others[-1:]))
        )
    beside = f" beside the lure word {lure!r}" if lure else ""

    if spelling == "homoglyph":
        if not (word.distinctive or lure or (whole and registered and len(piece) > 4)):
            return None
        weight = 50 if word.distinctive and lure else 35
        how = f"{piece!r} imitates \0 with lookalike characters{beside}"
        return found("brand_homoglyph", weight, how, clear=word.distinctive)
    if spelling == "typo":
        how = f"{piece!r} is a near miss of \0{beside}"
        if lure:
            return found("brand_typo", 35 if word.distinctive else 15, how, clear=word.distinctive)
        if word.distinctive:
            return found("brand_typo", 25 if registered and (whole or len(word.text) > 7) else 10, how)
        return None

    if spelling == "exact" and (domain := _domain_worn(name, index, brand, piece)):
        how = f"begins like {domain}, a site of \0, but belongs to {name.parts.registrable}"
        return found("brand_domain_prefix", 50 if lure else 35, how, clear=True)
    if whole and registered and not name.parts.shared:
        if word.distinctive and brand.domains and not _may_be_own(name):
            return found(
                "brand_other_suffix", 25, "has the name of \0 under an ending that it is not known to use"
            )
        return None
    if lure:
        clear = word.distinctive and spelling == "exact" and registered
        return found(
            "brand_lure", 35 if clear else 25, f"names \0{beside}, but is not one of its sites", clear=clear
        )
    if word.distinctive:
        return found("brand_mention", 10, "names \0 but is not known to be one of its sites")
    return None


def _may_be_own(name: Name) -> bool:
    """Large brands hold their name in most countries, and no table lists them all."""
    top_level = name.parts.suffix.rpartition(".")[2]
    return top_level in _CLASSIC_SUFFIXES or (len(top_level) == 2 and top_level not in _OPEN_COUNTRY_CODES)


def _domain_worn(name: Name, index: int, brand: Brand, piece: str) -> str | None:
    """The brand's domain, if it is spelt out left of the real suffix: "paypal.com.example.net"."""
    text = "." + ".".join(name.latin[index:]).replace("-", ".") + "."
    for domain in brand.domains:
        if piece in domain.replace("-", "") and f".{domain.replace('-', '.')}." in text:
            return domain
    return None
