"""Chooses a page's main content: the scorer proposes, and a few rules keep what a reader must not lose."""

import re

import numpy as np
from numpy.typing import NDArray
from turbohtml import Element

from engine.web.html.blocks import HEADINGS, Layout
from engine.web.html.features import Features, Vector
from engine.web.html.scorer import trained_forest

Choice = NDArray[np.bool_]

SHORT_PAGE_CHARS = 500
# Below 1, because a lost paragraph harms a reader more than a stray one.
LENIENCY = 0.85
MAX_OPENING_BLOCKS = 6
# A box with this share of its text kept loses nothing from its middle, unless the scorer is sure.
SOLID = 0.7
GAP_FLOOR = 0.03

_FURNITURE = "nav footer overlay related comments"
_CLUTTER = "share promo form meta author tags trail toc control caption legal widget"
_NOTICE = re.compile(r"\W*(?:warning|caution|danger|important|note|notice|tip|deprecated)\b", re.IGNORECASE)


def keep_main_content(body: Element, title: str) -> None:
    layout = Layout(body)
    if layout.blocks:
        features = Features(layout, title)
        _prune(layout, choose(layout, features, trained_forest().probabilities(features.columns())))


def choose(layout: Layout, features: Features, scores: Vector) -> Choice:
    chars = features.chars
    tags = np.array([layout.boxes[block.box].tag for block in layout.blocks])
    keep = _likeliest(scores, chars)
    # A wrapper of most of the page may be named after its sidebar or its menu, so only small boxes count.
    furniture = features.within(_FURNITURE, below_share=0.3) | features.within("<nav> <footer>")
    clutter = furniture | features.within(_CLUTTER, below_share=0.3)
    plain = ~clutter & (features.linked < chars / 2)
    in_main = features.within("<main> <article>")
    if chars[plain].sum() < SHORT_PAGE_CHARS:
        keep |= plain & (in_main | ~features.within("<aside> <header>"))
    keep |= (tags == "pre") & (~furniture | in_main | _between(keep))
    keep |= features.within("<table>") & plain & in_main & ~features.within("<aside>")
    keep |= _gaps(layout, keep, chars * plain) & plain & (scores > GAP_FLOOR)
    _keep_lists_whole(layout, keep, chars, ~clutter)
    keep |= _notices(layout, features, keep, plain & (in_main | _between(keep)))
    keep |= _opening(features, keep, plain)
    _keep_tables_whole(layout, keep, chars)
    _keep_headings(keep, tags, furniture)
    return keep


def _between(keep: Choice) -> Choice:
    return np.asarray(np.logical_or.accumulate(keep) & np.logical_or.accumulate(keep[::-1])[::-1])


def _gaps(layout: Layout, keep: Choice, chars: Vector) -> Choice:
    """The middle of every box that is mostly kept: its signatures, labels and short lines score poorly."""
    inside = np.zeros_like(keep)
    total, kept = ([0, *np.cumsum(sizes).tolist()] for sizes in (chars, chars * keep))
    done = 0
    for box in layout.boxes:
        if box.start >= done and kept[box.end] - kept[box.start] > SOLID * (
            total[box.end] - total[box.start]
        ):
            inside[box.start : box.end] = _between(keep[box.start : box.end])
            done = box.end
    return inside


def _keep_lists_whole(layout: Layout, keep: Choice, chars: Vector, eligible: Choice) -> None:
    for box in layout.boxes:
        items = slice(box.start, box.end)
        if box.tag in ("ul", "ol", "dl") and chars[items][keep[items]].sum() > 0.6 * chars[items].sum():
            keep[items] |= eligible[items]


def _notices(layout: Layout, features: Features, keep: Choice, eligible: Choice) -> Choice:
    """Warnings and notes beside the text, which the scorer has learnt to take for sidebars."""
    found = features.within("notice", below_share=0.3)
    content_parents = {layout.boxes[layout.blocks[number].box].parent for number in np.flatnonzero(keep)}
    for box in layout.boxes:
        if box.tag == "aside" and eligible[box.start : box.end].all():
            among_paragraphs = box.parent in content_parents and box.end - box.start <= 3
            found[box.start : box.end] |= among_paragraphs or bool(
                _NOTICE.match(layout.blocks[box.start].text)
            )
    return found & eligible


def _opening(features: Features, keep: Choice, plain: Choice) -> Choice:
    """What `<main>` says before its article begins, such as a deadline in a banner."""
    in_article = keep & features.within("<article>")
    before = ~np.logical_or.accumulate(in_article if in_article.any() else keep)
    found = before & plain & features.within("<main>") & ~features.within("<article> <aside>")
    return np.asarray(found if found.sum() <= MAX_OPENING_BLOCKS else found & features.within("hero"))


def _keep_tables_whole(layout: Layout, keep: Choice, chars: Vector) -> None:
    for box in layout.boxes:
        if box.tag == "table":
            cells = slice(box.start, box.end)
            keep[cells] = chars[cells][keep[cells]].sum() > chars[cells].sum() / 4


def _keep_headings(keep: Choice, tags: NDArray[np.str_], furniture: Choice) -> None:
    keep[np.flatnonzero((tags == "h1") & ~furniture)[:1]] = True
    for number in np.flatnonzero(np.isin(tags[:-1], list(HEADINGS)) & ~furniture[:-1])[::-1]:
        is_empty_section = tags[number + 1] in HEADINGS and tags[number + 1] <= tags[number]
        keep[number] |= keep[number + 1] and not is_empty_section


def _likeliest(scores: Vector, chars: Vector) -> Choice:
    """Cut where the expected F1 is best. The cut falls when nothing scores well, so no page is empty."""
    order = np.argsort(-scores, kind="stable")
    right = np.cumsum((scores * chars)[order])
    expected = right / (np.cumsum(chars[order]) + right[-1])
    return np.asarray(scores >= LENIENCY * scores[order[expected.argmax()]])


def _prune(layout: Layout, keep: Choice) -> None:
    kept_before = [0, *np.cumsum(keep).tolist()]
    stays = [kept_before[box.end] > kept_before[box.start] for box in layout.boxes]
    for block, kept in zip(layout.blocks, keep.tolist(), strict=True):
        if not kept and stays[block.box]:
            for node in block.nodes:
                node.data = ""
    for box, box_stays in zip(layout.boxes[1:], stays[1:], strict=True):
        if not box_stays and stays[box.parent]:
            box.element.clear()
