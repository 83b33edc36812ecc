"""Numbers that describe each block, for the scorer. All but one hold for any language."""

import re

import numpy as np
from numpy.typing import NDArray

from engine.web.html.blocks import HEADINGS, Layout
from engine.web.html.marks import BITS

Vector = NDArray[np.float64]
Indexes = NDArray[np.intp]

_KINDS = {"p": 1, "li": 2, "td": 3, "th": 3, "dd": 4, "dt": 4, "pre": 5, "h1": 6, "h2": 7}
_KINDS |= dict.fromkeys(HEADINGS - {"h1", "h2"}, 8)
_LANDMARKS = ("main", "article", "nav", "aside", "footer", "header", "form", "table", "li")
_MARK_ROWS = {name: row for row, name in enumerate([*BITS, *(f"<{tag}>" for tag in _LANDMARKS)])}
_LANDMARK_BITS = {tag: 1 << _MARK_ROWS[f"<{tag}>"] for tag in _LANDMARKS}
_SENTENCE_ENDS = frozenset('.!?:。！？।؟"”)')
_STOCK_PHRASE = re.compile(
    r"©|cookie|subscri|newsletter|sign (?:up|in)|log ?in|rights reserved|privacy|read (?:more|next)|related|"
    r"share|follow us|comments?\b|advertis|affiliate|click here|contact us|learn more|you m\w+ (?:also|like)|"
    r"posted|updated|min read|photo|image|getty|about the author|table of contents|javascript"
)
_WINDOWS = (1, 3, 10)
_ANCESTOR_LEVELS = 3
_ANCESTOR_SHARES = (0.04, 0.2, 0.5)


class Features:
    def __init__(self, layout: Layout, title: str) -> None:
        self._layout = layout
        self._title_words = set(title.lower().split())
        blocks, boxes = layout.blocks, layout.boxes
        self.chars: Vector = np.array([len(block.text) for block in blocks], float)
        self.linked: Vector = np.array([block.link_chars for block in blocks], float)
        self._plain = np.maximum(self.chars - self.linked, 0)
        self._box = np.array([block.box for block in blocks])
        self._start = np.array([box.start for box in boxes])
        self._end = np.array([box.end for box in boxes])
        self._share = self._per_box(self._plain + 1) / (self._plain + 1).sum()
        self._shape = np.unique([boxes[block.box].shape for block in blocks], return_inverse=True)[1]
        self._ancestors = self._find_ancestors()
        self._marks = self._enclosing_marks()

    def columns(self) -> Vector:
        """One row a feature, one column a block. Any change here needs the scorer trained again."""
        chars, linked, plain = self.chars, self.linked, self._plain
        own = self._own_columns()
        ones = np.ones_like(chars)
        prose = plain * (chars > 80)
        total_prose = prose.sum() + 1
        columns = [*own, chars, linked / chars, ones * total_prose, ones * linked.sum() / chars.sum()]
        columns += [np.cumsum(ones) / len(ones), np.cumsum(prose) / total_prose]
        headline = int(np.argmax((own[0] == _KINDS["h1"]) + own[1]))
        columns += [np.arange(len(ones)) - headline, np.cumsum(prose) - prose[:headline].sum()]
        for counts, texts, links, prose_sums in zip(
            *map(self._groups, (ones, chars, linked, prose)), strict=True
        ):
            columns += [counts, texts / counts, links / texts, prose_sums / total_prose]
        columns += [*self._around(chars, ones), *self._around(linked, chars), *self._around(own[0], ones)[:2]]
        columns += self._around(own[2], ones)[:4]
        return np.vstack([np.array(columns), self._marks])

    def within(self, names: str, below_share: float = 2) -> NDArray[np.bool_]:
        """The blocks in a box that has one of these marks or `<tags>`, and less of the page than given."""
        return np.asarray(
            (self._marks[[_MARK_ROWS[name] for name in names.split()]] < below_share).any(axis=0)
        )

    def _own_columns(self) -> list[Vector]:
        boxes, blocks, title = self._layout.boxes, self._layout.blocks, self._title_words
        seen: dict[str, int] = {}
        rows = []
        for block in blocks:
            text = block.text
            start = text[:160].lower()
            words = start.split()
            seen[text] = earlier = seen.get(text, -1) + 1
            rows.append((
                _KINDS.get(boxes[block.box].tag, 0),
                len(title.intersection(words)) / max(len(title), len(words)),
                _STOCK_PHRASE.search(start, 0, 80) is not None,
                text[-1] in _SENTENCE_ENDS,
                text.endswith(("...", "…", "…]")),
                text.count(",") + text.count("，") + text.count("、"),
                sum(map(str.isdigit, start[:30])),
                text.isupper(),
                block.stressed_chars / len(text),
                block.links,
                block.jumps,
                earlier,
            ))  # fmt: skip
        return [*np.array(rows, float).T, np.array([seen[block.text] for block in blocks], float)]

    def _enclosing_marks(self) -> Vector:
        """For each mark, the page's share held by the nearest box that has it, or 2 if none does.

        The share tells a sidebar from the wrapper of a whole page that has one.
        """
        shares = np.full((len(_MARK_ROWS), len(self.chars)), 2.0)
        spans = [
            (box.marks | _LANDMARK_BITS.get(box.tag, 0), box.start, box.end, share)
            for box, share in zip(self._layout.boxes, self._share.tolist(), strict=True)
        ]
        spans += [(block.marks, n, n + 1, 0) for n, block in enumerate(self._layout.blocks) if block.marks]
        for marks, start, end, share in spans:
            while marks:
                bit = marks.bit_length() - 1
                shares[bit, start:end] = share
                marks ^= 1 << bit
        return shares

    def _find_ancestors(self) -> list[Indexes]:
        """For each block, its nearest boxes that hold more than the last, then the first of given sizes."""
        boxes = self._layout.boxes
        wider = [0]
        for box in boxes[1:]:
            parent = boxes[box.parent]
            wider.append(
                wider[box.parent] if parent.end - parent.start == box.end - box.start else box.parent
            )
        up = np.array(wider)
        level = np.where((self._end - self._start)[self._box] > 1, self._box, up[self._box])
        ancestors = [level]
        for _ in range(_ANCESTOR_LEVELS - 1):
            ancestors.append(up[ancestors[-1]])
        for share in _ANCESTOR_SHARES:
            while (small := self._share[level] < share).any():
                level = np.where(small, up[level], level)
            ancestors.append(level)
        return ancestors

    def _per_box(self, values: Vector) -> Vector:
        sums = np.concatenate(([0], np.cumsum(values)))
        return np.asarray(sums[self._end] - sums[self._start])

    def _groups(self, values: Vector) -> list[Vector]:
        """For each block, sums over each of its ancestors and over the blocks of its shape."""
        per_box = self._per_box(values)
        by_shape = np.bincount(self._shape, values).astype(float)
        return [*(per_box[level] for level in self._ancestors), by_shape[self._shape]]

    @staticmethod
    def _around(values: Vector, weights: Vector) -> list[Vector]:
        """The ratio of values to weights over the blocks before, and after, each block."""
        count, margin = len(values), max(_WINDOWS) + 1
        sums = np.zeros((2, count + 2 * margin))
        sums[:, margin : margin + count] = values, weights
        sums = sums.cumsum(axis=1)
        columns = []
        for width in _WINDOWS:
            for first in (margin - 1 - width, margin):
                top, bottom = sums[:, first + width : first + width + count] - sums[:, first : first + count]
                columns.append(top / (bottom + 1e-6))
        return columns
