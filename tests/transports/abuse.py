"""Badly behaved clients and upstreams, on loopback, and a well-behaved client that keeps count."""

import itertools
import resource
import socket
import struct
import threading
import time
from collections import deque
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import dns.message
import dns.query
import httpx

from tests.node import Node
from tests.transports.http2 import get_path
from tests.transports.kit import Authority, framed, free_port, query
from tests.transports.test_http2 import GREETING, request, reset

CROWD = 1000
# What stub resolvers wait for.
CLIENT_TIMEOUT = 5
MAX_CONNECTIONS = 2000
SLOW_SECONDS = 1.5
DATA_LIMIT_BYTES = 512 << 20


@dataclass
class Outcome:
    asked: int = 0
    failures: list[str] = field(default_factory=list)
    slowest_seconds: float = 0
    peak_megabytes: float = 0
    peak_descriptors: int = 0

    @property
    def answered(self):
        return self.asked - len(self.failures)


class Target:
    """A node whose zones `udp.silent.test` and `tcp.silent.test` go to servers that never answer."""

    def __init__(self, folder, internet, silent_port):
        self.authority = Authority(folder)
        self.dot, self.https, self.http = free_port(), free_port(), free_port()
        forwards = "".join(
            f'[[forward]]\nzone = "{scheme}.silent.test"\nservers = ["{scheme}://127.0.0.1:{silent_port}"]\n'
            for scheme in ("udp", "tcp")
        )
        self.slow_port = free_port()
        forwards += f'[[forward]]\nzone = "slow.test"\nservers = ["udp://127.0.0.1:{self.slow_port}"]\n'
        settings = f"""
            {internet.settings}
            [listen]
            dot = ["127.0.0.1:{self.dot}"]
            doh = ["https://127.0.0.1:{self.https}", "http://127.0.0.1:{self.http}"]
            certificate = "cert.pem"
            private_key = "key.pem"
            {forwards}
        """
        self.node = Node(folder, settings, web=False)
        self.tcp = self.node.dns_port
        self._serial = itertools.count()

    def usage(self):
        """The worker's resident megabytes and open descriptors."""
        (worker,) = self.node.children("worker")
        resident = Path(f"/proc/{worker}/status").read_text().split("VmRSS:")[1].split()[0]
        return int(resident) / 1024, len(list(Path(f"/proc/{worker}/fd").iterdir()))

    def ask_politely(self):
        """Every transport in turn, on a new connection, and every other round for an uncached name."""
        serial = next(self._serial)
        name = f"n{serial}.wild.unsigned.example" if serial // 4 % 2 else "www.unsigned.example"
        asked = dns.message.make_query(name, "A", use_edns=0)
        options = {"timeout": CLIENT_TIMEOUT}
        if serial % 4 < 2:
            send, options["port"] = (dns.query.udp, dns.query.tcp)[serial % 4], self.tcp
        elif serial % 4 == 2:
            send, options["port"] = dns.query.tls, self.dot
            options |= {"ssl_context": self.authority.client_context(), "server_hostname": "127.0.0.1"}
        else:
            return self._ask_over_http(asked)
        return send(asked, "127.0.0.1", **options)

    def _ask_over_http(self, asked):
        with httpx.Client(http2=True, verify=self.authority.client_context(), trust_env=False) as client:
            url = f"https://127.0.0.1:{self.https}{get_path(asked.to_wire())}"
            return dns.message.from_wire(client.get(url, timeout=CLIENT_TIMEOUT).content)


@contextmanager
def target(folder, internet):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8 * CROWD)), hard))
    port = free_port()
    with socket.create_server(("127.0.0.1", port)), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", port))
        made = Target(folder, internet, port)
        with made.node:
            resource.prlimit(made.node.children("worker")[0], resource.RLIMIT_DATA, (DATA_LIMIT_BYTES,) * 2)
            for _ in range(8):
                made.ask_politely()
            yield made


def _crowd(stack, ports, count=CROWD):
    """From an address of their own, as another machine's connections would be."""
    clients = [
        stack.enter_context(socket.create_connection(("127.0.0.1", port), 30, ("127.0.0.66", 0)))
        for port in itertools.islice(itertools.cycle(ports), count)
    ]
    for client in clients:
        # Closing then leaves no port in TIME_WAIT for later tests to trip over.
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return clients


