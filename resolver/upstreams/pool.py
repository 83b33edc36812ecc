"""The upstreams of one settings list: asked in order, the healthy ones first."""

import asyncio
import socket
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from feeds.errors import ConfigError
from resolver.answer import Budget, Clock
from resolver.errors import ResolveError
from resolver.listeners.endpoints import is_address
from resolver.upstreams.address import parse_upstream
from resolver.upstreams.attempt import Alarms
from resolver.upstreams.inquiry import Inquiry
from resolver.upstreams.trust import Trust
from resolver.upstreams.upstream import Upstream, UpstreamHealth
from resolver.wire.codes import AAAA, AD, CD, RD, A
from resolver.wire.message import Message


class UpstreamPool:
    def __init__(
        self,
        servers: Sequence[str],
        ca_file: Path | None = None,
        *,
        bootstrap: Sequence[str] = (),
        check_dates: bool = True,
        clock: Clock = time,
    ) -> None:
        """`bootstrap` finds the servers' own names when the system cannot.

        Without `check_dates`, a certificate passes if its dates alone are wrong: for time servers' names.
        """
        if not servers:
            raise ConfigError("a list of servers is empty; give at least one, such as udp://192.168.1.1")
        trust = Trust(ca_file, check_dates)
        addresses = [parse_upstream(url) for url in servers]
        helpers = [parse_upstream(url) for url in bootstrap]
        for helper in helpers:
            if not is_address(helper.host):
                raise ConfigError(f"upstream.bootstrap has the name {helper.host}; give its address")
        self._upstreams = [Upstream(address, trust, self._find_host) for address in addresses]
        by_address = [address for address in addresses if is_address(address.host)]
        self._bootstrap = [Upstream(address, trust, self._find_host) for address in by_address + helpers]
        self._clock = clock
        self._alarms = Alarms()
        self._probes: set[asyncio.Task[Message | None]] = set()

    def ask(self, name: bytes, rtype: int, budget: Budget) -> Coroutine[Any, Any, Message]:
        """Asks for unvalidated data. Raises ResolveError unless some upstream answers or blocks the name."""
        inquiry = Inquiry(self._ranked(name, rtype), name, rtype, RD | CD)
        return inquiry.run(budget, self._clock, self._alarms)

    def ask_validated(self, name: bytes, rtype: int, budget: Budget) -> Coroutine[Any, Any, Message]:
        """Asks for the upstream's own verdict, which may be SERVFAIL or REFUSED."""
        inquiry = Inquiry(self._ranked(name, rtype), name, rtype, RD | AD)
        return inquiry.run(budget, self._clock, self._alarms)

    def health(self) -> list[UpstreamHealth]:
        return [upstream.health() for upstream in self._upstreams]

    def close(self) -> None:
        for probe in self._probes:
            probe.cancel()
        for upstream in self._upstreams + self._bootstrap:
            upstream.close()

    def _ranked(self, name: bytes, rtype: int) -> list[Upstream]:
        upstreams = self._upstreams
        if upstreams[0].in_favour:
            return upstreams
        ranked = sorted(upstreams, key=lambda upstream: (upstream.error is not None, -upstream.answered_at))
        favoured = [upstream for upstream in upstreams if upstream.in_favour]
        if not favoured:
            return ranked
        # Find out whether a preferred upstream is back, while no client waits for it.
        now = time.monotonic()
        for upstream in upstreams[: upstreams.index(favoured[0])]:
            if now >= upstream.probe_at:
                upstream.postpone_probe(now)
                probe = asyncio.get_running_loop().create_task(self._ask_aside([upstream], name, rtype))
                self._probes.add(probe)
                probe.add_done_callback(self._probes.discard)
        return favoured + [upstream for upstream in ranked if not upstream.in_favour]

    async def _find_host(self, host: str) -> list[str]:
        name = b"".join(bytes([len(label)]) + label for label in host.encode().split(b".")) + b"\0"
        replies = await asyncio.gather(
            *(self._ask_aside(self._bootstrap, name, rtype) for rtype in (A, AAAA))
        )
        return [
            socket.inet_ntop(socket.AF_INET if rrset.rtype == A else socket.AF_INET6, rdata)
            for reply in replies
            if reply is not None
            for rrset in reply.answer
            if rrset.rtype in (A, AAAA)
            for rdata in rrset.rdatas
            if any(rdata)
        ]

    async def _ask_aside(self, upstreams: list[Upstream], name: bytes, rtype: int) -> Message | None:
        inquiry = Inquiry(upstreams, name, rtype, RD | CD)
        with suppress(ResolveError):
            return await inquiry.run(Budget(self._clock.monotonic()), self._clock, self._alarms)
        return None
