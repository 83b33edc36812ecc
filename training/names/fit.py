"""Logistic regression on hashed features, by Adagrad."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.names.features import SLOTS, Features
from engine.names.model import UNITS_PER_LOGIT, Classifier

_BATCH = 512
_EPOCHS = 3
_SNAPSHOT_EVERY = 200


class Examples(NamedTuple):
    """Rows of weight slots, end to end."""

    slots: NDArray[Any]
    lengths: NDArray[Any]
    texts: list[str]

    def where(self, chosen: NDArray[Any]) -> "Examples":
        texts = list(compress(self.texts, chosen))
        return Examples(self.slots[np.repeat(chosen, self.lengths)], self.lengths[chosen], texts)

    def rows(self) -> Iterator[Features]:
        """The rows again, without their traits' names."""
        for text, end, length in zip(self.texts, np.cumsum(self.lengths), self.lengths, strict=True):
            yield Features(text, [], self.slots[end - length : end].tolist())


def tabulate(rows: Iterable[Features]) -> Examples:
    slots, lengths, texts = array("I"), [], []
    for row in rows:
        slots.extend(row.slots)
        lengths.append(len(row.slots))
        texts.append(row.text)
    return Examples(np.frombuffer(slots, np.uint32), np.array(lengths), texts)


def calibrated(weights: bytes, benign: list[Features], share: float) -> Classifier:
    """The classifier with these weights that flags this share of the benign names."""
    unshifted = Classifier(0, weights)
    scores = sorted((sum(unshifted.contributions(row.slots)) for row in benign), reverse=True)
    return Classifier(scores[int(share * len(scores))], weights)


def fit(groups: list[tuple[Examples, bool, float]], *, rate: float) -> bytes:
    """Fit one-byte weights to groups of (examples, label, importance)."""
    slots = np.concatenate([examples.slots for examples, _, _ in groups])
    lengths = np.concatenate([examples.lengths for examples, _, _ in groups])
    counts = [len(examples.lengths) for examples, _, _ in groups]
    labels = np.repeat([label for _, label, _ in groups], counts)
    importance = np.repeat([weight for _, _, weight in groups], counts)
    starts = np.cumsum(lengths) - lengths

    # Adagrad's sums start at one, so that a feature seen only a few times stays near zero.
    weights, squares = np.zeros(SLOTS), np.ones(SLOTS)
    rng = np.random.default_rng(0)
    snapshots = []
    for epoch in range(_EPOCHS):
        batches = np.array_split(rng.permutation(len(lengths)), len(lengths) // _BATCH + 1)
        for number, batch in enumerate(batches):
            # The mean over the last epoch is steadier than wherever the last step lands.
            if epoch == _EPOCHS - 1 and number % _SNAPSHOT_EVERY == 0:
                snapshots.append(weights.copy())
            row = np.repeat(np.arange(len(batch)), lengths[batch])
            offset = np.arange(len(row)) - (np.cumsum(lengths[batch]) - lengths[batch])[row]
            slot = slots[starts[batch][row] + offset]
            logit = np.bincount(row, weights[slot]).clip(-30, 30)
            gradient = ((1 / (1 + np.exp(-logit)) - labels[batch]) * importance[batch])[row]
            np.add.at(squares, slot, gradient**2)
            np.add.at(weights, slot, -rate * gradient / np.sqrt(squares[slot]))
    return bytes(
        (np.mean([*snapshots, weights], axis=0) * UNITS_PER_LOGIT).round().clip(-127, 127).astype(np.int8)
    )
