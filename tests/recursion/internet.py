"""Unsigned zones on servers in memory, each of which a test can make misbehave."""

import asyncio

import dns.flags
import dns.message
import dns.name
import dns.rcode
import dns.rdatatype
import dns.zone
import pytest

from feeds.names import to_wire
from resolver.errors import ResolveError
from resolver.lookup.build import build_resolver
from resolver.settings import DnssecSettings, UpstreamSettings
from tests.dnssec.world import Clock

ROOT, TLD, LEAF, OTHER = "192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"


class Internet:
    """The root, `example.`, and `a.example.` with the given delegation and records."""

    def __init__(self, delegation=f"a NS ns.a\nns.a A {LEAF}", records="", **upstream):
        self.clock = Clock()
        self.log = []  # (address, name, type)
        self.faults = {}  # address -> function(query, reply, tcp) that changes the reply or raises
        self.delays = {}
        self._zones = {}
        self.serve(ROOT, ".", f"@ NS root.\nroot. A {ROOT}\nexample. NS ns.example.\nns.example. A {TLD}")
        self.serve(TLD, "example.", delegation)
        self.serve(LEAF, "a.example.", f"www A 198.51.100.1\n*.wild A 198.51.100.2\n{records}")
        listen = upstream.pop("listen", ())
        settings = UpstreamSettings(**{"servers": ("recursive",), "root_hints": (ROOT,), **upstream})
        self.resolver = build_resolver(
            settings,
            DnssecSettings(trust_anchors=()),
            (),
            None,
            clock=self.clock,
            network=self,
            listen=listen,
        )

    def serve(self, address, origin, text):
        text = "$TTL 3600\n@ SOA ns mail 1 1 1 1 60\n" + text
        self._zones[address, origin] = dns.zone.from_text(text, origin, relativize=False, check_origin=False)

    def mirror(self, address):
        self._zones[address, "a.example."] = self._zones[LEAF, "a.example."]

    def asked(self, address):
        return [(name, rtype) for server, name, rtype in self.log if server == address]

    async def resolve(self, name="www.a.example", rtype="A"):
        return await self.resolver.resolve(to_wire(name), dns.rdatatype.from_text(rtype))

    async def address(self, name="www.a.example"):
        return ".".join(map(str, (await self.resolve(name)).records[-1].rdatas[0]))

    async def failure(self, name="www.a.example"):
        with pytest.raises(ResolveError) as caught:
            await self.resolve(name)
        return caught.value

    async def exchange(self, address, query, *, tcp, timeout):
        await asyncio.sleep(0)
        query = dns.message.from_wire(query)
        name, rtype = query.question[0].name, query.question[0].rdtype
        self.log.append((address, name.to_text(omit_final_dot=True), dns.rdatatype.to_text(rtype)))
        zones = [zone for (server, _), zone in self._zones.items() if server == address]
        try:
            if not zones or self.delays.get(address, 0) > timeout:
                raise TimeoutError
            reply = _answer(query, zones)
            self.faults.get(address, lambda *_: None)(query, reply, tcp)
        except TimeoutError:
            self.clock.advance(timeout)
            raise
        self.clock.advance(self.delays.get(address, 0))
        return reply.to_wire(max_size=65535)


def _answer(query, zones):
    reply = dns.message.make_response(query)
    name, rtype = query.question[0].name, query.question[0].rdtype
    zone = max(
        (zone for zone in zones if name.is_subdomain(zone.origin)),
        key=lambda zone: len(zone.origin),
        default=None,
    )
    if zone is None:
        reply.set_rcode(dns.rcode.REFUSED)
        return reply
    for depth in range(len(zone.origin) + 1, len(name) + 1):
        if servers := zone.get_rrset(name.split(depth)[1], "NS"):
            reply.authority.append(servers)
            reply.additional += _addresses(zone, servers)
            return reply
    reply.flags |= dns.flags.AA
    wildcard = dns.name.from_text("*", name.parent()) if name != zone.origin else name
    node = zone.get_node(name) or zone.get_node(wildcard) or ()
    for records in node:
        if records.rdtype in (rtype, dns.rdatatype.CNAME):
            reply.find_rrset(reply.answer, name, "IN", records.rdtype, create=True).update(records)
    if not reply.answer:
        reply.authority.append(zone.get_rrset(zone.origin, "SOA"))
        if not node and not any(owner.is_subdomain(name) for owner in zone.nodes):
            reply.set_rcode(dns.rcode.NXDOMAIN)
    elif rtype == dns.rdatatype.NS:
        reply.additional += _addresses(zone, reply.answer[0])
    return reply


def _addresses(zone, servers):
    hosts = [server.target for server in servers if server.target.is_subdomain(zone.origin)]
    return [found for host in hosts for rtype in ("A", "AAAA") if (found := zone.get_rrset(host, rtype))]
