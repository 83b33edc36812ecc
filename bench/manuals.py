"""Intact code blocks in HTML manuals that played no part in training or tuning. Every `<pre>` counts."""

import argparse
import random
import statistics
from pathlib import Path

from bench.pages import EXTRACTORS, intact_blocks, listings
from training.pages.corpus import LabelledPage

PAGES_A_MANUAL = 30


def sample(folder: Path) -> list[LabelledPage]:
    texts = [path.read_text("utf-8", "replace") for path in sorted(folder.rglob("*.html")) if path.is_file()]
    with_code = [html for html in texts if "<pre" in html]
    chosen = random.Random(0).sample(with_code, min(PAGES_A_MANUAL, len(with_code)))
    return [LabelledPage("https://manual.example/", "documentation", "", html) for html in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="one for each manual")
    columns = ["Manual", "Pages", "Code blocks", *EXTRACTORS]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    shares = []
    for folder in parser.parse_args().folders:
        pages = [(page, listings(page.html)) for page in sample(folder)]
        results = [
            [intact for page, blocks in pages for intact in intact_blocks(blocks, extract(page))]
            for extract in EXTRACTORS.values()
        ]
        shares.append([statistics.mean(result) for result in results])
        cells = " | ".join(f"{share:.1%}" for share in shares[-1])
        print(f"| {folder.name} | {len(pages)} | {len(results[0]):,} | {cells} |", flush=True)
    means = " | ".join(f"{statistics.mean(column):.2%}" for column in zip(*shares, strict=True))
    print(f"| mean of {len(shares)} | | | {means} |")


if __name__ == "__main__":
    main()
