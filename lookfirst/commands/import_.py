"""`lookfirst import`: Pi-hole's or AdGuard Home's settings as ours, and a list of what was left behind."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from feeds.errors import UserError
from feeds.store import write_atomically
from lookfirst.commands.common import add_common, emit
from lookfirst.importer.convert import convert
from lookfirst.importer.render import render


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="AdGuardHome.yaml, a Pi-hole Teleporter zip, or gravity.db")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write here, not to standard output"
    )
    parser.add_argument("--force", action="store_true", help="replace the output file if it exists")
    add_common(parser)


def run(args: Namespace) -> int:
    if args.output and args.output.exists() and (not args.force or args.output.samefile(args.file)):
        raise UserError(f"{args.output} exists; choose another file, or replace it with --force")
    draft = convert(args.file)
    settings = draft.finish()
    text = render(draft.peer, settings, draft.left_behind, draft.differences)
    if args.output:
        # A list's URL or a client's token may be a secret.
        write_atomically(args.output, text, private=True)
    result = {
        "source": draft.peer,
        "settings": settings,
        "toml": text,
        "not_carried_over": draft.left_behind,
        "differences": draft.differences,
    }
    done = f"Wrote {args.output}. Try it with: lookfirst serve --config {args.output}"
    emit(args, result, lambda _: done if args.output else text.rstrip("\n"))
    if not args.json:
        for note in draft.left_behind:
            print(f"not carried over: {note}", file=sys.stderr)
    return 0
