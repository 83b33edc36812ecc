"""Reads a skill from disk. Only the command line calls this: no remote caller can name a path."""

import os
import stat
from pathlib import Path

from engine.skills.archives import MAX_ARCHIVE_BYTES, is_archive
from engine.skills.bundle import Bundle
from engine.skills.flags import Flag
from feeds.errors import UserError


def read_path(path: Path) -> Bundle | bytes:
    """A folder's or a lone file's bundle, or the bytes of an archive."""
    bundle = Bundle()
    try:
        if path.is_dir():
            _read_folder(path, bundle)
        elif not stat.S_ISREG(path.stat().st_mode):
            raise UserError(f"{path} is neither a folder nor a regular file.")
        else:
            with path.open("rb") as stream:
                data = stream.read(MAX_ARCHIVE_BYTES + 1)
            if len(data) > MAX_ARCHIVE_BYTES:
                raise UserError(f"{path} is over the limit of {MAX_ARCHIVE_BYTES >> 20} MiB.")
            if not data:
                raise UserError(f"{path} is empty.")
            if is_archive(data):
                return data
            if bundle.admit(path.name, len(data)):
                bundle.add(path.name, data)
    except (OSError, ValueError) as error:
        raise UserError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    return bundle


def _read_folder(root: Path, bundle: Bundle) -> None:
    folders = [""]
    while folders and not bundle.full:
        folder = folders.pop()
        try:
            found = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
        except OSError as error:
            if not folder:
                raise
            bundle.skip(folder, f"{error.strerror}")
            continue
        for entry in found:
            path = folder + entry.name
            if path == ".git" and (root / ".git" / "HEAD").is_file() and not entry.is_symlink():
                detail = "Of the repository's history and settings, only the hooks were read."
                bundle.flags.append(Flag("low", path, 0, "git_folder", detail))
                if (hooks := root / ".git" / "hooks").is_dir() and not hooks.is_symlink():
                    folders.append(".git/hooks/")
            elif entry.is_dir(follow_symlinks=False) and not _is_junction(entry):
                folders.append(path + "/")
            elif not (folder == ".git/hooks/" and path.endswith(".sample")):
                try:
                    _read_entry(entry, path, bundle)
                except OSError as error:
                    bundle.skip(path, f"{error.strerror}")


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Windows' other kind of link to a folder."""
    return getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003


def _read_entry(entry: os.DirEntry[str], path: str, bundle: Bundle) -> None:
    size = entry.stat(follow_symlinks=False).st_size
    if not bundle.admit(path, size):
        return
    if entry.is_symlink() or _is_junction(entry):
        bundle.add_link(path, os.readlink(entry))
    elif entry.is_file():
        with open(entry, "rb") as stream:
            bundle.add(path, stream.read(size))
    else:
        bundle.skip(path, "it is a device, a pipe or a socket")
