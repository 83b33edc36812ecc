"""overlay.json: this node's copy of the entries, so that DNS never waits for the database."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from feeds.errors import UserError
from feeds.store import put_in_place, scratch_file
from mcp_server.store.entries import Entries, dump_entry, load_entries

FORMAT = 1
MISSING = "missing"  # a revision that no database has
DEFAULT_DATABASE = "lookfirst.db"


class DamagedMirror(UserError):
    pass


@dataclass(frozen=True, slots=True)
class Mirror:
    revision: str
    entries: Entries


def overlay_path(state_dir: Path) -> Path:
    return state_dir / "overlay.json"


def read_mirror(state_dir: Path) -> Mirror:
    path = overlay_path(state_dir)
    try:
        document = json.loads(path.read_bytes())
        if document["format"] != FORMAT:
            raise UserError("a later version of lookfirst wrote it")
        return Mirror(document["revision"], load_entries(document["entries"]))
    except (FileNotFoundError, NotADirectoryError):
        return Mirror(MISSING, Entries())
    except PermissionError:
        raise UserError(f"no permission to read {path}: run this as the user that runs lookfirst") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError, UserError) as error:
        raise DamagedMirror(f"{path} cannot be read ({error})") from error


def write_mirror(state_dir: Path, mirror: Mirror) -> None:
    entries = [dump_entry(entry) for entry in sorted(mirror.entries, key=lambda entry: entry.identity)]
    document = {"format": FORMAT, "revision": mirror.revision, "entries": entries}
    # Private, because a feed's URL may hold a key.
    with scratch_file(overlay_path(state_dir), private=True) as (scratch, file):
        give_to_folder_owner(scratch)
        file.write(json.dumps(document).encode())
        put_in_place(scratch, file, overlay_path(state_dir))


def give_to_folder_owner(path: Path) -> None:
    """What `sudo lookfirst allow` writes must stay readable by the service."""
    if sys.platform != "win32" and os.geteuid() == 0 and (folder := path.parent.stat()).st_uid:
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
