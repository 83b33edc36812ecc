"""Reads a whole list, settles the lines whose meaning depends on the rest, and accounts for each line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final

from feeds import categories
from feeds.formats.lines import LineParser
from feeds.formats.patterns import matches_everything
from feeds.formats.rules import ALLOW, BLOCK, KEEP, REWRITE, UNKNOWN_FORMAT, URL, Form, Rule, Skip, host_rule

SAMPLES_PER_REASON: Final = 3
SAMPLE_LENGTH: Final = 120
# Patterns, and rules with modifiers of their own, are held in each process's memory.
MAX_FORMS: Final = 20_000
# Past this many lines, a list's kind is plain, and doubtful lines are no longer held back.
MAX_HELD_LINES: Final = 10_000
# Fewer URLs than this, outside a threat list, were pasted from an address bar.
MIN_URL_LIST_LINES: Final = 10

LONE_WORD: Final = "a lone word; to list a whole top-level domain, write *.word"


@dataclass(slots=True)
class Tally:
    """`lines` is always `used` + `comments` + the skipped lines. One used line may give several entries."""

    lines: int = 0
    used: int = 0
    comments: int = 0
    entries: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    samples: dict[str, list[str]] = field(default_factory=dict)

    def skip(self, reason: str, number: int, line: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1
        samples = self.samples.setdefault(reason, [])
        if len(samples) < SAMPLES_PER_REASON:
            shown = "".join(char if char.isprintable() else " " for char in line.strip()[:SAMPLE_LENGTH])
            samples.append(f"line {number}: {shown}")


class ListReader:
    def __init__(self, category: str, subdomains: bool = True) -> None:
        self.tally = Tally()
        self._category = category
        self._parser = LineParser(subdomains)
        self._forms: dict[Form, Form] = {}
        self._held: list[tuple[int, str, Rule]] = []
        self._lone_words = 0
        self._pages = 0

    def read(self, lines: Iterable[str]) -> Iterator[Rule]:
        tally, parse, bare_form = self.tally, self._parser.parse, self._parser.bare_form
        for line in lines:
            tally.lines += 1
            try:
                rules = parse(line)
            except Skip as skip:
                tally.skip(str(skip), tally.lines, line)
                continue
            if not rules:
                tally.comments += 1
                continue
            target, form = rules[0]
            if len(rules) == 1 and (form.scope == URL or (form is bare_form and "." not in target)):
                self._lone_words += form.scope != URL
                self._pages += form.scope == URL and _has_path(target)
                self._held.append((tally.lines, line, rules[0]))
                if len(self._held) >= MAX_HELD_LINES:
                    yield from self._release()
            else:
                yield from self._accept(tally.lines, line, rules)
        yield from self._release()

    @property
    def unreadable_lines(self) -> int:
        """Lines that are no kind of rule, as opposed to rules that DNS cannot apply."""
        return sum(self.tally.skipped.get(why, 0) for why in (UNKNOWN_FORMAT, LONE_WORD, "not a valid name"))

    def _release(self) -> Iterator[Rule]:
        held, self._held = self._held, []
        content = self.tally.lines - self.tally.comments
        is_threat = self._category == categories.THREAT
        # Reducing a list of pages to hosts would block shared hosting.
        is_url_list = 2 * self._pages > content and (is_threat or self._pages >= MIN_URL_LIST_LINES)
        is_tld_list = 2 * self._lone_words > content or self._category == categories.ABUSED_TLD
        for number, line, (target, form) in held:
            try:
                if form.scope != URL:
                    if not is_tld_list:
                        raise Skip(LONE_WORD)
                elif not is_url_list and not (is_threat and _has_path(target)):
                    if _has_path(target) and "://" not in line:
                        raise Skip("has a path, which DNS cannot see")
                    target, form = host_rule(target.partition("/")[0], self._parser.bare_form.scope)
                    if "." not in target and ":" not in target:
                        raise Skip(LONE_WORD)
            except Skip as skip:
                self.tally.skip(str(skip), number, line)
            else:
                yield from self._accept(number, line, [(target, form)])

    def _accept(self, number: int, line: str, rules: list[Rule]) -> list[Rule]:
        try:
            rules = [(target, self._forms.get(form) or self._admit(target, form)) for target, form in rules]
        except Skip as skip:
            self.tally.skip(str(skip), number, line)
            return []
        self.tally.used += 1
        self.tally.entries += len(rules)
        return rules

    def _admit(self, target: str, form: Form) -> Form:
        """The form as this feed's category has it."""
        if len(self._forms) >= MAX_FORMS:
            raise Skip(f"past the limit of {MAX_FORMS:,} patterns and rules with their own modifiers")
        if not target and not form.is_narrowed and matches_everything(form.pattern):
            raise Skip("would match every name")
        admitted = form
        if form.action == REWRITE and self._category not in categories.BLOCKING[1:]:
            # A threat is blocked, wherever the list would send it, and other such lists only name things.
            admitted = admitted._replace(action=BLOCK, rewrite=None)
        if self._category == categories.ALLOW and form.action != KEEP:
            admitted = admitted._replace(action=ALLOW)
        self._forms[form] = admitted
        return admitted


def _has_path(url_target: str) -> bool:
    return bool(url_target.partition("/")[2])
