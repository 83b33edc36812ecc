"""The `lookfirst` command. A command's module is imported only when it is called."""

import argparse
import io
import keyword
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from feeds.errors import UserError

COMMANDS = {
    "serve": "run the resolver and the front",
    "mcp": "serve the MCP tools over standard input and output",
    "check": "say where links lead and whether to open them",
    "domain": "judge domains by DNS, lists and their names",
    "score": "judge names alone, with no lists and no network",
    "why": "show what policy does with a name",
    "skill": "scan an agent skill: a folder, an archive or a GitHub URL",
    "fetch": "read a page as Markdown, under the same policy",
    "search": "search the web through SearXNG",
    "feeds": "refresh the lists or show their state",
    "allow": "always resolve a name",
    "deny": "always block a name",
    "pause": "stop filtering for a while",
    "keys": "manage API keys",
    "password": "reset the admin password",
    "status": "show each node's health and each feed's age",
    "doctor": "check this installation and suggest remedies",
    "import": "convert Pi-hole or AdGuard Home settings",
    "cert": "make a local authority and a certificate",
    "backup": "save everything that an operator has entered",
    "restore": "load a backup",
    "hook": "check the links in a Claude Code tool call",
}


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lookfirst",
        description="A filtering, validating DNS resolver that tells AI agents whether a link is safe.",
        epilog="Exit status: 0 fine, 1 a verdict worse than the best, 2 could not run.",
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _run(arguments: Sequence[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        overview = _overview()
        if overview.parse_args(arguments).version:
            from importlib.metadata import version

            print("lookfirst", version("lookfirst"))
            return 0
        overview.print_help()
        return 2
    name = arguments[0]
    command = import_module(f"lookfirst.commands.{name}{'_' if keyword.iskeyword(name) else ''}")
    parser = argparse.ArgumentParser(prog=f"lookfirst {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    status: int = command.run(parser.parse_args(arguments[1:]))
    sys.stdout.flush()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Whoever read our output, such as `head`, has had enough. Python would complain at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, OSError) as error:
        print(f"lookfirst: {error}", file=sys.stderr)
    except Exception:
        # Python's own status for a crash is 1, which scripts would take for a verdict.
        import traceback

        traceback.print_exc()
    return 2
