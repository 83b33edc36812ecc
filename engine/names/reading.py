"""A host name as a reader sees it."""

from typing import NamedTuple

from engine.names.parts import NameParts, split
from engine.names.scripts import to_latin, to_unicode


class Name(NamedTuple):
    host: str
    parts: NameParts
    # The labels left of the suffix, the registered one last, without a leading "www".
    shown: tuple[str, ...]
    # The same labels with lookalike letters replaced by the Latin ones that they pass for.
    latin: tuple[str, ...]


def read_name(host: str) -> Name:
    parts = split(host)
    labels = (*parts.subdomains, parts.label)
    if labels[0] == "www" and parts.subdomains:
        labels = labels[1:]
    if "xn--" not in host:
        return Name(host, parts, labels, labels)
    shown = tuple(to_unicode(label) or label for label in labels)
    return Name(host, parts, shown, tuple(map(to_latin, shown)))
