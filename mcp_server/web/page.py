"""The page at `/`: what this is, a box to try it in, and set-up to copy."""

import json
import shlex
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from jinja2 import Template
from starlette.responses import HTMLResponse, Response

from feeds.addresses import is_private
from mcp_server.access.site import Peer
from mcp_server.monitoring.probes import BLOCKED_NAME
from mcp_server.tools.definitions import TITLES

ASSETS = {"page.css": "text/css", "page.js": "text/javascript"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

Snippet = tuple[str, str, str]  # title, text to copy, note


@dataclass(frozen=True, slots=True)
class DnsEndpoint:
    scheme: str  # dns, http or https
    host: str
    port: int


def page(peer: Peer, endpoints: list[DnsEndpoint], version: str, *, needs_key: bool) -> Response:
    sections = [("Connect an agent", _agent_snippets(peer, needs_key))]
    if devices := _device_snippets(peer, endpoints):
        sections.append(("Point a device at it", devices))
    tools = [(tool.__name__, " ".join((tool.__doc__ or "").split()).split(". ")[0] + ".") for tool in TITLES]
    html = _template().render(sections=sections, tools=tools, version=version, needs_key=needs_key)
    return HTMLResponse(html, headers={"Content-Security-Policy": POLICY})


def asset(name: str) -> Response:
    return Response(_read(f"static/{name}"), media_type=ASSETS[name])


def _agent_snippets(peer: Peer, needs_key: bool) -> list[Snippet]:
    url = f"{peer.base_url}/mcp"
    remote: dict[str, Any] = {"url": url}
    header = []
    key_note = "The web tools also need a key, sent as a bearer token."
    if needs_key:
        remote["headers"] = {"Authorization": "Bearer YOUR_KEY"}
        header = ["--header", "Authorization: Bearer YOUR_KEY"]
        key_note = "Put your key in place of YOUR_KEY."
    claude = ["claude", "mcp", "add", "--transport", "http", "lookfirst", url, *header]
    curl = ["curl", f"{peer.base_url}/check", *header, "-d", '{"url": "https://example.com/"}']
    embedded = {"command": "lookfirst", "args": ["mcp"]}
    return [
        ("Claude Code", shlex.join(claude), key_note),
        ("A script", shlex.join(curl), "The same check as the box above, as JSON."),
        ("Cursor", _client_file(remote), "Goes in ~/.cursor/mcp.json."),
        (
            "Claude Desktop",
            _client_file(embedded),
            "Runs lookfirst on your own machine, with no server or key.",
        ),
    ]


def _client_file(server: dict[str, Any]) -> str:
    return json.dumps({"mcpServers": {"lookfirst": server}}, indent=2)


def _device_snippets(peer: Peer, endpoints: list[DnsEndpoint]) -> list[Snippet]:
    snippets: dict[bool, Snippet] = {}
    for endpoint in endpoints:
        if not (host := _host_for(peer, endpoint.host)):
            continue
        if endpoint.scheme == "dns":
            line = f"dig @{host} -p {endpoint.port} {BLOCKED_NAME}"
            snippets.setdefault(False, ("DNS", line, "This name is always blocked, so expect NXDOMAIN."))
        else:
            url = f"{endpoint.scheme}://{f'[{host}]' if ':' in host else host}:{endpoint.port}/dns-query"
            note = "For a browser's secure DNS setting."
            if endpoint.scheme == "http":
                note = "Browsers need HTTPS; the command lookfirst cert makes a certificate."
            if endpoint.scheme == "https" or True not in snippets:
                snippets[True] = ("DNS over HTTPS", url, note)
    return list(snippets.values())


def _host_for(peer: Peer, bound: str) -> str:
    """Where this visitor can reach a listener. Strangers are told nothing of our inner addresses."""
    visited = urlsplit(peer.base_url).hostname or ""
    if bound in ("0.0.0.0", "::", visited):
        return visited
    if peer.local or (is_private(peer.address) and not bound.startswith(("127.", "::1"))):
        return bound
    return ""


@cache
def _template() -> Template:
    template: Template = Template(_read("page.html"), autoescape=True)
    return template


@cache
def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
