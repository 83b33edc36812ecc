"""Main-content extraction beside trafilatura: word F1, intact code blocks and CPU time."""

import argparse
import re
import statistics
import textwrap
import time
from collections.abc import Callable
from pathlib import Path

import trafilatura
import turbohtml

from engine.web.convert import convert
from training.pages.corpus import DEFAULT_PATH, LabelledPage, load, word_f1

_LINK_TARGET = re.compile(r"\]\((?:<[^>\n]*>|[^\s)]*)\)")
_QUOTE_MARKS = re.compile(r"^ *(?:> ?)+", re.MULTILINE)

EXTRACTORS: dict[str, Callable[[LabelledPage], str]] = {
    "lookfirst": lambda page: convert(page.html.encode(), "text/html; charset=utf-8", page.url).markdown,
    "trafilatura, text": lambda page: trafilatura.extract(page.html) or "",
    "trafilatura, Markdown": lambda page: trafilatura.extract(page.html, output_format="markdown") or "",
}


def listings(html: str) -> list[list[str]]:
    """The lines of each `<pre>`, read without any of our own code."""
    document = turbohtml.parse(html)
    for line_break in document.select("pre br"):
        line_break.replace_with(turbohtml.Text("\n"))
    for line in document.select("pre div, pre span.line"):
        line.append(turbohtml.Text("\n"))
    return [_lines(pre.text) for pre in document.select("pre") if pre.text.strip()]


def code_blocks(page: LabelledPage) -> list[list[str]]:
    """The listings that the reference text holds too."""
    reference = "".join(page.main_content.split())
    return [block for block in listings(page.html) if "".join("".join(block).split()) in reference]


def intact_blocks(blocks: list[list[str]], text: str) -> list[bool]:
    readings = _lines(text), _lines(_QUOTE_MARKS.sub("", text))
    return [
        any(is_intact(form, lines) for form in (block, without_line_numbers(block)) for lines in readings)
        for block in blocks
    ]


def without_line_numbers(block: list[str]) -> list[str]:
    """Some references took in the gutter, whose numbers 1, 2, 3 are no part of the code."""
    numbered = [(str(number), line) for number, line in enumerate(block, 1)]
    if not all(line.startswith(number) for number, line in numbered):
        return block
    return _lines("\n".join(line.removeprefix(number) for number, line in numbered)) or block


def is_intact(block: list[str], output: list[str]) -> bool:
    """Every line is there, in order, with its indentation relative to the others."""
    wanted = textwrap.dedent("\n".join(block))
    return any(
        textwrap.dedent("\n".join(output[start : start + len(block)])) == wanted
        for start, line in enumerate(output)
        if line.strip() == block[0].strip()
    )


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.replace("\N{NO-BREAK SPACE}", " ").splitlines() if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=DEFAULT_PATH)
    parser.add_argument("--training", action="store_true", help="the pages that the scorer was trained on")
    args = parser.parse_args()
    pages = load(args.path, held_out=not args.training)
    blocks = [code_blocks(page) for page in pages]
    outputs: dict[str, list[str]] = {name: [] for name in EXTRACTORS}
    seconds = dict.fromkeys(EXTRACTORS, 0.0)
    for extract in EXTRACTORS.values():
        extract(pages[0])  # Imports and models load here.
    for page in pages:
        for name, extract in EXTRACTORS.items():
            started = time.process_time()
            outputs[name].append(extract(page))
            seconds[name] += time.process_time() - started

    print(f"{len(pages)} pages, {sum(map(len, blocks))} code blocks\n")
    print("| Extractor | Word F1 | Articles | Documentation | Other pages | Code intact | CPU ms a page |")
    print("|---|---|---|---|---|---|---|")
    for name, texts in outputs.items():
        scores: dict[str, list[float]] = {"all": [], "article": [], "documentation": [], "other": []}
        intact = []
        for page, text, code in zip(pages, texts, blocks, strict=True):
            score = word_f1(_LINK_TARGET.sub("]", text), page.main_content)
            scores["all"].append(score)
            scores.get(page.type, scores["other"]).append(score)
            intact += intact_blocks(code, text)
        means = " | ".join(f"{statistics.mean(values):.3f}" for values in scores.values())
        cpu = 1000 * seconds[name] / len(pages)
        print(f"| {name} | {means} | {statistics.mean(intact):.1%} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
