"""Content that a model reads but a person does not see."""

from dataclasses import dataclass
from typing import Literal

from engine.findings import excerpt

MAX_SHOWN_CHARS = 300


@dataclass(frozen=True, slots=True)
class Hidden:
    kind: str
    # Weak signals are common in ordinary mail and pages, and change no verdict.
    strength: Literal["strong", "weak"]
    text: str
    offset: int = 0

    def as_json(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "strength": self.strength,
            "untrustedText": excerpt(self.text, MAX_SHOWN_CHARS),
        }
