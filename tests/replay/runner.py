"""Runs one scenario through the query path, the iterator and the validator."""

import asyncio
import calendar
import random
import sys
import time
from contextlib import contextmanager

import dns.rcode
import dns.rdatatype

from resolver.dnssec.algorithms import supported_algorithms
from resolver.errors import ResolveError
from resolver.lookup.build import build_resolver
from resolver.settings import DnssecSettings, UpstreamSettings
from tests.replay.compare import differences
from tests.replay.dsa import dsa
from tests.replay.network import ScriptedNetwork, ScriptedPool
from tests.replay.reasons import WRONG_REASON, wrong_reason
from tests.replay.scenario import Unsupported, read_scenario
from tests.services import plain_service

ALGORITHMS = supported_algorithms(allow_sha1=True) | {3: dsa, 6: dsa}
FAKE_SHA1 = dict.fromkeys((3, 5, 6, 7), lambda key: lambda signature, data: None)

_guarding = []


class ScenarioClock:
    def __init__(self, date, frozen):
        self._date = date
        self._frozen = frozen
        self._elapsed = 0.0

    def advance(self, seconds):
        self._elapsed += seconds

    def monotonic(self):
        return self._elapsed

    def time(self):
        return self._date if self._frozen else self._date + self._elapsed


class FailureRecorder:
    """Remembers why each question failed, as a client without EDNS is not told."""

    def __init__(self, resolver):
        self.is_private = resolver.is_private
        self.loops_back = resolver.loops_back
        self.failures = {}
        self._resolver = resolver

    async def resolve(self, name, rtype, checking_disabled):
        self.failures.pop((name, rtype), None)
        try:
            return await self._resolver.resolve(name, rtype, checking_disabled)
        except ResolveError as error:
            self.failures[name, rtype] = error
            raise


def replay(path, seed=0, log=None):
    """What went wrong, as sentences. Unless it chooses, a Deckard file runs with and without minimisation."""
    try:
        scenario = read_scenario(path)
        chosen = scenario.switch("qname-minimisation" if scenario.is_unbound else "query-minimization", None)
        modes = [chosen] if chosen is not None else [True] if scenario.is_unbound else [True, False]
        for minimise in modes:
            faults = asyncio.run(_run(read_scenario(path), minimise, ALGORITHMS, seed, log))
            # Unbound's runner skips the arithmetic, so some files have bad signatures by accident.
            if (
                faults
                and all(WRONG_REASON in fault for fault in faults)
                and scenario.switch("fake-sha1", False)
            ):
                faults = asyncio.run(_run(read_scenario(path), minimise, ALGORITHMS | FAKE_SHA1, seed, log))
            if faults:
                return faults
    except Unsupported as what:
        return [f"the replayer does not support {what}"]
    return []


async def _run(scenario, minimise, algorithms, seed, log):
    random.seed(seed)
    clock = ScenarioClock(_start_date(scenario), frozen=scenario.is_unbound)
    network = ScriptedNetwork(scenario, clock)
    if log is not None:
        network.log = log
    faults = []
    with _no_sockets():
        resolver = FailureRecorder(_build(scenario, minimise, algorithms, network, clock))
        service = plain_service(resolver, clock)
        client = service.admit(bytes([127, 0, 0, 1]), "tcp")
        for step, following in zip(scenario.steps, [*scenario.steps[1:], scenario.steps[-1]], strict=True):
            if step.kind == "QUERY":
                network.step = (following if scenario.is_unbound else step).number
                network.unscripted.clear()
                network.log.append(f"step {step.number}")
                query = step.entry
                reply = await service.answer(
                    query.wire(1, "DO" in query.words or not scenario.is_unbound), client
                )
            elif step.kind == "CHECK_ANSWER":
                found = list(differences(step.entry, reply))
                if not found and step.entry.rcode == dns.rcode.SERVFAIL:
                    error = resolver.failures.get((query.question.name.to_digestable(), query.question.rtype))
                    network.log.append(f"failed with EDE {error and error.ede}: {error}")
                    found = wrong_reason(scenario, query.question, error, network.unscripted)
                faults += [f"step {step.number}: {fault}" for fault in found]
            elif step.kind == "TIME_PASSES" and step.arguments[0] == "ELAPSE":
                clock.advance(float(step.arguments[1]))
            elif scenario.is_unbound or step.kind not in ("REPLY", "CHECK_OUT_QUERY"):
                raise Unsupported(f"the step {step.kind}")
    unused = [entry.question for entry in scenario.entries() if entry.mandatory and not entry.used]
    return faults + [
        f"we never asked for {asked.name} {dns.rdatatype.to_text(asked.rtype)}" for asked in unused
    ]


def _build(scenario, minimise, algorithms, network, clock):
    if set(scenario.values("name")) - {"."}:
        raise Unsupported("stub or forward zones below the root")
    forwarders = scenario.values("forward-addr")
    upstream = UpstreamSettings(
        servers=tuple(forwarders) or ("recursive",),
        root_hints=tuple(scenario.values("stub-addr")),
        allow_loopback=not scenario.switch("do-not-query-localhost", True),
        qname_minimisation=minimise,
        ipv4=scenario.switch("do-ip4", True),
        ipv6=scenario.switch("do-ip6", True),
    )
    dnssec = DnssecSettings(
        validate=scenario.values("module-config") != ["iterator"],
        trust_anchors=tuple(scenario.values("trust-anchor")),
        negative_anchors=tuple(scenario.values("domain-insecure")),
        max_nsec3_iterations=150,
        aggressive_nsec=scenario.switch("aggressive-nsec", scenario.is_unbound),  # Unbound's default.
    )
    pool = ScriptedPool(network, forwarders, clock) if forwarders else None
    return build_resolver(
        upstream, dnssec, (), None, clock=clock, network=network, algorithms=algorithms, pool=pool
    )


def _start_date(scenario):
    for date in scenario.values("val-override-date"):
        if date != "-1":
            return calendar.timegm(time.strptime(date, "%Y%m%d%H%M%S"))
        # The file wants dates ignored. The product cannot do that, so pick one at which all signatures hold.
        records = [
            record
            for entry in scenario.entries()
            for section in entry.sections.values()
            for record in section
        ]
        return max(
            int.from_bytes(record.rdata[12:16], "big")
            for record in records
            if record.rtype == dns.rdatatype.RRSIG
        )
    return int(next(iter(scenario.values("val-override-timestamp")), time.time()))


@contextmanager
def _no_sockets():
    """The files name real addresses."""
    _guarding.append(True)
    try:
        yield
    finally:
        _guarding.pop()


def _refuse_sockets(event, _arguments):
    if _guarding and event in ("socket.__new__", "socket.getaddrinfo"):
        raise RuntimeError("a replay tried to open a socket")


sys.addaudithook(_refuse_sockets)
