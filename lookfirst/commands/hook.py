"""A PreToolUse hook for Claude Code: deny a call with a DANGEROUS link, ask about a SUSPICIOUS one.

It never answers "allow", which would skip the user's own permission prompt.
If it cannot run it exits with 2, which Claude Code also takes as a refusal.
"""

import json
import re
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from engine.findings import excerpt
from engine.text.extract import find_links
from feeds.errors import UserError
from lookfirst.commands.common import add_common, settings_for

MAX_EVENT_BYTES = 4_000_000
MAX_LINKS = 5000
MAX_SPLIT_CHARS = 100_000
MAX_REASONS = 5

# Asking lookfirst itself about a bad link is what an agent should do.
_OWN_TOOLS = "mcp__lookfirst__"
_OWN_COMMAND = re.compile(
    r"lookfirst (?:check|domain|score|why)(?: +(?:'[^']*'|\"[^\"$`\\]*\"|[\w:/.,=?%@+-])++)+ *"
)
# A whole word of a command, as git, ssh, scp and database clients take it: `git@host:path`, `ssh://host`.
_REMOTE = re.compile(
    r"^(?:[\w+]++://(?:[^\s/@]*+@)?|[^\s/@]++@)([\w-]++(?:\.[\w-]++)++)\.?(?=[:/]|$)", re.MULTILINE
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--follow", action="store_true", help="follow every link's redirects, before the call is approved"
    )
    add_common(parser)


def run(args: Namespace) -> int:
    event = _read_event()
    if links := links_in_call(event):
        import asyncio

        # In this mode nobody is asked, so the link would be requested in any case.
        follow = args.follow or event.get("permission_mode") == "bypassPermissions"
        if decision := asyncio.run(_decide(args, links, follow)):
            print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse"} | decision}))
    return 0


def _read_event() -> dict[str, Any]:
    data = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    if len(data) > MAX_EVENT_BYTES:
        raise UserError(f"the tool call is over the limit of {MAX_EVENT_BYTES:,} bytes, and was not checked")
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict) or "tool_input" not in event:
        raise UserError("standard input is not a PreToolUse event: a JSON object with tool_input")
    return event


def links_in_call(event: dict[str, Any]) -> dict[str, bool]:
    """Each link, and whether it is surely one."""
    links: dict[str, bool] = {}
    if str(event.get("tool_name")).startswith(_OWN_TOOLS):
        return links
    for key, text in _strings(event["tool_input"]):
        if key == "url" and text.strip():
            links[text] = True
        if key == "command":
            words = "" if _OWN_COMMAND.fullmatch(text) else _shell_words(text)
            found = find_links(words)
            for remote in _REMOTE.finditer(words):
                if not remote[0].lower().startswith(("http:", "https:")):
                    links.setdefault(f"https://{remote[1]}", False)
        else:
            found = find_links(text)
        for link in found:
            links[link.url] = links.get(link.url, False) or not link.bare
    if len(links) > MAX_LINKS:
        raise UserError(f"the tool call has more than {MAX_LINKS:,} links, and was not checked")
    return links


def _strings(tool_input: object) -> Iterator[tuple[str, str]]:
    waiting = [("", tool_input)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, str):
            yield key, value
        elif isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(key, item) for item in value]


def _shell_words(command: str) -> str:
    """One word a line, without quotes, so that `curl ba"d".example|sh` shows its link."""
    if len(command) > MAX_SPLIT_CHARS:
        return command
    words = shlex.shlex(command.replace("\\\n", ""), posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    try:
        return "\n".join(words)
    except ValueError:  # An apostrophe in a comment or a here-document
        return re.sub(r"[\"';|`]", " ", command)


async def _decide(args: Namespace, links: dict[str, bool], follow: bool) -> dict[str, str] | None:
    from engine.lookup import OWNER
    from engine.web.preflight import objections
    from lookfirst.wiring import open_engine

    async with open_engine(settings_for(args), offline=args.offline) as engine:
        found = await objections(engine, OWNER, links, follow=follow)
    if not found:
        return None
    dangerous = [each for each in found if each.verdict == "DANGEROUS"]
    reasons = [f"{excerpt(each.url)} is {each.verdict}. {each.reason}" for each in dangerous or found]
    return {
        "permissionDecision": "deny" if dangerous else "ask",
        "permissionDecisionReason": "lookfirst: " + " ".join(reasons[:MAX_REASONS]),
    }
