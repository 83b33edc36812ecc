"""A client's TCP connection: PROXY header, TLS, back-pressure and closing. Its session speaks DNS or HTTP."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, cast

from resolver.listeners.endpoints import pack_peer
from resolver.listeners.proxy import BadProxyHeader, IncompleteProxyHeader, read_stream_header
from resolver.listeners.roster import Roster
from resolver.listeners.session import MAX_WAITING, WRITE_BYTES, Link, Session

if TYPE_CHECKING:
    from resolver.listeners.tls import Tls

READ_BYTES: Final = 16384
# About fifty queries. A client that sends more at once gets the rest answered in turn with others.
TURN_BYTES: Final = 2048
# Closing with bytes unread sends a reset, which can destroy our last reply on its way.
MAX_DISCARDED_BYTES: Final = 1 << 20

# Every read is copied out before the next begins, so all connections can share this.
_buffer: Final = memoryview(bytearray(READ_BYTES))


@dataclass(frozen=True, slots=True, kw_only=True)
class Door:
    """What the connections of one listener have in common."""

    roster: Roster
    new_session: Callable[[Link, bytes], Session | None]  # None turns the address away.
    new_tls: "Callable[[], Tls] | None"
    is_trusted_proxy: Callable[[bytes], bool]
    uses_proxy_protocol: Callable[[], bool]
    proxy_header_optional: bool


class Connection(asyncio.BufferedProtocol):
    def __init__(self, door: Door) -> None:
        self.out = bytearray()
        self.waiting = 0
        self.asked = False
        self._door = door
        self._roster = door.roster
        self._transport: asyncio.Transport
        self._peer = b""
        self.session: Session | None = None
        self._tls: Tls | None = None
        self._unread = b""
        self._held = 0
        self._discarded = 0
        self._reading = True
        self._stalled = False  # The client is not taking what we send.
        self._has_turn = False
        self._woken = False
        self._client_done = False
        self._finishing = False
        self._closing = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        peer = transport.get_extra_info("peername")
        if peer is None:
            self.drop()
            return
        self._transport.set_write_buffer_limits(0)
        self._peer = pack_peer(peer[0])
        door = self._door
        if (door.uses_proxy_protocol() and door.is_trusted_proxy(self._peer)) or self._begin(self._peer):
            self._roster.join(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return _buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self._closing:
            self._discarded += nbytes
            if self._discarded > MAX_DISCARDED_BYTES:
                self.drop()
            return
        data = _buffer[:nbytes].tobytes()
        if self.session is None:
            data = self._after_proxy_header(data)
        tls = self._tls
        if tls is not None and not tls.ended:
            data = tls.decrypt(data)
            self._client_done = tls.ended
        elif tls is not None:
            data = b""
        self._unread += data
        self._advance(nbytes == READ_BYTES)

    def eof_received(self) -> bool:
        if self._closing or self.session is None:
            return False
        self._client_done = True
        self._advance(False)
        return True

    def pause_writing(self) -> None:
        self._stalled = True

    def resume_writing(self) -> None:
        self._stalled = False
        self.wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closing = True
        self._unread = b""
        self.session = self._tls = None
        self._roster.leave(self)

    def wake(self) -> None:
        if self._closing:
            self.out.clear()
        elif not self._woken:
            self._woken = True
            self._roster.loop.call_soon(self._wake_up)

    def finish(self) -> None:
        if self.session is not None and not self._finishing and not self._closing:
            self._finishing = True
            self.session.say_goodbye()
            self._advance(False)

    def is_settled(self) -> bool:
        return self.session is None or (self._closing and not self._stalled)

    def close(self) -> None:
        if self._closing:
            return
        self._send(last=True)
        self._closing = True
        if self._client_done or self._transport.is_closing():
            self._transport.close()
            return
        try:
            self._transport.write_eof()
        except OSError:
            self.drop()
            return
        self._set_reading(True)

    def drop(self) -> None:
        self._transport.abort()
        self.connection_lost(None)

    def _begin(self, address: bytes) -> bool:
        door = self._door
        session = door.new_session(self, address)
        if session is None or not (door.is_trusted_proxy(address) or self._roster.claim(self, address)):
            self.drop()
            return False
        self.session = session
        if door.new_tls is not None:
            self._tls = door.new_tls()
        return True

    def _after_proxy_header(self, data: bytes) -> bytes:
        data, self._unread = self._unread + data, b""
        try:
            source, used = read_stream_header(data)
        except IncompleteProxyHeader:
            return data
        except BadProxyHeader:
            if not self._door.proxy_header_optional:
                self.drop()
                return b""
            source, used = None, 0
        return data[used:] if self._begin(source or self._peer) else b""

    def _take_turn(self) -> None:
        self._has_turn = False
        self._advance(False)

    def _wake_up(self) -> None:
        self._woken = False
        self._advance(False)

    def _advance(self, has_more: bool) -> None:
        """Answers what has been read with one write, then decides whether to read on."""
        session = self.session
        if session is None or self._closing:
            return
        if not self._stalled and not self._has_turn:
            unread = self._unread
            size = TURN_BYTES
            used = session.feed(unread[:size])
            while not used and size < len(unread):
                size *= 2  # The next message may be a long one.
                used = session.feed(unread[:size])
            self._unread = unread[used:]
            if size < len(unread) and used:
                has_more = True
            if self.asked:
                self.asked = False
                self._roster.touch(self)
            session = self.session  # An opening session hands over to another.
            if session is None or self._closing:
                return
        if (has_more or len(self.out) >= WRITE_BYTES) and not self._has_turn:
            self._has_turn = True
            self._roster.await_turn(self._take_turn)
        self._send(last=False)
        busy = self._stalled or self._has_turn or self.waiting >= MAX_WAITING or session.is_full()
        unfinished = session.held_bytes()
        if not busy and not self.waiting and (self._client_done or (self._finishing and not unfinished)):
            self.close()
        elif busy == self._reading and not self._client_done:
            self._set_reading(not busy)
        held = (
            len(self._unread) + unfinished + (self._transport.get_write_buffer_size() if self._stalled else 0)
        )
        if held != self._held:
            self._held = held
            self._roster.hold(self, held)

    def _send(self, *, last: bool) -> None:
        data = bytes(self.out)
        self.out.clear()
        if self._tls is not None:
            data = self._tls.encrypt(data, last=last)
        if data and not self._transport.is_closing():
            self._transport.write(data)

    def _set_reading(self, reading: bool) -> None:
        if reading != self._reading and not self._transport.is_closing():
            self._reading = reading
            if reading:
                self._transport.resume_reading()
            else:
                self._transport.pause_reading()
