"""On a hierarchy that ldns signed and NSD serves, we answer as Unbound does."""

from collections import Counter

import dns.flags
import dns.message
import dns.rcode
import pytest

from resolver.lookup.build import build_resolver
from resolver.settings import DnssecSettings, UpstreamSettings
from tests.dnssec.hierarchy import questions
from tests.services import plain_service


def essence(reply):
    records = frozenset((rrset.name, rdata) for rrset in reply.answer for rdata in rrset)
    return dns.rcode.to_text(reply.rcode()), bool(reply.flags & dns.flags.AD), records


@pytest.fixture(scope="module")
def expected(hierarchy):
    # Answers made up from cached NSEC records would depend on the order of the questions.
    with hierarchy.unbound(validate=True, options="aggressive-nsec: no") as unbound:
        return {question: essence(unbound.query(*question)) for question in questions()}


def test_the_questions_meet_every_outcome(expected):
    outcomes = Counter((rcode, authentic) for rcode, authentic, _ in expected.values())
    assert len(outcomes) == 5 and min(outcomes.values()) > 50


@pytest.mark.parametrize("mode", ["forwarding", "recursive", "aggressive"])
async def test_we_answer_as_unbound_does(hierarchy, upstream, expected, mode):
    servers = (upstream.url if mode == "forwarding" else "recursive",)
    settings = UpstreamSettings(
        servers=servers, bootstrap=(), root_hints=hierarchy.root_hints, allow_loopback=True
    )
    dnssec = DnssecSettings(
        trust_anchors=(hierarchy.anchor,), allow_sha1=True, aggressive_nsec=mode == "aggressive"
    )
    differences = []

    async def compare(service, question, state):
        query = dns.message.make_query(*question, want_dnssec=True).to_wire()
        reply = dns.message.from_wire(
            await service.answer(query, service.admit(bytes([127, 0, 0, 1]), "tcp"))
        )
        if essence(reply) != expected[question]:
            errors = [error.to_text() for error in reply.extended_errors()]
            differences.append(f"{question} {state}: {essence(reply)} {errors}, not {expected[question]}")

    shared = build_resolver(settings, dnssec, (), None)
    shared_service = plain_service(shared)
    for question in expected:
        if mode != "aggressive":
            fresh = build_resolver(settings, dnssec, (), None)
            await compare(plain_service(fresh), question, "cold")
            fresh.close()
        await compare(shared_service, question, "with keys and delegations cached")
        await compare(shared_service, question, "cached")
    shared.close()
    assert not differences, "\n".join(differences)
