"""Every link in plain text, Markdown and HTML, which one message may mix."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress

from engine.links.defang import refang
from engine.links.redirects import meta_refresh
from engine.links.url import IGNORED_BY_BROWSERS, InvalidUrl, Url, parse_url
from engine.text.markup import Piece, pieces
from engine.text.written import FoundLink, bare_links, links_with_scheme

__all__ = ["FoundLink", "find_candidates", "find_links"]

MAX_LABEL_CHARS = 500
MAX_LABEL_PIECES = 200

_LINK_ATTRIBUTES = frozenset(("href", "src", "action", "formaction", "poster", "background", "xlink:href"))
# Their values look like links but only name a vocabulary.
_VOCABULARIES = ("xmlns", "itemtype", "prefix", "profile", "vocab")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_TAG_NAME = re.compile(r"[a-z][a-z0-9-]*(?::[a-z]+)?")
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|[/\\]{2}|h(?:xx|tt)ps?\[", re.I)
_LEADS_NOWHERE = re.compile(
    r"(?:mailto|tel|sms|cid|about):|data:(?:image|font|audio|video)/|https?:/*$"
    r"|javascript:\s*(?:void\s*\(?\s*0?\s*\)?|return false|false)?[\s;]*$",
    re.I,
)
# Opened as a document, an SVG runs scripts and shows forms. Drawn as an image, it cannot.
_DRAWING = re.compile(r"data:image/[^,;]*\+xml", re.I)
_DRAWS_IMAGES = frozenset(("img", "image", "feimage", "use", "source", "video", "input", "link"))
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#x[0-9a-f]{1,6}|[a-z]{2,10});", re.I)
_BRACKETED = r"\[(?P<label>(?:[^\[\]]++|\[[^\[\]]*+\])*+)\]"
_INLINE = re.compile(
    rf"{_BRACKETED}\(\s*+(?P<target><[^<>\n]++>|(?:[^\s()\\]++|\\.|\([^\s()]*+\))++)(?=[\s)])"
)
_DEFINITION = re.compile(r"^ {0,3}\[(?P<name>[^\[\]\n]++)\]:[ \t]*+(?P<target>\S++)", re.M)
_USE = re.compile(r"\[([^\[\]]++)\](?:\[([^\[\]]*+)\]|(?![:(]))")
_MARKDOWN_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
# As in `ssh://me@host`, `url(//host/a)` and `\\host\share`.
_OTHER_HOST = re.compile(r"(?://|\\\\)(?:[^\s/\\@]{1,256}+@)?([\w-]++(?:\.[\w-]++)++)")
_NEVER_PLAIN = re.compile(r"&(?:lt|gt|quot|nbsp|apos|#0?39|#x27|#34|#160);")


def find_links(text: str) -> list[FoundLink]:
    """One for each occurrence, in order."""
    return [link for link in find_candidates(text, pieces(text)) if not link.possible]


def find_candidates(text: str, parsed: list[Piece]) -> list[FoundLink]:
    """Each reader blanks what it has understood. The rest is read as plain text, so nothing is skipped."""
    found: list[FoundLink] = []
    text = _blanked(text, _read_html(text, parsed, found))
    text = _blanked(text, _read_markdown(text, found))
    text = _NEVER_PLAIN.sub(lambda reference: " " * len(reference[0]), text)
    spans = [(piece.start, piece.end) for piece in parsed if piece.kind == "code" and piece.end < len(text)]
    web_links = list(links_with_scheme(text))
    text = _blanked(text, [(link.offset, end) for link, end in web_links])
    written = [link for link, _ in (*web_links, *bare_links(_blanked(text, spans)))]
    found += (link._replace(url=_unescaped(link.url)) for link in written)
    starts = {link.offset for link in written}
    found += (link for link in _other_hosts(text) if link.offset not in starts)
    return sorted(found, key=lambda link: link.offset)


def _other_hosts(text: str) -> Iterator[FoundLink]:
    """Hosts that we cannot follow a link to, but can look up in the lists."""
    for match in _OTHER_HOST.finditer(text):
        yield FoundLink(f"https://{match[1]}", match.start(), bare=True, possible=True)


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in spans:
        if end > done:
            parts += (text[done:start], " " * (end - max(start, done)))
            done = end
    return "".join([*parts, text[done:]])


def _unescaped(url: str) -> str:
    """Only references with their semicolon: `&copy=1` is a parameter."""
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), url) if "&" in url else url


def _target(
    written: str, offset: int, label: str, base: Url | None = None, *, image: bool = False
) -> Iterator[FoundLink]:
    written = written.translate(IGNORED_BY_BROWSERS).strip(_CONTROLS_AND_SPACE)
    if not _ABSOLUTE.match(written):
        if base and written and written[0] != "#":
            with suppress(InvalidUrl):
                yield FoundLink(parse_url(written, base).href, offset, label)
    elif not _LEADS_NOWHERE.match(written) or (not image and _DRAWING.match(written)):
        url = refang(written)
        yield FoundLink("https:" + url if url[0] in "/\\" else url, offset, label, defanged=url != written)


def _read_html(text: str, parsed: list[Piece], found: list[FoundLink]) -> list[tuple[int, int]]:
    understood, base = [], _base(parsed)
    for index, piece in enumerate(parsed):
        if piece.kind == "doctype" and "w3.org/" in text[piece.start : min(piece.end, piece.start + 200)]:
            understood.append((piece.start, min(piece.end, piece.start + 200)))
        elif piece.kind == "text" and "&#" in text[piece.start : piece.end] and ":" in piece.data:
            as_written = {
                _unescaped(link.url) for link, _ in links_with_scheme(text[piece.start : piece.end])
            }
            shown = (link for link, _ in links_with_scheme(piece.data))
            found += (link._replace(offset=piece.start) for link in shown if link.url not in as_written)
        elif piece.kind == "open" and _is_real_tag(piece, text):
            understood.append((piece.start, piece.end))
            label = _anchor_text(parsed, index) if piece.data == "a" else ""
            found += _tag_links(piece, label, base)
    return understood


def _is_real_tag(piece: Piece, text: str) -> bool:
    """`<https://example.com>` and `a <b example.com c>` are tags only to a browser."""
    if not piece.attributes or not _TAG_NAME.fullmatch(piece.data) or text[piece.end - 1] != ">":
        return False
    if piece.data.startswith("data:"):
        return False
    # A repeated attribute is dropped by browsers, but a model reads it.
    written_links = text.count("://", piece.start, piece.end)
    kept_links = sum(value.count("://") for value in piece.attributes.values()) if written_links else 0
    return kept_links >= written_links and not any("." in name for name in piece.attributes)


def _base(parsed: list[Piece]) -> Url | None:
    for piece in parsed:
        if piece.data == "base" and "href" in piece.attributes:
            with suppress(InvalidUrl):
                return parse_url(piece.attributes["href"])
    return None


def _tag_links(piece: Piece, label: str, base: Url | None) -> Iterator[FoundLink]:
    if refresh := meta_refresh(piece):
        yield from _target(refresh[1], piece.start, "", base)
        return
    for name, value in piece.attributes.items():
        if name in _LINK_ATTRIBUTES or (piece.data, name) == ("object", "data"):
            image = name == "background" or (piece.data in _DRAWS_IMAGES and name != "formaction")
            yield from _target(value, piece.start, label, base, image=image)
            if value.startswith("www."):
                yield FoundLink(f"https://{value}", piece.start, label, bare=True)
        elif "//" in value and not name.startswith(_VOCABULARIES):
            web_links = list(links_with_scheme(value))
            others = _other_hosts(_blanked(value, [(link.offset, end) for link, end in web_links]))
            for link in (*(link for link, _ in web_links), *others):
                yield link._replace(offset=piece.start)


def _anchor_text(parsed: list[Piece], index: int) -> str:
    texts = []
    for piece in parsed[index + 1 : index + MAX_LABEL_PIECES]:
        if piece.kind == "text":
            texts.append(piece.data[:MAX_LABEL_CHARS])
        elif piece.data == "a":
            break
    return " ".join("".join(texts).split())[:MAX_LABEL_CHARS]


def _read_markdown(text: str, found: list[FoundLink]) -> list[tuple[int, int]]:
    understood = []
    targets = [(match, [(match["label"], _is_image(match))]) for match in _INLINE.finditer(text)]
    if definitions := list(_DEFINITION.finditer(text)):
        labels: dict[str, list[tuple[str, bool]]] = {}
        for use in _USE.finditer(text):
            labels.setdefault((use[2] or use[1]).casefold(), []).append((use[1], _is_image(use)))
        targets += ((match, labels.pop(match["name"].casefold(), [("", True)])) for match in definitions)
    for match, its_labels in targets:
        written = match["target"].removeprefix("<").removesuffix(">")
        is_prose = match.re is _DEFINITION and "//" not in written[:12] and not _DRAWING.match(written)
        if is_prose or not _ABSOLUTE.match(written):
            continue
        understood.append(match.span("target"))
        rendered = _MARKDOWN_ESCAPE.sub(r"\1", _unescaped(written))
        # A renderer drops an escaping backslash. In the host, a browser given the raw link would not.
        readings = {rendered, written} if re.match(r"\w+://[^/]*\\[.@]", written) else {rendered}
        for label, image in dict.fromkeys(its_labels):
            for reading in sorted(readings):
                found += _target(reading, match.start(), label[:MAX_LABEL_CHARS], image=image)
    return sorted(understood)


def _is_image(link: re.Match[str]) -> bool:
    before = link.string[max(0, link.start() - 2) : link.start()]
    return before.endswith("!") and before != "\\!"
