"""Two linear classifiers on hashed features. Being sums, they can say which parts of a name counted."""

import struct
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import cast

from engine.findings import Finding
from engine.names.features import Features, features, gram_slices
from engine.names.parts import DATA
from engine.names.randomness import Judge
from engine.names.reading import Name

PHISHING_FILE = DATA / "phishing.bin"
GENERATED_FILE = DATA / "generated.bin"
JUDGE_FILE = DATA / "randomness.bin"
UNITS_PER_LOGIT = 36

_THRESHOLD = struct.Struct("<i")
_MIN_WORTH_NAMING = UNITS_PER_LOGIT // 2
_MAX_CAUSES = 3


class Classifier:
    def __init__(self, threshold: int, weights: bytes) -> None:
        self._threshold = threshold
        self._weights = array("b", weights)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Classifier":
        return cls(_THRESHOLD.unpack_from(data)[0], data[_THRESHOLD.size :])

    def to_bytes(self) -> bytes:
        return _THRESHOLD.pack(self._threshold) + self._weights.tobytes()

    def contributions(self, slots: list[int]) -> tuple[int, ...]:
        return cast(tuple[int, ...], itemgetter(*slots)(self._weights))

    def evidence(self, slots: list[int]) -> tuple[int, ...]:
        """The contributions if the name is flagged, and otherwise nothing."""
        contributions = self.contributions(slots)
        return contributions if sum(contributions) > self._threshold else ()


def _unpacked(path: Path) -> bytes:
    return zlib.decompress(path.read_bytes())


@cache
def _classifiers() -> tuple[Classifier, Classifier]:
    return Classifier.from_bytes(_unpacked(PHISHING_FILE)), Classifier.from_bytes(_unpacked(GENERATED_FILE))


@cache
def _judge() -> Judge:
    return Judge(_unpacked(JUDGE_FILE))


def _looks_generated(seen: Features, screen: Classifier) -> bool:
    """The linear model clears most names, and only the rest pay for the network."""
    evidence = screen.evidence(seen.slots)
    return bool(evidence) and _judge().margin(seen, evidence) > 0


def model_findings(name: Name, brand: Finding | None, *, by_hand: bool) -> Iterator[Finding]:
    """`by_hand`: people usually choose the names under this suffix, so a generated one stands out."""
    phishing, generated = _classifiers()
    seen = features(name, brand)
    # The classifier knows nothing of other alphabets, or of words with their accents taken off.
    if by_hand and name.shown[-1].isascii() and _looks_generated(seen, generated):
        yield Finding("generated_name", 30, f"{name.shown[-1]!r} looks machine-generated, not made of words")
    elif evidence := phishing.evidence(seen.slots):
        causes = _causes(name, seen, evidence)
        yield Finding("phishing_pattern", 25, f"resembles known phishing names in {causes}")


def _causes(name: Name, seen: Features, contributions: tuple[int, ...]) -> str:
    gram_count = len(contributions) - len(seen.traits)
    totals: dict[str, int] = defaultdict(int, wording=sum(contributions[:gram_count]))
    for trait, weight in zip(seen.traits, contributions[gram_count:], strict=True):
        totals[trait.partition(":")[0]] += weight
    phrases = {
        "wording": f"its wording ({_strongest_stretch(seen.text, contributions)!r})",
        "ending": f"its ending (.{name.parts.suffix})",
        "shape": "its length and mix of characters",
        "brand": "its use of a brand's name",
        "subdomain": f"its subdomain ({'.'.join(name.shown[:-1])!r})",
    }
    first, *others = sorted(phrases, key=lambda kind: -totals[kind])[:_MAX_CAUSES]
    return ", ".join(
        phrases[kind] for kind in (first, *others) if kind == first or totals[kind] >= _MIN_WORTH_NAMING
    )


@lru_cache(maxsize=128)
def _gram_middles(length: int) -> list[int]:
    return [(gram.start + gram.stop) // 2 for gram in gram_slices(length)]


def _strongest_stretch(text: str, contributions: tuple[int, ...]) -> str:
    """The run of characters whose n-grams add most, widened to the whole words that it touches."""
    from_offset = [0] * len(text)
    for middle, weight in zip(_gram_middles(len(text)), contributions, strict=False):
        from_offset[middle] += weight
    best, total, start = (0, 0, len(text)), 0, 0
    for offset, weight in enumerate(from_offset):
        if total <= 0:
            total, start = 0, offset
        total += weight
        if total >= best[0]:
            best = total, start, offset + 1
    _, start, end = best
    words = text[:start].rpartition("-")[2] + text[start:end] + text[end:].partition("-")[0]
    return words.strip("^$-")
