"""Reads zip and tar archives in memory. Nothing is ever unpacked to disk."""

import bz2
import gzip
import lzma
import posixpath
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Literal, NamedTuple

from engine.skills.bundle import Bundle
from feeds.errors import UserError

MAX_ARCHIVE_BYTES = 64 << 20
MAX_UNPACKED_BYTES = 256 << 20
MAX_ENTRIES = 100_000

_DECOMPRESSORS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\0": lzma.open}
_ZIP = (b"PK\3\4", b"PK\5\6")
# On damaged input these libraries raise far more than their own error classes.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, ValueError, OverflowError, IndexError, RuntimeError),
)


class BadArchive(UserError):
    pass


class Entry(NamedTuple):
    path: str
    kind: Literal["file", "link", "unreadable"]
    size: int = 0
    read: Callable[[], bytes] = bytes
    # A link's target, or why the entry is unreadable.
    note: str = ""


def is_archive(data: bytes) -> bool:
    return data.startswith((*_ZIP, *_DECOMPRESSORS)) or data[257:262] == b"ustar"


def unpack(data: bytes, bundle: Bundle, within: str = "") -> None:
    """Add an archive's entries to the bundle. Damage is flagged, and what came before it is kept."""
    try:
        for entry in entries(data):
            path = within + entry.path
            if not bundle.admit(entry.path, entry.size, within=within):
                if bundle.full:
                    return
            elif entry.kind == "link":
                bundle.add_link(path, entry.note)
            elif entry.kind == "unreadable":
                bundle.skip(path, entry.note)
            else:
                bundle.add(path, entry.read())
    except BadArchive as error:
        bundle.skip(within.removesuffix("!/"), str(error))


def entries(data: bytes) -> Iterator[Entry]:
    try:
        for count, entry in enumerate(_zip_entries(data) if data.startswith(_ZIP) else _tar_entries(data)):
            if count == MAX_ENTRIES:
                raise BadArchive(f"the archive has more than {MAX_ENTRIES:,} entries")
            if entry:
                yield entry._replace(read=partial(_guarded, entry.read))
    except _DAMAGE:
        raise BadArchive("the archive is damaged, or is neither zip nor tar") from None


def _guarded(read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except _DAMAGE:
        raise BadArchive("the rest of the archive, which is damaged") from None


def _zip_entries(data: bytes) -> Iterator[Entry | None]:
    with zipfile.ZipFile(BytesIO(data)) as archive:

        def read(member: zipfile.ZipInfo, limit: int) -> bytes:
            with archive.open(member) as stream:
                return stream.read(limit)

        for member in archive.infolist():
            path = member.filename
            if path.endswith("/") and not member.file_size:
                yield None
            elif member.flag_bits & 1:
                yield Entry(path, "unreadable", note="it is encrypted")
            elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile does not bound what the other methods expand to.
                yield Entry(path, "unreadable", note="it uses an unusual compression method")
            elif stat.S_ISLNK(member.external_attr >> 16):
                yield Entry(path, "link", note=read(member, 4096).decode(errors="replace"))
                # Some programs unpack a link as a plain file that holds its target.
                if member.file_size > 255:
                    yield Entry(path, "unreadable", note="it is marked as a link but is too long for one")
            else:
                yield Entry(path, "file", member.file_size, partial(read, member, member.file_size + 1))


def _tar_entries(data: bytes) -> Iterator[Entry | None]:
    # Unpacked first, because tarfile would trust a header that claims gigabytes.
    for magic, open_compressed in _DECOMPRESSORS.items():
        if data.startswith(magic):
            with open_compressed(BytesIO(data)) as stream:  # type: ignore[operator]
                data = stream.read(MAX_UNPACKED_BYTES + 1)
            break
    if len(data) > MAX_UNPACKED_BYTES:
        raise BadArchive(f"the archive unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")
    with tarfile.open(fileobj=BytesIO(data), mode="r:", errors="replace") as archive:

        def read(member: tarfile.TarInfo) -> bytes:
            stream = archive.extractfile(member)
            return stream.read() if stream else b""

        for member in archive:
            if member.size < 0:
                raise tarfile.ReadError
            if member.isdir():
                yield None
            elif member.issym():
                yield Entry(member.name, "link", note=member.linkname)
            elif member.islnk():
                # A hard link's target is relative to the archive, not to the link.
                up = "../" * posixpath.normpath(member.name).count("/")
                yield Entry(member.name, "link", note=posixpath.join(up, member.linkname))
            elif member.isfile():
                yield Entry(member.name, "file", member.size, partial(read, member))
            else:
                yield Entry(member.name, "unreadable", note="it is a device or a pipe")
        # tarfile stops quietly at a bad or empty header, where other programs read on.
        if data.count(0, archive.offset) < len(data) - archive.offset:
            raise BadArchive("the data after the archive's apparent end")
