"""The labelled pages, split by site, and the measures taken on them."""

import hashlib
import json
import lzma
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

DEFAULT_PATH = Path(__file__).resolve().parents[3] / "shared/data/pages/wcxb-dev.jsonl.xz"
WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class LabelledPage:
    url: str
    type: str
    main_content: str
    html: str

    @property
    def site_hash(self) -> int:
        """Pages of one site share a template, so they stay on one side of every split."""
        site = ".".join((urlsplit(self.url).hostname or "").split(".")[-2:])
        return int.from_bytes(hashlib.sha256(site.encode()).digest()[:8], "big")

    @property
    def has_reference(self) -> bool:
        return bool(words(self.main_content))

    @property
    def held_out(self) -> bool:
        return self.site_hash % 4 == 0


def load(path: Path = DEFAULT_PATH, *, held_out: bool) -> list[LabelledPage]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        rows = map(json.loads, lines)
        pages = (LabelledPage(**row | {"url": row["url"] or ""}) for row in rows)
        return [page for page in pages if page.held_out == held_out]


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def word_f1(found: str, truth: str) -> float:
    ours, theirs = Counter(words(found)), Counter(words(truth))
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0
