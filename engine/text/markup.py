"""HTML as a browser tokenises it, with the place of each piece in the text."""

import re
from typing import Literal, NamedTuple

_LINE_END = re.compile(r"\r\n?|\n")
_NOSCRIPT = re.compile(r"(</?no)script", re.I)
_MARKUP = re.compile(r"<[a-z!]|&[#a-z]", re.I)
_NO_ATTRIBUTES: dict[str, str] = {}

VOID = frozenset("area base br col embed hr img input link meta param source track wbr".split())  # noqa: SIM905
CODE = ("script", "style")


class Piece(NamedTuple):
    kind: Literal["open", "close", "text", "code", "comment", "doctype"]
    start: int
    end: int
    # The tag's name, or the text with its character references resolved.
    data: str
    attributes: dict[str, str]


def pieces(text: str) -> list[Piece]:
    """Empty for text that has no markup."""
    if not _MARKUP.search(text):
        return []
    from turbohtml import TokenType, tokenize

    line_starts = [0, 0, *(match.end() for match in _LINE_END.finditer(text))]
    # Mail programs run no scripts, so they show what <noscript> holds. Under another name it is parsed.
    tokens = list(tokenize(_NOSCRIPT.sub(r"\1-cript", text)))
    starts = [line_starts[token.line] + token.col for token in tokens]
    found = []
    in_code = False
    for token, start, end in zip(tokens, starts, [*starts[1:], len(text)], strict=False):
        kind = token.type
        if kind is TokenType.TEXT:
            found.append(Piece("code" if in_code else "text", start, end, token.data or "", _NO_ATTRIBUTES))
        elif kind is TokenType.START_TAG or kind is TokenType.END_TAG:
            name, opens = token.tag or "", kind is TokenType.START_TAG
            in_code = opens and name in CODE
            found.append(Piece("open" if opens else "close", start, end, name, dict(token.attrs or ())))
        else:
            found.append(
                Piece("doctype" if kind is TokenType.DOCTYPE else "comment", start, end, token.data or "", {})
            )
    return found
