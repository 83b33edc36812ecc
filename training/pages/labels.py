"""Turns a page's reference text into a label for each block."""

from collections import defaultdict

import numpy as np

from engine.web.html.blocks import Layout
from engine.web.html.features import Vector
from training.pages.corpus import words

SHINGLE = 3


def label_blocks(layout: Layout, truth: str) -> Vector:
    """The share of each block's words that the reference holds.

    Longer matches claim the reference's words first, so a heading is not also credited to the contents list.
    """
    per_block = [words(block.text) for block in layout.blocks]
    page, wanted = [word for block in per_block for word in block], words(truth)
    matched, claimed = np.zeros(len(page), bool), np.zeros(len(wanted), bool)
    for length, here, there in sorted(_common_runs(page, wanted), key=lambda run: -run[0]):
        free = ~claimed[there : there + length] & ~matched[here : here + length]
        if free.sum() >= SHINGLE:
            matched[here : here + length] |= free
            claimed[there : there + length] |= free
    sizes = np.array([len(block) for block in per_block])
    sums = np.concatenate(([0], matched.cumsum()))
    ends = sizes.cumsum()
    return np.asarray((sums[ends] - sums[ends - sizes]) / np.maximum(sizes, 1))


def _common_runs(page: list[str], wanted: list[str]) -> list[tuple[int, int, int]]:
    places = defaultdict(list)
    for there in range(len(wanted) - SHINGLE + 1):
        places[tuple(wanted[there : there + SHINGLE])].append(there)
    runs = []
    for here in range(len(page)):
        for there in places.get(tuple(page[here : here + SHINGLE]), ()):
            if not (here and there and page[here - 1] == wanted[there - 1]):
                length, most = SHINGLE, min(len(page) - here, len(wanted) - there)
                while length < most and page[here + length] == wanted[there + length]:
                    length += 1
                runs.append((length, here, there))
    return runs
