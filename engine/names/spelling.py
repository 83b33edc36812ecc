"""Finds a brand's word in a label: spelt right, in lookalike characters, or mistyped."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

import ahocorasick
from rapidfuzz.distance import OSA

from engine.names.brands import Brand
from engine.names.fingerprints import is_ordinary_word
from engine.names.lures import word_edges

Spelling = Literal["exact", "inside", "homoglyph", "typo", "loose"]

_SAME_SHAPE = str.maketrans("01i3457", "olleast")
_MIN_HOMOGLYPH_LENGTH = 4
_MIN_TYPO_LENGTH = 6
_MIN_TWO_TYPOS_LENGTH = 10
_MIN_THREE_TYPOS_LENGTH = 14
# A brand's word may span this many hyphenated parts: "bank-of-america".
_MAX_SEGMENTS = 3


class Word(NamedTuple):
    text: str
    shape: str
    distinctive: bool
    brand: Brand


class Sighting(NamedTuple):
    word: Word
    spelling: Spelling
    # The part of the label that stands for the word, without hyphens.
    piece: str


def shape(text: str) -> str:
    """One form for all ASCII spellings that look alike: "paypa1", "arnazon", "vvellsfargo"."""
    return text.translate(_SAME_SHAPE).replace("rn", "m").replace("vv", "w")


class Speller:
    def __init__(self, brands: Iterable[Brand]) -> None:
        self._by_shape: dict[str, list[Word]] = defaultdict(list)
        self._by_key: dict[str, list[Word]] = defaultdict(list)
        self._inner = ahocorasick.Automaton()
        for brand in brands:
            for text, distinctive in brand.words:
                word = Word(text, shape(text), distinctive, brand)
                self._by_shape[word.shape].append(word)
                if distinctive:
                    self._inner.add_word(word.shape, word)
                if len(text) >= _MIN_TYPO_LENGTH:
                    for key in {*_keys(word.shape), word.shape[:2] + word.shape[3:4]}:
                        self._by_key[key].append(word)
        self._inner.make_automaton()

    def sightings(self, label: str) -> Iterator[Sighting]:
        segments = label.replace("_", "-").split("-")
        flat = "".join(segments)
        for piece in _pieces(flat, segments):
            form = shape(piece)
            for word in self._by_shape.get(form, ()):
                if piece == word.text:
                    yield Sighting(word, "exact", piece)
                elif len(word.text) >= _MIN_HOMOGLYPH_LENGTH and not is_ordinary_word(piece):
                    yield Sighting(word, "homoglyph", piece)
            if len(piece) >= _MIN_TYPO_LENGTH - 1 and form not in self._by_shape:
                yield from self._typos(piece, form)
        if len(self._inner):
            form = shape(flat)
            for last, word in self._inner.iter(form):
                if word.text in flat:
                    yield Sighting(word, "inside", word.text)
                elif len(word.text) > _MIN_TYPO_LENGTH:
                    start = last + 1 - len(word.shape)
                    yield Sighting(word, "typo", flat[start : last + 1] if len(form) == len(flat) else flat)

    def _typos(self, piece: str, form: str) -> Iterator[Sighting]:
        for word in [word for key in _keys(form) for word in self._by_key.get(key, ())]:
            length = len(word.text)
            slips = 1 + (length >= _MIN_TWO_TYPOS_LENGTH) + (length >= _MIN_THREE_TYPOS_LENGTH)
            distance = OSA.distance(form, word.shape, score_cutoff=slips)
            if distance <= slips and not is_ordinary_word(piece):
                # Among hundreds of brands, many honest names are a slip or two from one of them.
                close = length >= 4 + 4 * distance or (distance == 1 and form[0] == word.shape[0])
                yield Sighting(word, "typo" if close or word.brand.protected else "loose", piece)


def _keys(form: str) -> tuple[str, ...]:
    """A few slips seldom change the start, the middle and the end of a word all at once."""
    return form[:3], "-" + form[3:6], "$" + form[-3:]


def _pieces(flat: str, segments: list[str]) -> Iterable[str]:
    """The stretches of a label that could be one word: between hyphens, lure words and digits."""
    edges = sorted({0, *accumulate(map(len, segments)), *word_edges(flat)})
    pieces = {flat: None}
    for index, start in enumerate(edges):
        for end in edges[index + 1 : index + 1 + _MAX_SEGMENTS]:
            piece = flat[start:end]
            pieces[piece] = pieces[piece.strip("0123456789")] = None
    return pieces
