"""`why --trace`: the delegation path to a name, its chain of trust, and the link that is broken."""

import asyncio
from collections.abc import Mapping
from typing import Any, Final

import dns.exception
import dns.rcode
import dns.rdatatype

from feeds.errors import UserError
from feeds.names import normalise, to_text, to_wire
from lookfirst.assembly import resolver_for
from lookfirst.lookups import record_of
from lookfirst.settings import Settings
from resolver.answer import Answer
from resolver.errors import Bogus, ResolveError
from resolver.lookup.build import is_recursive
from resolver.lookup.resolver import Resolver
from resolver.lookup.work import Event
from resolver.policy.local import LocalNames
from resolver.policy.local_sources import local_records
from resolver.policy.special_zones import special_zone
from resolver.wire.codes import ANY, EDE_BLOCKED, EDE_FILTERED, NS
from resolver.wire.names import lineage

PATH_KINDS: Final = ("referral", "answer", "server_failed")
MARKS: Final = {"secure": "ok", "insecure": "unsigned", "broken": "BROKEN", "retried": "retried"}
MAX_ZONES_ASKED: Final = 8
NOT_ASKED: Final[dict[str, Any]] = {
    "outcome": "local",
    "rcode": None,
    "ede": None,
    "records": [],
    "summary": "Nothing to trace: this name is answered here, and no server is asked about it.",
    "problems": [],
}


async def trace(settings: Settings, name: str, rtype: str = "A") -> dict[str, Any]:
    """Resolve from an empty cache, past the filter, and record each step."""
    wire = to_wire("." if name.strip() == "." else normalise(name))
    try:
        type_code = dns.rdatatype.from_text(rtype)
    except (dns.exception.DNSException, ValueError):
        raise UserError(f"{rtype!r} is not a record type; try A, AAAA or MX") from None
    resolver = resolver_for(settings)
    events: list[Event] = []
    try:
        if _stays_here(settings, resolver, wire):
            return {"name": to_text(wire), "type": rtype.upper(), "path": [], "chain": [], **NOT_ASKED}
        try:
            answer = await resolver.resolve(wire, type_code, trace=events)
            outcome = _answered(answer, events, settings.dnssec.validate)
        except ResolveError as error:
            outcome = _failed(error, wire, events)
        outcome["problems"] = resolver.health()["problems"]
        if not is_recursive(settings.upstream) and outcome["outcome"] != "failed":
            events += await _ask_for_path(resolver, wire)
    finally:
        resolver.close()
    return {
        "name": to_text(wire),
        "type": rtype.upper(),
        "path": _path(events),
        "chain": _chain(events, outcome["outcome"] == "bogus"),
        **outcome,
    }


def _stays_here(settings: Settings, resolver: Resolver, name: bytes) -> bool:
    if LocalNames(local_records(settings.local, settings.listen)).answer(name, ANY) is not None:
        return True
    return settings.local.special_zones and bool(special_zone(name)) and not resolver.is_private(name)


def describe(result: Mapping[str, Any]) -> str:
    if result["outcome"] == "local":
        return str(result["summary"])
    lines = ["Delegation path"] if result["path"] else []
    for zone in result["path"]:
        indent = "   " * zone["depth"]
        lines.append(f"{indent[1:]}`- {zone['zone']}" if indent else f"  {zone['zone']}")
        lines += [f"{indent}    {step}" for step in zone["steps"]]
    if result["chain"]:
        width = max(len(link["name"]) for link in result["chain"])
        lines.append("Chain of trust")
        lines += [
            f"  {MARKS[link['status']]:8}  {link['name']:{width}}  {link['detail']}"
            for link in result["chain"]
        ]
    lines += [f"Answer: {result['rcode']}", *(f"  {record}" for record in result["records"])]
    return "\n".join([*lines, result["summary"], *result["problems"]])


async def _ask_for_path(resolver: Resolver, name: bytes) -> list[Event]:
    """An upstream follows the referrals out of our sight, but it can say where the zones begin."""

    async def servers_of(zone: bytes) -> list[Event]:
        try:
            answer = await resolver.resolve(zone, NS, checking_disabled=True)
        except ResolveError:
            return []
        return [
            Event("referral", zone, "served by " + ", ".join(sorted(map(to_text, rrset.rdatas))))
            for rrset in answer.records
            if rrset.rtype == NS and rrset.name == zone
        ]

    private = resolver.is_private(name)
    zones = [zone for zone in lineage(name) if resolver.is_private(zone) == private][-MAX_ZONES_ASKED:]
    return [event for found in await asyncio.gather(*map(servers_of, zones)) for event in found]


def _path(events: list[Event]) -> list[dict[str, Any]]:
    steps: dict[bytes, dict[str, None]] = {}
    for event in events:
        if event.kind in PATH_KINDS:
            text = f"FAILED {event.detail}" if event.kind == "server_failed" else event.detail
            steps.setdefault(event.name, {})[text] = None
    return [
        {
            "zone": to_text(zone),
            "depth": sum(above in steps for above in lineage(zone)[1:]),
            "steps": list(steps[zone]),
        }
        for zone in sorted(steps, key=lambda zone: lineage(zone)[::-1])
    ]


def _chain(events: list[Event], is_bogus: bool) -> list[dict[str, str]]:
    links = {(event.kind, event.detail): event for event in reversed(events) if event.kind in MARKS}
    return [
        {
            "name": to_text(event.name),
            "status": "retried" if event.kind == "broken" and not is_bogus else event.kind,
            "detail": event.detail,
        }
        for event in dict.fromkeys(events)
        if links.get((event.kind, event.detail)) == event
    ]


def _answered(answer: Answer, events: list[Event], validating: bool) -> dict[str, Any]:
    unsigned = next((event for event in events if event.kind == "insecure"), None)
    if EDE_BLOCKED <= answer.ede <= EDE_FILTERED:
        outcome, summary = "blocked", f"The name is {answer.ede_text}."
    elif answer.secure:
        outcome, summary = "secure", "Secure: every link from the trust anchor down holds."
    elif unsigned is not None:
        outcome, summary = (
            "insecure",
            f"Unsigned: the chain ends at {_named(unsigned.name)}: {unsigned.detail}.",
        )
    else:
        cause = "nothing signs this kind of answer" if validating else "dnssec.validate is off"
        outcome, summary = "insecure", f"Not validated: {cause}."
    found = [record_of(rrset, rdata) for rrset in answer.records for rdata in rrset.rdatas]
    records = [f"{record.name} {record.ttl} {record.type} {record.data}" for record in found]
    rcode = dns.rcode.to_text(dns.rcode.Rcode(answer.rcode))
    ede = answer.ede if answer.ede >= 0 else None
    return {"outcome": outcome, "rcode": rcode, "ede": ede, "records": records, "summary": summary}


def _failed(error: ResolveError, name: bytes, events: list[Event]) -> dict[str, Any]:
    if isinstance(error, Bogus):
        broken = next((event for event in events if event.detail == error.text), None)
        if broken is None:
            broken = Event("broken", name, error.text)
            events.append(broken)
        outcome, summary = "bogus", f"The chain of trust breaks at {_named(broken.name)}: {broken.detail}."
    else:
        outcome, summary = "failed", f"No answer could be had: {error.text}."
    return {"outcome": outcome, "rcode": "SERVFAIL", "ede": error.ede, "records": [], "summary": summary}


def _named(name: bytes) -> str:
    return to_text(name) if name[0] else "the root"
