"""Findings on a name's characters and shape that need neither brands nor a model."""

import re
from collections.abc import Iterator

from engine.findings import Finding
from engine.names.reading import Name
from engine.names.scripts import script_finding

_LONG_LABEL = 36
_LONG_NAME = 75
_MANY_HYPHENS = 4
_DEEP_LABELS = 6
_FALSE_SUFFIX = re.compile(r"(?:^|\.)[^.]+\.((?:com|gov|org|net|co\.uk|gov\.uk|co\.jp|gouv)-)[^.]+$")


def character_findings(name: Name) -> Iterator[Finding]:
    if "xn--" not in name.host:
        return
    top_level = name.parts.suffix.rpartition(".")[2]
    for label in name.shown:
        if label.startswith("xn--"):
            yield Finding("bad_punycode", 25, f"the label {label!r} is not valid Punycode")
            return
        if not label.isascii() and (finding := script_finding(label, top_level)):
            yield finding
            return


def shape_findings(name: Name) -> Iterator[Finding]:
    text, label = ".".join(name.shown), name.shown[-1]
    if "-" in label and (false_suffix := _FALSE_SUFFIX.search(text)):
        detail = (
            f"'.{false_suffix[1]}' reads like the end of the name, which really is {name.parts.registrable}"
        )
        yield Finding("disguised_suffix", 25, detail)
    if len(label) >= _LONG_LABEL or len(text) >= _LONG_NAME:
        yield Finding(
            "long_name",
            15,
            f"the name is unusually long ({len(text) + 1 + len(name.parts.suffix)} characters)",
        )
    if (hyphens := label.count("-")) >= _MANY_HYPHENS:
        yield Finding("many_hyphens", 15, f"the registered name has {hyphens} hyphens")
    if len(name.shown) >= _DEEP_LABELS:
        yield Finding(
            "deep_subdomains",
            10,
            f"{len(name.shown) - 1} levels of subdomains can push the owner out of sight",
        )
