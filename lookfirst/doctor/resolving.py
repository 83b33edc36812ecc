"""Checks the upstreams, the clock and validation, with a resolver of the doctor's own."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import closing

from feeds.names import normalise, to_text, to_wire
from lookfirst.doctor.finding import Finding
from lookfirst.settings import Settings
from resolver.answer import Answer, Budget
from resolver.dnssec.anchors import read_anchors
from resolver.errors import Bogus, ResolveError
from resolver.listeners.endpoints import is_address
from resolver.lookup.build import bootstrap_for, build_resolver, is_recursive
from resolver.lookup.forwarder import DATE_ERRORS
from resolver.upstreams.address import parse_upstream
from resolver.upstreams.pool import UpstreamPool
from resolver.wire import codes
from resolver.wire.names import ROOT

SET_CLOCK = "Set the clock, as with `timedatectl set-ntp true`. Names in dnssec.time_servers still resolve."
# The first whose words are in the error.
UPSTREAM_REMEDIES = {
    "clock": "Set the clock. If it is right, the server's operator must renew the certificate.",
    "certificate": "Put its certificate's name after a # in the URL, or its authority in upstream.ca_file.",
    "address of": "Give its address, as in tls://ADDRESS#NAME, or set upstream.bootstrap.",
    "HTTP": "Check the URL's path.",
    "answered": "Allow this machine on that server, or choose another.",
    "": "Check its address and port, the network and the firewall, or choose another.",
}


async def check_resolving(settings: Settings) -> list[Finding]:
    """Asks about the topmost trust anchor's zone, which every working upstream knows and which is signed."""
    zone = min(read_anchors(settings.dnssec.trust_anchors), key=len, default=ROOT)
    upstreams, keys = await asyncio.gather(_check_upstreams(settings, zone), _fetch_keys(settings, zone))
    unchecked, checked = keys
    if is_recursive(settings.upstream):
        upstreams.insert(0, _recursion_finding(unchecked))
    return [*upstreams, _clock_finding(unchecked), _validation_finding(settings, zone, checked)]


async def _fetch_keys(settings: Settings, zone: bytes) -> list[Answer | ResolveError]:
    results: list[Answer | ResolveError] = []
    resolver = build_resolver(settings.upstream, settings.dnssec, settings.forward, settings.state_dir)
    with closing(resolver):
        for checking_disabled in (True, False):
            try:
                results.append(await resolver.resolve(zone, codes.DNSKEY, checking_disabled))
            except ResolveError as error:
                return [*results, error, error][:2]
    return results


async def _check_upstreams(settings: Settings, anchor_zone: bytes) -> list[Finding]:
    upstream = settings.upstream
    checks = [
        _check_servers(settings, to_wire(normalise(rule.zone)), rule.servers) for rule in settings.forward
    ]
    if not is_recursive(upstream):
        bootstrap = bootstrap_for(upstream.servers, upstream, settings.forward)
        checks.insert(0, _check_servers(settings, anchor_zone, upstream.servers, bootstrap))
    return [finding for findings in await asyncio.gather(*checks) for finding in findings]


async def _check_servers(
    settings: Settings, zone: bytes, servers: Sequence[str], bootstrap: Sequence[str] = ()
) -> list[Finding]:
    # Each is tried alone, but its name goes only where the resolver's pool of them all would send it.
    helpers = [*(url for url in servers if is_address(parse_upstream(url).host)), *bootstrap]
    findings = await asyncio.gather(*(_check_server(settings, zone, url, helpers) for url in servers))
    if not any(finding.status == "ok" for finding in findings):
        return findings
    # The defaults have IPv4 and IPv6 addresses, and many machines only one of the two.
    return [
        finding._replace(status="skipped", remedy="")
        if finding.detail.endswith(("network is unreachable", "cannot assign requested address"))
        else finding._replace(status="ok" if finding.status == "ok" else "warning")
        for finding in findings
    ]


async def _check_server(settings: Settings, zone: bytes, url: str, bootstrap: Sequence[str]) -> Finding:
    with closing(UpstreamPool([url], settings.upstream.ca_file, bootstrap=bootstrap)) as pool:
        try:
            await pool.ask(zone, codes.SOA, Budget(time.monotonic()))
        except ResolveError:
            health = pool.health()[0]
            error = health["last_error"] or "answered SERVFAIL"
            remedy = next(remedy for words, remedy in UPSTREAM_REMEDIES.items() if words in error)
            return Finding("upstream", "problem", f"{health['server']}: {error}", remedy)
        health = pool.health()[0]
    return Finding("upstream", "ok", f"{health['server']} answered in {health['latency_ms']:.0f} ms")


def _recursion_finding(keys: Answer | ResolveError) -> Finding:
    if isinstance(keys, Answer):
        return Finding("upstream", "ok", "the root servers answer")
    remedy = "Allow UDP and TCP to port 53 in the firewall, or list servers in upstream.servers."
    return Finding("upstream", "problem", f"recursion fails: {keys.text}", remedy)


def _clock_finding(keys: Answer | ResolveError) -> Finding:
    now = time.time()
    reads = f"the clock reads {_date(now)}"
    if isinstance(keys, ResolveError):
        if keys.ede in DATE_ERRORS:
            return Finding(
                "clock", "problem", f"{reads}, outside the upstream certificate's dates", SET_CLOCK
            )
        return Finding("clock", "skipped", "no upstream answers, so there is nothing to compare it with")
    # RFC 4034 3.1: expiration, then inception.
    periods = [
        (int.from_bytes(signature[12:16], "big"), int.from_bytes(signature[8:12], "big"))
        for rrset in keys.records
        for signature in rrset.signatures
    ]
    if not periods:
        return Finding("clock", "skipped", "the upstream sent no signature to compare it with")
    if any(start <= now <= end for start, end in periods):
        return Finding("clock", "ok", f"{reads}, within the current signatures' dates")
    start, end = periods[0]
    detail = f"{reads}, but current signatures run from {_date(start)} to {_date(end)}"
    return Finding("clock", "problem", detail, SET_CLOCK)


def _validation_finding(settings: Settings, zone: bytes, keys: Answer | ResolveError) -> Finding:
    where = "the root" if zone == ROOT else to_text(zone)
    if not settings.dnssec.validate:
        return Finding("validation", "warning", "it is off", "Remove dnssec.validate = false.")
    if isinstance(keys, Answer):
        if keys.secure:
            return Finding("validation", "ok", f"the keys of {where} match the trust anchor")
        remedy = "Check dnssec.trust_anchors and dnssec.negative_anchors."
        return Finding("validation", "warning", f"the keys of {where} are not validated", remedy)
    if not isinstance(keys, Bogus):
        return Finding("validation", "skipped", "no upstream answers")
    remedy = (
        "Use an upstream that passes DNSSEC records on, which many routers do not. "
        "If yours does, correct dnssec.trust_anchors or update lookfirst."
    )
    return Finding("validation", "problem", keys.text, SET_CLOCK if keys.ede in DATE_ERRORS else remedy)


def _date(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))
