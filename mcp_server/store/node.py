"""What the store needs to know about the node that it runs on. `lookfirst` supplies it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from feeds.settings import FeedSettings, FilterSettings, GroupSettings
from mcp_server.settings import AuthSettings, DatabaseSettings
from mcp_server.store.entries import EVERYONE, Entries, Rule


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    """The part of a node's settings that concerns the console."""

    state_dir: Path
    feeds: tuple[FeedSettings, ...]
    filter: FilterSettings
    groups: tuple[GroupSettings, ...]
    records: tuple[str, ...]
    auth: AuthSettings
    database: DatabaseSettings

    def scope(self, group: str) -> FilterSettings | GroupSettings | None:
        return self.filter if group == EVERYONE else next((g for g in self.groups if g.name == group), None)

    def rules(self, group: str) -> list[Rule]:
        scope = self.scope(group)
        written = {"allow": scope.allow, "deny": scope.deny} if scope else {}
        return [Rule(name=name, action=action, group=group) for action in written for name in written[action]]


class Node(Protocol):
    def fixed(self) -> View:
        """What the settings file and the environment say."""

    def merged(self, entries: Entries) -> View: ...

    def check(self, entries: Entries) -> None:
        """Raise UserError unless the workers would accept the settings with these entries."""

    def explain(self, entries: Entries, name: str, group: str, rtype: str, client: str) -> Mapping[str, Any]:
        """What `lookfirst why` reports."""
