"""The geometry of bar charts. Templates draw them as SVG, in a box 100 units high."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from mcp_server.store.usage import Usage


@dataclass(frozen=True, slots=True)
class Series:
    label: str
    colour: str  # a class in the stylesheet
    values: Sequence[float]


@dataclass(frozen=True, slots=True)
class Bar:
    title: str
    parts: list[tuple[str, float, float]]  # colour, top, height


@dataclass(frozen=True, slots=True)
class Chart:
    series: Sequence[Series]
    bars: list[Bar]
    top: float
    ticks: tuple[str, str, str]
    unit: str


def stacked(labels: Sequence[str], series: Sequence[Series], unit: str = "") -> Chart:
    columns = list(zip(*(each.values for each in series), strict=True))
    top = _round_up(max(map(sum, columns)))
    bars = []
    for label, column in zip(labels, columns, strict=True):
        parts, notes, level = [], [], 100.0
        for each, value in zip(series, column, strict=True):
            if value:
                height = 100 * value / top
                level -= height
                parts.append((each.colour, round(level, 2), round(height, 2)))
                notes.append(f"{each.label} {round(value, 1):,}{unit}")
        bars.append(Bar(f"{label}: {', '.join(notes) or 'none'}", parts))
    return Chart(series, bars, top, (labels[0], labels[len(labels) // 2], labels[-1]), unit)


def trend(usage: Usage) -> Chart:
    days = [datetime.fromtimestamp(start, UTC) for start, _ in usage.trend]
    calls = Series("Calls", "accent", [calls for _, calls in usage.trend])
    return stacked([f"{day.day} {day:%b}" for day in days], [calls])


def shares(counts: Mapping[str, int], whole: int) -> list[tuple[str, int, float]]:
    """Label, count and percentage of `whole`, largest first."""
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return [(label, count, 100 * count / max(whole, count)) for label, count in ranked if count]


def _round_up(value: float) -> float:
    """The top of an axis: a round number whose half is whole too."""
    if value <= 0:
        return 0
    power = 10.0 ** max(math.floor(math.log10(value)), 0)
    steps = (2, 4, 6, 8, 10) if power == 1 else (1, 2, 3, 4, 6, 8, 10)
    return next(step * power for step in steps if step * power >= value)
