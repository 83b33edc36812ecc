"""The private folder of a running `serve`. Its snapshot holds secrets, so it is not in the state folder."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "lookfirst-"
_IN_MEMORY = "/dev/shm"


def worker_socket(run_dir: Path, number: int | str) -> Path:
    return run_dir / f"worker-{number}.sock"


def refresh_request(run_dir: Path) -> Path:
    """Making this file asks the supervisor to download every feed now."""
    return run_dir / "refresh"


def refresh_under_way(run_dir: Path) -> Path:
    """What the request is renamed to until its outcome is in force."""
    return run_dir / "refreshing"


def _pointer(state_dir: Path) -> Path:
    return state_dir / "serving"


def _last_used(state_dir: Path) -> Path | None:
    try:
        path = _pointer(state_dir).readlink()
    except OSError:
        return None
    return path if path.name.startswith(_PREFIX) and path.is_dir() else None


def _lock(path: Path) -> int | None:
    import fcntl

    handle = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(handle)
        return None
    return handle


def find(state_dir: Path) -> Path | None:
    """The folder of the `serve` that is using `state_dir`, if this user may reach one."""
    path = _last_used(state_dir)
    if path is None or not os.access(path, os.R_OK):
        return None
    handle = _lock(path)
    if handle is None:
        return path
    os.close(handle)
    return None


def _new_folder() -> Path:
    import tempfile

    try:
        return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=os.environ.get("RUNTIME_DIRECTORY")))
    except OSError:
        # A full or read-only disk leaves no temporary folder, and must not keep DNS from starting.
        if not os.access(_IN_MEMORY, os.W_OK):
            raise
        return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_IN_MEMORY))


@contextlib.contextmanager
def create(state_dir: Path) -> Iterator[Path]:
    import shutil

    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    abandoned = _last_used(state_dir)
    if abandoned is not None and find(state_dir) is None:
        shutil.rmtree(abandoned, ignore_errors=True)
    path = _new_folder()
    # The lock also keeps systemd-tmpfiles from clearing the folder.
    _lock(path)
    try:
        # Only `status` and `doctor` need the pointer, so a full disk does not stop us.
        with contextlib.suppress(OSError):
            _pointer(state_dir).unlink(missing_ok=True)
            _pointer(state_dir).symlink_to(path)
        yield path
    finally:
        if _last_used(state_dir) == path:
            _pointer(state_dir).unlink(missing_ok=True)
        shutil.rmtree(path, ignore_errors=True)
