"""Tells a wrong clock from a zone that let its signatures expire."""

from typing import Final

from resolver.answer import Clock
from resolver.wire.names import ROOT

ZONES_TO_BLAME_CLOCK: Final = 3
CLOCK_STEP_SECONDS: Final = 60


class ClockWatch:
    """Blames the clock when dates fail at the root, or in several zones with no success in between."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._zones: set[bytes] = set()
        self._offset = 0.0

    def note_success(self) -> None:
        if self._zones:
            self._zones.clear()

    def note_date_failure(self, zone: bytes) -> None:
        self._offset = self._clock.time() - self._clock.monotonic()
        if len(self._zones) < ZONES_TO_BLAME_CLOCK:
            self._zones.add(zone)

    def is_suspect(self) -> bool:
        if abs(self._clock.time() - self._clock.monotonic() - self._offset) > CLOCK_STEP_SECONDS:
            self._zones.clear()  # The clock has been set since.
        return ROOT in self._zones or len(self._zones) >= ZONES_TO_BLAME_CLOCK
