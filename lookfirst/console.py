"""Builds the admin console for the front of a running `serve`."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from starlette.requests import Request

from lookfirst import snapshot
from lookfirst.installation import Installation, console_address
from lookfirst.settings import Settings
from mcp_server.console.app import Console
from mcp_server.console.services import Services, Workers
from mcp_server.store.database import Database


def build_console(run_dir: Path, control: Workers, client_of: Callable[[Request], str]) -> Console:
    read = lru_cache(maxsize=1)(lambda _changed_at: snapshot.read_base(run_dir))

    def base() -> Settings:
        return read(snapshot.changed_at(run_dir))

    settings = base()
    database = Database(settings.database, settings.state_dir)
    services = Services(Installation(base), database, control, client_of)
    return Console(services, console_address(settings), run_dir.name)
