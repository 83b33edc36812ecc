"""Confines this process and its children to loopback.

With the privilege for it, we move into a network namespace that has nothing else, where port 53 and
every 127.x address are ours. An audit hook covers this process everywhere.
"""

import ctypes
import ipaddress
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1

in_namespace = False
_escapes = []


def enter():
    global in_namespace
    if sys.platform == "linux" and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        import fcntl

        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        in_namespace = True
    sys.addaudithook(_refuse_outside)


def _refuse_outside(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if isinstance(host, bytes):
        host = host.decode()
    if not isinstance(host, str) or host == "localhost":
        return
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        pass
    else:
        # Reading an address literal sends nothing.
        if event == "socket.getaddrinfo" or (getattr(address, "ipv4_mapped", None) or address).is_loopback:
            return
    _escapes.append(host)
    raise PermissionError(f"tests may not reach {host}")


def take_escapes():
    taken = _escapes[:]
    _escapes.clear()
    return taken


def unroutable_packets():
    """How often any process in our namespace has tried an address outside loopback."""
    if not in_namespace:
        return 0
    names, values = Path("/proc/net/snmp").read_text().splitlines()[:2]
    ipv4 = dict(zip(names.split(), values.split(), strict=True))
    ipv6 = dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    return int(ipv4["OutNoRoutes"]) + int(ipv6["Ip6OutNoRoutes"])
