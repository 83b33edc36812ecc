"""The query path, which every transport enters: admit, policy, cache, resolve, policy on the answer."""

import asyncio
import time
from typing import Final

from feeds import faults
from resolver import counters
from resolver.answer import Clock
from resolver.cache import Cache, Entry
from resolver.client import Client
from resolver.counters import Counters
from resolver.flights import Flights, Source
from resolver.pending import Pending, Respond, leads_on
from resolver.policy.admission import RateLimit, Standing
from resolver.policy.cookies import Cookies
from resolver.policy.rules import Rules
from resolver.policy.ruling import PROHIBITED
from resolver.policy.view import View
from resolver.replies import Replies
from resolver.settings import CacheSettings
from resolver.watch import Watch
from resolver.wire import codes
from resolver.wire.query import EDNS_DO, Form, form_of, name_end
from resolver.wire.reply import TRUNCATED, Body, header_only

_TOO_FAST: Final = Body(codes.REFUSED, ede=codes.EDE_PROHIBITED, ede_text="rate limit")


class Service:
    def __init__(
        self, source: Source, rules: Rules, cache: CacheSettings, secret: bytes, clock: Clock = time
    ) -> None:
        self.counters = Counters()
        self.cache = Cache(0)
        self.flights = Flights(source, self.cache, self.counters, clock)
        self.watch = Watch()
        self.rules = rules
        self._replies = Replies(self.counters, self.watch, Cookies(secret), clock)
        self._entries = self.cache.entries
        self._clock = clock
        self._secret = secret
        self._rate = RateLimit()
        self._epoch = 0
        self._monotonic = clock.monotonic()
        self._wall = clock.time()
        self._elapsed = 0.0
        self.clock_jump = 0.0  # Seconds that the wall clock gained before the last tick.
        self._now = 0
        self.reconfigure(source, rules, cache)

    def reconfigure(self, source: Source, rules: Rules, cache: CacheSettings) -> None:
        """Put new rules in force between two queries."""
        if source is not self.flights.source or rules.access.minimal_any != self.flights.minimal_any:
            self.cache.clear()
        self.flights.source = source
        self.flights.minimal_any = rules.access.minimal_any
        self.flights.stale_seconds = int(cache.stale_hours * 3600)
        self.cache.max_bytes = cache.max_megabytes << 20
        self.cache.trim()
        self.cache.forget_policy()
        self.rules = rules
        self._prefetch = cache.prefetch
        self._replies.cookies = Cookies(rules.access.cookie_secret.encode() or self._secret)
        self._phase = rules.phase(self._wall)
        self._epoch += 1

    def tick(self) -> float:
        """Read the clock, which the query path never does. Returns the seconds until it is next due."""
        monotonic, wall = self._clock.monotonic(), self._clock.time()
        # The monotonic clock stands still while a laptop sleeps, and the wall clock may be set back.
        slept = wall - self._wall - (monotonic - self._monotonic)
        self._elapsed += monotonic - self._monotonic + (slept if slept > 1 else 0)
        self._monotonic, self._wall = monotonic, wall
        self.clock_jump = slept
        if int(self._elapsed) != self._now:
            self._now = self.flights.now = int(self._elapsed)
            self._rate.next_second()
            if 0 < self.watch.until <= self._now:
                self.watch.switch(0, self._now)
            phase = self.rules.phase(wall)
            if phase != self._phase:
                self._phase = phase
                self._epoch += 1
        return self._now + 1 - self._elapsed

    def watch_for(self, seconds: float) -> None:
        self.watch.switch(seconds, self._now)

    def is_trusted_proxy(self, address: bytes) -> bool:
        return address in self.rules.admission.proxies

    def client(self, address: bytes, transport: str, token: str = "") -> Client:
        """A client that gets REFUSED for as long as it is not allowed to ask."""
        return Client(address, transport, token, self.counters.answers[transport])

    def admit(self, address: bytes, transport: str, token: str = "") -> Client | None:
        client = self.client(address, transport, token)
        self._review(client)
        if client.view is None:
            client.tally[counters.REFUSED] += 1
            return None
        return client

    def tool_client(self, group: str, *, trusted: bool, past_ads: bool) -> Client:
        client = self.client(b"", "tool")
        client.standing = Standing(group, trusted, False)
        client.past_ads = past_ads
        return client

    def answer_now(self, packet: bytes, client: Client) -> bytes | None:
        """The reply, b"" for silence, or None if the query needs `answer_later`."""
        try:
            end = name_end(packet)
            if not end or packet[2] & 0x80:
                client.tally[counters.MALFORMED] += 1
                is_query = len(packet) >= codes.HEADER_BYTES and not packet[2] & 0x80
                return header_only(packet, codes.FORMERR) if is_query else b""
            form = form_of(packet, end)
            if client.epoch != self._epoch:
                self._review(client)
            view, replies = client.view, self._replies
            if view is None:
                return replies.ruled(packet, end, form, client, PROHIBITED)
            if client.limited and not self._within_rate(form, client):
                body = TRUNCATED if client.datagram else _TOO_FAST
                return replies.finish(packet, end, form, client, body, counters.LIMITED)
            name = packet[12:end].lower()
            key = name + form.key_suffix
            entry = self._entries.get(key) if not form.rcode else None
            if entry is not None and entry.second != self._now:
                entry = self._aged(key, entry, form.rtype)
            if entry is None or not entry.cleared & view.bit:
                if form.rcode:
                    outcome = counters.REFUSED if form.rcode == codes.REFUSED else counters.MALFORMED
                    return replies.finish(packet, end, form, client, Body(form.rcode), outcome)
                ruling = view.rule(name, form.rtype)
                if ruling is None and entry is not None:
                    ruling = view.screen(name, form.rtype, entry.answer)
                if ruling is not None:
                    return (
                        None
                        if leads_on(ruling, form.rtype)
                        else replies.ruled(packet, end, form, client, ruling)
                    )
                if entry is None:
                    client.passed = packet
                    return None
                entry.cleared |= view.bit
            return replies.finish(packet, end, form, client, entry.body(form.edns == EDNS_DO), entry.outcome)
        except Exception as error:
            faults.report(error)
            return header_only(packet, codes.SERVFAIL)

    def answer_later(self, packet: bytes, client: Client, respond: Respond) -> None:
        """For a query that `answer_now` left open. Calls `respond` exactly once."""
        Pending(self, self._replies, packet, client, respond).proceed(None)

    async def answer(self, packet: bytes, client: Client) -> bytes:
        self.tick()
        reply = self.answer_now(packet, client)
        if reply is not None:
            return reply
        later: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()

        def respond(reply: bytes) -> None:
            if not later.done():
                later.set_result(reply)

        self.answer_later(packet, client, respond)
        return await later

    def view_of(self, client: Client) -> View | None:
        if client.epoch != self._epoch:
            self._review(client)
        return client.view

    def fresh_entry(self, key: bytes, rtype: int) -> Entry | None:
        entry = self._entries.get(key)
        return entry if entry is None or entry.second == self._now else self._aged(key, entry, rtype)

    def _review(self, client: Client) -> None:
        if not client.for_tool:
            client.standing = self.rules.admission.standing(client.address, client.token, self._now)
        standing = client.standing
        client.limited = standing is not None and standing.limited
        client.view = None
        if standing is not None:
            client.view = self.rules.view(
                standing,
                client.address,
                self._wall,
                self.flights.source.is_private,
                for_tool=client.for_tool,
                past_ads=client.past_ads,
            )
        client.epoch = self._epoch
        client.passed = client.cookie_option = b""

    def _within_rate(self, form: Form, client: Client) -> bool:
        proven = not client.datagram or self._replies.cookies.is_valid(
            form.cookie, client.address, int(self._wall)
        )
        return self._rate.allows(client.address, proven, self.rules.access.queries_per_second)

    def _aged(self, key: bytes, entry: Entry, rtype: int) -> Entry | None:
        """Upkeep of an entry, done on its first use in each second."""
        if self._now >= entry.expires:
            return None
        entry.age(self._now)
        self.cache.touch(key)
        if self._prefetch and entry.wants_prefetch():
            self.flights.prefetch(key, entry, rtype)
        return entry
