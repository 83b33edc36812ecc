"""Where replies come from: a forwarder or the iterator."""

from collections.abc import Awaitable, Callable
from typing import Final, Protocol, TypeVar

from resolver.errors import Bogus, BrokenChain, BudgetSpent, ResolveError
from resolver.lookup.reply import Reply
from resolver.lookup.work import Work

T = TypeVar("T")

MAX_SECOND_OPINIONS: Final = 4


class Source(Protocol):
    async def fetch(self, name: bytes, rtype: int, work: Work, avoid: tuple[str, ...] = ()) -> Reply:
        """A scrubbed reply that is the caller's to change, from a server that is not in `avoid`."""

    def referred_ds(self, name: bytes) -> Reply | None:
        """What the referral to this name said about its DS records, if there was one."""

    def signed_cut(self, zone: bytes, name: bytes) -> bytes | None:
        """Where `zone` is known to delegate on the way down to `name`, if anywhere."""


async def fetch_valid(
    source: Source, name: bytes, rtype: int, work: Work, check: Callable[[Reply, Work], Awaitable[T]]
) -> T:
    """Return what `check` makes of a reply. While that is bogus, try the zone's other servers."""
    avoid: tuple[str, ...] = ()
    reply = await source.fetch(name, rtype, work)
    while True:
        try:
            return await check(reply, work)
        except ResolveError as error:
            if (
                not reply.server
                or len(avoid) == MAX_SECOND_OPINIONS
                or not _may_differ_elsewhere(reply, error)
            ):
                raise
            avoid += (reply.server,)
            try:
                reply = await source.fetch(name, rtype, work, avoid)
            except ResolveError:
                raise error from None


def _may_differ_elsewhere(reply: Reply, error: ResolveError) -> bool:
    if isinstance(error, Bogus) and not isinstance(error, BrokenChain):
        return True
    # A server that leaves signatures out has sent us looking for an unsigned delegation that is not there.
    return not isinstance(error, BudgetSpent) and not any(
        rrset.signatures for rrset in reply.records + reply.authority
    )
