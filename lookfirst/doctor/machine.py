"""Whether lookfirst is serving, and whether this machine's own look-ups go through it."""

import asyncio
import socket
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from feeds.errors import UserError
from feeds.names import to_wire
from lookfirst import ports
from lookfirst.control import Control
from lookfirst.doctor.finding import Finding
from lookfirst.settings import Settings
from resolver.answer import Budget
from resolver.errors import ResolveError
from resolver.listeners.endpoints import format_endpoint, is_address, parse_endpoint
from resolver.upstreams.pool import UpstreamPool
from resolver.wire import codes

BLOCKED_NAME = "blocked.lookfirst.test"
# Only lookfirst gives this name an address. Any resolver denies the blocked name, so that one proves less.
READY_NAME = "ready.lookfirst.test"
RESOLV_CONF = Path("/etc/resolv.conf")
LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


async def _fault_of(url: str) -> str:
    """Why the server at `url` does not pass for a working lookfirst, or "" if it does."""
    with closing(UpstreamPool([url])) as pool:
        try:
            reply = await pool.ask(to_wire(BLOCKED_NAME), codes.A, Budget(time.monotonic()))
        except ResolveError:
            return pool.health()[0]["last_error"] or "answered SERVFAIL"
    blocked = any(code == codes.EDE_BLOCKED for code, _ in reply.extended_errors())
    return "" if blocked else f"it does not block {BLOCKED_NAME}"


def _dns_endpoints(settings: Settings) -> list[tuple[str, int]]:
    endpoints = [parse_endpoint(text, 53) for text in settings.listen.dns]
    return [(LOOPBACK_FOR.get(host, host), port) for host, port in endpoints]


async def check_port(settings: Settings, offline: bool) -> list[Finding]:
    if sys.platform == "win32":
        return [Finding("port", "skipped", "`lookfirst serve` needs Linux or macOS")]
    control = Control.for_state(settings.state_dir)
    if control is None:
        try:
            ports.claim(ports.endpoints(settings.listen))
        except UserError as error:
            detail, _, remedy = str(error).partition(". ")
            remedy += " If lookfirst is running, run doctor as its user and with its --config."
            return [Finding("port", "problem", detail, remedy)]
        return [
            Finding("port", "warning", "the ports are free, but nothing serves", "Run `lookfirst serve`.")
        ]
    if offline:
        return [Finding("port", "skipped", "lookfirst is running; --offline forbids asking it")]
    urls = [
        f"{scheme}://{format_endpoint(host, port)}"
        for host, port in _dns_endpoints(settings)
        for scheme in ("udp", "tcp")
    ]
    counters, faults = await asyncio.gather(control.counters(), asyncio.gather(*map(_fault_of, urls)))
    findings = [_port_finding(settings, url, fault) for url, fault in zip(urls, faults, strict=True)]
    remedy = "See the other checks, and the log of `lookfirst serve`."
    return findings + [Finding("server", "warning", problem, remedy) for problem in counters["problems"]]


def _port_finding(settings: Settings, url: str, fault: str) -> Finding:
    if not fault:
        return Finding("port", "ok", f"{url} answers and filters")
    if settings.access.proxy_protocol:
        return Finding("port", "skipped", f"{url} may be waiting for a PROXY header: {fault}")
    remedy = "Check access.allow, access.deny and the firewall, and reload if the settings have changed."
    return Finding("port", "problem", f"{url}: {fault}", remedy)


async def check_system(settings: Settings) -> list[Finding]:
    try:
        found = await asyncio.to_thread(socket.gethostbyname, READY_NAME + ".")
    except OSError:
        found = ""
    if found != "127.0.0.1":
        return [Finding("system", "warning", "this machine does not use lookfirst", _how_to_use(settings))]
    servers = _name_servers()
    faults = await asyncio.gather(*map(_fault_of, servers if len(servers) > 1 else []))
    others = [server for server, fault in zip(servers, faults, strict=False) if fault]
    if others:
        detail = f"this machine uses lookfirst, but may also ask {', '.join(others)}"
        return [Finding("system", "warning", detail, "List only lookfirst nodes as DNS servers.")]
    return [Finding("system", "ok", "this machine uses lookfirst")]


def _name_servers() -> list[str]:
    with suppress(OSError):
        lines = [line.split() for line in RESOLV_CONF.read_text(errors="replace").splitlines()]
        return [
            words[1] for words in lines if words[:1] == ["nameserver"] and is_address("".join(words[1:2]))
        ]
    return []


def _how_to_use(settings: Settings) -> str:
    endpoints = _dns_endpoints(settings)
    on_53 = [host for host, port in endpoints if port == 53]
    if on_53:
        return f"Set this machine's DNS server to {on_53[0]}, and list no other; see docs/devices.md."
    remedy = 'Set listen.dns = ["127.0.0.1:53"], and 127.0.0.1 as the DNS server; see docs/devices.md.'
    if endpoints and sys.platform == "linux":
        remedy += f" systemd-resolved takes any port: DNS={format_endpoint(*endpoints[0])} and Domains=~."
    return remedy
