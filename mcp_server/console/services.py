"""What the pages work with, and what the console needs from the running workers."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from starlette.requests import Request

from mcp_server.console.history import History
from mcp_server.console.throttle import Throttle
from mcp_server.store.admin import AdminStore
from mcp_server.store.database import Database
from mcp_server.store.editor import Editor
from mcp_server.store.node import Node
from mcp_server.store.running import KeyRing, Outage, UsageRecorder
from mcp_server.store.usage import UsageStore


class Workers(Protocol):
    def counters(self) -> Awaitable[Mapping[str, Any]]: ...
    def watch(self, seconds: float, /) -> Awaitable[object]: ...
    def recent_queries(self) -> Awaitable[Sequence[Mapping[str, Any]]]: ...
    def refresh_feeds(self) -> Awaitable[object]: ...


class Services:
    def __init__(
        self, node: Node, database: Database, workers: Workers, client_of: Callable[[Request], str]
    ) -> None:
        self.node = node
        self.database = database
        self.workers = workers
        self.client_of = client_of
        self.editor = Editor(node, database)
        self.admin = AdminStore(database)
        self.usage = UsageStore(database)
        self.outage = Outage()
        self.keyring = KeyRing(database, self.editor.keys, self.outage)
        self.recorder = UsageRecorder(self.usage)
        self.history = History(node.fixed().state_dir)
        self.throttle = Throttle()
        self.worker_problems: Sequence[str] = ()
        self.sync_problem = ""
        self.watching_until = 0.0
