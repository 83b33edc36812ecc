"""Rules with wildcards or regular expressions. RE2 runs them, in time linear in the name."""

import re
from typing import Any, Final

from feeds.formats.rules import ADDRESS, EXACT, SUBTREE, Form, Rule, Skip, listed_name

MAX_PATTERN_LENGTH: Final = 4096
MAX_PROGRAM_SIZE: Final = 5000
PATTERN_MEMORY_BYTES: Final = 512 * 1024
_UNUSABLE: Final = "a regular expression that is invalid, too large, or needs backtracking"

LABEL_START: Final = r"(^|\.)"
_LABEL_STARTS: Final = (LABEL_START, r"(\.|^)", r"(?:^|\.)", r"(?:\.|^)", r"^(.+\.)?", r"^(.*\.)?")
_ADDRESS_START: Final = re.compile(r"\.?\d{1,3}[.%]\d{1,3}[.%]\d{1,3}[.%][\d%]*\$?")

# An outline keeps the characters that every match must contain, with _UNKNOWN for all the rest.
_UNKNOWN: Final = "%"
_NOT_ASCII: Final = re.compile(r"[^\x00-\x7f]")
_URL_ONLY: Final = frozenset("/:#&= ")
_TOKEN: Final = re.compile(
    r"\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]|\(\?[^:)>]*[:>]?|\{\d+(?:,\d*)?\}|.", re.S
)


def re2_options() -> Any:
    import re2

    options = re2.Options()
    options.max_mem = PATTERN_MEMORY_BYTES
    options.encoding = re2.Options.Encoding.LATIN1  # Names are ASCII, and this makes smaller programs.
    options.case_sensitive = False
    options.never_capture = True
    options.log_errors = False
    return options


def for_re2(pattern: str) -> bytes:
    """Names are ASCII, so every other character becomes one that no name has.

    Left alone, RE2 would take each of its bytes for a character, and its filter would refuse them.
    """
    return _NOT_ASCII.sub("\x7f", pattern).encode()


def compile_pattern(pattern: str) -> Any:
    import re2

    try:
        compiled = re2.compile(for_re2(pattern), re2_options())
    except re2.error:
        raise Skip(_UNUSABLE) from None
    if compiled.programsize > MAX_PROGRAM_SIZE:
        raise Skip(_UNUSABLE)
    return compiled


def wildcard_pattern(wildcard: str) -> str:
    """`*` stands for any run of characters, dots included."""
    if not re.fullmatch(r"[a-z0-9_.*-]*", wildcard):
        raise Skip("not a valid name")
    return re.sub(r"\*+", ".*", wildcard.replace(".", r"\."))


def pattern_rule(pattern: str, line: str) -> Rule:
    """The rule's target is the domain that every match lies under, so other names never run the pattern."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise Skip(_UNUSABLE)
    start = next((start for start in (*_LABEL_STARTS, "^") if pattern.startswith(start)), "")
    rest = pattern[len(start) :]
    if start and re.fullmatch(r"(?:[A-Za-z0-9_-]++\\\.)*+[A-Za-z][A-Za-z0-9_-]*+\$", rest):
        return listed_name(rest[:-1].replace("\\", "")), Form(EXACT if start == "^" else SUBTREE, text=line)
    compile_pattern(pattern)
    outline = _outline((r"\." if start else "") + rest)
    if not _URL_ONLY.isdisjoint(outline):
        raise Skip("a pattern for URLs, which no name can match")
    if not outline.isascii():
        raise Skip("a pattern with letters outside ASCII: write the name's xn-- form")
    if _ADDRESS_START.fullmatch(outline):
        return "", Form(ADDRESS, text=line, pattern=pattern)
    domain = re.search(r"(?:\.[a-z0-9_-]{1,63}){2,}(?=\$$)", outline[-250:])
    return domain[0][1:] if domain else "", Form(SUBTREE, text=line, pattern=pattern)


def matches_everything(pattern: str) -> bool:
    compiled = compile_pattern(pattern)
    return all(compiled.search(name) for name in (b"example.com", b"www.iana.org", b"0.ru"))


def _outline(pattern: str) -> str:
    if r"\Q" in pattern:
        return _UNKNOWN
    # One entry for each open group: its alternatives, each a list of pieces.
    groups: list[list[list[str]]] = [[[]]]
    for token in _TOKEN.findall(pattern):
        pieces = groups[-1][-1]
        if token[0] == "(":
            groups.append([[]])
        elif token == ")":
            closed = groups.pop()
            groups[-1][-1].append(_either(closed))
        elif token == "|":
            groups[-1].append([])
        elif token in "?*" or (token[0] == "{" and len(token) > 1):
            pieces[-1:] = [_UNKNOWN]
        elif token == "+":
            pieces.append(_UNKNOWN)
        elif token[0] == "\\":
            pieces.append(token[1] if token[1] in "./-_:#&=" else _UNKNOWN)
        else:
            pieces.append(_UNKNOWN if token[0] in ".[" else token.lower())
    return "".join(groups[0][0]) if len(groups[0]) == 1 else _either(groups[0])


def _either(alternatives: list[list[str]]) -> str:
    return _UNKNOWN if any(_URL_ONLY.isdisjoint(pieces) for pieces in alternatives) else "/"
