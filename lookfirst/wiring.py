"""Hands the engine and the feed downloader the DNS look-ups that they need."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from engine.context import Engine
from engine.lookup import Caller, DnsAnswer, Lookup
from feeds.errors import UserError
from feeds.log import say
from feeds.names import normalise, to_wire
from feeds.policy import Policy
from lookfirst.changes import stamps_of
from lookfirst.lists import current_policy, saved_policy
from lookfirst.settings import Settings

if TYPE_CHECKING:
    from feeds.refresh import Progress
    from lookfirst.control import Control

RECHECK_SECONDS = 0.1


class _FreshPolicy:
    """The policy, opened again when the index or the operator's entries change under a long-lived engine."""

    def __init__(self, settings: Settings, policy: Policy, reread: Callable[[], Settings] | None) -> None:
        self.settings = settings
        self._policy = policy
        self._reread = reread
        self._checked = time.monotonic()
        self._stamps = stamps_of(settings.state_dir)

    def __call__(self) -> Policy:
        if time.monotonic() - self._checked < RECHECK_SECONDS:
            return self._policy
        self._checked = time.monotonic()
        try:
            settings = self._reread() if self._reread else self.settings
            stamps = stamps_of(settings.state_dir)
            if stamps != self._stamps or settings != self.settings:
                self._policy = saved_policy(settings)
                self.settings, self._stamps = settings, stamps
        except (UserError, OSError) as error:
            say(f"{error}; the old settings and lists stay in force")
        return self._policy


class _PrivateNames:
    """Tells whether a name has a local record or lies in a [[forward]] zone."""

    def __init__(self, current: Callable[[], Settings]) -> None:
        self._current = current
        self._settings: Settings | None = None

    def __call__(self, name: bytes) -> bool:
        from resolver.policy.local import LocalNames
        from resolver.policy.local_sources import local_records
        from resolver.wire.codes import ANY
        from resolver.wire.names import is_within

        if (settings := self._current()) is not self._settings:
            self._local = LocalNames(local_records(settings.local, settings.listen))
            self._zones = [to_wire(normalise(rule.zone)) for rule in settings.forward]
            self._settings = settings
        return self._local.answer(name, ANY) is not None or any(is_within(name, zone) for zone in self._zones)


class _OnFirstUse:
    """Puts off importing and building the resolver, which many commands and sessions never need."""

    def __init__(self, make: Callable[[], Lookup]) -> None:
        self._make = make
        self._lookup: Lookup | None = None

    async def resolve(
        self, name: str, record_type: str, caller: Caller, *, past_ads: bool = False
    ) -> DnsAnswer:
        self._lookup = self._lookup or self._make()
        return await self._lookup.resolve(name, record_type, caller, past_ads=past_ads)


@contextlib.asynccontextmanager
async def open_engine(
    settings: Settings,
    offline: bool = False,
    control: "Control | None" = None,
    reread: Callable[[], Settings] | None = None,
) -> AsyncIterator[Engine]:
    """`reread` gives the settings as they are now. It is called often, so it must be cheap."""
    policy = _FreshPolicy(settings, saved_policy(settings) if control else current_policy(settings), reread)

    def make_lookup() -> Lookup:
        from lookfirst.lookups import OwnLookup

        if settings.mcp.resolvers and not offline:
            return cleanup.enter_context(_remote(lambda: policy.settings, settings.mcp.resolvers))
        if control is not None:
            return OwnLookup(control.query, settings.mcp.timeout_seconds)
        from lookfirst.embedded import Embedded

        embedded = cleanup.enter_context(
            contextlib.closing(Embedded(lambda: (policy(), policy.settings), offline))
        )
        return OwnLookup(embedded.exchange, settings.mcp.timeout_seconds)

    with contextlib.ExitStack() as cleanup:
        async with Engine(
            _OnFirstUse(make_lookup), policy, settings.mcp, settings.web, offline=offline
        ) as engine:
            yield engine


@contextlib.contextmanager
def _remote(current: Callable[[], Settings], urls: Sequence[str]) -> Iterator[Lookup]:
    from lookfirst.lookups import RemoteLookup
    from resolver.lookup.build import bootstrap_for

    settings = current()
    bootstrap = bootstrap_for(urls, settings.upstream, settings.forward)
    with contextlib.closing(
        RemoteLookup(
            urls, settings.upstream.ca_file, bootstrap, settings.mcp.timeout_seconds, _PrivateNames(current)
        )
    ) as lookup:
        yield lookup


@contextlib.asynccontextmanager
async def remote_lookup(settings: Settings, urls: Sequence[str]) -> AsyncIterator[Lookup]:
    with _remote(lambda: settings, urls) as lookup:
        yield lookup


async def refresh_feeds(
    settings: Settings, force: bool = False, progress: "Progress | None" = None
) -> dict[str, str]:
    """Download through our own upstream, since the system's resolver may be us, and then compile.

    Returns the error of each feed that failed.
    """
    import asyncio

    from feeds.compile import compile_index
    from feeds.refresh import download
    from lookfirst.embedded import FeedHosts

    with contextlib.closing(FeedHosts(settings)) as hosts:
        errors = await download(
            settings.state_dir,
            settings.feeds,
            hosts.addresses,
            force,
            progress,
            max_age_hours=settings.filter.refresh_hours,
        )
    await asyncio.to_thread(compile_index, settings.state_dir, settings.feeds)
    return errors
