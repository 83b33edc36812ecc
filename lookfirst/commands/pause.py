"""`lookfirst pause`"""

import time
from argparse import ArgumentParser, Namespace

from lookfirst.commands.common import Result, add_common, emit
from lookfirst.commands.stored import open_editor
from mcp_server.keys import iso_time
from mcp_server.store.durations import describe_duration
from mcp_server.store.entries import Pause


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)
    parser.add_argument(
        "duration",
        nargs="*",
        default=["5m"],
        help="such as 30s, 10m or 2h (default 5m); off resumes blocking",
    )
    parser.add_argument("--group", default="", help="for this group alone")


def run(args: Namespace) -> int:
    duration = " ".join(args.duration)
    with open_editor(args) as editor:
        if duration.lower() in ("off", "0"):
            pauses = editor.resume(args.group) or [Pause(until=0, group=args.group)]
        else:
            pauses = [editor.pause(duration, args.group)]
    for pause in pauses:
        seconds = max(int(pause.until - time.time()), 0)
        row = {"paused": bool(pause.until), "group": pause.group, "until": iso_time(pause.until)}
        emit(args, {**row, "seconds": seconds}, _describe)
    return 0


def _describe(row: Result) -> str:
    who = row["group"] or "everyone"
    if not row["paused"]:
        return f"Blocking is on for {who}."
    return f"Blocking is paused for {who}, and resumes in {describe_duration(row['seconds'])}."
