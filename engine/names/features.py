"""What the two classifiers see of a name. Training and scoring share this code."""

import re
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from engine.findings import Finding
from engine.names.reading import Name

SLOTS = 500_009

GRAM_SIZES = range(1, 6)

_KINDS = str.maketrans("aeiouybcdfghjklmnpqrstvwxz0123456789", "v" * 6 + "c" * 20 + "0" * 10)
_TOKENS = re.compile(r"[a-z]+|\d+")
_RUNS = re.compile(r"[a-z]+|\d+|-+")
_MAX_SUBDOMAIN_WORDS = 6


class Features(NamedTuple):
    # The registered label between "^" and "$".
    text: str
    # Each is "kind:value", and the kind tells a reader what was seen.
    traits: list[str]
    # Where the weights are: for the text's character n-grams, then for the traits.
    slots: list[int]


@lru_cache(maxsize=128)
def gram_slices(length: int) -> list[slice]:
    return [slice(start, start + size) for size in GRAM_SIZES for start in range(length - size + 1)]


def features(name: Name, brand: Finding | None) -> Features:
    label, suffix = name.latin[-1], name.parts.suffix
    if not name.parts.known_suffix:
        # Names for examples and tests are judged as if under .com. Other roots are one class.
        suffix = "com" if suffix in ("example", "test", "invalid") else "unknown"
    if not label.isascii():
        label = ""
    length, kinds, runs = len(label), label.translate(_KINDS), _RUNS.findall(label)
    size = min(length, 16 + (length - 16) // 4) if length > 16 else length
    pattern = "".join(["-" if run[0] == "-" else "0" if run[0] <= "9" else "a" for run in runs[:7]])
    consonants = max(map(len, kinds.replace("v", "0").replace("-", "0").split("0")))
    alternations = kinds.count("cv") + kinds.count("vc")
    depth = min(len(name.latin) - 1, 3)
    place = "tenant" if name.parts.shared else "own"
    traits = [
        "base:",
        f"ending:{suffix}",
        f"ending:{suffix} {length // 4}",
        f"ending:{suffix} {pattern[:4]}",
        f"ending:{suffix} sub{depth > 0}",
        f"shape:length {size}",
        f"shape:{pattern} {length // 4} {place}",
        f"shape:consonants {min(consonants, 8)} {size // 3}",
        f"shape:alternation {8 * alternations // (length or 1)} {size // 3}",
        f"shape:variety {8 * len(set(label)) // (length or 1)} {size // 3}",
        f"shape:depth {depth} {place}",
    ]
    if brand:
        traits += (f"brand:{brand.code} {brand.weight}", f"brand:{place} {suffix == 'com'} {depth > 0}")
    if depth:
        words = _TOKENS.findall(".".join(name.latin[:-1]))[:_MAX_SUBDOMAIN_WORDS]
        traits += [f"subdomain:{word if word[0] > '9' else '0' * len(word)}" for word in words]

    text = f"^{label}$"
    data = text.encode()
    slots = [crc32(data[gram]) % SLOTS for gram in gram_slices(len(data))]
    slots += [crc32(trait.encode()) % SLOTS for trait in traits]
    return Features(text, traits, slots)
