"""This node's settings, as the console and the commands that change rules see them."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from feeds.errors import UserError
from lookfirst.overlay import merge
from lookfirst.settings import Settings
from mcp_server.store.entries import Entries
from mcp_server.store.node import View
from resolver.listeners.endpoints import parse_url


class Installation:
    def __init__(self, base: Callable[[], Settings]) -> None:
        """`base` gives what the settings file and the environment say now."""
        self._base = base

    def fixed(self) -> View:
        return _view(self._base())

    def merged(self, entries: Entries) -> View:
        return _view(merge(self._base(), entries))

    def check(self, entries: Entries) -> None:
        from lookfirst.checks import check_settings

        check_settings(merge(self._base(), entries))

    def explain(self, entries: Entries, name: str, group: str, rtype: str, client: str) -> Mapping[str, Any]:
        from lookfirst.commands.why import Explainer
        from lookfirst.lists import saved_policy

        # The lists as the workers have them. Compiling is the supervisor's job, and too heavy for the front.
        settings = merge(self._base(), entries)
        return Explainer(settings, saved_policy(settings), rtype or "A", group, client or None).explain(name)


def _view(settings: Settings) -> View:
    return View(
        state_dir=settings.state_dir,
        feeds=settings.feeds,
        filter=settings.filter,
        groups=settings.groups,
        records=settings.local.records,
        auth=settings.auth,
        database=settings.database,
    )


def config_path(given: Path | None) -> Path | None:
    path = given or os.environ.get("LOOKFIRST_CONFIG")
    return Path(os.path.abspath(path)) if path else None


def console_address(settings: Settings) -> str:
    """Where a browser reaches the front."""
    if not settings.listen.web:
        raise UserError("there is no console, because listen.web is empty")
    scheme, host, port = parse_url(settings.listen.web[0])
    if scheme == "https" and settings.listen.hostname:
        host = settings.listen.hostname
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
