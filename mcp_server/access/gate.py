"""Turns a request's key, or its lack of one, into rights."""

import hmac
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.requests import HTTPConnection

from engine.lookup import Caller
from mcp_server.access.rates import RateLimiter
from mcp_server.access.refusal import Refusal
from mcp_server.access.site import Peer, Site
from mcp_server.keys import ANONYMOUS, TOOLS, Key, StoreUnavailable

ANONYMOUS_TOOLS = tuple(tool for tool in TOOLS if not tool.startswith("web_"))
MAX_CALLS_AT_ONCE = 512
MAX_STRANGER_CALLS_AT_ONCE = 16
HOW_TO_GET_A_KEY = "Send it as `Authorization: Bearer KEY`; `lookfirst keys create NAME` makes one."


@dataclass(frozen=True, slots=True)
class Visitor:
    caller: Caller
    key: Key | None
    # Whose allowance a call spends: a key's id, or an anonymous caller's network.
    account: str | bytes
    per_minute: int

    def allows(self, tool: str) -> bool:
        return self.key.allows(tool) if self.key else tool in ANONYMOUS_TOOLS


class Gate:
    def __init__(
        self,
        site: Callable[[], Site],
        find_key: Callable[[str], Awaitable[Key | None]],
        record_usage: Callable[[str, str], None],
    ) -> None:
        self._site = site
        self._find_key = find_key
        self._record_usage = record_usage
        self._rates = RateLimiter()
        self._running: Counter[str | bytes] = Counter()

    async def identify(self, request: HTTPConnection) -> Visitor:
        """A bad key is refused even where no key would do, so that disabling one is noticed."""
        site = self._site()
        peer: Peer = request.state.peer
        if "authorization" not in request.headers:
            return _anonymous(site, peer)
        secret = bearer(request)
        try:
            key = await self._find_key(secret) if secret else None
        except StoreUnavailable:
            raise Refusal(
                503, "Keys cannot be checked while the database is down.", retry_seconds=5
            ) from None
        if key is None:
            raise Refusal(
                401, f"This key is unknown, disabled or expired. A key is needed. {HOW_TO_GET_A_KEY}"
            )
        if key.group and key.group not in site.groups:
            raise Refusal(403, f"This key's group, {key.group!r}, no longer exists.")
        caller = Caller(group=key.group or site.group_at(peer.address), owner=key.owner, trusted=True)
        return Visitor(caller, key, key.id, key.per_minute)

    async def require_owner(self, request: HTTPConnection) -> None:
        if "authorization" not in request.headers:
            raise Refusal(401, "This needs an owner key; `lookfirst keys create NAME --owner` makes one.")
        if not (await self.identify(request)).caller.owner:
            raise Refusal(403, "This needs an owner key.")

    async def require_monitor(self, request: HTTPConnection) -> None:
        """Admit the metrics key, an owner key, or a local caller where those need no key."""
        auth = self._site().auth
        if "authorization" not in request.headers:
            if not request.state.peer.local or auth.anonymous == "nobody":
                raise Refusal(401, "This needs auth.metrics_key or an owner key, as a bearer token.")
        elif not (
            auth.metrics_key and hmac.compare_digest(bearer(request).encode(), auth.metrics_key.encode())
        ):
            await self.require_owner(request)

    @contextmanager
    def calling(self, visitor: Visitor, tool: str) -> Iterator[None]:
        """Allow and record one tool call, or refuse it."""
        if not visitor.allows(tool):
            if visitor.key:
                raise Refusal(403, f"This key may not use {tool}.")
            raise Refusal(401, f"Over HTTP, {tool} needs a key. {HOW_TO_GET_A_KEY}")
        account = visitor.account
        at_once = MAX_CALLS_AT_ONCE if visitor.caller.trusted else MAX_STRANGER_CALLS_AT_ONCE
        if self._running[account] >= at_once:
            raise Refusal(429, f"The limit is {at_once} calls at a time.", retry_seconds=1)
        if visitor.per_minute and (wait := self._rates.take(account, visitor.per_minute)):
            message = f"The limit is {visitor.per_minute} calls a minute. Try again in {wait} s."
            raise Refusal(429, message, retry_seconds=wait)
        self._record_usage(visitor.key.id if visitor.key else ANONYMOUS, tool)
        self._running[account] += 1
        try:
            yield
        finally:
            self._running[account] -= 1
            if not self._running[account]:
                del self._running[account]


def needs_key(site: Site, peer: Peer) -> bool:
    return not (site.auth.anonymous == "everyone" or (site.auth.anonymous == "local" and peer.local))


def _anonymous(site: Site, peer: Peer) -> Visitor:
    if needs_key(site, peer):
        raise Refusal(401, f"This server needs a key. {HOW_TO_GET_A_KEY}")
    caller = Caller(group=site.group_at(peer.address), trusted=peer.local)
    # An IPv6 subscriber can use any address of a /56.
    return Visitor(caller, None, peer.address[:7], 0 if peer.local else site.auth.anonymous_per_minute)


def bearer(request: HTTPConnection) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
