"""Recognises the format of each line of a list."""

import re
from typing import Final

from feeds.formats.adblock import parse_adblock
from feeds.formats.modifiers import with_pihole_options
from feeds.formats.patterns import LABEL_START, pattern_rule, wildcard_pattern
from feeds.formats.rules import (
    EXACT,
    SUBTREE,
    TARGET,
    UNKNOWN_FORMAT,
    URL,
    Rule,
    Skip,
    host_rule,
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
from feeds.formats.urls import url_key

MAX_LINE_LENGTH: Final = 128 * 1024
# The longest URL or record; only adblock rules, whose modifiers can list many names, are longer.
MAX_PLAIN_LINE_LENGTH: Final = 8192

_BARE_NAME: Final = re.compile(r"[\w-][\w.-]*[^\W\d]")
_COMMENT: Final = re.compile(r"\s(?:[#!;]|//)|(?<=[\w^.])#(?![#@?$%])(?=[^/]*$)")
_COSMETIC: Final = re.compile(r"#[@?$%]{0,3}#|\$@?\$")
_URL: Final = re.compile(r"(?:https?|ftp)://", re.IGNORECASE)
_REGEX: Final = re.compile(r"^\^|\\[.dwb-]|\$$|\.\+|\[\^?\w-\w|\[\[:|^\(.*\|.*\)|;(?:querytype|reply)=")


class LineParser:
    """Reads one list from top to bottom. A line with no rule, such as a comment, gives an empty list."""

    def __init__(self, subdomains: bool = True) -> None:
        self.bare_form = plain_form(SUBTREE if subdomains else EXACT)
        self._zone = PolicyZone()
        self._table: Heading | None = None
        self._started = False

    def parse(self, line: str) -> list[Rule]:
        # Lists joined end to end have a byte order mark in the middle.
        line = line.strip().lstrip("\ufeff")
        if len(line) > MAX_LINE_LENGTH:
            raise Skip(f"longer than {MAX_LINE_LENGTH:,} characters")
        if self._zone.in_soa and self._zone.continues_soa(line):
            return []
        if not line or (not self._started and self._is_heading(line)):
            return []
        rules = self._recognise(line)
        self._started = self._started or bool(rules)
        return rules

    def parse_entry(self, entry: str) -> list[Rule]:
        """One entry with no comment or separator around it."""
        if entry.startswith(("|", "@@", "/", "://")):
            return [parse_adblock(entry)]
        if len(entry) > MAX_PLAIN_LINE_LENGTH and "$denyallow=" not in entry:
            raise Skip(UNKNOWN_FORMAT)
        if _URL.match(entry) and not entry.endswith(("^", "|")) and "^$" not in entry:
            return [_parse_url(entry)]
        if _COSMETIC.search(entry):
            raise Skip("hides part of a page, which only browsers can do")
        if looks_like_address(entry):
            return [host_rule(entry, EXACT)]
        if _REGEX.search(entry[:MAX_PLAIN_LINE_LENGTH]):
            pattern, *options = entry.split(";")
            target, form = pattern_rule(pattern, entry)
            return [(target, with_pihole_options(form, options))]
        if "$" in entry or entry.endswith(("^", "|")):
            return [parse_adblock(entry)]
        if "/" in entry:
            return [_parse_url(entry)]
        if entry.startswith(("*.", ".")) and "*" not in (name := entry.partition(".")[2]):
            return [(listed_name(name), plain_form(SUBTREE, entry.removesuffix(name) + TARGET))]
        if "*" in entry:
            start = LABEL_START if self.bare_form.scope == SUBTREE else "^"
            return [pattern_rule(start + wildcard_pattern(entry.lower().removesuffix(".")) + "$", entry)]
        return [(listed_name(re.sub(r":\d{1,5}$", "", entry)), self.bare_form)]

    def _recognise(self, line: str) -> list[Rule]:
        if _BARE_NAME.fullmatch(line):
            return [(listed_name(line), self.bare_form)]
        if line.startswith(("#", "!", "//")) or (line[0] == ";" and not self._table):
            return []
        if self._table and self._table.separator in line:
            return [rule for entry in self._table.entries(line) for rule in self.parse_entry(entry)]
        if comment := _COMMENT.search(line[:MAX_PLAIN_LINE_LENGTH]):
            cosmetic_or_pattern = comment[0] == "#" and ("/" in line or _COSMETIC.search(line))
            line = line if cosmetic_or_pattern else line[: comment.start()].rstrip()
        if line.startswith(("|", "@@", "/")) or len(line) > MAX_PLAIN_LINE_LENGTH:
            return self.parse_entry(line)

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
        if _URL.match(line) and len(words) == 1:
            return self.parse_entry(line)
        if _COSMETIC.search(line) or "$" in line or _REGEX.search(line):
            return self.parse_entry(line)
        return self._parse_row(line, words)

    def _parse_row(self, line: str, words: list[str]) -> list[Rule]:
        separator = next((separator for separator in SEPARATORS if separator in line), "")
        if not separator and line[0] not in "\"'":
            # Names side by side are all entries; any other word makes it a sentence.
            if len(words) > 1 and not all("." in word.strip(".") for word in words):
                raise Skip(UNKNOWN_FORMAT)
            return [rule for word in words for rule in self.parse_entry(word)]
        entries = entries_of_row(line, separator or ",")
        if len(entries) > 1 and looks_like_address(entries[0]) and not looks_like_address(entries[1]):
            return parse_hosts(entries[0], entries[1:])
        return [rule for entry in entries for rule in self.parse_entry(entry)]

    def _is_heading(self, line: str) -> bool:
        heading = read_heading(line) if len(line) <= MAX_PLAIN_LINE_LENGTH else None
        self._table = heading or self._table
        return heading is not None


def _parse_url(entry: str) -> Rule:
    """Whether this means the page or its whole host depends on the list: see `reader`."""
    if not _URL.match(entry) and not re.match(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?/[^*]*$", entry):
        raise Skip("has a path, which DNS cannot see")
    key = url_key(entry)
    if key is None:
        raise Skip("not a valid URL")
    return "".join(key), plain_form(URL)
