"""The lookalike check for DNS workers: only the operator's protected names, and no model."""

from collections.abc import Sequence

from engine.findings import CAUTION
from engine.names.brands import protected_brands
from engine.names.lookalikes import Lookalikes
from engine.names.reading import read_name


class LookalikeScreen:
    def __init__(self, protected: Sequence[str]) -> None:
        self._lookalikes = Lookalikes(protected_brands(protected))

    def imitated(self, host: str) -> str | None:
        """The protected name that a lower-case host imitates, if any."""
        found = self._lookalikes.strongest(read_name(host))
        return found.brand.name if found and found.finding.weight >= CAUTION else None
