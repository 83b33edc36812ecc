"""The names worth imitating: the built-in table, and those that an operator protects."""

from collections.abc import Iterable
from dataclasses import dataclass

from engine.names.parts import DATA, split
from engine.names.scripts import to_latin, to_unicode
from feeds.errors import ConfigError
from feeds.names import InvalidName, normalise

# A protected name shorter than this turns up inside other words by chance.
_MIN_DISTINCTIVE_LENGTH = 6


@dataclass(frozen=True, slots=True)
class Brand:
    name: str
    # Without hyphens, each with whether it means only this brand ("paypal") or not ("apple").
    words: tuple[tuple[str, bool], ...]
    domains: tuple[str, ...]
    # The label as an operator spells it, accents and all.
    protected_label: str = ""

    @property
    def protected(self) -> bool:
        """An operator has few names and can list every domain, so weaker signs count."""
        return bool(self.protected_label)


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
    return [_protected_brand(entry) for entry in entries]


def _protected_brand(entry: str) -> Brand:
    typed = entry.split("://")[-1].partition("/")[0].strip().removeprefix("*.")
    try:
        name = normalise("-".join(typed.split()))
    except InvalidName as error:
        raise ConfigError(f"the protected name {entry!r} is neither a word nor a domain ({error})") from None
    parts = split(name)
    label = parts.label or name.partition(".")[0]
    label = (to_unicode(label) or label).replace("-", "")
    word = to_latin(label)
    domains = (parts.registrable,) if "." in name else ()
    words = ((word, len(word) >= _MIN_DISTINCTIVE_LENGTH),) if word else ()
    return Brand(entry, words, domains, protected_label=label)
