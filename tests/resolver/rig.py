"""The query path between a scripted source and a client, on a clock that the test moves."""

import asyncio
import tomllib

import dns.edns
import dns.message
import dns.name
import dns.rcode
import dns.zonefile

from feeds.addresses import pack
from lookfirst.assembly import rules_for
from lookfirst.checks import check_settings
from lookfirst.lists import current_policy
from lookfirst.schema import from_mapping
from lookfirst.settings import Settings
from resolver.answer import Answer
from resolver.service import Service
from resolver.wire.message import parse_message
from resolver.wire.names import is_within

SOA = ". 300 SOA ns.example. admin.example. 1 2 3 4 300"


def wire(name):
    return dns.name.from_text(name).to_wire().lower()


def answer_of(records="", authority="", rcode=0, secure=False):
    message = dns.message.Message()
    message.answer = dns.zonefile.read_rrsets(records, rdclass=None, default_ttl=300)
    message.authority = dns.zonefile.read_rrsets(authority, rdclass=None, default_ttl=300)
    parsed = parse_message(message.to_wire(max_size=65535, want_shuffle=False))
    return Answer(rcode, parsed.answer, parsed.authority, secure)


class FakeClock:
    def __init__(self):
        self.seconds = 0.0
        self.wall_offset = 1_800_000_000.0

    def monotonic(self):
        return self.seconds

    def time(self):
        return self.seconds + self.wall_offset


class ScriptedSource:
    """Gives every name the address 192.0.2.1 unless `script` holds an answer or an error for it."""

    def __init__(self):
        self.script = {}
        self.asked = []
        self.private = []
        self.held = {}

    async def resolve(self, name, rtype, checking_disabled):
        text = dns.name.from_wire(name, 0)[0].to_text(omit_final_dot=True)
        self.asked.append(text)
        for ending, gate in self.held.items():
            if text.endswith(ending):
                await gate.wait()
        scripted = self.script.get(text) or answer_of(f"{text}. A 192.0.2.1")
        if callable(scripted):
            scripted = scripted(checking_disabled)
        if isinstance(scripted, Exception):
            raise scripted
        return scripted

    def hold(self, ending):
        self.held[ending] = asyncio.Event()
        return self.held[ending]

    def is_private(self, name):
        return any(is_within(name, zone) for zone in self.private)

    def loops_back(self, name):
        return False


class Rig:
    def __init__(self, directory, settings="", **lists):
        self.directory = directory
        self.clock = FakeClock()
        self.source = ScriptedSource()
        rules, cache = self._read(settings, lists)
        self.service = Service(self.source, rules, cache, b"secret", self.clock)

    def _read(self, text, lists):
        """`lists` maps a category to the lines of a feed named after it."""
        for category, lines in lists.items():
            (self.directory / f"{category}.txt").write_text(lines)
        feeds = [{"name": f"{name}-list", "source": f"{name}.txt", "category": name} for name in lists]
        data = {"state_dir": "state", "feeds": feeds, **tomllib.loads(text)}
        settings = from_mapping(Settings, data, folder=self.directory)
        self.source.private = [wire(rule.zone) for rule in settings.forward]
        return rules_for(settings, current_policy(settings), check_settings(settings)), settings.cache

    def reload(self, settings="", **lists):
        self.service.reconfigure(self.source, *self._read(settings, lists))

    def client(self, address="127.0.0.1", transport="udp", token=""):
        return self.service.client(pack(address), transport, token)

    async def send(self, packet, client=None):
        return await self.service.answer(packet, client or self.client())

    async def ask(self, name, record_type="A", client=None, **options):
        query = dns.message.make_query(name, record_type, **{"use_edns": 0, **options})
        reply = dns.message.from_wire(await self.send(query.to_wire(), client))
        assert query.is_response(reply)
        return reply


def rcode(reply):
    return dns.rcode.to_text(reply.rcode())


def errors(reply):
    return [(int(option.code), option.text or "") for option in reply.extended_errors()]


def data(reply):
    return [rdata.to_text() for rrset in reply.answer for rdata in rrset]
