"""Recognises the format of each line of a list."""

import re
from typing import Final

from feeds.formats.entries import BARE_REGEX, COSMETIC, MAX_PLAIN_LINE_LENGTH, URL_START, parse_entry
from feeds.formats.rules import (
    EXACT,
    SUBTREE,
    UNKNOWN_FORMAT,
    Rule,
    Skip,
    listed_name,
    looks_like_address,
    plain_form,
)
from feeds.formats.servers import (
    DNSMASQ_KEYS,
    UNBOUND_KEYS,
    ZONE_RECORD,
    PolicyZone,
    parse_dnsmasq,
    parse_hosts,
    parse_unbound,
)
from feeds.formats.tables import SEPARATORS, Heading, entries_of_row, read_heading

MAX_LINE_LENGTH: Final = 128 * 1024

_LEADING_MARKS: Final = re.compile(r"^[\s\ufeff]+")
_BARE_NAME: Final = re.compile(r"[\w-][\w.-]*[^\W\d]")
_COMMENT: Final = re.compile(r"\s(?:[#!;]|//)|(?<=[\w^.])#(?![#@?$%])(?=[^/]*$)")


class LineParser:
    """Reads one list from top to bottom. A line with no rule, such as a comment, gives an empty list."""

    def __init__(self, subdomains: bool = True) -> None:
        self.bare_form = plain_form(SUBTREE if subdomains else EXACT)
        self._zone = PolicyZone()
        self._table: Heading | None = None
        self._started = False

    def parse(self, line: str) -> list[Rule]:
        line = line.strip()
        # Lists joined end to end have a byte order mark in the middle.
        if line.startswith("\ufeff"):
            line = _LEADING_MARKS.sub("", line)
        if len(line) > MAX_LINE_LENGTH:
            raise Skip(f"longer than {MAX_LINE_LENGTH:,} characters")
        if self._zone.in_soa and self._zone.continues_soa(line):
            return []
        if not line or (not self._started and self._is_heading(line)):
            return []
        rules = self._recognise(line)
        self._started = self._started or bool(rules)
        return rules

    def _recognise(self, line: str) -> list[Rule]:
        if _BARE_NAME.fullmatch(line):
            return [(listed_name(line), self.bare_form)]
        if line.startswith(("#", "!", "//")) or (line[0] == ";" and not self._table):
            return []
        if self._table and self._table.separator in line:
            return self._entries(self._table.entries(line))
        if comment := _COMMENT.search(line[:MAX_PLAIN_LINE_LENGTH]):
            cosmetic_or_pattern = comment[0] == "#" and ("/" in line or COSMETIC.search(line))
            line = line if cosmetic_or_pattern else line[: comment.start()].rstrip()
        if line.startswith(("|", "@@", "/")) or len(line) > MAX_PLAIN_LINE_LENGTH:
            return self._entries([line])

        words = line.split()
        lowered = line.lower()
        starts_with_address = len(words) > 1 and looks_like_address(words[0].partition("%")[0])
        if starts_with_address and (words[1] == words[0] or not looks_like_address(words[1])):
            return parse_hosts(words[0], words[1:])
        if lowered.startswith(DNSMASQ_KEYS):
            return parse_dnsmasq(line)
        if lowered.startswith(UNBOUND_KEYS):
            return parse_unbound(line)
        if lowered == "server:" or lowered.startswith("[adblock"):
            return []
        if lowered.startswith(("$ttl", "$origin")):
            self._zone.read_directive(line)
            return []
        if len(words) > 1 and (record := ZONE_RECORD.fullmatch(line)):
            return self._zone.parse(record)
        if URL_START.match(line) and len(words) == 1:
            return self._entries([line])
        if COSMETIC.search(line) or "$" in line or BARE_REGEX.search(line):
            return self._entries([line])
        return self._parse_row(line, words)

    def _parse_row(self, line: str, words: list[str]) -> list[Rule]:
        separator = next((separator for separator in SEPARATORS if separator in line), "")
        if not separator and line[0] not in "\"'":
            # Names side by side are all entries; any other word makes it a sentence.
            if len(words) > 1 and not all("." in word.strip(".") for word in words):
                raise Skip(UNKNOWN_FORMAT)
            return self._entries(words)
        entries = entries_of_row(line, separator or ",")
        if len(entries) > 1 and looks_like_address(entries[0]) and not looks_like_address(entries[1]):
            return parse_hosts(entries[0], entries[1:])
        return self._entries(entries)

    def _entries(self, entries: list[str]) -> list[Rule]:
        return [parse_entry(entry, self.bare_form) for entry in entries]

    def _is_heading(self, line: str) -> bool:
        heading = read_heading(line) if len(line) <= MAX_PLAIN_LINE_LENGTH else None
        self._table = heading or self._table
        return heading is not None
