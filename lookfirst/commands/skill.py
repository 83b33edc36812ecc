"""`lookfirst skill`: scan an agent skill in a folder, in an archive or on GitHub."""

import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.context import Engine
from engine.lookup import OWNER
from engine.skills.check import check_skill, check_source
from engine.skills.disk import read_path
from lookfirst.commands.batch import run_tool
from lookfirst.commands.common import Result, add_common

_REMOTE = re.compile(r"[a-z]{2,}://|(?:www\.|git@)?github\.com[/:]", re.I)


def add_arguments(parser: ArgumentParser) -> None:
    help_text = "a folder, a file, a zip or tar archive, or a GitHub URL; - reads one a line"
    parser.add_argument("sources", nargs="+", metavar="PATH_OR_URL", help=help_text)
    add_common(parser)


def run(args: Namespace) -> int:
    return run_tool(args, args.sources, _check, _describe, lambda result: result["verdict"] == "NO_FLAGS")


async def _check(engine: Engine, source: str) -> Result:
    if _REMOTE.match(source) and not os.path.exists(source):
        result = await check_skill(engine, OWNER, github_url=source)
    else:
        result = await check_source(engine, OWNER, read_path(Path(os.path.expanduser(source))))
    return {"source": source} | result


def _describe(result: Result) -> str:
    commit = f" at {result['commit']}" if result["commit"] else ""
    lines = [f"{result['source']}{commit}: {result['verdict']}", f"  {result['verdictReason']}"]
    for finding in result["findings"]:
        place = finding["file"] + (f":{finding['line']}" if finding["line"] else "")
        lines.append(f"  {finding['severity']:<6} {place or '.'} [{finding['code']}] {finding['detail']}")
        if finding["untrustedText"]:
            lines.append(f"         > {finding['untrustedText']}")
    if more := result["findingCount"] - len(result["findings"]):
        lines.append(f"  and {more:,} more findings")
    return "\n".join(lines)
