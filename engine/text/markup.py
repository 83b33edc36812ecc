"""HTML as a browser tokenises it, with the place of each piece in the text."""

import re
from itertools import chain, pairwise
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
    tokens = tokenize(_NOSCRIPT.sub(r"\1-cript", text))
    found = []
    in_code = False
    for token, following in pairwise(chain(tokens, [None])):
        assert token is not None
        start = line_starts[token.line] + token.col
        end = len(text) if following is None else line_starts[following.line] + following.col
        kind, attributes = token.type, _NO_ATTRIBUTES
        if kind is TokenType.TEXT:
            piece = Piece("code" if in_code else "text", start, end, token.data or "", attributes)
        elif kind is TokenType.START_TAG:
            piece = Piece("open", start, end, token.tag or "", dict(token.attrs or ()) or attributes)
        elif kind is TokenType.END_TAG:
            piece = Piece("close", start, end, token.tag or "", attributes)
        else:
            piece = Piece(
                "doctype" if kind is TokenType.DOCTYPE else "comment",
                start,
                end,
                token.data or "",
                attributes,
            )
        in_code = piece.kind == "open" and piece.data in CODE
        found.append(piece)
    return found
