"""One list of findings feeds every scale: score, advice and verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Advice = Literal["ok_to_open", "caution", "do_not_open"]

CAUTION = 25
DO_NOT_OPEN = 50


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    weight: int
    detail: str

    def as_json(self) -> dict[str, object]:
        return {"code": self.code, "weight": self.weight, "detail": self.detail}


def risk_score(findings: Iterable[Finding]) -> int:
    return max(0, min(100, sum(finding.weight for finding in findings)))


def advice(score: int) -> Advice:
    if score >= DO_NOT_OPEN:
        return "do_not_open"
    return "caution" if score >= CAUTION else "ok_to_open"
