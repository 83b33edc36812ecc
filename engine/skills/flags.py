"""What a scan reports."""

from dataclasses import dataclass
from typing import Literal

from engine.findings import excerpt

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")

UNREAD = "not_read"


@dataclass(frozen=True, slots=True)
class Flag:
    severity: Severity
    file: str
    # Zero stands for the whole file.
    line: int
    code: str
    detail: str
    # The skill's own words, kept apart from ours.
    quote: str = ""

    def as_json(self) -> dict[str, object]:
        return {
            "severity": self.severity,
            "file": excerpt(self.file, 300),
            "line": self.line,
            "code": self.code,
            "detail": self.detail,
            "untrustedText": excerpt(self.quote),
        }


def unread(path: str, why: str) -> Flag:
    return Flag("medium", path, 0, UNREAD, f"Not read: {why}.")
