"""The last day of this node's DNS counters, by the minute. They hold no name and no client."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from feeds.log import say
from feeds.store import write_atomically

FORMAT = 1
KEPT_MINUTES = 24 * 60


class History:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "history.json"
        self._minutes: dict[int, Counter[str]] = {}
        self._previous: Counter[str] | None = None
        self._run = ""

    def add(self, counters: Mapping[str, Any], now: float) -> None:
        current = _flatten(counters)
        # Subtracting Counters drops what fell, as totals do when a worker dies.
        growth = current - (self._previous or Counter())
        self._previous = current
        minute = int(now) // 60
        # The table is replaced, never changed, because pages read it from other threads.
        kept = {at: counts for at, counts in self._minutes.items() if 0 <= minute - at < KEPT_MINUTES}
        if growth:
            kept[minute] = kept.get(minute, Counter()) + growth
        self._minutes = kept

    def steps(self, count: int, minutes_each: int, now: float) -> list[Counter[str]]:
        """The counts in each of the last `count` periods, oldest first."""
        steps: list[Counter[str]] = [Counter() for _ in range(count)]
        for minute, counts in self._minutes.items():
            if 0 <= (back := (int(now) // 60 - minute) // minutes_each) < count:
                steps[-1 - back].update(counts)
        return steps

    def load(self, run: str) -> None:
        """`run` names the running workers: if only the front restarted, their totals carry on."""
        self._run = run
        try:
            document = json.loads(self._path.read_bytes())
            if document["format"] == FORMAT:
                self._minutes = {int(at): _counts(counts) for at, counts in document["minutes"].items()}
                self._previous = _counts(document["totals"]) if document["run"] == run else None
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            say(f"{self._path} is damaged; the charts start afresh")

    def save(self) -> None:
        totals = self._previous or Counter()
        document = {"format": FORMAT, "run": self._run, "totals": totals, "minutes": self._minutes}
        try:
            write_atomically(self._path, json.dumps(document).encode())
        except OSError as error:
            say(f"cannot save {self._path}: {error.strerror}")


def _counts(saved: Mapping[str, Any]) -> Counter[str]:
    return Counter({name: int(count) for name, count in saved.items()})


def _flatten(counters: Mapping[str, Any]) -> Counter[str]:
    flat: Counter[str] = Counter()
    for outcomes in counters["answers"].values():
        flat.update({f"answer:{outcome}": count for outcome, count in outcomes.items()})
    flat.update({f"feed:{feed}": count for feed, count in counters["blocked_by_feed"].items()})
    flat.update({f"dnssec:{result}": count for result, count in counters["dnssec"].items()})
    flat["upstream:count"] = sum(counters["resolve_seconds"]["counts"])
    flat["upstream:microseconds"] = round(counters["resolve_seconds"]["sum"] * 1e6)
    return flat
