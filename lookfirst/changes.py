"""Notices that the operator's entries or the compiled lists have been replaced."""

from pathlib import Path
from typing import NamedTuple

from feeds.store import manifest_path
from lookfirst.overlay import overlay_path


class Stamps(NamedTuple):
    entries: object
    lists: object


def stamps_of(state_dir: Path) -> Stamps:
    return Stamps(_stamp(overlay_path(state_dir)), _stamp(manifest_path(state_dir)))


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
