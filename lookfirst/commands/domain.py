"""Say whether a domain is blocked, exists and is safe to open."""

from argparse import ArgumentParser, Namespace
from typing import Any

from engine.domains import check_domain
from engine.lookup import OWNER
from lookfirst.commands.batch import run_tool
from lookfirst.commands.common import add_common


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="a domain or a link; - reads standard input")
    add_common(parser)


def run(args: Namespace) -> int:
    return run_tool(
        args,
        args.names,
        lambda engine, name: check_domain(engine, OWNER, name),
        describe,
        lambda result: result["verdict"] == "resolves" and result["advice"] == "ok_to_open",
    )


def describe(result: dict[str, Any]) -> str:
    lines = ["{domain}: {verdict}, {advice} (risk {risk_score}, DNSSEC {dnssec})".format_map(result)]
    if result["addresses"]:
        lines.append("  " + " ".join(result["addresses"]))
    lines += ("  +{weight:<3} {detail}".format_map(reason) for reason in result["reasons"])
    return "\n".join(lines)
