"""Say where a link goes and whether to open it, or check every link in a message."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from engine.links.check import check_url
from engine.lookup import OWNER
from feeds.errors import UserError
from lookfirst.commands.batch import run_tool
from lookfirst.commands.common import add_common


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="a link; - reads standard input")
    parser.add_argument(
        "--text", metavar="FILE", help="a message: text, Markdown, HTML or mail; - is standard input"
    )
    parser.add_argument(
        "--compact", action="store_true", help="give only the verdict, its reason and the destination"
    )
    parser.add_argument("--inspect", action="store_true", help="also read the start of pages for redirects")
    add_common(parser)


def run(args: Namespace) -> int:
    if bool(args.urls) == (args.text is not None):
        raise UserError("give either links or --text FILE")
    if args.urls:
        return run_tool(
            args,
            args.urls,
            lambda engine, url: check_url(engine, OWNER, url, compact=args.compact, inspect=args.inspect),
            describe_link,
            lambda result: result["verdict"] == "SAFE",
        )
    from engine.text.check import MAX_TEXT_CHARS, check_text

    text = _read(args.text, MAX_TEXT_CHARS + 1)
    return run_tool(
        args,
        ["the text"],
        lambda engine, _: check_text(engine, OWNER, text, compact=args.compact, inspect=args.inspect),
        describe_text,
        lambda result: result["worstVerdict"] == "SAFE",
    )


def _read(path: str, limit: int) -> str:
    try:
        source = sys.stdin.fileno() if path == "-" else path
        with open(source, encoding="utf-8-sig", errors="replace", closefd=path != "-") as file:
            text = file.read(limit)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if not text.strip():
        raise UserError(f"{'standard input' if path == '-' else path} is empty")
    # Read as UTF-8, a UTF-16 or binary file would seem to have no links.
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save it with that encoding")
    return text


def describe_link(result: dict[str, Any]) -> str:
    lines = [
        f"{result['verdict']}  {result['resolvedUrl'] or result['inputUrl']}",
        f"  {result['verdictReason']}",
    ]
    if len(hops := result.get("hops", ())) > 1:
        lines += (f"  {hop['status'] or '---'}  {hop['url']}" for hop in hops)
    for finding in result.get("findings", ()):
        if finding["detail"] not in result["verdictReason"]:
            lines.append("  +{weight:<3} {detail}".format_map(finding))
    if removed := result.get("removedParams"):
        lines.append(f"  Trackers removed: {', '.join(removed)}")
    return "\n".join(lines)


def describe_text(result: dict[str, Any]) -> str:
    hidden = (
        "Hidden ({kind}, {strength}): {untrustedText}".format_map(item) for item in result["hiddenContent"]
    )
    total = "Overall: {worstVerdict}. {verdictReason}".format_map(result)
    return "\n".join([*map(describe_link, result["checked"]), *hidden, total])
