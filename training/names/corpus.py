"""Reads the labelled names, and splits them so that no owner is on both sides."""

import lzma
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal
from zlib import crc32

from engine.names.parts import split
from feeds.names import InvalidName, normalise

Part = Literal["fit", "calibrate", "test"]

NAMES = Path(__file__).resolve().parents[3] / "shared" / "data" / "names"
POPULAR_RANK = 100_000


def rows(path: Path) -> Iterator[list[str]]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            yield line.rstrip("\n").split("\t")


def hosts(values: Iterable[str]) -> Iterator[str]:
    """The host of each URL or name, skipping what is neither."""
    for value in values:
        try:
            yield normalise(value.split("://", 1)[-1].partition("/")[0].partition(":")[0])
        except InvalidName:
            continue


def one_per_domain(names: Iterable[str]) -> list[str]:
    """A campaign with a thousand subdomains counts once. The choice is random but repeatable."""
    shuffled = sorted(set(names))
    random.Random(0).shuffle(shuffled)
    chosen: dict[str, str] = {}
    for host in shuffled:
        if (parts := split(host)).label:
            chosen.setdefault(parts.registrable, host)
    return list(chosen.values())


def part_of(host: str) -> Part:
    """Split by registered label, which also keeps one owner's .com and .de together."""
    bucket = crc32(b"split " + split(host).label.encode()) % 10
    return "test" if bucket == 0 else "calibrate" if bucket == 1 else "fit"


def only(part: Part, names: Iterable[str]) -> list[str]:
    return [host for host in names if part_of(host) == part]


def crux(folder: Path, *, popular: bool) -> Iterator[str]:
    return hosts(url for rank, url in rows(folder / "crux.tsv.xz") if (int(rank) <= POPULAR_RANK) == popular)


def last_column(path: Path) -> list[str]:
    return one_per_domain(hosts(row[-1] for row in rows(path)))


def training_sources(folder: Path) -> dict[str, list[str]]:
    return {
        "popular": one_per_domain(crux(folder, popular=True)),
        "tail": one_per_domain(crux(folder, popular=False)),
        "blogs": last_column(folder / "small-blogs.txt.xz"),
        "owners": last_column(folder / "owner-domains.tsv.xz"),
        "validin": last_column(folder / "validin.tsv.xz"),
        "polkadot": last_column(folder / "polkadot.txt.xz"),
    }
