"""Recognises the format of each line of a list."""

import csv
import re
from typing import Final

from feeds.formats.adblock import parse_adblock
from feeds.formats.modifiers import with_pihole_options
from feeds.formats.patterns import LABEL_START, pattern_rule, wildcard_pattern
from feeds.formats.rules import (
    EXACT,
    SUBTREE,
    TARGET,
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
from feeds.formats.urls import url_key

MAX_LINE_LENGTH: Final = 128 * 1024
# The longest URL or record; only adblock rules, whose modifiers can list many names, are longer.
MAX_PLAIN_LINE_LENGTH: Final = 8192
UNKNOWN_FORMAT: Final = "not a rule in any known format"

# The columns that hold a table's entries, most telling first.
COLUMN_TITLES: Final = (
    "url", "urls", "domain", "domains", "domain name", "domain_name", "hostname", "hostnames", "host",
    "hosts", "fqdn", "site", "website", "link", "ip", "ip address", "ip_address", "address", "name",
)  # fmt: skip
_SEPARATORS: Final = ",;\t"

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
        self._table: tuple[str, int] | None = None  # separator and column
        self._started = False

    def parse(self, line: str) -> list[Rule]:
        # Lists joined end to end have a byte order mark in the middle.
        line = line.strip().lstrip("\ufeff")
        if len(line) > MAX_LINE_LENGTH:
            raise Skip(f"longer than {MAX_LINE_LENGTH:,} characters")
        if self._zone.in_parentheses:
            self._zone.in_parentheses = ")" not in line
            return []
        if not line or (not self._started and self._is_heading(line)):
            return []
        rules = self._recognise(line)
        self._started = self._started or bool(rules)
        return rules

    def parse_entry(self, entry: str) -> list[Rule]:
        """One entry with no comment or separator around it."""
        if _BARE_NAME.fullmatch(entry):
            return [(listed_name(entry), self.bare_form)]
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
            return self.parse_entry(line)
        if line.startswith(("#", "!", "//")) or (line[0] == ";" and not self._table):
            return []
        if self._table:
            separator, column = self._table
            cell = _cells(line, separator)[column : column + 1]
            return self.parse_entry(cell[0]) if any(cell) else []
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
        separator = next((separator for separator in _SEPARATORS if separator in line), "")
        if not separator and line[0] not in "\"'":
            # Names side by side are all entries; any other word makes it a sentence.
            if len(words) > 1 and not all("." in word.strip(".") for word in words):
                raise Skip(UNKNOWN_FORMAT)
            return [rule for word in words for rule in self.parse_entry(word)]
        cells = [cell for cell in _cells(line, separator or ",") if cell]
        if url := next(filter(_URL.match, cells[:1] if cells and "." in cells[0] else cells), None):
            return self.parse_entry(url)
        entries = [cell for cell in cells if re.fullmatch(r"(?:\*?\.)?[\w-]+(?:\.[\w-]+)+\.?", cell)]
        if cells and not entries:
            raise Skip(UNKNOWN_FORMAT)
        # Beside dates, counts or notes, only the first name is an entry: a later one may be its source.
        chosen = entries if len(entries) == len(cells) else entries[:1]
        return [rule for entry in chosen for rule in self.parse_entry(entry)]

    def _is_heading(self, line: str) -> bool:
        """Note a table's heading, which URLhaus puts in a comment."""
        if len(line) > MAX_PLAIN_LINE_LENGTH or "." in line:
            return False
        for separator in _SEPARATORS:
            titles = [title.lower() for title in _cells(line.lstrip("# "), separator)]
            column = next((titles.index(title) for title in COLUMN_TITLES if title in titles), None)
            # A comment is a heading only if it cannot be prose.
            if column is None or (line[0] in "#!" and (len(titles) < 3 or " " in line.lstrip("# "))):
                continue
            self._table = (separator, column) if len(titles) > 1 else None
            return True
        return False


def _cells(line: str, separator: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        raise Skip(UNKNOWN_FORMAT) from None
    return [cell.strip().strip("'") for cell in row]


def _parse_url(entry: str) -> Rule:
    """Whether this means the page or its whole host depends on the list: see `reader`."""
    if not _URL.match(entry) and not re.match(r"[\w-]+(?:\.[\w-]+)+(?::\d+)?/[^*]*$", entry):
        raise Skip("has a path, which DNS cannot see")
    key = url_key(entry)
    if key is None:
        raise Skip("not a valid URL")
    return "".join(key), plain_form(URL)
