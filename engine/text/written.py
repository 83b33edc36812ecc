"""Links as they are written in running text: where each starts and where it ends."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engine.links.defang import DOT, SCHEME, refang
from engine.text.suffixes import Likelihood, likelihood


class FoundLink(NamedTuple):
    url: str
    offset: int
    label: str = ""
    defanged: bool = False
    bare: bool = False  # written with no scheme
    possible: bool = False  # more likely a file, a version or code, such as `setup.py`


# Scripts that put no space between a link and the next word: Thai, Chinese, Japanese and Korean.
_UNSPACED = "\u0e00-\u0eff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ENDS = (
    r"\s\0-\x1f<>`|"
    "«»¡¿\u060c\u061b\u061f\u06d4\u0964\u0965\u2014\u2018\u201c-\u201e\u2022\u2026\u2039\u203a"
    "\u3001\u3002\u3008-\u301f\u30fb\uff01\uff08\uff09\uff0c\uff1a-\uff1f\uff3b\uff3d\uff5b-\uff5d"
)
_EMOJI = "\u2190-\u2bff\U0001f000-\U0001faff"
_NOT_IN_NAMES = rf"{_ENDS}!-,./:-@\[-^{{-~\u2013\u2019"

# A class with these wide ranges takes milliseconds to compile, and far longer if it ignores case. So the
# patterns use each sparingly, and ignore case only where it matters.
_IS_UNSPACED = f"[{_UNSPACED}]"
# After an ASCII letter or digit, such a word belongs to the sentence unless the link plainly goes on.
_WORD = rf"(?:(?<![A-Za-z0-9])|(?=[^\W\0-\x7f]{{1,200}}+[/=&_%?#@.-][\w/])){_IS_UNSPACED}++"
_DOT = f"(?i:{DOT})"
_USERINFO = r"(?:[^\s/\\?#<>()\[\]\"@,]{0,256}+[)\]\",]?@){0,4}+"
_HOST = (
    rf"(?:\[[0-9a-fA-F:.]{{2,45}}\]|(?:[^{_NOT_IN_NAMES}{_UNSPACED}]++|[.%]|{_WORD}|{_DOT}|\[:\](?=\d))++)"
)
_WIDE_DOT_HOST = r"[A-Za-z0-9-]{1,63}+(?:[。．｡][A-Za-z0-9-]++)++"
_PLAIN = rf"""[^{_ENDS}{_UNSPACED}()\[\]{{}}"',;]++|{_WORD}|[,;](?!https?://)|'(?![,;:)\]}}])(?=\S)"""
_INSIDE = r"""[^\s<>`()\[\]{}"]"""
_GROUP = rf"{_INSIDE}++|\({_INSIDE}*+\)|\[{_INSIDE}*+\]|\{{{_INSIDE}*+\}}"
_NESTED = rf"""\((?:{_GROUP})*+\)|\[(?:{_GROUP})*+\]|\{{(?:{_GROUP}|")*+\}}"""
_QUOTED = r"""(?<=[_=])(?:"[\w%+-]++"|'[\w-]++')"""
_TAIL = rf"(?::\d++)?(?:(?:[/\\?#]|\[/\])(?:{_QUOTED}|{_PLAIN}|{_NESTED})*+)?"

_WITH_SCHEME = re.compile(
    rf"(?=[hfjdsmvHFJDSMV])(?:(?i:{SCHEME}|https?:(?=[/\\]))[/\\]*+{_USERINFO}(?:{_WIDE_DOT_HOST}|{_HOST}){_TAIL}"
    r"|(?i:(?<![a-z])(?:(?:file|smb)://|search-ms:|ms-msdt:|(?:java|vb)script:(?=[\w.]{1,40}\()"
    rf"|(?:data:text/html|(?<![^\s<])data:image/svg\+xml)(?=[;,])))(?:{_INSIDE}++|{_NESTED})++)"
)
_LETTER = rf"[^{_NOT_IN_NAMES}{_UNSPACED}{_EMOJI}_-]"
_LABEL = rf"(?:[_-]*+{_LETTER}++)++"
_BARE = re.compile(
    rf"(?<!{_LETTER})(?<![@/\\$%])(?<!{_LETTER}[._-])(?P<slashes>(?<![:])//)?(?![_-])"
    rf"(?P<host>(?:{_LABEL}|(?<!\S){_IS_UNSPACED}{{1,20}}+)(?:(?:\.|{_DOT})(?![_-]){_LABEL})++)"
    rf"(?![\w+.-]{{0,64}}+@)(?P<tail>(?:\[:\]\d++)?{_TAIL})"
)
# Only words with a dot inside can be links. Finding those first is many times faster than trying every word.
_DOTTED_WORD = re.compile(
    rf"(?<!\S)(?:[^\s.\[({{]*+(?:(?=\S){DOT}|[.\[({{])(?=\S)|\S++(?= [\[({{])(?:{DOT}))(?:{DOT}|\S)*+", re.I
)
_IN_JSON = re.compile(r"https?:\\+(?:/|u002f)", re.I)
_JSON_ESCAPE = re.compile(r"\\++(?:/|u(00[2-7][0-9a-f]))", re.I)
_TRAILING = ".,:;!?*~_\\’"


def links_with_scheme(text: str) -> Iterator[tuple[FoundLink, int]]:
    """Each link, and where it ends."""
    for match in _WITH_SCHEME.finditer(text):
        written = _trimmed(match[0], text[match.start() - 1 : match.start()])
        plain = _JSON_ESCAPE.sub(_json_letter, written) if _IN_JSON.match(written) else written
        url = refang(plain)
        if not url.endswith(":") and not re.match(r"\w+:[/\\]*(?:[.%]|$)", url):
            yield FoundLink(url, match.start(), defanged=url != plain), match.start() + len(written)


def bare_links(text: str) -> Iterator[tuple[FoundLink, int]]:
    for word in _DOTTED_WORD.finditer(text):
        for match in _BARE.finditer(text, word.start(), word.end()):
            written = _trimmed(match[0], text[match.start() - 1 : match.start()])
            host = refang(match["host"])
            defanged = host != match["host"] and "\\" not in match["host"]
            tail = written[match.start("tail") - match.start() :]
            follows = text[match.end() : match.end() + 1]
            likely = likelihood(host, tail, follows, marked=defanged or bool(match["slashes"]))
            if likely is not Likelihood.NO:
                url = "https://" + refang(written).removeprefix("//")
                link = FoundLink(url, match.start(), "", defanged, True, likely is Likelihood.POSSIBLE)
                yield link, match.start() + len(written)


def _json_letter(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else "/"


def _trimmed(link: str, before: str) -> str:
    """Closing punctuation belongs to the sentence. A final `_` may end an id, unless it closes emphasis."""
    has_path = "/" in link.partition("//")[2] or ("//" not in link and "/" in link)
    link = link.rstrip(_TRAILING.replace("_", "") if has_path and before != "_" else _TRAILING)
    return link.rstrip("'" + _TRAILING) if link.endswith("'") and link.count("'") % 2 else link
