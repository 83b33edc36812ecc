"""Follows a value from where it is read to where it is used, by the names that it is given."""

import re
from collections.abc import Iterator

from engine.skills.document import Document, Sighting

_REACH = 4_000
_NAME = r"[A-Za-z_]\w*"
_ASSIGNMENT = re.compile(
    rf"(?:^|[;{{]) ?(?:(?:export|local|const|let|var) )?\$?({_NAME})(?:\[[^\]]*\]|: ?\w+)? ?[+:]?=(?![=>])"
    rf"|\bfor \(?(?:const )?({_NAME}) (?:in|of) |\bas ({_NAME}):|\b({_NAME})\.(?:append|push|update)\("
    r"|(?:> ?|\btar -?\w*f |\bzip (?:-r )?)([/~$][\w/.$-]+|[\w-]+\.\w+)"
)


def _names_given(line: str) -> set[str]:
    return {name for groups in _ASSIGNMENT.findall(line) for name in groups if name and name != "/dev/null"}


def _mentions(text: str, names: set[str]) -> bool:
    return any(
        name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]| ?=[^=])", text) for name in names
    )


def flows(document: Document, source: str, sink: str, steps: int) -> Iterator[tuple[Sighting, Sighting]]:
    """Each sighting of `source` whose value reaches one of `sink`, through at most `steps` assignments."""
    if not document.signs[sink]:
        return
    for origin in document.signs[source]:
        line = document.line(origin)
        for use in document.within(sink, line.start - _REACH // 4, line.end + _REACH):
            statement = document.statement(use)
            if statement.start <= origin.start < statement.end or (
                use.start > origin.start and _carried(document, line, statement, steps)
            ):
                yield origin, use
                break


def _carried(document: Document, line: Sighting, statement: Sighting, steps: int) -> bool:
    names = newest = _names_given(document.quote(line))
    if not names:
        return False
    between = document.text[line.end : statement.start].split("\n")
    for _ in range(steps - 1):
        newest = {name for text in between if _mentions(text, newest) for name in _names_given(text)} - names
        names = names | newest
    return _mentions(document.quote(statement), names)
