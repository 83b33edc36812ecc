"""Read pages as Markdown."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from engine.context import Engine
from engine.lookup import OWNER
from engine.web.fetch import DEFAULT_MAX_CHARS, NotFetched, web_fetch
from lookfirst.commands.batch import run_tool
from lookfirst.commands.common import add_common, describe_error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("urls", nargs="+", metavar="URL", help="a link; - reads standard input")
    size = parser.add_mutually_exclusive_group()
    size.add_argument(
        "--max-chars", type=int, default=DEFAULT_MAX_CHARS, metavar="N", help="size of a part (%(default)s)"
    )
    size.add_argument("--all", dest="max_chars", action="store_const", const=sys.maxsize, help="every part")
    parser.add_argument("--offset", type=int, default=0, metavar="N", help="where the part starts")
    parser.add_argument("--whole-page", action="store_true", help="keep menus, sidebars and images too")
    add_common(parser)


def run(args: Namespace) -> int:
    async def fetch(engine: Engine, url: str) -> dict[str, Any]:
        try:
            return await web_fetch(
                engine, OWNER, url, max_chars=args.max_chars, offset=args.offset, whole_page=args.whole_page
            )
        except NotFetched as error:
            if error.verdict != "DANGEROUS":
                raise
            # A refusal is a verdict, which scripts must be able to tell from a failure to run.
            return {
                "input": url,
                "error": str(error),
                "verdict": error.verdict,
                "verdictReason": error.reason,
            }

    return run_tool(
        args,
        args.urls,
        fetch,
        lambda page: describe_error(page) if "error" in page else describe_page(page),
        lambda page: page["verdict"] == "SAFE",
    )


def describe_page(page: dict[str, Any]) -> str:
    lines = [page["title"], f"{page['verdict']}  {page['url']}"]
    if page["verdict"] != "SAFE":
        lines.append(page["verdictReason"])
    lines += (f"Warning: {warning}" for warning in page["warnings"])
    if kinds := dict.fromkeys(item["kind"] for item in page["hiddenContent"]):
        lines.append(f"Concealed text was taken out ({', '.join(kinds)}); --json shows it.")
    parts = ["\n".join(filter(None, lines)), page["markdown"].rstrip()]
    if page["nextOffset"] is not None:
        parts.append(
            "[{nextOffset} of {totalChars} characters; read on with --offset or --all]".format_map(page)
        )
    return "\n\n".join(parts)
