"""Whatever happens to signed replies on their way, a validating client gets the true answer or none."""

import random
import time
from collections import Counter

import dns.flags
import dns.message
import dns.query
import dns.rdatatype
import pytest

from resolver.lookup.build import build_resolver
from resolver.settings import DnssecSettings, UpstreamSettings
from resolver.wire import codes
from resolver.wire.message import parse_message
from resolver.wire.rdata import canonical
from tests.dnssec.hierarchy import QUESTIONS
from tests.dnssec.world import Clock
from tests.replay.network import ScriptedPool
from tests.replay.scenario import Entry, Record
from tests.services import plain_service

ROUNDS = 1200
ZONES = ("p256", "nsec3", "rsasha512", "ed25519", "signed.p256", "signed.cuts.nsec3")
ASKED = [(f"{host}{zone}.example.", rtype) for zone in ZONES for host, rtype in QUESTIONS]
SECTIONS = ("ANSWER", "AUTHORITY", "ADDITIONAL")


class Meddler:
    """A network that asks the real servers once, and from then on replays their replies with damage."""

    def __init__(self, servers, port):
        self.random = random.Random(1)
        self.rate = 0
        self.damaged = 0
        self._servers = servers
        self._port = port
        self._replies = {}
        self._seen = []

    async def exchange(self, address, query, *, tcp, timeout):
        if address not in self._servers:  # Damaged glue may name any address.
            raise TimeoutError
        if (address, query) not in self._replies:
            message = dns.message.from_wire(query)
            reply = dns.query.tcp(message, address, 10, self._port, one_rr_per_rrset=True)
            sections = [
                [Record(each.name, each.rdtype, 1, each.ttl, each[0].to_wire()) for each in section]
                for section in reply.sections[1:]
            ]
            words = {*dns.flags.to_text(reply.flags).split(), reply.rcode().name, "DO"}
            self._replies[address, query] = (
                Record(message.question[0].name, message.question[0].rdtype),
                words,
                sections,
            )
            self._seen.append((words, sections))
        question, words, sections = self._replies[address, query]
        entry = Entry(
            words=set(words),
            sections={"QUESTION": [question], **dict(zip(SECTIONS, map(list, sections), strict=True))},
        )
        while self.random.random() < self.rate:
            self.damaged += 1
            self._damage(entry)
        return entry.wire(0, edns=True)

    def _damage(self, entry):
        choose = self.random.choice
        section = entry.sections[choose([name for name in SECTIONS[:2] if entry.sections[name]] or SECTIONS)]
        other_words, other_sections = choose(self._seen)
        stranger = choose([record for records in other_sections for record in records] or [entry.question])
        index = self.random.randrange(len(section) or 1)
        victim = section[index] if section else stranger
        kind = choose(["flip", "drop", "drop type", "swap", "add", "rename", "rcode", "replace all", "strip"])
        if kind == "flip":
            data = bytearray(victim.rdata or b"\0")
            data[self.random.randrange(len(data))] ^= 1 << self.random.randrange(8)
            section[index : index + 1] = [Record(victim.name, victim.rtype, 1, victim.ttl, bytes(data))]
        elif kind == "drop":
            del section[index : index + 1]
        elif kind == "drop type":
            section[:] = [record for record in section if record.rtype != victim.rtype]
        elif kind == "swap":
            section[index : index + 1] = [stranger]
        elif kind == "add":
            section.append(Record(victim.name, stranger.rtype, 1, stranger.ttl, stranger.rdata))
        elif kind == "rename":
            entry.sections["ANSWER"] = [
                Record(entry.question.name, each.rtype, 1, each.ttl, each.rdata) for each in other_sections[0]
            ]
        elif kind == "rcode":
            entry.words ^= {"NXDOMAIN"}
        elif kind == "replace all":
            entry.words = set(other_words)
            entry.sections.update(zip(SECTIONS, map(list, other_sections), strict=True))
        else:
            for name in SECTIONS:
                entry.sections[name] = [
                    record for record in entry.sections[name] if record.rtype != codes.RRSIG
                ]


def data_of(rrsets):
    """Signatures are left out: one that fails is passed on beside one that holds."""
    return {
        (each.name, each.rtype, frozenset(canonical(each.rtype, rdata) for rdata in each.rdatas))
        for each in rrsets
    }


@pytest.mark.parametrize("mode", ["forwarding", "recursive"])
async def test_damaged_data_is_never_served(hierarchy, upstream, mode):
    random.seed(1)
    forwarding = mode == "forwarding"
    network = Meddler({upstream.host}, upstream.port) if forwarding else Meddler(set(hierarchy.servers), 53)
    settings = UpstreamSettings(
        servers=(upstream.url if forwarding else "recursive",),
        root_hints=hierarchy.root_hints,
        allow_loopback=True,
    )

    def new_service():
        clock = Clock(time.time())
        pool = ScriptedPool(network, [upstream.host], clock)
        dnssec = DnssecSettings(trust_anchors=(hierarchy.anchor,))
        return plain_service(
            build_resolver(settings, dnssec, (), None, clock=clock, network=network, pool=pool), clock
        )

    async def ask(service, question):
        query = dns.message.make_query(*question, want_dnssec=True).to_wire()
        return parse_message(await service.answer(query, service.admit(bytes([127, 0, 0, 1]), "tcp")))

    clean = new_service()
    truth = {question: await ask(clean, question) for question in ASKED}
    assert all(reply.flags & codes.AD for reply in truth.values())
    authentic = {each for reply in truth.values() for each in data_of(reply.authority)}

    outcomes = Counter()
    for number in range(ROUNDS):
        # Damage that one question lets into a cache must not reach the next.
        if number % 3 == 0:
            service, zone = new_service(), network.random.choice(ZONES)
        host, rtype = network.random.choice(QUESTIONS)
        question = (f"{host}{zone}.example.", rtype)
        network.rate, network.damaged = network.random.choice([0.1, 0.3, 0.5]), 0
        reply = await ask(service, question)
        outcomes[reply.rcode == codes.SERVFAIL, bool(network.damaged)] += 1
        if reply.rcode == codes.SERVFAIL:
            assert not reply.answer and reply.extended_errors()[0][1] != "internal error", question
        else:
            true = truth[question]
            assert (reply.rcode, reply.flags, data_of(reply.answer)) == (
                true.rcode,
                true.flags,
                data_of(true.answer),
            ), question
            assert data_of(reply.authority) <= authentic, question
    assert min(outcomes[True, True], outcomes[False, True]) > ROUNDS / 100
