"""All the reading that `check_text` does. It needs no engine, so a worker process can do it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from engine.links.url import InvalidUrl, parse_url
from engine.links.wrappers import innermost
from engine.text.extract import FoundLink, find_candidates
from engine.text.hidden import find_hidden
from engine.text.invisible import strip_invisible
from engine.text.mail import take_apart
from engine.text.markup import pieces
from engine.text.signals import Hidden
from engine.text.suffixes import names_a_site
from engine.text.written import bare_links, links_with_scheme

MAX_REPORTED_HIDDEN = 50
MAX_CLAIMS = 5

_ENCODED = ("unicode_tags", "variation_selectors", "zero_width_message", "base64_prose")
_SURROGATE = re.compile("[\ud800-\udfff]")
_IMAGE = re.compile(r"!\[.*|<img\b.*", re.I | re.S)
_DECORATION = " *_`'\"<>()[].,:;!…"


@dataclass(slots=True)
class Link:
    defanged: bool = False
    possible: bool = True
    # The hosts that its link texts name.
    claims: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Scan:
    links: dict[str, Link] = field(default_factory=dict)
    hidden: list[dict[str, object]] = field(default_factory=list)
    hidden_count: int = 0
    unread: list[str] = field(default_factory=list)


def scan(text: str) -> Scan:
    parts = take_apart(_SURROGATE.sub("\ufffd", text))
    result = Scan(unread=parts.unread)
    hidden: dict[tuple[str, str], Hidden] = {}
    for body in parts.bodies:
        parsed = pieces(body)
        signals = find_hidden(body, parsed)
        hidden.update(((signal.kind, signal.text), signal) for signal in signals)
        shown = strip_invisible(body)[0]
        _add(result, find_candidates(shown, parsed if shown == body else pieces(shown)))
        decoded = "\n".join(signal.text for signal in signals if signal.kind in _ENCODED)
        _add(result, [link for link, _ in links_with_scheme(decoded)])
    headers, signals = strip_invisible("\n".join(parts.headers))
    hidden.update(((signal.kind, signal.text), signal) for signal in signals)
    _add(result, [link for link, _ in links_with_scheme(headers)])
    # Relays and signers are no links to follow, but a false header must not hide a listed host.
    _add(result, [link._replace(possible=True) for link, _ in bare_links(headers)])
    strongest_first = sorted(hidden.values(), key=lambda signal: signal.strength != "strong")
    result.hidden = [signal.as_json() for signal in strongest_first[:MAX_REPORTED_HIDDEN]]
    result.hidden_count = len(hidden)
    return result


def _add(result: Scan, found: list[FoundLink]) -> None:
    # A link's text that is a bare host, or a shortened copy of its target, is no link of its own.
    labels = {
        f"https://{label}"
        for occurrence in found
        if (label := occurrence.label.strip(_DECORATION)) and ("/" not in label or label in occurrence.url)
    }
    for occurrence in found:
        is_label = occurrence.bare and not occurrence.label and occurrence.url in labels
        link = result.links.setdefault(occurrence.url, Link())
        link.defanged |= occurrence.defanged
        link.possible &= occurrence.possible or is_label
        if occurrence.label and len(link.claims) < MAX_CLAIMS:
            link.claims += (host for host in _named_hosts(occurrence.label) if host not in link.claims)


def _named_hosts(label: str) -> Iterator[str]:
    """A label claims a site if it is one, or spells one out with a scheme or `www`, or is short."""
    label = strip_invisible(_IMAGE.sub("", label))[0].strip(_DECORATION)
    if "." not in label:
        return
    named = [link.url for link, _ in links_with_scheme(label)]
    for link, end in () if named else bare_links(label):
        whole = end - link.offset == len(label)
        is_site = not link.possible or (whole and names_a_site(label.partition("/")[0]))
        if is_site and ("//www." in link.url or len(label.split()) <= 4):
            named.append(link.url)
    for url in named:
        with suppress(InvalidUrl):
            if host := innermost(parse_url(url)).host:
                yield host
