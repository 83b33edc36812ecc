"""DNS over TCP and TLS: length-prefixed messages, answered as each is ready (RFC 7766 6.2.1.1)."""

import struct
from typing import Final

from resolver.listeners.session import (
    MAX_QUERY_BYTES,
    MAX_WAITING,
    WRITE_BYTES,
    Admitted,
    Answerer,
    Link,
    Session,
)
from resolver.wire.codes import HEADER_BYTES

_length: Final = struct.Struct("!H").pack


class TcpSession(Session):
    def __init__(self, link: Link, service: Answerer, client: Admitted) -> None:
        self._link = link
        self._service = service
        self._client = client

    def feed(self, data: bytes) -> int:
        link = self._link
        out = link.out
        client = self._client
        answer_now = self._service.answer_now
        size = len(data)
        offset = 0
        while offset + 1 < size and len(out) < WRITE_BYTES and link.waiting < MAX_WAITING:
            length = data[offset] << 8 | data[offset + 1]
            if not HEADER_BYTES <= length <= MAX_QUERY_BYTES:
                link.close()
                break
            end = offset + 2 + length
            if end > size:
                break
            packet = data[offset + 2 : end]
            offset = end
            reply = answer_now(packet, client)
            if reply:
                out += _length(len(reply))
                out += reply
            elif reply is None:
                link.waiting += 1
                self._service.answer_later(packet, client, self._respond)
        if offset:
            link.asked = True
        return offset

    def _respond(self, reply: bytes) -> None:
        link = self._link
        link.waiting -= 1
        if reply:
            link.out += _length(len(reply)) + reply
        link.wake()
