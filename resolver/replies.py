"""The last step of every answer: count it, and fit it to the client's query and transport."""

from resolver.answer import Clock
from resolver.client import Client
from resolver.counters import Counters
from resolver.policy.cookies import Cookies
from resolver.policy.ruling import Ruling
from resolver.watch import Watch
from resolver.wire import codes
from resolver.wire.query import Form
from resolver.wire.reply import TRUNCATED, Body, assemble, option, with_options


class Replies:
    def __init__(self, tally: Counters, watch: Watch, cookies: Cookies, clock: Clock) -> None:
        self.cookies = cookies
        self._by_feed = tally.blocked_by_feed
        self._watch = watch
        self._time = clock.time

    def ruled(self, packet: bytes, end: int, form: Form, client: Client, ruling: Ruling) -> bytes:
        if ruling.feed:
            self._by_feed[ruling.feed] = self._by_feed.get(ruling.feed, 0) + 1
        return self.finish(packet, end, form, client, ruling.body, ruling.outcome, ruling.feed)

    def finish(
        self, packet: bytes, end: int, form: Form, client: Client, body: Body, outcome: int, feed: str = ""
    ) -> bytes:
        client.tally[outcome] += 1
        if self._watch.until and client.standing is not None:
            name = packet[12:end].lower()
            self._watch.add(
                self._time(), client.address, client.standing.group, name, form.rtype, outcome, feed
            )
        reply = assemble(packet, end, form, body)
        if form.unusual:
            reply = self._with_options(reply, form, client, body)
        if len(reply) > (form.udp_bytes if client.datagram else codes.MAX_MESSAGE_BYTES):
            reply = self._with_options(assemble(packet, end, form, TRUNCATED), form, client, TRUNCATED)
        return reply

    def _with_options(self, reply: bytes, form: Form, client: Client, body: Body) -> bytes:
        options = self._cookie_option(form.cookie, client) if form.cookie else b""
        return with_options(reply, form, body, options, form.padded and client.encrypted)

    def _cookie_option(self, cookie: bytes, client: Client) -> bytes:
        """A cookie is good for an hour, so a client that keeps its own gets a new one each minute."""
        now = int(self._time())
        if now // 60 != client.cookie_minute or client.cookie_option[4:12] != cookie[:8]:
            client.cookie_minute = now // 60
            client.cookie_option = option(
                codes.OPTION_COOKIE, self.cookies.issue(cookie, client.address, now)
            )
        return client.cookie_option
