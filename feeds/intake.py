"""Turns a downloaded or local file into a feed's saved copy, unless it is plainly not the list."""

import gzip
import json
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from feeds import categories
from feeds.errors import UserError
from feeds.formats.lines import MAX_LINE_LENGTH
from feeds.formats.reader import ListReader
from feeds.saved import SavedFeed
from feeds.store import put_in_place, scratch_file

MAX_LIST_BYTES: Final = 1 << 30
MAX_DATA_BYTES: Final = 16 << 20
CHUNK_BYTES: Final = 1 << 20
# A download is taken for a list once it has given this many rules.
CONVINCING_RULES: Final = 200
# A list under this size may lose any share of itself between refreshes.
SMALL_LIST_BYTES: Final = 2000

DAMAGED_COMPRESSION: Final = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile)
_HTML: Final = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|!--|\?xml|[a-z][a-z0-9]*[\s>])", re.IGNORECASE)
_DECLARED_ENTRIES: Final = re.compile(rb"^[#!] Number of entries: (\d{1,9})\s", re.MULTILINE)


class BadList(UserError):
    """The file cannot be the list."""


def read_lines(copy: Path) -> Iterator[str]:
    """An overlong line is cut, still too long to be used, so that it cannot fill memory."""
    with gzip.open(copy, "rt", encoding="utf-8-sig", errors="replace") as file:
        rest = ""
        while chunk := file.read(CHUNK_BYTES):
            *lines, rest = (rest + chunk).split("\n")
            yield from lines
            if len(rest) > MAX_LINE_LENGTH:
                rest = rest[:MAX_LINE_LENGTH] + "..."
        if rest:
            yield rest


def take_local(saved: SavedFeed) -> None:
    """Copy the feed's file if it has changed. A fault in the file is noted; a full disk raises OSError."""
    if change := saved.local_change():
        path, stamp = change
        try:
            save_copy(saved, Path(path))
        except BadList as error:
            saved.note_failure(f"{path} {error}", file_stamp=stamp)
        else:
            saved.note_success(file_stamp=stamp)


def save_copy(saved: SavedFeed, source: Path, *, downloaded: bool = False, length_known: bool = True) -> None:
    """The operator may empty or shorten a file of their own. A download that does so has failed."""
    is_data = saved.feed.category in categories.DATA
    head = b""
    size = 0
    with scratch_file(saved.copy) as (scratch, file):
        with gzip.GzipFile("", "wb", 1, file, mtime=0) as copy:
            for chunk in _chunks(source, MAX_DATA_BYTES if is_data else MAX_LIST_BYTES):
                head = head or _checked_head(chunk)
                size += copy.write(chunk)
        file.flush()
        if is_data:
            _check_clearurls(scratch)
        elif downloaded:
            _check_has_rules(saved, scratch, size)
            _check_declared_length(scratch, head)
            _check_not_cut_short(saved, scratch, size, length_known)
        put_in_place(scratch, file, saved.copy)


def _chunks(source: Path, max_bytes: int) -> Iterator[bytes]:
    try:
        if not source.is_file():
            raise BadList("is not a file" if source.exists() else "does not exist")
        with source.open("rb") as raw:
            magic = raw.peek(6)
            is_gzip, is_xz = magic.startswith(b"\x1f\x8b"), magic.startswith(b"\xfd7zXZ\0")
            file = gzip.open(raw) if is_gzip else lzma.open(raw) if is_xz else raw  # noqa: SIM115
            while chunk := file.read(CHUNK_BYTES):
                if file.tell() > max_bytes:
                    raise BadList(f"is larger than {max_bytes >> 20} MB")
                yield chunk
    except DAMAGED_COMPRESSION:
        raise BadList("is compressed, and damaged or cut short") from None
    except OSError as error:
        raise BadList(f"cannot be read: {error.strerror}") from None


def _checked_head(chunk: bytes) -> bytes:
    head = chunk[:4096]
    if b"\0" in head:
        raise BadList("is not UTF-8 text; save it with that encoding, plain or in gzip")
    if _HTML.match(head):
        raise BadList("is a web page, not a list; use the address of the raw file")
    return head


def _check_clearurls(copy: Path) -> None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        providers = json.loads(gzip.decompress(copy.read_bytes()))["providers"]
        if providers and isinstance(providers, dict):
            return
    raise BadList('is not a ClearURLs file: JSON with "providers"')


def _check_has_rules(saved: SavedFeed, copy: Path, size: int) -> None:
    reader = ListReader(saved.feed.category)
    rules = list(islice(reader.read(read_lines(copy)), CONVINCING_RULES))
    if not size:
        raise BadList("is empty")
    # An error message of a word or two would otherwise pass for a list of top-level domains.
    only_words = len(rules) < 3 and all(target.isalpha() and form.text == "\n" for target, form in rules)
    if only_words or len(rules) < min(CONVINCING_RULES, reader.unreadable_lines):
        raise BadList("holds no usable rules")


def _check_declared_length(copy: Path, head: bytes) -> None:
    if declared := _DECLARED_ENTRIES.search(head):
        words = sum(len(chunk.split()) for chunk in _chunks(copy, MAX_LIST_BYTES))
        if words < 0.9 * int(declared[1]):
            raise BadList(f"is cut short: its heading promises {int(declared[1]):,} entries")


def _check_not_cut_short(saved: SavedFeed, copy: Path, size: int, length_known: bool) -> None:
    old_size = int.from_bytes(bytes.fromhex(saved.content_stamp())[4:], "little")
    if old_size < SMALL_LIST_BYTES or size > old_size * 2 / 3:
        return
    pairs = zip(_chunks(saved.copy, MAX_LIST_BYTES), _chunks(copy, MAX_LIST_BYTES), strict=False)
    try:
        is_start_of_old = all(old.startswith(new) for old, new in pairs)
    except BadList:
        return  # The old copy is damaged, so anything is better.
    if is_start_of_old or not length_known:
        raise BadList(
            f"is cut short; if the list really shrank, delete {saved.copy.name} in the state folder"
        )
