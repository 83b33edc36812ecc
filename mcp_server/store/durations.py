"""Lengths of time and expiry dates, as people type them."""

import re
from datetime import UTC, datetime

from feeds.errors import UserError

UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
    31_536_000: "y year years",
}
_SECONDS = {word: seconds for seconds, words in UNITS.items() for word in words.split()}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) *([a-z]+) *"


def parse_duration(text: str) -> int:
    cleaned = text.strip().lower()
    parts = re.findall(_PART, cleaned) if re.fullmatch(f"(?:{_PART}){{1,6}}", cleaned) else []
    if not parts or any(unit not in _SECONDS for _, unit in parts):
        raise UserError(f"{text[:40]!r} is not a length of time; give a unit, as in 30s, 10m, 1h30m or 7d")
    return round(sum(float(number) * _SECONDS[unit] for number, unit in parts))


def parse_expiry(text: str, now: float) -> int | None:
    """Read "never", a length of time, or an ISO 8601 time. A bare date is good until its end in UTC."""
    cleaned = text.strip().upper()
    if cleaned in ("", "NEVER"):
        return None
    try:
        if not re.match("[0-9]{4}-[0-9]{2}-", cleaned):
            return int(now) + parse_duration(cleaned)
        moment = datetime.fromisoformat(cleaned)
        end_of_day = 86_399 if len(cleaned) == len("2030-01-31") else 0
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) + end_of_day
    except (UserError, ValueError, OverflowError):
        raise UserError(f"{text[:40]!r} is not an expiry; write it like 30d, 2030-01-31 or never") from None


def describe_duration(seconds: float) -> str:
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((each for each in units if seconds >= each[0] * 0.99), (1, "second"))
    count = max(round(seconds / size), 0)
    return f"{count} {unit}" + ("" if count == 1 else "s")
