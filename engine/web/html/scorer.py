"""Scores blocks with a small forest of symmetric trees, made by `python -m training.pages.train`."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from engine.web.html.features import Vector

MODEL_PATH = Path(__file__).with_name("scorer.json")
_BLOCKS_AT_ONCE = 1024


class Forest:
    """Each level of a symmetric tree asks one question, so a leaf's number is the answers read as bits."""

    def __init__(self, trees: list[dict[str, Any]]) -> None:
        self._features = np.array([tree["features"] for tree in trees]).T
        self._borders = np.array([tree["borders"] for tree in trees], np.float32).T[:, :, None]
        leaves = np.array([tree["leaves"] for tree in trees], np.float32) / 1000
        self._leaves = leaves.ravel()
        self._first_leaf = np.arange(len(trees))[:, None] * leaves.shape[1]

    def probabilities(self, columns: Vector) -> Vector:
        """How likely each block is to be main content."""
        sums = []
        for start in range(0, columns.shape[1], _BLOCKS_AT_ONCE):
            batch = columns[:, start : start + _BLOCKS_AT_ONCE].astype(np.float32)
            leaf = np.zeros((len(self._first_leaf), batch.shape[1]), np.uint8)
            for features, borders in zip(self._features[::-1], self._borders[::-1], strict=True):
                leaf += leaf + (batch[features] > borders)
            sums.append(self._leaves.take(self._first_leaf + leaf).sum(axis=0, dtype=float))
        return np.asarray(1 / (1 + np.exp(-np.concatenate(sums))))


@cache
def trained_forest() -> Forest:
    return Forest(json.loads(MODEL_PATH.read_bytes()))
