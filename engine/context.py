"""What every tool works with."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from engine.lookup import Lookup
from engine.settings import McpSettings, WebSettings

if TYPE_CHECKING:
    from engine.http.client import GuardedClient
    from feeds.policy import Policy

Part = TypeVar("Part")


class Engine:
    def __init__(
        self,
        lookup: Lookup,
        policy: Callable[[], "Policy"],
        mcp: McpSettings,
        web: WebSettings,
        *,
        offline: bool = False,
    ) -> None:
        self.lookup = lookup
        self.policy = policy
        self.mcp = mcp
        self.web = web
        self.offline = offline
        self._parts: dict[object, Any] = {}

    @property
    def http(self) -> "GuardedClient":
        from engine.http.client import GuardedClient

        return self.shared(GuardedClient)

    def shared(self, make: Callable[["Engine"], Part]) -> Part:
        """This engine's one `make(engine)`, built on first use. Its `aclose`, if any, runs at exit."""
        if make not in self._parts:
            self._parts[make] = make(self)
        return cast(Part, self._parts[make])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._parts:
            part = self._parts.popitem()[1]
            if close := getattr(part, "aclose", None):
                await close()
