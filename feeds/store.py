"""Files in the state folder. A reader sees the old file or the new one, never a part of either."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Final

TEMPORARY_SUFFIX: Final = ".part"


def index_folder(state_dir: Path) -> Path:
    return state_dir / "index"


def manifest_path(state_dir: Path) -> Path:
    """Replaced whenever the compiled lists change."""
    return index_folder(state_dir) / "manifest.json"


def stamp(path: Path) -> str | None:
    """Differs whenever the file has been changed or replaced. None if it is missing."""
    try:
        found = path.stat()
    except OSError:
        return None
    return f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}"


@contextmanager
def scratch_file(beside: Path, *, private: bool = False) -> Iterator[tuple[Path, BinaryIO]]:
    beside.parent.mkdir(parents=True, exist_ok=True)
    path = beside.with_name(f"{beside.name}.{os.urandom(6).hex()}{TEMPORARY_SUFFIX}")
    mode = 0o600 if private else 0o666
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield path, file
    finally:
        with suppress(OSError):
            path.unlink()


def put_in_place(scratch: Path, file: BinaryIO, path: Path) -> None:
    file.flush()
    os.fsync(file.fileno())
    file.close()
    os.replace(scratch, path)


def write_atomically(path: Path, data: bytes | str, *, private: bool = False) -> None:
    """`private` makes the file readable by its owner alone. Raises OSError, leaving the old file."""
    with scratch_file(path, private=private) as (scratch, file):
        file.write(data.encode() if isinstance(data, str) else data)
        put_in_place(scratch, file, path)


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"crc32": _checksum(record), "record": record}))


def read_record(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged: every record can be made again."""
    try:
        saved = json.loads(path.read_bytes())
        return dict(saved["record"]) if saved["crc32"] == _checksum(saved["record"]) else {}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return {}


def _checksum(record: Any) -> int:
    return zlib.crc32(json.dumps(record).encode())
