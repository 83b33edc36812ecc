"""Lists in columns: URLhaus's CSV, and whatever a spreadsheet saves."""

import csv
import re
from typing import Final, NamedTuple

from feeds.formats.rules import UNKNOWN_FORMAT, Skip

SEPARATORS: Final = ",;\t"
# The columns that hold a table's entries, most telling first.
COLUMN_TITLES: Final = (
    "url", "urls", "domain", "domains", "domain name", "domain_name", "hostname", "hostnames", "host",
    "hosts", "fqdn", "site", "website", "link", "ip", "ip address", "ip_address", "address", "name",
)  # fmt: skip

# A URL, a name or an address, as opposed to a date, a time, a number or a note.
_ENTRY: Final = re.compile(
    r"(?:https?|ftp)://\S+"
    r"|(?:\*?\.|@{0,2}\|\|)?(?:[\w-]++\.)+[^\W\d][\w-]*[.^]?"
    r"|(?:\d+\.\d+\.\d+\.\d+|[\da-f:]*::[\da-f:]*|(?:[\da-f]+:){7}[\da-f]+)(?:/\d+)?",
    re.IGNORECASE,
)


class Heading(NamedTuple):
    separator: str
    column: int

    def entries(self, line: str) -> list[str]:
        cells = _cells(line, self.separator)
        entry = "".join(cells[self.column : self.column + 1])
        if not entry and any(cells):
            raise Skip("a row with nothing in the column of entries")
        return [entry] if entry else []


def read_heading(line: str) -> Heading | None:
    """URLhaus puts its heading in a comment. Other comments are prose, whatever words they hold."""
    for separator in SEPARATORS if "." not in line else ():
        titles = [title.lower() for title in _cells(line.lstrip("# "), separator)]
        column = next((titles.index(title) for title in COLUMN_TITLES if title in titles), None)
        if column is not None and (line[0] not in "#!" or (len(titles) > 2 and "url" in titles)):
            return Heading(separator, column)
    return None


def entries_of_row(line: str, separator: str) -> list[str]:
    """The entries in a row that has no heading."""
    cells = [cell for cell in _cells(line, separator) if cell]
    entries = [cell for cell in cells if _ENTRY.fullmatch(cell)]
    if cells and not entries:
        raise Skip(UNKNOWN_FORMAT)
    # Beside dates, counts or notes, only the first is an entry: a later one may be its source.
    is_all_names = len(entries) == len(cells) and not any("://" in entry for entry in entries)
    return entries if is_all_names else entries[:1]


def _cells(line: str, separator: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        raise Skip(UNKNOWN_FORMAT) from None
    return [cell.strip().strip("'") for cell in row]
