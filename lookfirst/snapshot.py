"""The checked settings of a running `serve`, on disk for its workers and its front."""

import json
from pathlib import Path
from typing import Any

from feeds.store import write_atomically
from lookfirst.schema import from_mapping, to_mapping
from lookfirst.settings import Settings
from resolver.policy.local import LocalRecord


def _path(run_dir: Path) -> Path:
    return run_dir / "snapshot.json"


def _load(run_dir: Path) -> Any:
    return json.loads(_path(run_dir).read_bytes())


def write(run_dir: Path, base: Settings, settings: Settings, records: list[LocalRecord]) -> None:
    content = {
        "base": to_mapping(base),
        "settings": to_mapping(settings),
        "records": [(owner.hex(), rtype, ttl, rdata.hex()) for owner, rtype, ttl, rdata in records],
    }
    write_atomically(_path(run_dir), json.dumps(content).encode())


def read(run_dir: Path) -> Settings:
    return from_mapping(Settings, _load(run_dir)["settings"])


def read_base(run_dir: Path) -> Settings:
    """What the file and the environment set, without the console's entries."""
    return from_mapping(Settings, _load(run_dir)["base"])


def read_with_records(run_dir: Path) -> tuple[Settings, list[LocalRecord]]:
    content = _load(run_dir)
    records = [
        (bytes.fromhex(owner), rtype, ttl, bytes.fromhex(rdata))
        for owner, rtype, ttl, rdata in content["records"]
    ]
    return from_mapping(Settings, content["settings"]), records


def changed_at(run_dir: Path) -> int:
    return _path(run_dir).stat().st_mtime_ns
