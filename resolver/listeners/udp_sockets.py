"""Moves datagrams in batches. On a wildcard bind, a reply leaves from the address that its query came to."""

import ctypes
import mmap
import socket
import struct
import sys
from typing import Any, Final, Protocol

from resolver.listeners.endpoints import pack_peer

BATCH: Final = 64
MAX_DATAGRAM_BYTES: Final = 4096

# The sender's packed address, whatever `send` needs to reach it, and the payload.
Received = tuple[bytes, Any, bytes]
Outgoing = tuple[Any, bytes]

_IP_PKTINFO: Final = 26 if sys.platform == "darwin" else 8
_IPV6_RECVPKTINFO: Final = 61 if sys.platform == "darwin" else 49
_NAME_BYTES: Final = 32
_SLOT_BYTES: Final = MAX_DATAGRAM_BYTES + 128
# Linux's struct mmsghdr and struct iovec
_MMSGHDR: Final = struct.Struct("@PIPNPNi0PI0P")
_IOVEC: Final = struct.Struct("@PN")
_LENGTH_INDEX: Final = struct.calcsize("@PIPNPNi0P") // 4
_LENGTH_STRIDE: Final = _MMSGHDR.size // 4
_CONTROL_DATA: Final = _NAME_BYTES + struct.calcsize("@Nii0N")
_ANY_INTERFACE: Final = bytes(4)


class Datagrams(Protocol):
    def receive(self) -> list[Received]: ...

    def send(self, replies: list[Outgoing]) -> None:
        """At most BATCH. What the kernel will not take is dropped, as the network might drop it."""


def datagrams(listener: socket.socket) -> Datagrams:
    control_bytes = 0
    if listener.getsockname()[0] == "0.0.0.0":
        listener.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
        control_bytes = socket.CMSG_SPACE(12)
    elif listener.getsockname()[0] == "::":
        listener.setsockopt(socket.IPPROTO_IPV6, _IPV6_RECVPKTINFO, 1)
        control_bytes = socket.CMSG_SPACE(20)
    return Batched(listener, control_bytes) if sys.platform == "linux" else OneByOne(listener, control_bytes)


def _address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class _Vector:
    """BATCH message headers. Each points into a slot that holds an address, control data and a payload."""

    def __init__(self, name_bytes: int, control_bytes: int) -> None:
        self.slots = mmap.mmap(-1, BATCH * _SLOT_BYTES, mmap.MAP_PRIVATE)
        self.headers = mmap.mmap(-1, BATCH * _MMSGHDR.size, mmap.MAP_PRIVATE)
        self.iovecs = mmap.mmap(-1, BATCH * _IOVEC.size, mmap.MAP_PRIVATE)
        self.starts = [ctypes.c_void_p(_address_of(self.headers) + n * _MMSGHDR.size) for n in range(BATCH)]
        for n in range(BATCH):
            slot = _address_of(self.slots) + n * _SLOT_BYTES
            control = slot + _NAME_BYTES
            iovec = _address_of(self.iovecs) + n * _IOVEC.size
            _IOVEC.pack_into(self.iovecs, n * _IOVEC.size, control + control_bytes, MAX_DATAGRAM_BYTES)
            _MMSGHDR.pack_into(
                self.headers, n * _MMSGHDR.size, slot, name_bytes, iovec, 1, control, control_bytes, 0, 0
            )


class Batched:
    """One system call a batch: recvmmsg(2) and sendmmsg(2)."""

    def __init__(self, listener: socket.socket, control_bytes: int) -> None:
        ipv6 = listener.family == socket.AF_INET6
        # These calls never block, so they need not give up the interpreter's lock.
        libc: Any = ctypes.PyDLL(None)
        self._recvmmsg = libc.recvmmsg
        self._sendmmsg = libc.sendmmsg
        self._fd = listener.fileno()
        self._in = _Vector(28 if ipv6 else 16, control_bytes)
        self._out = _Vector(28 if ipv6 else 16, control_bytes)
        self._received_bytes = memoryview(self._in.headers).cast("I")
        self._sent_bytes = memoryview(self._out.iovecs).cast("L")
        self._peer_bytes = _NAME_BYTES + control_bytes
        self._source_start = 8 if ipv6 else 4
        self._source_end = 24 if ipv6 else 8
        self._interface = (_CONTROL_DATA + (16 if ipv6 else 0)) if control_bytes else 0

    def receive(self) -> list[Received]:
        count: int = self._recvmmsg(self._fd, self._in.starts[0], BATCH, 0, None)
        slots = self._in.slots
        received: list[Received] = []
        for n in range(count):
            slot = n * _SLOT_BYTES
            size: int = self._received_bytes[n * _LENGTH_STRIDE + _LENGTH_INDEX]
            frame: bytes = slots[slot : slot + self._peer_bytes + size]
            received.append(
                (
                    frame[self._source_start : self._source_end],
                    frame[: self._peer_bytes],
                    frame[self._peer_bytes :],
                )
            )
        return received

    def send(self, replies: list[Outgoing]) -> None:
        slots = self._out.slots
        count = 0
        for peer, reply in replies:
            slot = count * _SLOT_BYTES
            slots[slot : slot + self._peer_bytes + len(reply)] = peer + reply
            if self._interface:
                # Routing picks the way out, which need not be the way in.
                slots[slot + self._interface : slot + self._interface + 4] = _ANY_INTERFACE
            self._sent_bytes[2 * count + 1] = len(reply)
            count += 1
        done = 0
        while done < count:
            sent: int = self._sendmmsg(self._fd, self._out.starts[done], count - done, 0)
            done += sent if sent > 0 else 1


class OneByOne:
    """For systems without recvmmsg, such as macOS."""

    def __init__(self, listener: socket.socket, control_bytes: int) -> None:
        self._listener = listener
        self._control_bytes = control_bytes

    def receive(self) -> list[Received]:
        received: list[Received] = []
        while len(received) < BATCH:
            try:
                packet, control, _, address = self._listener.recvmsg(MAX_DATAGRAM_BYTES, self._control_bytes)
            except OSError:
                break
            # struct in_pktinfo: the reply's source is the query's destination, by any interface.
            control = [
                (level, kind, _ANY_INTERFACE + data[8:12] * 2 if level == socket.IPPROTO_IP else data)
                for level, kind, data in control
            ]
            received.append((pack_peer(address[0]), (control, address), packet))
        return received

    def send(self, replies: list[Outgoing]) -> None:
        for (control, address), reply in replies:
            try:
                self._listener.sendmsg([reply], control, 0, address)
            except OSError:
                continue
