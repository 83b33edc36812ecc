"""Follows a value from where it is read to where it is used, by the names that it is given."""

import re
from collections.abc import Iterator

from engine.skills.document import Document, Sighting

# Names are reused, so a value is forgotten this many characters after it was last passed on.
_REACH = 4_000
_MAX_ORIGINS = 8

_NAME = r"[A-Za-z_]\w*+"
_ASSIGNMENT = re.compile(
    rf"(?:^|\{{) ?(?:(?:export|local|const|let|var) )?\$?({_NAME})(?:\[[^\]\[]*\]|: ?\w+)? ?[+:]?=(?![=>])"
    rf"|\bfor \(?(?:const )?({_NAME}) (?:in|of) |\bas ({_NAME}):|\b({_NAME})\.(?:append|push|update)\("
    r"|(?:> ?|\btar -?\w*f |\bzip (?:-r )?)(?!/dev/)([/~$][\w/.$-]++|[\w-]++\.\w+)"
)
_VARIABLE = re.compile(r"(?<![\w.-])\w++(?!-| ?=[^=])")
_PATH = re.compile(r"[\w/.$~-]++")
_STEP = re.compile(r"[^\n;]+")


def _mentioned(text: str) -> set[str]:
    return {*_VARIABLE.findall(text), *(path for path in _PATH.findall(text) if "." in path or "/" in path)}


def flows(
    document: Document, source: str, sink: str, steps: int, spent: re.Pattern[str] | None = None
) -> Iterator[tuple[Sighting, Sighting]]:
    """Sightings of `source` whose value reaches one of `sink`, through at most `steps` assignments.

    An assignment that matches `spent` uses the value up: what it stores is something else.
    """
    origins, uses = document.signs[source], document.signs[sink]
    if not origins or not uses:
        return
    for use in uses:
        for origin in document.within(source, *document.statement(use))[:_MAX_ORIGINS]:
            yield origin, use

    # For each name: where its value came from, after how many assignments, and where it was set.
    held: dict[str, tuple[Sighting, int, int]] = {}

    def values_in(text: str, at: int) -> list[tuple[Sighting, int, int]]:
        values = (held[name] for name in _mentioned(text) & held.keys())
        return sorted((value for value in values if at - value[2] <= _REACH), key=lambda value: value[1])

    latest = -_REACH
    for step in _STEP.finditer(document.text, document.line(origins[0]).start, uses[-1].end):
        start, end = step.span()
        fresh = [(origin, 0, start) for origin in document.within(source, start, end)[:1]]
        if not fresh and start - latest > _REACH:
            continue
        for use in document.within(sink, start, end) if held else ():
            used = document.text[max(start, use.start - _REACH) : document.statement(use).end]
            yield from ((origin, use) for origin, _, _ in values_in(used, start)[:_MAX_ORIGINS])
        for origin, taken, _ in (fresh or values_in(step[0], start))[:1]:
            passes_on = taken < steps and not (spent and spent.search(step[0]))
            for groups in _ASSIGNMENT.findall(step[0]) if passes_on else ():
                held["".join(groups)], latest = (origin, taken + 1, start), start
