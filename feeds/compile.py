"""Brings the index up to date with the feeds' saved copies."""

import os
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Final

from feeds import categories
from feeds.errors import UserError
from feeds.index.manifest import (
    FORMAT,
    Manifest,
    current_inputs,
    plan_segments,
    read_manifest,
    write_manifest,
)
from feeds.saved import SavedFeed, copies_folder
from feeds.settings import FeedSettings
from feeds.store import TEMPORARY_SUFFIX, index_folder, manifest_path, put_in_place, scratch_file, stamp

LOCK_SECONDS: Final = 1800
# Another settings file may share the state folder, so segments that these settings do not use are kept.
MAX_SPARE_SEGMENTS: Final = 12
SPARE_COPY_SECONDS: Final = 7 * 86400
SCRATCH_SECONDS: Final = 3600


class DamagedCopy(Exception):
    """A saved copy failed its checksum and has been removed."""


def is_stale(state_dir: Path, feeds: Sequence[FeedSettings]) -> bool:
    """Whether `compile_index` has work to do. Reads a few small files, and none of the lists."""
    manifest = read_manifest(state_dir)
    for name, members in plan_segments(state_dir, feeds).items():
        if any(saved.local_change() for saved in members):
            return True
        record = manifest.get(name)
        is_untouched = record is not None and record["written"] == _written(state_dir, record["file"])
        if _needs_building(record if is_untouched else None, current_inputs(members)):
            return True
    return False


def compile_index(state_dir: Path, feeds: Sequence[FeedSettings]) -> bool:
    """Rebuild each segment that is out of date or damaged, and return whether any was.

    A feed that cannot be read keeps its last good copy, with the error in its status. If the index
    cannot be written, this raises UserError and the old index stays whole.
    """
    if not feeds:
        return False
    from filelock import FileLock, Timeout

    try:
        index_folder(state_dir).mkdir(parents=True, exist_ok=True)
        with FileLock(index_folder(state_dir) / "lock", timeout=LOCK_SECONDS):
            return _compile(state_dir, feeds)
    except Timeout:
        raise UserError(f"another process has been compiling the lists in {state_dir} for too long") from None
    except OSError as error:
        failure = f"cannot save the lists in {state_dir}: {error.strerror}. Any older lists stay in force"
        for feed in feeds:
            SavedFeed(state_dir, feed).note(index_error=failure)
        raise UserError(failure) from None


def _compile(state_dir: Path, feeds: Sequence[FeedSettings]) -> bool:
    manifest = read_manifest(state_dir)
    if not manifest and manifest_path(state_dir).exists():
        _warn("the index is damaged or from another version, and is being rebuilt")
    plan = plan_segments(state_dir, feeds)
    _remove_unused(state_dir, manifest, plan)
    changed = False
    for name, members in plan.items():
        old = manifest.get(name)
        if old and not _is_whole(state_dir, old):
            _warn(f"the index of {', '.join(s.feed.name for s in members)} is damaged, and is being rebuilt")
            old = None
        if old and old["written"] != (written := _written(state_dir, old["file"])):
            old["written"] = written  # Whole, so it was only copied or touched.
            write_manifest(state_dir, manifest)
        if new := _rebuilt(state_dir, members, old):
            # If a feed's copy has been lost, the old segment goes on serving it until the next download.
            spare = {f"{name} {old['file']}": old} if old else {}
            # Each segment comes into force as it is finished, so threats do not wait for the rest.
            manifest = _without_surplus(manifest | spare | {name: new}, plan)
            write_manifest(state_dir, manifest)
            _remove_unused(state_dir, manifest, plan)
            changed = True
    return changed


def _rebuilt(state_dir: Path, members: list[SavedFeed], old: dict[str, Any] | None) -> dict[str, Any] | None:
    from feeds.intake import take_local

    # Each damaged copy is removed when found, so the last try meets none.
    for _ in range(len(members) + 1):
        for saved in members:
            take_local(saved)
        inputs = current_inputs(members)
        if not _needs_building(old, inputs):
            break
        with suppress(DamagedCopy):
            return _build(state_dir, members, inputs)
    return None


