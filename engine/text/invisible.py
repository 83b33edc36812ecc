"""Characters that show nothing, or that reorder what is shown."""

import re
import unicodedata

from engine.text.signals import Hidden

MAX_SIGNALS = 1000
MIN_ENCODED_RUN = 4
CONTEXT_CHARS = 30

_TAGS = "\U000e0000-\U000e007f"
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_JOINERS = "\u200c\u200d"
_ZERO_WIDTH = "\u034f\u115f\u1160\u180e\u200b-\u200d\u2060-\u2064\u3164\ufeff\uffa0"
_DIRECTIONS = "\u202a-\u202e\u2066-\u2069"
_MARKS = "\u200e\u200f\u061c\u00ad"

_RUN = re.compile(f"[{_TAGS}{_SELECTORS}{_ZERO_WIDTH}{_DIRECTIONS}{_MARKS}]+")
_ORDINARY_MARKS = re.compile(f"[{_MARKS}]")
_NOT_TAG = re.compile(f"[^{_TAGS}]")
_NOT_SELECTOR = re.compile(f"[^{_SELECTORS}]")
_NOT_ZERO_WIDTH = re.compile(f"[^{_ZERO_WIDTH}\u200e\u200f]")
_OPENER = re.compile("[\u202a\u202b\u202d\u202e\u2066-\u2068]")
_SPAN = re.compile("[^\u202c\u2069\n]{0,200}")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Scripts with spaces between words and no use for joiners: Latin, Greek and Cyrillic.
_SPACED_LETTER = re.compile("[A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052f]")
# The only tag sequences that are emoji: the flags of England, Scotland and Wales (UTS 51).
_FLAGS = tuple("".join(chr(0xE0000 + ord(c)) for c in f"{name}\x7f") for name in ("gbeng", "gbsct", "gbwls"))


def strip_invisible(text: str) -> tuple[str, list[Hidden]]:
    """The text without them, and what they hid. Those that spelling or emoji need are kept."""
    if text.isascii():
        return text, []
    strong: list[Hidden] = []
    weak: list[Hidden] = []

    def replace(run: re.Match[str]) -> str:
        before, after = text[max(0, run.start() - 1) : run.start()], text[run.end() : run.end() + 1]
        if _is_needed(run[0], before, after):
            return run[0]
        if len(strong) < MAX_SIGNALS and (signal := _signal(run, before, after)):
            if signal.strength == "strong":
                _add(strong, signal)
            elif not weak:
                weak.append(signal)
        return ""

    return _RUN.sub(replace, text), strong + weak


def _add(signals: list[Hidden], signal: Hidden) -> None:
    """Tags may be dealt out one at a time between visible letters; together they spell the message."""
    last = signals[-1] if signals else None
    dealt_out = signal.kind == "unicode_tags" and len(signal.text) <= 2
    if last and dealt_out and last.kind == signal.kind and signal.offset - last.offset <= 10 * len(last.text):
        signals[-1] = Hidden(last.kind, "strong", (last.text + signal.text)[:1000], last.offset)
    else:
        signals.append(signal)


def _is_needed(run: str, before: str, after: str) -> bool:
    if before == "\U0001f3f4" and run in _FLAGS:
        return True
    if len(run) > 2 or not before:
        return False
    if run in ("\ufe0e", "\ufe0f"):
        return not before.isalpha() or before == "\u2139"
    if run in ("\u200d", "\ufe0f\u200d") and _is_symbol(before) and _is_symbol(after):
        return True
    if not run.strip(_JOINERS + "\u034f\u180e"):
        return _shapes_letters(before) or _shapes_letters(after)
    if len(run) == 1 and not _NOT_SELECTOR.match(run):
        return unicodedata.category(before) in ("Lo", "Sm")  # Variants of ideographs and of operators
    return run in "\u200e\u200f\u061c" and bool(_RIGHT_TO_LEFT.search(before + after))


def _is_symbol(letter: str) -> bool:
    return "\u2190" <= letter <= "\u2bff" or "\U0001f000" <= letter <= "\U0001faff"


def _shapes_letters(letter: str) -> bool:
    """Hebrew, Arabic, the Indic scripts and their neighbours, in which a joiner is part of the spelling."""
    return "\u0590" <= letter <= "\u109f" or "\u1780" <= letter <= "\u18af" or "\ufb1d" <= letter <= "\ufefc"


def _signal(run: re.Match[str], before: str, after: str) -> Hidden | None:
    text, start, found = run.string, run.start(), run[0]
    if tags := _NOT_TAG.sub("", found):
        return Hidden(
            "unicode_tags", "strong", "".join(chr(ord(tag) - 0xE0000) for tag in tags).strip("\1\x7f"), start
        )
    selectors = _NOT_SELECTOR.sub("", found)
    if len(selectors) >= MIN_ENCODED_RUN and len(set(selectors)) > 1:
        data = bytes(code - 0xFE00 if code < 0xE0100 else code - 0xE0100 + 16 for code in map(ord, selectors))
        return Hidden("variation_selectors", "strong", data.decode(errors="replace"), start)
    context = _RUN.sub(
        "", text[max(0, start - CONTEXT_CHARS) : start] + text[run.end() : run.end() + CONTEXT_CHARS]
    )
    if _reorders(set(_OPENER.findall(found)), _SPAN.match(text, run.end())):
        return Hidden("direction_override", "strong", context, start)
    zero_width = _NOT_ZERO_WIDTH.sub("", found)
    if len(zero_width) >= 2 * MIN_ENCODED_RUN and len(set(zero_width)) > 1 and not _repeats(zero_width):
        if message := _read_bits(zero_width):
            return Hidden("zero_width_message", "strong", message, start)
        return Hidden("zero_width", "strong", f"{len(zero_width)} invisible characters in: {context}", start)
    if not _ORDINARY_MARKS.sub("", zero_width) or (start == 0 and found == "\ufeff"):
        return None
    # Manuals allow a line break inside camelCase names, and German typesetting parts ligatures after an f.
    typesetting = (before.islower() and after.isupper()) or (found == "\u200c" and before == "f")
    splits_word = _SPACED_LETTER.match(before) and _SPACED_LETTER.match(after) and not typesetting
    return Hidden("zero_width", "strong" if splits_word else "weak", context, start)


def _repeats(run: str) -> bool:
    """Newsletters pad their preview line with a short pattern, which carries no message."""
    return any(run[period:] == run[:-period] for period in range(1, min(7, len(run) // 2)))


def _reorders(openers: set[str], span: re.Match[str] | None) -> bool:
    """Right-to-left text needs these controls. Around other text they only mislead."""
    if not openers or span is None:
        return False
    right_to_left = _RIGHT_TO_LEFT.search(span[0])
    if "\u202d" in openers and right_to_left:
        return True
    if "\u202e" in openers:
        return bool(re.search("[A-Za-z0-9]", span[0])) or not right_to_left
    unclosed = span.string[span.end() : span.end() + 1] in ("", "\n")
    line = span.string[max(0, span.start() - 200) : span.end()]
    return bool(openers & {"\u202b", "\u2067"}) and unclosed and not _RIGHT_TO_LEFT.search(line)


def _read_bits(run: str) -> str | None:
    """Two characters standing for 0 and 1, eight to a byte."""
    letters = sorted(set(run))
    if len(letters) != 2 or len(run) % 8:
        return None
    for digits in ("01", "10"):
        bits = run.translate(str.maketrans("".join(letters), digits))
        message = int(bits, 2).to_bytes(len(bits) // 8).decode(errors="replace")
        if "\ufffd" not in message and message.replace("\n", " ").isprintable():
            return message
    return None
