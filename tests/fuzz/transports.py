"""Fuzzes what the stream transports read: framing, HTTP on both sides, PROXY headers and URLs."""

import sys
from contextlib import nullcontext, suppress

import hpack

if __name__ == "__main__":
    import atheris

with atheris.instrument_imports(include=["resolver"]) if __name__ == "__main__" else nullcontext():
    from feeds.errors import ConfigError
    from resolver.http2 import frames
    from resolver.http2.headers import Decoder
    from resolver.listeners.doh.opening import OpeningSession
    from resolver.listeners.endpoints import parse_endpoint, parse_url
    from resolver.listeners.proxy import BadProxyHeader, forwarded_client, read_stream_header
    from resolver.listeners.tcp import TcpSession
    from resolver.settings import AccessSettings
    from resolver.upstreams.address import parse_upstream
    from resolver.upstreams.attempt import Attempt
    from resolver.upstreams.https import Http1Connection, Http2Connection
    from resolver.upstreams.tcp import TcpConnection
    from tests.transports.kit import ScriptedService, query

PEER = bytes([127, 0, 0, 1])
ACCESS = AccessSettings(trusted_proxies=("127.0.0.1",))
ADDRESS = parse_upstream("https://127.0.0.1")
QUERY = query("a.test")
GREETING = frames.frame(frames.SETTINGS, 0, 0)


class Service(ScriptedService):
    def _reply(self, packet, client):
        return super()._reply(QUERY, client)

    def answer_later(self, packet, client, respond):
        self.held.append((respond, self._reply(packet, client)))


class Link:
    def __init__(self):
        self.out = bytearray()
        self.waiting = 0
        self.closed = False

    def wake(self):
        pass

    def close(self):
        self.closed = True


class Waiter:
    def done(self):
        return True


def converse(data, size, *, http):
    """What a listener sends to a client that sends `data` in pieces of `size` bytes."""
    link, service = Link(), Service(ACCESS)
    link.session = OpeningSession(link, service, PEER) if http else TcpSession(link, service, "client")
    unread = output = b""
    for offset in range(0, len(data), size):
        unread += data[offset : offset + size]
        used = link.session.feed(unread)
        assert 0 <= used <= len(unread) and link.session.held_bytes() >= 0
        unread = unread[used:]
        service.release()
        output += link.out
        link.out.clear()
        if link.closed:
            break
    return output


def hear(connection, data, size):
    connection.write = lambda data: None
    attempts = [Attempt(QUERY, len(QUERY), 0, Waiter()) for _ in range(min(3, connection.capacity))]
    for attempt in attempts:
        connection.transmit(attempt)
    for offset in range(0, len(data), size):
        connection.data_received(data[offset : offset + size])
    connection.connection_lost(None)
    for attempt in attempts:
        assert attempt.holder is None and (attempt.error or attempt.is_answered_by(attempt.reply))


def compare_headers(blocks):
    """Whatever we accept, the hpack library reads the same way."""
    ours, theirs = Decoder(), hpack.Decoder(1 << 30)
    with suppress(frames.Http2Error):
        for block in blocks:
            assert ours.decode(block) == theirs.decode(block, raw=True)


def read_addresses(data):
    with suppress(BadProxyHeader):
        source, used = read_stream_header(data)
        assert len(source or PEER) in (4, 16) and used <= len(data)
    for name in (b"forwarded", b"x-forwarded-for"):
        with suppress(BadProxyHeader):
            assert len(forwarded_client([(name, data)], PEER, PEER.__eq__)) in (4, 16)
    for parse in (parse_upstream, parse_url, lambda text: parse_endpoint(text, 53)):
        with suppress(ConfigError):
            parse(data.decode(errors="replace"))


def one_input(data):
    if len(data) < 2:
        return
    mode, size, data = data[0] % 8, 4 * data[1] + 1, data[2:]
    if mode < 2:
        converse(data, size, http=bool(mode))
    elif mode == 2:
        converse(frames.PREFACE + GREETING + data, size, http=True)
    elif mode == 3:
        hear(TcpConnection(), data, size)
    elif mode == 4:
        hear(Http1Connection(ADDRESS), data, size)
    elif mode == 5:
        hear(Http2Connection(ADDRESS), GREETING + data, size)
    elif mode == 6:
        read_addresses(data)
    else:
        compare_headers([data[:size], data[size:]])


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
