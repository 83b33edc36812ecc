"""`lookfirst backup`"""

import os
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from feeds.errors import UserError
from feeds.settings import is_url
from feeds.store import write_atomically
from lookfirst.commands.common import Result, add_common, emit
from lookfirst.commands.stored import open_database
from lookfirst.installation import config_path
from lookfirst.settings import Settings, load_settings
from mcp_server.store import backup
from mcp_server.store.rules import RuleStore

MAX_LIST_BYTES = 128 << 20


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)
    parser.add_argument("file", help="where to write it; - is standard output")


def run(args: Namespace) -> int:
    settings, config, target = load_settings(args.config), config_path(args.config), Path(args.file)
    if args.file != "-" and target.exists():
        with target.open("rb") as existing:
            if (start := existing.read(100)) and backup.MARKER.encode() not in start:
                raise UserError(f"{target} exists and is not a backup; choose another name")
    with open_database(args, settings) as database:
        RuleStore(database, settings.state_dir).pull()
        taken = backup.take(database)
    files, left_out = _own_files(settings, config)
    taken = replace(taken, settings=config.read_text("utf-8-sig") if config else None, files=files)
    data = backup.encode(taken)
    for path in left_out:
        print(f"lookfirst: not in the backup, copy it yourself: {path}", file=sys.stderr)
    if args.file == "-":
        sys.stdout.buffer.write(data)
    else:
        write_atomically(target, data, private=True)
        emit(args, {"file": args.file, **taken.summary(), "left_out": left_out}, _describe)
    return 0


def _own_files(settings: Settings, config: Path | None) -> tuple[dict[str, bytes], list[str]]:
    """The lists and hosts file that lie under the settings file's folder, and the paths of the rest."""
    paths = [source for feed in settings.feeds for source in feed.source if not is_url(source)]
    paths += [str(settings.local.hosts_file)] if settings.local.hosts_file else []
    files, left_out, room = {}, [], MAX_LIST_BYTES
    for path in map(Path, dict.fromkeys(map(os.path.abspath, paths))):
        if config and path.is_relative_to(config.parent) and path.is_file() and path.stat().st_size <= room:
            data = files[path.relative_to(config.parent).as_posix()] = path.read_bytes()
            room -= len(data)
        else:
            left_out.append(str(path))
    return files, left_out


def _describe(row: Result) -> str:
    text = f"Saved to {row['file']}: {describe_contents(row)}."
    return text + " Keep it private: it holds the password's hash and any secret in the settings file."


def describe_contents(row: Result) -> str:
    parts = [f"{count} {kind}{'s' * (count != 1)}" for kind, count in row["counts"].items() if count]
    parts += ["the password"] * row["password"] + ["the settings file"] * row["settings"]
    return ", ".join(parts) or "nothing, as nothing had been entered"