def _offer(client, data):
    client.setblocking(False)
    with suppress(OSError):
        client.send(data)


def idle(server, stack):
    _crowd(stack, [server.tcp, server.dot, server.http, server.https])
    while True:
        yield time.sleep(0.05)


def past_the_limit(server, stack):
    _crowd(stack, [server.tcp, server.dot, server.http, server.https], 3 * CROWD)
    while True:
        yield time.sleep(0.05)


def dribbling(server, stack):
    openings = {server.tcp: b"\x0f\xff", server.dot: b"\x16\3\1\x3f\xff", server.http: b"GET /"}
    clients = _crowd(stack, openings)
    for client in clients:
        _offer(client, openings[client.getpeername()[1]])
    while True:
        for client in clients:
            _offer(client, b"a")
        yield time.sleep(0.1)


def never_reading(server, stack):
    queries = framed(query("large.unsigned.example", "TXT")) * 1000
    clients = _crowd(stack, [server.tcp])
    while True:
        for client in clients:
            _offer(client, queries)
        yield time.sleep(0.5)


def reset_flood(server, stack):
    """Each stream asks for a new name, in another zone than the well-behaved client's."""
    for round_number in itertools.count():
        streams = range(1, 4000, 2)
        flood = b"".join(request(n, f"r{round_number}-{n}.wild.signed.example") + reset(n) for n in streams)
        with ExitStack() as each_round:
            for client in _crowd(each_round, [server.http], 20):
                _offer(client, GREETING + flood)
            yield time.sleep(0.2)


def _flood(server, stack, zones, each_round=100):
    client = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    client.bind(("127.0.0.66", 0))
    client.connect(("127.0.0.1", server.tcp))
    for round_number in itertools.count():
        for n in range(each_round):
            _offer(client, query(f"s{round_number}-{n}.{zones[n % len(zones)]}"))
        yield time.sleep(0.05)


def random_subdomains(server, stack):
    """Each costs a validated denial."""
    return _flood(server, stack, ["signed.example"], 500)


def silent_upstreams(server, stack):
    return _flood(server, stack, ["udp.silent.test", "tcp.silent.test"])


def slow_upstream(server, stack):
    upstream = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    upstream.bind(("127.0.0.1", server.slow_port))
    upstream.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
    upstream.setblocking(False)
    held = deque()
    for _ in _flood(server, stack, ["slow.test"]):
        with suppress(BlockingIOError):
            while True:
                held.append((time.monotonic() + SLOW_SECONDS, *upstream.recvfrom(512)))
        while held and held[0][0] < time.monotonic():
            _, packet, sender = held.popleft()
            upstream.sendto(packet[:2] + b"\x81\x83" + packet[4:], sender)
        yield


KINDS = {
    "1,000 idle connections": idle,
    "3,000 idle connections": past_the_limit,
    "1,000 dribbling connections": dribbling,
    "1,000 clients that never read": never_reading,
    "HTTP/2 reset flood": reset_flood,
    "Flood of random subdomains": random_subdomains,
    "Flood towards silent upstreams": silent_upstreams,
    "Flood towards a slow upstream": slow_upstream,
}


def endure(server, kind, seconds):
    outcome = Outcome()
    over = threading.Event()

    def behave():
        while not over.is_set() or outcome.asked < 8:
            started = time.monotonic()
            outcome.asked += 1
            try:
                reply = server.ask_politely()
                if not reply.answer:
                    outcome.failures.append(f"{reply.question[0]}: {list(map(str, reply.extended_errors()))}")
            except Exception as error:
                outcome.failures.append(repr(error))
            outcome.slowest_seconds = max(outcome.slowest_seconds, time.monotonic() - started)
            time.sleep(0.005)

    polite = threading.Thread(target=behave)
    polite.start()
    try:
        with ExitStack() as stack:
            deadline = None
            for _ in KINDS[kind](server, stack):
                deadline = deadline or time.monotonic() + seconds
                megabytes, descriptors = server.usage()
                outcome.peak_megabytes = max(outcome.peak_megabytes, megabytes)
                outcome.peak_descriptors = max(outcome.peak_descriptors, descriptors)
                if time.monotonic() > deadline:
                    break
    finally:
        over.set()
        polite.join()
    return outcome
