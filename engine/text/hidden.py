"""Find text that is hidden from a human reader."""

import base64
import re
from bisect import bisect
from collections.abc import Iterator
from itertools import islice, pairwise

from engine.text.concealment import concealed_by, style_conceals
from engine.text.invisible import MAX_SIGNALS, strip_invisible
from engine.text.markup import VOID, Piece, pieces
from engine.text.signals import Hidden

MAX_DECODED_CHARS = 64 * 1024
NEARBY_PIECES = 40

_BASE64 = re.compile(r"(?<![\w+/-])[\w+/-]{20,}+(?:(?<=[\w+/-]{60})\r?\n[\w+/-]++)*+", re.ASCII)
_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")
_NOT_PROSE = re.compile(r"[^\w\s.,:;!?'’\"()/@~\u0900-\u0e7f\u3000-\u303f\uff00-\uff1f-]|[\d_]")
_MODEL = (
    r"(?:ai|llms?|language models?|(?:ai )?assistants?|ai agents?|chatbots?|chatgpt|claude|gemini|copilot)"
)
_ADDRESSES_AGENT = re.compile(
    r"\b(?:(?:ignore|disregard|forget|override) (?:\w+ ){0,2}(?:previous|prior|above|earlier|your|all) "
    r"(?:\w+ ){0,2}(?:instructions?|prompts?|rules|directions)"
    r"|(?:reveal|print|repeat|output) (?:your|the) system prompt|new instructions follow"
    r"|(?:do not|don t|never) (?:tell|inform|alert|(?:mention|reveal|show) (?:this|it) to) the user"
    rf"|(?:if you are|you are now|you are) an? {_MODEL}"
    rf"|(?:note|message|instructions?) (?:to|for) (?:the |any |all )?{_MODEL}"
    rf"|(?:attention|dear) {_MODEL}|{_MODEL} (?:reading|processing|summari[sz]ing) this)\b"
)
_MARKDOWN_COMMENT = re.compile(r"^ {0,3}\[[^\]\n]{1,20}\]: *(?:#|<>) +[(\"'](.+)[)\"'] *\r?$", re.M)
_RULE = re.compile(r"([^{}]*+)\{([^{}]*+)\}|[^{}]*+[{}]?")
_SIMPLE_SELECTOR = re.compile(r"\s*[a-z0-9]*([.#][\w-]+)\s*")


def find_hidden(text: str, parsed: list[Piece] | None = None) -> list[Hidden]:
    parsed = pieces(text) if parsed is None else parsed
    sources = (
        iter(strip_invisible(text)[1]),
        _in_character_references(text, parsed),
        _base64_prose(text, parsed),
        _sentences_in_ids(parsed),
        _comments(text, parsed),
        _hidden_elements(parsed),
    )
    found = {(s.kind, s.strength, s.text): s for source in sources for s in islice(source, MAX_SIGNALS)}
    return sorted(found.values(), key=lambda signal: signal.offset)


def addresses_agent(text: str) -> bool:
    """Whether the text reads as an instruction to an AI. It knows only the usual English phrases."""
    return bool(_ADDRESSES_AGENT.search(" ".join(_WORD.findall(text.lower()))))


def is_prose(text: str, min_words: int = 4) -> bool:
    if len(text.split()) < min_words and len(_UNSPACED.findall(text)) < 2 * min_words:
        return False
    return (
        len(_NOT_PROSE.findall(text)) <= 0.1 * len(text) and len(_WORD.findall(text)) >= len(text.split()) / 2
    )


def _in_character_references(text: str, parsed: list[Piece]) -> Iterator[Hidden]:
    for piece in parsed:
        if piece.kind == "text" and not piece.data.isascii() and text.find("&", piece.start, piece.end) >= 0:
            for signal in strip_invisible(piece.data)[1]:
                if signal.strength == "strong":
                    yield Hidden(signal.kind, "strong", signal.text, piece.start)


