"""The names worth imitating: the built-in table, and those that an operator protects."""

from collections.abc import Iterable
from dataclasses import dataclass

from engine.names.parts import DATA, split
from engine.names.scripts import to_latin, to_unicode
from feeds.names import normalise

# A protected name shorter than this turns up inside other words by chance.
_MIN_DISTINCTIVE_LENGTH = 6


@dataclass(frozen=True, slots=True)
class Brand:
    name: str
    # Without hyphens, each with whether it means only this brand ("paypal") or not ("apple").
    words: tuple[tuple[str, bool], ...]
    domains: tuple[str, ...]


def built_in_brands() -> list[Brand]:
    brands = []
    for line in (DATA / "brands.tsv").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            name, words, domains = line.split("\t")
            marked = tuple((word.lstrip("~"), not word.startswith("~")) for word in words.split())
            brands.append(Brand(name, marked, tuple(domains.split())))
    return brands


def protected_brands(entries: Iterable[str]) -> list[Brand]:
    """Each entry is a word ("acme", "Acme Bank") or a domain of the operator's own ("acme.com")."""
    brands = []
    for entry in entries:
        name = normalise("-".join(entry.split()))
        label, domains = name, tuple[str, ...]()
        if "." in name:
            parts = split(name)
            label, domains = parts.label or name.partition(".")[0], (parts.registrable,)
        word = to_latin(to_unicode(label) or label).replace("-", "")
        brands.append(Brand(entry, ((word, len(word) >= _MIN_DISTINCTIVE_LENGTH),), domains))
    return brands
