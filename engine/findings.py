"""One list of findings feeds every scale: score, advice and verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Advice = Literal["ok_to_open", "caution", "do_not_open"]
Verdict = Literal["SAFE", "SUSPICIOUS", "DANGEROUS"]

CAUTION = 25
DO_NOT_OPEN = 50


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    weight: int
    detail: str

    def as_json(self) -> dict[str, object]:
        return {"code": self.code, "weight": self.weight, "detail": self.detail}


class Doubt(Finding):
    """Rules out the best verdict, but is no evidence of harm: see `weigh`."""

    __slots__ = ()

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, CAUTION, detail)


class Unfinished(Doubt):
    """A check that could not finish. Its code is named in `degraded`."""

    __slots__ = ()


def weigh(findings: Iterable[Finding]) -> list[Finding]:
    """Heaviest first. Doubts count once between them, and never lift a score to `do_not_open`."""
    distinct = list(dict.fromkeys(findings))
    evidence = risk_score(finding for finding in distinct if not isinstance(finding, Doubt))
    room = max(0, min(CAUTION, DO_NOT_OPEN - 1 - evidence))
    weighed = []
    for finding in distinct:
        if isinstance(finding, Doubt):
            finding, room = Finding(finding.code, room, finding.detail), 0
        weighed.append(finding)
    return sorted(weighed, key=lambda finding: -finding.weight)


def degraded(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.code for finding in findings if isinstance(finding, Unfinished)))


def risk_score(findings: Iterable[Finding]) -> int:
    return max(0, min(100, sum(finding.weight for finding in findings)))


def advice(score: int) -> Advice:
    if score >= DO_NOT_OPEN:
        return "do_not_open"
    return "caution" if score >= CAUTION else "ok_to_open"


def verdict(score: int) -> Verdict:
    if score >= DO_NOT_OPEN:
        return "DANGEROUS"
    return "SUSPICIOUS" if score >= CAUTION else "SAFE"


def risk_level(score: int) -> str:
    return ("low", "medium", "high", "critical")[min(3, score // CAUTION)]


def excerpt(text: str, limit: int = 200) -> str:
    """Others' text, made fit to quote: one line, short, with nothing invisible in it."""
    line = " ".join(text[: limit * 4].split())
    shown = "".join(letter if letter.isprintable() and letter < "\U000e0000" else "\ufffd" for letter in line)
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"
