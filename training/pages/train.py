"""Trains the block scorer on the pages that are not held out: `python -m training.pages.train`.

Needs `catboost`. Prints word F1 by cross-validation over sites, and writes the scorer's model file.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier

from engine.web.html.blocks import Layout
from engine.web.html.features import Features, Vector
from engine.web.html.main_content import choose
from engine.web.html.page import parse, readable_body
from engine.web.html.scorer import MODEL_PATH, Forest
from training.pages.corpus import LabelledPage, load, word_f1
from training.pages.labels import label_blocks

FOLDS = 4
TREES = 300
DEPTH = 5
# A page whose reference text is mostly missing from its HTML would teach that content is not content.
MIN_COVERAGE = 0.5

Trees = list[dict[str, Any]]


@dataclass
class Example:
    page: LabelledPage
    layout: Layout
    features: Features
    columns: Vector
    labels: Vector
    weights: Vector
    original: bool

    @property
    def fold(self) -> int:
        return self.page.site_hash // 4 % FOLDS


def examples(page: LabelledPage) -> Iterator[Example]:
    """The page as it is, and again with no class names, as on sites whose names we cannot read."""
    for original in (True, False):
        title, body, _ = readable_body(parse(page.html))
        layout = Layout(body)
        if not layout.blocks:
            return
        if not original:
            for element in body.select("[class], [id]"):
                element.attrs.pop("class", None)
                element.attrs.pop("id", None)
            layout = Layout(body)
        features = Features(layout, title)
        labels = label_blocks(layout, page.main_content)
        content = (labels * features.chars).sum()
        # Every page counts alike in F1, and a block by its length beside the page's content.
        weights = np.minimum((features.chars + 20) / (content + 500), 0.1)
        weights *= (content > MIN_COVERAGE * len(page.main_content)) * (1 if original else 0.3)
        weights /= max(1, weights.sum() / 3)
        yield Example(page, layout, features, features.columns(), labels, weights, original)


def fit(data: list[Example]) -> Trees:
    weights = np.concatenate([example.weights for example in data])
    # Sampling light rows, with their weights raised to match, saves most of the time.
    chance = np.minimum(weights / weights.mean(), 1)
    rows = np.random.default_rng(0).random(len(weights)) < chance
    model = CatBoostClassifier(
        loss_function="CrossEntropy", iterations=TREES, depth=DEPTH, learning_rate=0.06, rsm=0.25,
        l2_leaf_reg=100, border_count=32, random_seed=0, thread_count=1, verbose=False,
        allow_writing_files=False,
    )  # fmt: skip
    columns = np.hstack([example.columns for example in data]).T[rows].astype(np.float32)
    labels = np.concatenate([example.labels for example in data])[rows]
    model.fit(columns, labels, sample_weight=weights[rows] / chance[rows] / weights.mean())
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        saved = json.loads(Path(folder, "model.json").read_bytes())
    assert saved["scale_and_bias"] == [1, [0]]
    return [_plain_tree(tree) for tree in saved["oblivious_trees"]]


def _plain_tree(tree: dict[str, Any]) -> dict[str, Any]:
    missing = DEPTH - len(tree["splits"])
    return {
        "features": [split["float_feature_index"] for split in tree["splits"]] + [0] * missing,
        "borders": [float(f"{split['border']:.5g}") for split in tree["splits"]] + [0] * missing,
        "leaves": [round(value * 1000) for value in tree["leaf_values"]] * 2**missing,
    }


def unseen_scores(data: list[Example]) -> list[Vector]:
    """Each page's scores from a forest that never saw its site."""
    forests = [Forest(fit([one for one in data if one.fold != fold])) for fold in range(FOLDS)]
    return [forests[example.fold].probabilities(example.columns) for example in data]


def print_f1(data: list[Example], scores: list[Vector]) -> None:
    results = defaultdict(list)
    for example, page_scores in zip(data, scores, strict=True):
        if example.original:
            keep = choose(example.layout, example.features, page_scores)
            text = " ".join(
                block.text for block, kept in zip(example.layout.blocks, keep, strict=True) if kept
            )
            for group in ("all", example.page.type):
                results[group].append(word_f1(text, example.page.main_content))
    print(*(f"{group} {np.mean(values):.3f}" for group, values in sorted(results.items())), sep="  ")


def main() -> None:
    pages = [page for page in load(held_out=False) if page.has_reference]
    data = [example for page in pages for example in examples(page)]
    print_f1(data, unseen_scores(data))
    trees = ",\n".join(json.dumps(tree, separators=(",", ":")) for tree in fit(data))
    MODEL_PATH.write_text(f"[\n{trees}\n]\n")


if __name__ == "__main__":
    main()