def _needs_building(record: dict[str, Any] | None, inputs: dict[str, str]) -> bool:
    return not inputs.items() <= (record["inputs"] if record else {}).items()


def _written(state_dir: Path, file: str) -> str | None:
    return stamp(index_folder(state_dir) / file)


def _warn(message: str) -> None:
    import logging

    logging.getLogger(__name__).warning("lookfirst: %s", message)


def _is_whole(state_dir: Path, record: dict[str, Any]) -> bool:
    from feeds.index.segment import is_intact, map_file

    try:
        with map_file(index_folder(state_dir) / record["file"]) as data:
            return is_intact(data, record)
    except (OSError, ValueError):
        return False


def _build(state_dir: Path, members: list[SavedFeed], inputs: dict[str, str]) -> dict[str, Any]:
    import gzip
    import hashlib

    from feeds.formats.reader import ListReader
    from feeds.index.build import SegmentBuilder
    from feeds.intake import DAMAGED_COMPRESSION, read_lines

    # With a seed that nobody can know beforehand, no name can be made to collide with a listed one.
    seed = int.from_bytes(os.urandom(8))
    digest = hashlib.sha256(ascii((FORMAT, seed, sorted(inputs.items()))).encode()).digest()
    builder = SegmentBuilder(seed)
    pieces: Iterable[bytes] = builder.pieces()
    tallies = {}
    for saved in members:
        if saved.id not in inputs:
            continue
        reader = ListReader(saved.feed.category, saved.feed.subdomains)
        try:
            if saved.feed.category in categories.DATA:
                pieces = [gzip.decompress(saved.copy.read_bytes())]
            else:
                builder.add(saved.id, reader.read(read_lines(saved.copy)))
        except DAMAGED_COMPRESSION:
            _warn(f"the saved copy of {saved.feed.name} is damaged, and will be fetched again")
            saved.copy.unlink()
            raise DamagedCopy from None
        tallies[saved.id] = asdict(reader.tally)

    path = index_folder(state_dir) / f"{digest[:12].hex()}.bin"
    size = checksum = 0
    with scratch_file(path) as (scratch, file):
        for piece in pieces:
            size += file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        put_in_place(scratch, file, path)
    return {
        "file": path.name,
        "bytes": size,
        "crc32": checksum,
        "written": _written(state_dir, path.name),
        "built_at": time.time(),
        "inputs": inputs,
        "tallies": tallies,
    }


def _without_surplus(manifest: Manifest, plan: dict[str, list[SavedFeed]]) -> Manifest:
    kept = {name: manifest[name] for name in plan if name in manifest}
    covered = {feed_id for record in kept.values() for feed_id in record["inputs"]}
    spare = [
        name for name in manifest if name not in plan and not covered.issuperset(manifest[name]["inputs"])
    ]
    spare.sort(key=lambda name: -manifest[name]["built_at"])
    return kept | {name: manifest[name] for name in spare[:MAX_SPARE_SEGMENTS]}


def _remove_unused(state_dir: Path, manifest: Manifest, plan: dict[str, list[SavedFeed]]) -> None:
    files = {record["file"] for record in manifest.values()}
    feed_ids = {feed_id for name in (*manifest, *plan) for feed_id in name.split()}
    for path in (*index_folder(state_dir).glob("*.*"), *copies_folder(state_dir).glob("*.*")):
        # Windows refuses to remove a mapped file; a later compile will.
        with suppress(OSError):
            age = time.time() - path.stat().st_mtime
            if path.suffix == TEMPORARY_SUFFIX:
                is_unused = age > SCRATCH_SECONDS
            elif path.parent == copies_folder(state_dir):
                is_unused = path.stem not in feed_ids and age > SPARE_COPY_SECONDS
            else:
                is_unused = path.suffix == ".bin" and path.name not in files
            if is_unused:
                path.unlink()
