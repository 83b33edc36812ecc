"""The addresses of name servers that came without glue."""

from collections.abc import Awaitable, Callable
from typing import Final

from resolver.answer import Clock
from resolver.errors import BudgetSpent, ResolveError
from resolver.lookup.expiring import ExpiringCache
from resolver.lookup.reply import MAX_ALIASES, Reply
from resolver.lookup.work import Work
from resolver.recursion.addresses import AddressFilter
from resolver.recursion.delegations import MAX_ADDRESSES_PER_SET, Delegations
from resolver.wire.codes import AAAA, NXDOMAIN, A

CACHE_BYTES: Final = 2 << 20
# How deep the search for a server's address may need the address of yet another server.
MAX_DEPTH: Final = 5
FAILURE_SECONDS: Final = 5

# Takes the name, the type, the work, the servers to avoid, and the hosts whose look-ups led here.
Iterate = Callable[[bytes, int, Work, tuple[str, ...], tuple[bytes, ...]], Awaitable[Reply]]


class Hosts:
    def __init__(
        self, iterate: Iterate, delegations: Delegations, addresses: AddressFilter, clock: Clock
    ) -> None:
        self.types = addresses.types
        self._iterate = iterate
        self._delegations = delegations
        self._addresses = addresses
        self._clock = clock
        self._cache: ExpiringCache[tuple[bytes, int], list[str]] = ExpiringCache(CACHE_BYTES)

    def cached(self, host: bytes, rtype: int) -> list[str] | None:
        return self._cache.get((host, rtype), self._clock.monotonic())

    def glue_for(self, host: bytes) -> list[str]:
        return self._delegations.glue_for(host, self._clock.monotonic())

    async def look_up(self, host: bytes, rtype: int, work: Work, needed_for: tuple[bytes, ...]) -> list[str]:
        """The addresses are not validated, as whatever the server says will be."""
        if host in needed_for or len(needed_for) >= MAX_DEPTH:
            return []
        work.spend_server_lookup()
        try:
            reply = await self._iterate(host, rtype, work, (), (*needed_for, host))
            records = reply.records
            while reply.unfinished and len(records) <= MAX_ALIASES:
                reply = await self._iterate(reply.target, rtype, work, (), (*needed_for, host))
                records += reply.records
        except BudgetSpent:
            raise
        except ResolveError:
            if not needed_for:  # Deeper down, it may have failed only for lack of the hosts above it.
                self._keep(host, rtype, [], FAILURE_SECONDS)
            return []
        rdatas = [rdata for rrset in records if rrset.rtype == rtype for rdata in rrset.rdatas]
        addresses = self._addresses.usable(rdatas[:MAX_ADDRESSES_PER_SET])
        ttl = min((rrset.ttl for rrset in records + reply.authority), default=FAILURE_SECONDS)
        for family in (A, AAAA) if reply.rcode == NXDOMAIN else (rtype,):
            self._keep(host, family, addresses, ttl)
        return addresses

    def _keep(self, host: bytes, rtype: int, addresses: list[str], ttl: int) -> None:
        self._cache.put(
            (host, rtype), addresses, self._clock.monotonic() + ttl, len(host) + 80 * len(addresses)
        )
