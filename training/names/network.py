"""Fits the second opinion on generated names: a table of letter 4-grams, and one hidden layer by Adam."""

from collections.abc import Iterable
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from engine.names.features import Features
from engine.names.model import Classifier
from engine.names.randomness import HIDDEN, ORDER, SYMBOLS, UNITS_PER_NAT, Judge, measurements, pack, places
from training.names.fit import Examples, calibrated, fit

_BATCH = 256
_STEPS = 20_000
_RATE = 0.01
_DISCOUNT = 0.85
_FOLDS = 4
# Most generated names are easy; the network's few units should go to the benign names that resemble them.
_GENERATED_IMPORTANCE = 0.2


def surprise_table(texts: Iterable[str]) -> bytes:
    """-log P(character | the three before), by interpolated Kneser-Ney smoothing."""
    seen = np.fromiter((place for text in set(texts) for place in places(text)), np.int32)
    levels = [np.bincount(seen, minlength=SYMBOLS**ORDER).reshape((SYMBOLS,) * ORDER)]
    while levels[-1].ndim > 1:
        # A shorter run counts once for each character that it has followed.
        levels.append((levels[-1] > 0).sum(0))
    chance = np.full(SYMBOLS, 1 / SYMBOLS)
    for counts in reversed(levels):
        total = counts.sum(-1, keepdims=True)
        kept = np.maximum(counts - _DISCOUNT, 0) / np.maximum(total, 1)
        chance = kept + (1 - kept.sum(-1, keepdims=True)) * chance
    return bytes((-np.log(chance) * UNITS_PER_NAT).round().clip(0, 255).astype(np.uint8))


def _is_kept(text: str) -> bool:
    return crc32(text.encode()) % _FOLDS == 0


def fit_network(inputs: NDArray[Any], labels: NDArray[Any], importance: NDArray[Any]) -> NDArray[Any]:
    """The hidden units' rows and then the output's, each ending in its bias, for unscaled inputs."""
    mean, spread = inputs.mean(0), inputs.std(0)
    scaled = np.column_stack([(inputs - mean) / spread, np.ones(len(inputs))])
    rng = np.random.default_rng(0)
    size = HIDDEN * scaled.shape[1]
    network: NDArray[Any] = rng.normal(0, 0.2, size + HIDDEN + 1)
    hidden, output = network[:size].reshape(HIDDEN, -1), network[size:-1]
    momentum, squares = np.zeros_like(network), np.zeros_like(network)
    batches = rng.choice(len(inputs), (_STEPS, _BATCH), p=importance / importance.sum())
    for step, batch in enumerate(batches):
        rows = scaled[batch]
        active = np.maximum(rows @ hidden.T, 0)
        error = (1 / (1 + np.exp(-(active @ output + network[-1]).clip(-30, 30))) - labels[batch]) / _BATCH
        inner = (np.outer(error, output) * (active > 0)).T @ rows
        gradient = np.concatenate([inner.ravel(), error @ active, [error.sum()]]) + 1e-4 * network
        momentum += 0.1 * (gradient - momentum)
        squares += 0.01 * (gradient**2 - squares)
        network -= _RATE * (1 - step / _STEPS) * momentum / (np.sqrt(squares) + 1e-8)
    hidden[:, :-1] /= spread
    hidden[:, -1] -= hidden[:, :-1] @ mean
    return network


def train_judge(
    groups: list[tuple[Examples, bool, float]],
    screen: Classifier,
    held_out: list[Features],
    false_alarms: float,
    *,
    screen_rate: float,
    real_texts: list[str],
) -> bytes:
    """The judge for `screen`, which was fitted to these groups of (examples, label, importance).

    Spelling is learnt from `real_texts` alone, since made-up benign names would blur it.
    """
    # The screen is too sure of names that it was fitted to, so the network learns from a stand-in's
    # opinion of names that were kept from it.
    shown, kept = [], []
    for examples, label, importance in groups:
        keep = np.array([_is_kept(text) for text in examples.texts])
        shown.append((examples.where(~keep), label, importance))
        kept.append((examples.where(keep), label, _GENERATED_IMPORTANCE if label else importance))
    passed_on = [row for row in held_out if screen.evidence(row.slots)]
    stand_in = calibrated(fit(shown, rate=screen_rate), held_out, len(passed_on) / len(held_out))
    surprises = surprise_table(text for text in real_texts if not _is_kept(text))

    table = np.array(
        [
            [*measurements(row, stand_in.contributions(row.slots), surprises), label, importance]
            for examples, label, importance in kept
            for row in examples.rows()
            if stand_in.evidence(row.slots)
        ]
    )
    network = fit_network(table[:, :-2], table[:, -2], table[:, -1])
    surprises = surprise_table(real_texts)
    judge = Judge(pack(network.tolist(), surprises))
    scores = sorted((judge.margin(row, screen.contributions(row.slots)) for row in passed_on), reverse=True)
    network[-1] -= scores[int(false_alarms * len(held_out))]
    return pack(network.tolist(), surprises)
