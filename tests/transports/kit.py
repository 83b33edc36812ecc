"""A scripted service behind the real listeners, and small clients for them."""

import asyncio
import ipaddress
import socket
import ssl
import struct
import time
from dataclasses import replace
from types import SimpleNamespace

import dns.message
import dns.name
import dns.rdatatype
import dns.rrset
import trustme

from feeds.addresses import Networks, unpack
from feeds.names import to_wire
from resolver.answer import Budget
from resolver.listeners import streams
from resolver.listeners.proxy import SIGNATURE
from resolver.settings import AccessSettings, ListenSettings
from resolver.wire.codes import RD
from resolver.wire.outgoing import build_query

MEDIA_TYPE = "application/dns-message"
HOST_NAME = "dns.example"


def free_port():
    while True:
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            tcp.bind(("", 0))  # Free on every address, for the tests of wildcard binds.
            try:
                udp.bind(tcp.getsockname())
            except OSError:
                continue
            return tcp.getsockname()[1]


def query(name, rtype="A", message_id=0):
    return build_query(message_id, to_wire(name), dns.rdatatype.from_text(rtype), RD, edns=False)


def framed(packet):
    return len(packet).to_bytes(2, "big") + packet


def reply_to(packet, *addresses, rcode=0):
    reply = dns.message.make_response(dns.message.from_wire(packet))
    reply.set_rcode(rcode)
    if addresses:
        reply.answer.append(dns.rrset.from_text(reply.question[0].name, 300, "IN", "A", *addresses))
    return reply


def answer_text(packet):
    return dns.message.from_wire(packet).answer[0][0].to_text().strip('"')


def ask(pool, name, rtype=1):
    return pool.ask(dns.name.from_text(name).to_wire(), rtype, Budget(time.monotonic()))


def addresses_in(message):
    return sorted(unpack(rdata) for rrset in message.answer for rdata in rrset.rdatas)


def proxy_header(source, extra=b""):
    packed = ipaddress.ip_address(source).packed
    body = packed + bytes(len(packed)) + struct.pack("!HH", 40000, 53) + extra
    return SIGNATURE + bytes([0x21, 0x11 if len(packed) == 4 else 0x21]) + framed(body)


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


async def read_reply(reader):
    async with asyncio.timeout(20):
        return await reader.readexactly(int.from_bytes(await reader.readexactly(2), "big"))


async def read_to_end(reader):
    data = b""
    async with asyncio.timeout(20):
        try:
            while more := await reader.read(1 << 16):
                data += more
        except (ConnectionError, ssl.SSLError):
            pass
    return data


class Authority:
    def __init__(self, folder):
        self.ca = trustme.CA()
        self.ca_file = folder / "ca.pem"
        self.certificate = folder / "cert.pem"
        self.private_key = folder / "key.pem"
        self.ca.cert_pem.write_to_path(self.ca_file)
        self.issue()

    def issue(self, *names, **dates):
        issued = self.ca.issue_cert(*names or (HOST_NAME, "localhost", "127.0.0.1", "::1"), **dates)
        issued.cert_chain_pems[0].write_to_path(self.certificate)
        issued.private_key_pem.write_to_path(self.private_key)

    def client_context(self, *protocols):
        context = ssl.create_default_context(cafile=self.ca_file)
        if protocols:
            context.set_alpn_protocols(protocols)
        return context

    def server_context(self, *protocols):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.private_key)
        if protocols:
            context.set_alpn_protocols(protocols)
        return context


class ScriptedService:
    """The first label picks the answer.

    `who` gives the client as TXT, `big` 60 KB, `slow` waits for `release`, and `later` for one turn.
    """

    def __init__(self, access):
        self.rules = SimpleNamespace(access=access)
        self.held = []
        self.queries = 0
        self._proxies = Networks(access.trusted_proxies)
        self._denied = Networks(access.deny)

    def is_trusted_proxy(self, address):
        return address in self._proxies

    def admit(self, address, transport, token=""):
        if address in self._denied or token not in ("", "secret"):
            return None
        return f"{unpack(address)} {transport} {token}".strip()

    def answer_now(self, packet, client):
        self.queries += 1
        if len(packet) < 17 or packet[2] & 0x80:
            return b""
        return None if packet[12:].startswith((b"\4slow", b"\5later")) else self._reply(packet, client)

    def answer_later(self, packet, client, respond):
        if packet[12:].startswith(b"\5later"):
            asyncio.get_running_loop().call_soon(respond, self._reply(packet, client))
        else:
            self.held.append((respond, self._reply(packet, client)))

    def release(self):
        held, self.held = self.held, []
        for respond, reply in held:
            respond(reply)

    def _reply(self, packet, client):
        rtype, rdata = 1, bytes([192, 0, 2, 1])
        if packet[12:].startswith(b"\3who"):
            rtype, rdata = 16, bytes([len(client)]) + client.encode()
        elif packet[12:].startswith(b"\3big"):
            rtype, rdata = 16, (b"\xf9" + b"x" * 249) * 240
        question = packet[12 : packet.find(0, 12) + 5]
        head = packet[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0)
        return head + question + struct.pack("!HHHI", 0xC00C, rtype, 1, 300) + framed(rdata)


async def open_listeners(authority, host="127.0.0.1", access=None, **limits):
    ports = {}
    while len(set(ports.values())) < 5:
        ports = {name: free_port() for name in ("tcp", "dot", "http", "https", "doq")}
    listen = ListenSettings(
        dns=(f"{host}:{ports['tcp']}",),
        dot=(f"{host}:{ports['dot']}",),
        doq=(f"{host}:{ports['doq']}",),
        doh=(f"http://{host}:{ports['http']}", f"https://{host}:{ports['https']}"),
        certificate=authority.certificate,
        private_key=authority.private_key,
    )
    access = AccessSettings(**access or {})
    service = ScriptedService(access)
    listeners = await streams.start(service, replace(listen, **limits))
    return SimpleNamespace(service=service, listeners=listeners, **ports)
