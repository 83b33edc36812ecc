"""`lookfirst restore`"""

import contextlib
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from feeds.errors import UserError
from feeds.store import write_atomically
from lookfirst.commands.backup import describe_contents
from lookfirst.commands.common import Result, add_common, emit
from lookfirst.commands.stored import open_database
from lookfirst.installation import Installation, config_path
from lookfirst.settings import load_settings
from mcp_server.store import backup
from mcp_server.store.admin import AdminStore
from mcp_server.store.mirror import give_to_folder_owner
from mcp_server.store.rules import RuleStore


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)
    parser.add_argument("file", help="a file from lookfirst backup; - is standard input")


def run(args: Namespace) -> int:
    with contextlib.nullcontext(sys.stdin.buffer) if args.file == "-" else open(args.file, "rb") as source:
        saved = backup.decode(source.read(backup.MAX_BYTES + 1))
    config = config_path(args.config)
    written = _put_files(saved, config or load_settings(None).state_dir / "restored" / "lookfirst.toml")
    try:
        settings = load_settings(config)
        Installation(lambda: settings).check(saved.entries)
        with open_database(args, settings) as database:
            rules, previous = RuleStore(database, settings.state_dir), None
            rules.pull()
            before = backup.take(database)
            if before.entries or before.keys or before.password_hash:
                previous = _unused(settings.state_dir / time.strftime("before-restore-%Y%m%d-%H%M%S.json"))
                write_atomically(previous, backup.encode(before), private=True)
            backup.put_back(database, saved)
            rules.pull()
            if settings.auth.admin_password:
                AdminStore(database).require_password(settings.auth.admin_password)
    except UserError as error:
        kept = f" (already written: {', '.join(written)})" if written else ""
        raise UserError(f"the restore stopped: {error}{kept}") from error
    emit(args, {**saved.summary(), "written": written, "previous": previous and str(previous)}, _describe)
    return 0


def _put_files(saved: backup.Backup, config: Path) -> list[str]:
    """Nothing is overwritten: a file that differs gets the backup's version beside it."""
    wanted = {config.parent / name: data for name, data in saved.files.items()}
    if saved.settings is not None and not _has_text(config, saved.settings):
        wanted[config] = saved.settings.encode()
    written = []
    for path, data in wanted.items():
        if not (path.is_file() and path.read_bytes() == data):
            written.append(str(target := _unused(path)))
            write_atomically(target, data, private=path == config)
            give_to_folder_owner(target)
    return written


def _has_text(path: Path, text: str) -> bool:
    return path.is_file() and path.read_text("utf-8-sig", "replace") == text


def _unused(path: Path) -> Path:
    while path.exists():
        path = path.with_name(path.name + ".restored")
    return path


def _describe(row: Result) -> str:
    lines = [f"Restored {describe_contents(row)}."]
    for path in row["written"]:
        aside = path.endswith(".restored")
        lines.append(f"Wrote {path}" + (" beside the present file, which stays in force." if aside else ""))
    if row["previous"]:
        lines.append(f"What it replaced is in {row['previous']}")
    return "\n".join(lines)
