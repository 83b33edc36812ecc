"""One file's text in a form that patterns can match, and the signs found in it."""

import json
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from functools import cache, cached_property
from itertools import islice
from typing import Any, NamedTuple

import re2

from engine.names.scripts import to_latin
from engine.skills.flags import Severity
from engine.skills.patterns import SIGNS
from engine.text.invisible import strip_invisible

MAX_SIGHTINGS = 2_000
# A statement is cut to this many characters each side of a sign, as a minified file is all one line.
_REACH = 600
_MAX_STATEMENT_LINES = 12
_MAX_QUOTE = 4_000
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst", ".html", ".htm", ".xml")

_BLANKS = re.compile(r"[^\S\n]{2,}|[^\S\n ]")
_FOREIGN_LETTERS = re.compile("[\u0100-\u052f]+")
# The shell reads c""url and c'u'rl as curl.
_SPLIT_WORD = re.compile(r"""(?<=\w)(?:""|''|'(\w{1,3})'|"(\w{1,3})")(?=\w)""")
_NAMED_LINK = re.compile(r"""\b(\w++) ?= ?f?["'`]?(https?://[^\s"'`]{1,300})""")
_JSON_ESCAPE = re.compile(r'\\(?:\\\\n|u00[0-7][0-9a-fA-F]|["\\/nrt])')
_FENCE = re.compile(r"^ ?(```+|~~~+)", re.M)


class Sighting(NamedTuple):
    start: int
    end: int


class Concern(NamedTuple):
    severity: Severity
    code: str
    detail: str
    at: Sighting


@cache
def _matchers() -> list[tuple[str, Any]]:
    options = re2.Options()
    options.encoding, options.case_sensitive, options.never_capture = re2.Options.Encoding.LATIN1, False, True
    options.max_mem, options.log_errors = 32 << 20, False
    sources = {name: f"(?m){pattern}".encode() for name, pattern in SIGNS.items()}
    return [(name, re2.compile(source, options)) for name, source in sources.items()]


class Document:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.is_prose = is_prose(path)
        if path.lower().endswith((".json", ".ipynb")):
            text = _JSON_ESCAPE.sub(_unescaped, text)
        if not text.isascii():
            text = unicodedata.normalize("NFKC", strip_invisible(text)[0]).replace("’", "'")
            text = _FOREIGN_LETTERS.sub(lambda letters: to_latin(letters[0]), text)
        if self.is_prose:
            text = text.replace("**", "")
        self._lines = _SPLIT_WORD.sub(r"\1\2", _BLANKS.sub(" ", text.replace("\r\n", "\n")))
        # Of the same length, so that an offset in one is an offset in the other.
        self.text = self._lines.replace("\\\n", "  ")
        data = self.text.encode("ascii", "replace")
        self.signs: dict[str, list[Sighting]] = defaultdict(list)
        for name, pattern in _matchers():
            if found := [Sighting(*match.span()) for match in islice(pattern.finditer(data), MAX_SIGHTINGS)]:
                self.signs[name] = found

    @cached_property
    def _line_ends(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._lines)]

    @cached_property
    def _fences(self) -> list[int]:
        return fence_offsets(self.text)

    @cached_property
    def _named_links(self) -> dict[str, str]:
        return dict(_NAMED_LINK.findall(self.text))

    def line_number(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    def in_code(self, offset: int) -> bool:
        return not self.is_prose or bisect_left(self._fences, offset) % 2 == 1

    def line(self, sighting: Sighting) -> Sighting:
        first = max(0, sighting.start - _REACH)
        start = self.text.rfind("\n", first, sighting.start) + 1 or first
        end = self.text.find("\n", max(sighting.start, sighting.end - 1), sighting.end + _REACH)
        return Sighting(start, end if end >= 0 else min(len(self.text), sighting.end + _REACH))

    def statement(self, sighting: Sighting) -> Sighting:
        """The sign's line, and the following ones while a bracket opened after the sign stays open."""
        start, end = self.line(sighting)
        for _ in range(_MAX_STATEMENT_LINES):
            written = self.text[sighting.start : end]
            if written.count("(") <= written.count(")") or self.text[end : end + 1] != "\n":
                break
            end = self.line(Sighting(end + 1, end + 1)).end
        return Sighting(start, end)

    def with_values(self, span: Sighting) -> str:
        """The text, followed by the links that were assigned to the names in it."""
        text = self.quote(span)
        names = dict.fromkeys(re.findall(r"\w+", text))
        return " ".join([text, *(self._named_links[name] for name in names if name in self._named_links)])

    def quote(self, span: Sighting) -> str:
        return self.text[span.start : min(span.end, span.start + _MAX_QUOTE)]

    def within(self, name: str, start: int, end: int) -> list[Sighting]:
        found = self.signs[name]
        return found[bisect_left(found, (start, 0)) : bisect_left(found, (end, 0))]

    def near(self, name: str, sighting: Sighting, lines: int) -> list[Sighting]:
        index, reach = self.line_number(sighting.start) - 1, _REACH + 100 * lines
        start = self._line_ends[index - lines - 1] if index > lines else 0
        end = self._line_ends[index + lines] if index + lines < len(self._line_ends) else len(self.text)
        return self.within(name, max(start, sighting.start - reach), min(end, sighting.end + reach))


def _unescaped(escape: re.Match[str]) -> str:
    """A command in a JSON string, as the shell gets it, but on one line so that line numbers hold."""
    meant: str = json.loads(f'"{escape[0]}"')
    return {"\\\n": " ", "\n": " ; "}.get(meant, meant)


def fence_offsets(text: str) -> list[int]:
    """Where Markdown's code blocks open and close, in turn."""
    offsets, opened = [], ""
    for fence in _FENCE.finditer(text):
        if not opened or fence[1].startswith(opened):
            offsets.append(fence.start())
            opened = "" if opened else fence[1]
    return offsets


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)
