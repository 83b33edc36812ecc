"""Recognises which peer a file comes from."""

import shutil
import tempfile
import tomllib
import zipfile
import zlib
from pathlib import Path
from typing import Final

from feeds.errors import UserError
from lookfirst.importer.adguard import read_adguard
from lookfirst.importer.draft import Draft
from lookfirst.importer.pihole import read_pihole
from lookfirst.importer.tree import Tree

MAX_SETTINGS_BYTES: Final = 8 << 20
MAX_DATABASE_BYTES: Final = 512 << 20
EXPECTED: Final = "give AdGuardHome.yaml, a Pi-hole Teleporter zip, or gravity.db"


def convert(path: Path) -> Draft:
    try:
        with path.open("rb") as file:
            start = file.read(MAX_SETTINGS_BYTES + 1)
        if start.startswith(b"SQLite format 3"):
            beside = path.with_name("pihole.toml")
            return read_pihole(path, _pihole_settings(beside.read_bytes()) if beside.exists() else None)
        if start.startswith(b"PK"):
            return _read_teleporter(path)
    except OSError as error:
        raise UserError(f"cannot read {error.filename or path}: {error.strerror}") from None
    if start.startswith(b"\x1f\x8b"):
        raise UserError(f"{path} looks like a Pi-hole 5 archive; import /etc/pihole/gravity.db instead")
    return read_adguard(_adguard_settings(start, path))


def _read_teleporter(path: Path) -> Draft:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            # An archive that was unpacked and packed again may have a folder around it.
            members = {member.filename.rpartition("/")[2]: member for member in archive.infolist()}
            for name, limit in (("gravity.db", MAX_DATABASE_BYTES), ("pihole.toml", MAX_SETTINGS_BYTES)):
                if name not in members:
                    raise UserError(f"{path} has no etc/pihole/{name}; {EXPECTED}")
                if members[name].file_size > limit:
                    raise UserError(f"{name} in {path} is larger than {limit >> 20} MB")
            gravity = Path(folder) / "gravity.db"
            with archive.open(members["gravity.db"]) as packed, gravity.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            with archive.open(members["pihole.toml"]) as packed:
                return read_pihole(gravity, _pihole_settings(packed.read(MAX_SETTINGS_BYTES)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"cannot unpack {path}: {error}") from None


def _pihole_settings(data: bytes) -> Tree:
    try:
        return Tree(tomllib.loads(data.decode("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise UserError(f"pihole.toml is not valid TOML in UTF-8: {error}") from None


def _adguard_settings(data: bytes, path: Path) -> Tree:
    import yaml

    if len(data) > MAX_SETTINGS_BYTES:
        raise UserError(f"{path} is larger than {MAX_SETTINGS_BYTES >> 20} MB; {EXPECTED}")
    try:
        # This loader builds only strings, lists and mappings. Others read 1:2:3:4:5:6:7:8 as a number.
        root = Tree(yaml.load(data, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        # The full message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise UserError(
            f"{path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}; {EXPECTED}"
        ) from None
    if not any(root[key].exists for key in ("dns", "filters", "filtering", "user_rules")):
        raise UserError(f"{path} has none of AdGuard Home's sections; {EXPECTED}")
    return root
