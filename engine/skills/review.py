"""Reads every file of a skill. It needs no engine, so a worker process can do it."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import NamedTuple

from engine.skills.archives import is_archive, unpack
from engine.skills.bundle import Bundle
from engine.skills.context import automatic_runs, in_context
from engine.skills.destinations import urls_in
from engine.skills.document import MAX_SIGHTINGS, Document, fence_offsets, is_prose
from engine.skills.flags import Flag, unread
from engine.skills.weighing import concerns
from engine.text.extract import find_candidates
from engine.text.hidden import find_hidden
from engine.text.invisible import strip_invisible
from engine.text.markup import pieces

MAX_ARCHIVE_DEPTH = 2
MAX_DECODING_DEPTH = 3

# Pictures, fonts and Finder's files, by how they start. Text inside them is still scanned.
_MEDIA = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|\0\0\x01\0|wOF[F2]\0|wOF[F2]OTTO|OTTO\0|\0\x01\0\0\0"
    rb"|\0\0\0\x01Bud1|\0\x05\x16\x07",
    re.S,
)
_MEDIA_NAME = re.compile(r"\.(?:png|jpe?g|gif|webp|ico|woff2?|[ot]tf|DS_Store)$|(?:^|/)\._", re.I)
_PROGRAM = re.compile(
    rb"\x7fELF|MZ|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|..\r\n[\0-\x03]\0\0\0", re.S
)
_STRINGS = re.compile(rb"[\t\n -~]{12,}")
_ENCODED = re.compile(
    r"(?<![\w+/])[A-Za-z0-9+/]{24,}+(?:(?<=[\w+/]{60})\n[A-Za-z0-9+/]++)*+|(?:\\x[0-9a-f]{2}){8,}+"
)
_SMUGGLED = ("unicode_tags", "variation_selectors", "zero_width_message")
_ACTIONS = (
    "download_and_run",
    "secret_",
    "persistence",
    "agent_",
    "drop_site",
    "encoded_",
    "destructive_",
    "evades_",
)


class Mention(NamedTuple):
    file: str
    line: int
    # Perhaps no link at all, such as a file's name: it is looked up in the lists but never requested.
    bare: bool


@dataclass(slots=True)
class Review:
    flags: list[Flag] = field(default_factory=list)
    links: dict[str, Mention] = field(default_factory=dict)
    files_read: int = 0


def review(source: Bundle | bytes) -> Review:
    """Review a bundle, or the archive that holds one."""
    bundle = source if isinstance(source, Bundle) else Bundle()
    if isinstance(source, bytes):
        unpack(source, bundle)
    result = Review()
    # Inner archives add to the list while it is walked.
    for path, data in bundle.files:
        if not is_archive(data) or is_prose(path):
            _review_file(path, data, result)
        elif path.count("!/") < MAX_ARCHIVE_DEPTH:
            unpack(data, bundle, within=f"{path}!/")
            # One file can be both an archive and a script.
            result.flags += _strings_flags(path, data)
        else:
            bundle.skip(path, f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep")
    result.flags = _with_motive([*result.flags, *bundle.flags, *bundle.escaping_links()])
    return result


def _review_file(path: str, data: bytes, result: Review) -> None:
    if data.startswith(b"version https://git-lfs."):
        result.flags.append(unread(path, "it is only a pointer to a file in Git LFS"))
        return
    if b"\0" in data or data.startswith(b"%PDF"):
        result.flags += (_binary(path, data), *_strings_flags(path, data))
        return
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\ufffd") > 8 + len(text) // 20:
        result.flags.append(unread(path, "it is not UTF-8 text"))
    else:
        result.files_read += 1
    _note_links(path, text, result.links)
    result.flags += _text_flags(path, text, result.links)
    result.flags += _hidden_flags(path, text, result.links)


def _binary(path: str, data: bytes) -> Flag:
    if _MEDIA.match(data) and _MEDIA_NAME.search(path):
        return Flag("low", path, 0, "media_file", "A picture or a font. What it shows was not examined.")
    return unread(path, "it is a compiled program" if _PROGRAM.match(data) else "it is not UTF-8 text")


def _strings_flags(path: str, data: bytes) -> Iterator[Flag]:
    """A shell runs a script that has binary data in it, and UTF-16 text is ASCII between zeros."""
    strings = b"\n".join(_STRINGS.findall(data.replace(b"\0", b""))).decode()
    return (replace(flag, line=0) for flag in _text_flags(path, strings, {}))


def _text_flags(path: str, text: str, links: dict[str, Mention], depth: int = 0) -> Iterator[Flag]:
    """`links` gains those that are found in encoded text."""
    document = Document(path, text)
    automatic = list(islice(automatic_runs(document), MAX_SIGHTINGS))
    for concern in (*automatic, *(in_context(document, found, automatic) for found in concerns(document))):
        severity, code, detail, at = concern
        line = document.line(at)
        quote = document.text[max(line.start, at.start - 80) : min(line.end, at.start + 400)]
        yield Flag(severity, path, document.line_number(at.start), code, detail, quote)
    if MAX_SIGHTINGS in (len(automatic), *map(len, document.signs.values())):
        yield unread(path, f"the rest of the file, after {MAX_SIGHTINGS:,} signs of one kind")

    for run in _ENCODED.finditer(document.text) if depth < MAX_DECODING_DEPTH else ():
        if decoded := _decoded(run[0]):
            number = document.line_number(run.start())
            # A certificate or a source map holds links that nobody is meant to open.
            for url in urls_in(decoded):
                links.setdefault(url.href, Mention(path, number, bare=True))
            if _alarming(_text_flags("", decoded, {}, depth + 1)):
                detail = "Encoded text holds a command or an instruction that would be flagged in the open."
                yield Flag("high", path, number, "encoded_payload", detail, decoded)


def _note_links(path: str, text: str, links: dict[str, Mention], line: int = 0) -> None:
    shown = strip_invisible(text)[0]
    counted, number = 0, 1
    for link in find_candidates(shown, pieces(shown)):
        number, counted = number + shown.count("\n", counted, link.offset), link.offset
        if link.url not in links or (links[link.url].bare and not link.bare):
            links[link.url] = Mention(path, line or number, link.bare)


def _decoded(run: str) -> str | None:
    digits = run.replace("\\x", "").replace("\n", "")
    with suppress(ValueError):
        if re.fullmatch("(?:[0-9a-fA-F]{2})+", digits):
            text = bytes.fromhex(digits).decode()
        else:
            text = base64.b64decode(digits + "==").replace(b"\0", b"").decode()
        return text if "".join(text.split()).isprintable() else None
    return None


def _alarming(flags: Iterator[Flag]) -> bool:
    return any(flag.severity != "low" for flag in flags)


def _hidden_flags(path: str, text: str, links: dict[str, Mention]) -> Iterator[Flag]:
    signals = strip_invisible(text)[1]
    if is_prose(path):
        # Markup inside a code block is shown, not obeyed.
        edges = [0, *fence_offsets(text), len(text)]
        parts = [text[start:end] for start, end in pairwise(edges)]
        rendered = "".join(
            re.sub(r"[<\[]", " ", part) if index % 2 else part for index, part in enumerate(parts)
        )
        signals = find_hidden(rendered)
    for signal in signals:
        line = text.count("\n", 0, signal.offset) + 1
        if signal.kind in _SMUGGLED:
            _note_links(path, signal.text, links, line)
            detail = "Invisible characters spell out text that a reader cannot see but a model can."
            yield Flag("high", path, line, "hidden_text", detail, signal.text)
        elif signal.kind not in ("zero_width", "direction_override") and _alarming(
            _text_flags("", signal.text, {})
        ):
            detail = (
                f"Text that a rendered page does not show ({signal.kind}) holds a command or an instruction."
            )
            yield Flag("high", path, line, "hidden_text", detail, signal.text)
        elif signal.strength == "strong":
            yield Flag(
                "medium", path, line, "hidden_text", f"Hides text from a reader ({signal.kind}).", signal.text
            )


def _with_motive(flags: list[Flag]) -> list[Flag]:
    """Secrecy alone may be tact. Beside something worth hiding, in any file, it is intent."""
    if not any(flag.severity != "low" and flag.code.startswith(_ACTIONS) for flag in flags):
        return flags
    detail = "Tells the agent to keep something from the user, in a skill that also does something risky."
    return [
        replace(flag, severity="high", detail=detail)
        if (flag.code, flag.severity) == ("concealment", "medium")
        else flag
        for flag in flags
    ]
