"""`lookfirst serve`"""

import json
import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from feeds.errors import UserError
from feeds.log import announce
from lookfirst.commands.common import add_common
from lookfirst.settings import Settings, load_settings
from resolver.listeners.endpoints import parse_endpoint


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)


def run(args: Namespace) -> int:
    if sys.platform == "win32":
        raise UserError("serve needs Linux or macOS; `lookfirst mcp` and the other commands work here")
    if args.offline:
        raise UserError("serve cannot answer queries with --offline; to stop downloads, use feeds on disk")
    from lookfirst.supervisor import Supervisor

    return Supervisor(partial(load_settings, args.config)).run(partial(_show_banner, args.json))


def _show_banner(as_json: bool, settings: Settings) -> None:
    listen = settings.listen
    addresses = {
        "DNS": list(listen.dns),
        "DoH": [url.rstrip("/").removesuffix("/dns-query") + "/dns-query" for url in listen.doh],
        "DoT": list(listen.dot),
        "DoQ": list(listen.doq),
        "MCP": [url.rstrip("/") + "/mcp" for url in listen.web],
        "Console": [url.rstrip("/") + "/admin" for url in listen.web],
    }
    if as_json:
        announce(json.dumps({label.lower(): found for label, found in addresses.items()}))
        return
    lines = [
        "lookfirst is serving",
        *(f"  {label:8}{'  '.join(found)}" for label, found in addresses.items() if found),
    ]
    if listen.dns:
        host, port = parse_endpoint(listen.dns[0], 53)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        lines.append(f"Try: dig @{host} -p {port} blocked.lookfirst.test")
    announce("\n".join(lines))
