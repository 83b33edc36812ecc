"""Fuzzes the reply parser and the whole query path: `python -m tests.fuzz.wire -max_total_time=600 DIR`."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["resolver.wire", "resolver.policy", "resolver.service"]):
    from resolver.answer import Answer
    from resolver.wire.message import parse_message
    from resolver.wire.names import MalformedPacket
    from resolver.wire.outgoing import build_query
    from resolver.wire.query import form_of, name_end
    from resolver.wire.reply import assemble, render
    from tests.resolver.rig import Rig

SETTINGS = """
filter.safe_search = true
local.records = ["*.lan A 10.0.0.1", "a.lan CNAME b.lan"]
"""
folder = tempfile.TemporaryDirectory()
rig = Rig(Path(folder.name), SETTINGS, ads="||a^\n/b.c/\n192.0.2.0/24")
client = rig.client(transport="dot")


def contents(rrsets):
    return {(rrset.name, rrset.rtype, frozenset(rrset.rdatas)) for rrset in rrsets}


def as_query(packet):
    reply = rig.service.answer_now(packet, client)
    if reply:
        # SERVFAIL here would be an exception that the service caught.
        assert reply[:2] == packet[:2] and reply[2] & 0x80 and reply[3] & 15 != 2


def as_reply(packet):
    try:
        message = parse_message(packet)
    except MalformedPacket:
        return
    message.extended_errors()
    name = message.qname or b"\0"
    rig.service._review(client)
    client.view.screen(name, message.qtype, Answer(0, message.answer, message.authority))
    query = build_query(0, name, 1, 0)
    body = render(name, 0, message.answer, message.authority, 0, True)
    again = parse_message(assemble(query, name_end(query), form_of(query, name_end(query)), body))
    assert contents(again.answer) == contents(message.answer)


def fuzz(packet):
    as_query(packet)
    as_reply(packet)


if __name__ == "__main__":
    atheris.Setup(sys.argv, fuzz)
    atheris.Fuzz()
