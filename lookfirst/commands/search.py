"""Search the web through SearXNG, and optionally read the first results."""

from argparse import ArgumentParser, Namespace
from typing import Any

from engine.context import Engine
from engine.lookup import OWNER
from engine.web.search import DEFAULT_CHARS_A_PAGE, DEFAULT_RESULTS, web_search, web_search_and_fetch
from engine.web.searxng import TIME_RANGES
from lookfirst.commands.batch import run_tool
from lookfirst.commands.common import add_common
from lookfirst.commands.fetch import describe_page


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="QUERY", help="the query; - reads one a line")
    parser.add_argument(
        "--max-results", "--search-max-results", type=int, default=DEFAULT_RESULTS, metavar="N",
        help="how many results (%(default)s)",
    )  # fmt: skip
    parser.add_argument("--time-range", type=str.lower, choices=TIME_RANGES, help="only recent pages")
    parser.add_argument("--language", metavar="CODE", help="such as en or pt-BR")
    parser.add_argument("--fetch-count", type=int, metavar="N", help="also read the first N pages")
    parser.add_argument(
        "--max-chars", type=int, default=DEFAULT_CHARS_A_PAGE, metavar="N", help="of each page (%(default)s)"
    )
    add_common(parser)


def run(args: Namespace) -> int:
    async def search(engine: Engine, query: str) -> dict[str, Any]:
        filters = {"time_range": args.time_range, "language": args.language}
        if args.fetch_count is None:
            return await web_search(engine, OWNER, query, max_results=args.max_results, **filters)
        sizes = {"fetch_count": args.fetch_count, "search_max_results": args.max_results}
        return await web_search_and_fetch(engine, OWNER, query, max_chars=args.max_chars, **sizes, **filters)

    return run_tool(args, [" ".join(args.words)], search, describe_search, _is_clean)


def _is_clean(found: dict[str, Any]) -> bool:
    return all(result["advice"] == "ok_to_open" for result in _all_results(found))


def _all_results(found: dict[str, Any]) -> list[dict[str, Any]]:
    return [*found["results"], *found.get("otherResults", ())]


def describe_search(found: dict[str, Any]) -> str:
    entries = []
    for number, result in enumerate(_all_results(found), 1):
        lines = [f"{number}. {result['title']}", result["url"], result["snippet"], result.get("error")]
        if "reason" in result:
            lines.append("{advice}: {reason}".format_map(result))
        entries.append("\n   ".join(filter(None, lines)))
        if "page" in result:
            entries.append(describe_page(result["page"]))
    return "\n\n".join([*(entries or ["No results."]), *(f"Warning: {text}" for text in found["warnings"])])
