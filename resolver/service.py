"""The query path, which every transport enters: admit, policy, cache, resolve, policy on the answer."""

import asyncio
import time
from collections.abc import Callable
from typing import Final

from feeds import faults
from resolver import counters
from resolver.answer import Answer, Clock, ResolveError
from resolver.cache import Cache, Entry, failure, with_ttl
from resolver.client import Client
from resolver.counters import Counters
from resolver.flights import Flights, Source
from resolver.policy.admission import RateLimit, Standing
from resolver.policy.cookies import Cookies
from resolver.policy.rules import Rules
from resolver.policy.ruling import PROHIBITED, Ruling
from resolver.settings import CacheSettings
from resolver.watch import Watch
from resolver.wire import codes
from resolver.wire.message import RRset
from resolver.wire.query import EDNS_DO, Form, form_of, name_end
from resolver.wire.reply import TRUNCATED, Body, assemble, header_only, option, render, with_options

MAX_LOCAL_ALIASES: Final = 11
_ALIAS_LOOP: Final = ResolveError(codes.EDE_OTHER, "local aliases form a loop")
_TOO_FAST: Final = Body(codes.REFUSED, ede=codes.EDE_PROHIBITED, ede_text="rate limit")

Respond = Callable[[bytes], None]


class Service:
    def __init__(
        self, source: Source, rules: Rules, cache: CacheSettings, secret: bytes, clock: Clock = time
    ) -> None:
        self.counters = Counters()
        self.cache = Cache(0)
        self.flights = Flights(source, self.cache, self.counters, clock)
        self.watch = Watch()
        self.rules = rules
        self._entries = self.cache.entries
        self._clock = clock
        self._secret = secret
        self._rate = RateLimit()
        self._epoch = 0
        self._monotonic = clock.monotonic()
        self._wall = clock.time()
        self._elapsed = 0.0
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
        self._cookies = Cookies(rules.access.cookie_secret.encode() or self._secret)
        self._phase = rules.phase(self._wall)
        self._epoch += 1

    def tick(self) -> float:
        """Read the clock, which the query path never does. Returns the seconds until it is next due."""
        monotonic, wall = self._clock.monotonic(), self._clock.time()
        # The monotonic clock stands still while a laptop sleeps, and the wall clock may be set back.
        slept = wall - self._wall - (monotonic - self._monotonic)
        self._elapsed += monotonic - self._monotonic + (slept if slept > 1 else 0)
        self._monotonic, self._wall = monotonic, wall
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
            view = client.view
            if view is None:
                return self._ruled(packet, end, form, client, PROHIBITED)
            if client.limited and not self._within_rate(form, client):
                body = TRUNCATED if client.datagram else _TOO_FAST
                return self._reply(packet, end, form, client, body, counters.LIMITED)
            name = packet[12:end].lower()
            key = name + form.key_suffix
            entry = self._entries.get(key) if not form.rcode else None
            if entry is not None and entry.second != self._now:
                entry = self._aged(key, entry, form.rtype)
            if entry is None or not entry.cleared & view.bit:
                if form.rcode:
                    outcome = counters.REFUSED if form.rcode == codes.REFUSED else counters.MALFORMED
                    return self._reply(packet, end, form, client, Body(form.rcode), outcome)
                ruling = view.rule(name, form.rtype)
                if ruling is None and entry is not None:
                    ruling = view.screen(name, form.rtype, entry.answer)
                if ruling is not None:
                    return None if _leads_on(ruling, form) else self._ruled(packet, end, form, client, ruling)
                if entry is None:
                    return None
                entry.cleared |= view.bit
            return self._reply(packet, end, form, client, entry.body(form.edns == EDNS_DO), entry.outcome)
        except Exception as error:
            faults.report(error)
            return header_only(packet, codes.SERVFAIL)

    def answer_later(self, packet: bytes, client: Client, respond: Respond) -> None:
        """For a query that `answer_now` left open. Calls `respond` exactly once."""
        _Pending(self, packet, client, respond).proceed(None)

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

    def _within_rate(self, form: Form, client: Client) -> bool:
        proven = not client.datagram or self._cookies.is_valid(form.cookie, client.address, int(self._wall))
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

    def _ruled(self, packet: bytes, end: int, form: Form, client: Client, ruling: Ruling) -> bytes:
        if ruling.feed:
            by_feed = self.counters.blocked_by_feed
            by_feed[ruling.feed] = by_feed.get(ruling.feed, 0) + 1
        return self._reply(packet, end, form, client, ruling.body, ruling.outcome, ruling.feed)

    def _reply(
        self, packet: bytes, end: int, form: Form, client: Client, body: Body, outcome: int, feed: str = ""
    ) -> bytes:
        client.tally[outcome] += 1
        if self.watch.until and client.standing is not None:
            name = packet[12:end].lower()
            self.watch.add(
                self._clock.time(), client.address, client.standing.group, name, form.rtype, outcome, feed
            )
        reply = assemble(packet, end, form, body)
        if form.unusual:
            reply = self._with_options(reply, form, client, body)
        if len(reply) > (form.udp_bytes if client.datagram else codes.MAX_MESSAGE_BYTES):
            reply = self._with_options(assemble(packet, end, form, TRUNCATED), form, client, TRUNCATED)
        return reply

    def _with_options(self, reply: bytes, form: Form, client: Client, body: Body) -> bytes:
        options = b""
        if form.cookie:
            options = option(
                codes.OPTION_COOKIE, self._cookies.issue(form.cookie, client.address, int(self._wall))
            )
        return with_options(reply, form, body, options, form.padded and client.encrypted)


