"""The hours in which a group's rules hold, in the machine's local time."""

import re
import time
from collections.abc import Iterable
from typing import Final

from feeds.errors import ConfigError

DAYS: Final = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES: Final = 24 * 60
_WEEK_MINUTES: Final = 7 * _DAY_MINUTES
_NAMED_DAYS: Final = {"": "mon-sun", "daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_PERIOD: Final = re.compile(r"([a-z, -]*?) ?(?:(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d))?")


class Schedule:
    """Periods such as "mon-fri 08:00-16:00", "sat,sun" or "21:00-07:00", which ends the next morning."""

    def __init__(self, periods: Iterable[str], key: str = "schedule") -> None:
        self._spans: list[tuple[int, int]] = []  # minute of the week, and length
        for period in periods:
            try:
                self._spans += _parse_period(period)
            except ValueError:
                raise ConfigError(
                    f'{key}: {period[:80]!r} is not a period; write one like "mon-fri 08:00-16:00"'
                ) from None

    def covers(self, now: float) -> bool:
        local = time.localtime(now)
        minute = local.tm_wday * _DAY_MINUTES + local.tm_hour * 60 + local.tm_min
        return any((minute - start) % _WEEK_MINUTES < length for start, length in self._spans)


def _parse_period(period: str) -> list[tuple[int, int]]:
    tidy = re.sub(r" ?([-,]) ?", r"\1", " ".join(period.lower().replace("–", "-").split()))
    parts = _PERIOD.fullmatch(tidy)
    if not parts or not tidy:
        raise ValueError(period)
    start, end = 0, _DAY_MINUTES
    if parts[2]:
        start, end = int(parts[2]) * 60 + int(parts[3]), int(parts[4]) * 60 + int(parts[5])
    if start >= _DAY_MINUTES or end > _DAY_MINUTES or start == end:
        raise ValueError(period)
    length = (end - start) % _DAY_MINUTES or _DAY_MINUTES
    spans = []
    for days in re.split("[, ]", _NAMED_DAYS.get(parts[1], parts[1])):
        first, dash, last = days.partition("-")
        count = (_day(last) - _day(first)) % 7 + 1 if dash else 1
        spans += [((_day(first) + day) * _DAY_MINUTES + start, length) for day in range(count)]
    return spans


def _day(text: str) -> int:
    for number, day in enumerate(DAYS):
        if len(text) >= 3 and day.startswith(text):
            return number
    raise ValueError(text)
