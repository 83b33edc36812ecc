"""Tells HTTP/2 from HTTP/1.1 by a connection's first bytes, with or without TLS (RFC 9113 3.3)."""

from resolver.http2.frames import PREFACE
from resolver.listeners.doh.http1 import Http1Session
from resolver.listeners.doh.http2 import Http2Session
from resolver.listeners.doh.requests import Requests
from resolver.listeners.session import Answerer, Link, Session


class OpeningSession(Session):
    def __init__(self, link: Link, service: Answerer, peer: bytes) -> None:
        self._link = link
        self._service = service
        self._requests = Requests(service, peer)

    def feed(self, data: bytes) -> int:
        opening = data[: len(PREFACE)]
        if opening == PREFACE:
            self._link.session = Http2Session(self._link, self._service, self._requests)
            return len(PREFACE) + self._link.session.feed(data[len(PREFACE) :])
        if PREFACE.startswith(opening):
            return 0
        self._link.session = Http1Session(self._link, self._service, self._requests)
        return self._link.session.feed(data)
