"""What one check found."""

from typing import Literal, NamedTuple

Status = Literal["ok", "warning", "problem", "skipped"]


class Finding(NamedTuple):
    check: str
    status: Status
    detail: str
    remedy: str = ""
