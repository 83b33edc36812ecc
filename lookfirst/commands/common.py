"""What every command shares: its flags, its settings, its input and its output."""

import io
import json
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from feeds.errors import UserError
from lookfirst.overlay import apply_overlay
from lookfirst.settings import Settings, load_settings

Result = Mapping[str, Any]

# Text from a page or a DNS record must not drive the terminal or reorder what it shows.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def add_common(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings file (or LOOKFIRST_CONFIG)")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    parser.add_argument("--offline", action="store_true", help="send nothing at all")


def settings_for(args: Namespace) -> Settings:
    return apply_overlay(load_settings(args.config))


def items(values: Iterable[str]) -> Iterator[str]:
    """The arguments, with `-` standing for the non-blank lines of standard input."""
    for value in values:
        if value != "-":
            yield value
            continue
        if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.encoding != "utf-8-sig":
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)
        try:
            yield from filter(None, map(str.strip, sys.stdin))
        except UnicodeDecodeError:
            raise UserError("standard input is not UTF-8; save it with that encoding") from None


def emit(args: Namespace, result: Result, describe: Callable[[Any], str]) -> None:
    if args.json:
        print(json.dumps(result))
    else:
        print(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], describe(result)))


def emit_error(args: Namespace, item: str, error: Exception) -> None:
    """Report one failed item of a batch."""
    emit(args, {"input": item, "error": str(error)}, describe_error)


def describe_error(row: Result) -> str:
    return f"{row['input']}: error: {row['error']}"