def _leads_on(ruling: Ruling, form: Form) -> bool:
    return bool(ruling.alias) and form.rtype != codes.CNAME and form.rtype != codes.ANY


class _Pending:
    """A query that waits for an upstream, perhaps at the end of aliases that policy made."""

    __slots__ = ("aliases", "client", "end", "form", "name", "packet", "respond", "service")

    def __init__(self, service: Service, packet: bytes, client: Client, respond: Respond) -> None:
        self.service = service
        self.packet = packet
        self.client = client
        self.respond = respond
        self.end = name_end(packet)
        self.form = form_of(packet, self.end)
        self.name = packet[12 : self.end].lower()
        self.aliases: list[RRset] = []

    def proceed(self, entry: Entry | None) -> None:
        try:
            reply = self._step(entry)
        except Exception as error:
            faults.report(error)
            reply = header_only(self.packet, codes.SERVFAIL)
        if reply is not None:
            self.respond(reply)

    def _step(self, entry: Entry | None) -> bytes | None:
        service, client, form = self.service, self.client, self.form
        if client.epoch != service._epoch:
            service._review(client)
        view = client.view
        if view is None:
            return service._ruled(self.packet, self.end, form, client, PROHIBITED)
        ruling = view.rule(self.name, form.rtype)
        while ruling is not None and _leads_on(ruling, form):
            if len(self.aliases) == MAX_LOCAL_ALIASES:
                return self._from_entry(failure(self.packet[12 : self.end].lower(), _ALIAS_LOOP, 0))
            self.aliases.append(RRset(self.name, codes.CNAME, ruling.ttl, ruling.rdatas))
            self.name, entry = ruling.alias, None
            ruling = view.rule(self.name, form.rtype)
        if ruling is None:
            if entry is None:
                key = self.name + form.key_suffix
                entry = service._entries.get(key)
                if entry is None or service._aged(key, entry, form.rtype) is None:
                    service.flights.wait(key, self.name, form.rtype, client.address, self.proceed)
                    return None
            ruling = view.screen(self.name, form.rtype, entry.answer)
            if ruling is None:
                entry.cleared |= view.bit
                return self._from_entry(entry)
        if not self.aliases or ruling.outcome != counters.LOCAL:
            return service._ruled(self.packet, self.end, form, client, ruling)
        records = [RRset(self.name, ruling.rtype, ruling.ttl, ruling.rdatas)]
        return self._after_aliases(Answer(ruling.rcode, records, ruling.authority(self.name)), 0)

    def _from_entry(self, entry: Entry) -> bytes:
        if self.aliases and entry.outcome != counters.FAILED:
            return self._after_aliases(entry.answer, entry.second - entry.stored)
        outcome = counters.RESOLVED if entry.outcome == counters.CACHED else entry.outcome
        body = entry.body(self.form.edns == EDNS_DO)
        return self.service._reply(self.packet, self.end, self.form, self.client, body, outcome)

    def _after_aliases(self, answer: Answer, age: int) -> bytes:
        records = self.aliases + [with_ttl(rrset, max(0, rrset.ttl - age)) for rrset in answer.records]
        authority = [with_ttl(rrset, max(0, rrset.ttl - age)) for rrset in answer.authority]
        body = render(
            self.aliases[0].name, answer.rcode, records, authority, 0, False, answer.ede, answer.ede_text
        )
        return self.service._reply(self.packet, self.end, self.form, self.client, body, counters.LOCAL)
