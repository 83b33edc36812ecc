"""A scenario's mock servers, behind the seams where the product has its sockets."""

import asyncio
import struct

import dns.message
import dns.rdatatype

from resolver.errors import ResolveError
from resolver.wire import codes
from resolver.wire.message import parse_message
from resolver.wire.names import MalformedPacket
from resolver.wire.outgoing import build_query
from tests.replay.scenario import Entry, Record


class ScriptedNetwork:
    def __init__(self, scenario, clock):
        self.scenario = scenario
        self.clock = clock
        self.step = 0
        self.log = []
        self.unscripted = []  # The questions that the file has no reply to.

    async def exchange(self, address, query, *, tcp, timeout):
        await asyncio.sleep(0)
        message = dns.message.from_wire(query)
        asked = Record(message.question[0].name, message.question[0].rdtype)
        entry = next(
            (entry for entry in self._entries(address) if _matches(entry, message, asked, tcp)), None
        )
        note = "" if entry else " (unscripted)"
        self.log.append(f"{address} {asked.name} {dns.rdatatype.to_text(asked.rtype)}{note}")
        if entry is None:
            self.unscripted.append(asked)
            entry = Entry(adjust={"copy_query"}, words={"QR", "SERVFAIL"})
        entry.used = True
        if "do_not_answer" in entry.adjust:
            self.clock.advance(timeout)
            raise TimeoutError
        edns = "DO" in entry.words if self.scenario.is_unbound else message.edns >= 0
        question = asked if "copy_query" in entry.adjust else None
        if not question and entry.question and "copy_id" in entry.adjust and not self.scenario.is_unbound:
            question = Record(asked.name, entry.question.rtype, entry.question.rclass)
        reply = entry.wire(message.id, edns, question)
        if tcp and "TC" in entry.words:  # Unbound's runner stands below its retry over TCP.
            reply = reply[:2] + struct.pack("!B", reply[2] & ~2) + reply[3:]
        return reply

    def _entries(self, address):
        ranges = self.scenario.ranges
        active = [scope for scope in ranges if scope.first <= self.step <= scope.last]
        serving = [scope for scope in active if address in scope.addresses or not scope.addresses]
        if self.scenario.is_unbound:
            return [entry for scope in reversed(serving) for entry in scope.entries]
        if not any(address in scope.addresses for scope in ranges):
            serving = active
        if serving:
            return serving[0].entries
        replies = [step for step in self.scenario.steps if step.kind == "REPLY" and step.number >= self.step]
        return [step.entry for step in replies if not step.entry.used]


def _matches(entry, message, asked, tcp):
    question = entry.question or asked
    same_name, same_type = question.name == asked.name, question.rtype == asked.rtype
    tests = {
        "opcode": entry.opcode == 0,
        "qname": same_name,
        "qcase": same_name,
        "qtype": same_type,
        "question": same_name and same_type,
        "all": same_name and same_type,
        "subdomain": asked.name.is_subdomain(question.name),
        "TCP": tcp,
        "UDP": not tcp,
        "DO": bool(message.ednsflags & codes.DO),
        "noedns": message.edns < 0,
    }
    return all(tests.get(word, True) for word in entry.match)


class ScriptedPool:
    """Upstreams that are reached through a network in memory."""

    def __init__(self, network, addresses, clock):
        self._network = network
        self._addresses = addresses
        self._clock = clock

    async def ask(self, name, rtype, budget):
        query = build_query(0, name, rtype, codes.RD | codes.CD)
        for address in self._addresses:
            budget.spend_query(self._clock.monotonic())
            try:
                message = parse_message(await self._network.exchange(address, query, tcp=True, timeout=1))
            except (TimeoutError, MalformedPacket):
                continue
            if (message.qname, message.qtype) == (name, rtype) and message.rcode in (
                codes.NOERROR,
                codes.NXDOMAIN,
                codes.YXDOMAIN,
            ):
                return message
        raise ResolveError(codes.EDE_NETWORK_ERROR, f"{self._addresses[-1]}: SERVFAIL")

    def health(self):
        return []

    def close(self):
        pass