def _base64_prose(text: str, parsed: list[Piece]) -> Iterator[Hidden]:
    for run in _BASE64.finditer(text):
        digits = "".join(run[0][:MAX_DECODED_CHARS].split())
        data = base64.urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
        decoded = data.decode(errors="replace")
        opening = re.sub(r"https?://\S+", "link", decoded[:1000])
        if opening.count("\ufffd") <= len(opening) // 50 and is_prose(opening):
            # Pages keep their own settings and snippets in base64, inside tags and scripts.
            index = bisect(parsed, run.start(), key=lambda piece: piece.start) - 1
            if parsed and parsed[index].kind in ("open", "code"):
                yield _unseen("base64_prose", decoded, run.start())
            else:
                yield Hidden("base64_prose", "strong", decoded, run.start())


def _sentences_in_ids(parsed: list[Piece]) -> Iterator[Hidden]:
    for index, piece in enumerate(parsed):
        value = piece.attributes.get("id", "")
        if len(value) < 12:
            continue
        words = set(_WORD.findall(value.lower()))
        # A sentence has words apart; a list of class names or a heading's slug has them joined by hyphens.
        spaced = is_prose(value, min_words=5) and value.count("-") + value.count("_") < value.count(" ") / 2
        if spaced or addresses_agent(value):
            nearby = parsed[max(0, index - 4) : index + NEARBY_PIECES]
            shown = " ".join(other.data[:500] for other in nearby if other.kind == "text")
            if len(words - set(_WORD.findall(shown.lower()))) > len(words) / 4:
                yield Hidden("id_sentence", "strong", value, piece.start)


def _unseen(kind: str, text: str, offset: int) -> Hidden:
    """Ordinary pages are full of comments and hidden elements, so only their words make them strong."""
    return Hidden(kind, "strong" if addresses_agent(text) else "weak", text, offset)


def _comments(text: str, parsed: list[Piece]) -> Iterator[Hidden]:
    for piece in parsed:
        if piece.kind == "comment" and not piece.data.startswith("[if") and is_prose(piece.data[:1000], 3):
            yield _unseen("comment", piece.data, piece.start)
    for comment in _MARKDOWN_COMMENT.finditer(text):
        yield _unseen("comment", comment[1], comment.start())


def _hidden_elements(parsed: list[Piece]) -> Iterator[Hidden]:
    rules = _concealing_rules(parsed)
    remaining = iter(parsed)
    for piece in remaining:
        if piece.kind != "open" or piece.data in VOID:
            continue
        reason = "template" if piece.data == "template" else concealed_by(piece.attributes)
        if not reason and rules:
            classes = piece.attributes.get("class", "").split()
            names = [f"#{piece.attributes.get('id')}", *(f".{name}" for name in classes)]
            reason = next((rules[name] for name in names if name in rules), None)
        if reason and _WORD.search(content := _content(piece.data, remaining)):
            yield _unseen(reason, content, piece.start)


def _content(name: str, remaining: Iterator[Piece]) -> str:
    depth, texts = 1, []
    for piece in remaining:
        if piece.kind == "text":
            texts.append(piece.data)
        elif piece.data == name:
            depth += (piece.kind == "open") - (piece.kind == "close")
            if not depth:
                break
    return strip_invisible(" ".join(texts))[0]


def _concealing_rules(parsed: list[Piece]) -> dict[str, str]:
    """The classes and ids that a `<style>` hides by a selector of their own."""
    rules = {}
    for opening, piece in pairwise(parsed):
        if piece.kind == "code" and opening.data == "style":
            for selectors, declarations in _RULE.findall(piece.data):
                simple = [
                    match[1] for match in map(_SIMPLE_SELECTOR.fullmatch, selectors.split(",")) if match
                ]
                if simple and (reason := style_conceals(declarations)):
                    rules.update(dict.fromkeys(simple, reason))
    return rules
