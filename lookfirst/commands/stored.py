"""What the commands that use the database share."""

import contextlib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from feeds.errors import UserError
from lookfirst.commands.common import Result, add_common, emit, emit_error, items
from lookfirst.installation import Installation
from lookfirst.settings import Settings, load_settings
from mcp_server.store.database import Database
from mcp_server.store.editor import Editor
from mcp_server.store.entries import Rule, dump_fields
from mcp_server.store.typed import split_rules


def open_database(args: Namespace, settings: Settings) -> Database:
    database = Database(settings.database, settings.state_dir)
    if args.offline and not database.is_local:
        raise UserError("this needs the database server, and --offline sends nothing")
    return database


@contextlib.contextmanager
def open_editor(args: Namespace) -> Iterator[Editor]:
    settings = load_settings(args.config)
    with open_database(args, settings) as database:
        editor = Editor(Installation(lambda: settings), database)
        editor.entries()  # Catches overlay.json up, and ends a batch at once if the database is away.
        yield editor


def add_rule_arguments(parser: ArgumentParser) -> None:
    add_common(parser)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="with its subdomains; - reads standard input"
    )
    parser.add_argument("--group", default="", help="for this group alone")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--remove", action="store_true", help="take the rules away again")
    mode.add_argument("--list", action="store_true", help="show the stored rules")


def run_rules(args: Namespace, action: str) -> int:
    if args.list == bool(args.names):
        raise UserError("give either names or --list")
    names = split_rules(items(args.names))
    with open_editor(args) as editor:
        if args.list:
            for rule in editor.entries().of(Rule):
                if rule.action == action and args.group.casefold() in ("", rule.group.casefold()):
                    emit(args, dump_fields(rule), _describe)
            return 0
        results = editor.set_rules(action, names, args.group, remove=args.remove)
    for name, result in zip(names, results, strict=True):
        if isinstance(result, UserError):
            emit_error(args, name, result)
        else:
            emit(args, {**dump_fields(result), "removed": args.remove}, _describe)
    return 2 if any(isinstance(result, UserError) for result in results) else 0


def _describe(rule: Result) -> str:
    state = "allowed" if rule["action"] == "allow" else "denied"
    if rule.get("removed"):
        state = f"no longer {state}"
    return f"{rule['name']}: {state} for {rule['group'] or 'everyone'}"
