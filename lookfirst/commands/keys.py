"""`lookfirst keys`"""

import re
from argparse import ArgumentParser, Namespace

from feeds.errors import UserError
from lookfirst.commands.common import Result, add_common, emit, emit_error, items
from lookfirst.commands.stored import open_editor
from mcp_server.keys import DEFAULT_PER_MINUTE
from mcp_server.store.editor import Editor

CHANGES = {
    "disable": "refuse keys until they are enabled",
    "enable": "accept disabled keys again",
    "delete": "remove keys for good",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="make a key and show it, once")
    create.add_argument("names", nargs=1, metavar="NAME", help="- reads one a line from standard input")
    create.add_argument("--tools", action="append", help="the tools it may call, with commas (default: all)")
    create.add_argument(
        "--per-minute", type=int, default=DEFAULT_PER_MINUTE, help="rate limit, or 0 (default %(default)s)"
    )
    create.add_argument("--expires", default="", help="such as 30d or 2030-01-31 (default: never)")
    create.add_argument("--group", default="", help="the group whose rules it follows")
    create.add_argument("--owner", action="store_true", help="may use VirusTotal, refresh feeds, manage keys")
    actions.add_parser("list", help="show every key, without its secret")
    for action, summary in CHANGES.items():
        actions.add_parser(action, help=summary).add_argument("names", nargs="+", metavar="NAME_OR_ID")
    for leaf in actions.choices.values():
        add_common(leaf)


def run(args: Namespace) -> int:
    status = 0
    with open_editor(args) as editor:
        if args.action == "list":
            keys = editor.keys.all()
            for key in keys:
                emit(args, key.describe(), _describe)
            if not keys and not args.json:
                print("No keys yet. Make one with: lookfirst keys create NAME")
            return 0
        for name in items(args.names):
            try:
                emit(args, _change(editor, args, name), _describe)
            except UserError as error:
                emit_error(args, name, error)
                status = 2
    return status


def _change(editor: Editor, args: Namespace, name: str) -> Result:
    if args.action == "delete":
        return {**editor.keys.delete(name).describe(), "state": "deleted"}
    if args.action != "create":
        return editor.keys.set_enabled(name, args.action == "enable").describe()
    key, secret = editor.create_key(
        name,
        tools=args.tools and re.findall(r"[^\s,;]+", ",".join(args.tools).lower()),
        per_minute=args.per_minute,
        expires=args.expires,
        group=args.group,
        owner=args.owner,
    )
    return {**key.describe(), "key": secret}


def _describe(key: Result) -> str:
    terms = [
        key["owner"] and "owner",
        " ".join(key["tools"] or ["all tools"]),
        f"{key['per_minute']} a minute" if key["per_minute"] else "no rate limit",
        key["group"] and f"group {key['group']}",
        key["expires"] and f"until {key['expires']}",
        key["source"] == "settings" and "from the settings",
    ]
    line = f"{key['id']}  {key['state']:8}  {key['name']}  ({', '.join(filter(None, terms))})"
    if "key" in key:
        line += (
            f"\n\n  {key['key']}\n\nCopy it now: it is not shown again. Send it as Authorization: Bearer KEY."
        )
    return line
