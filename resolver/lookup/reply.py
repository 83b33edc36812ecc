"""Scrubs a server's message down to what answers the question and is that server's to say."""

from collections.abc import Container
from typing import Final

from resolver.answer import Answer
from resolver.errors import ResolveError
from resolver.wire.codes import (
    ANY,
    CNAME,
    DNAME,
    EDE_OTHER,
    MAX_NAME_BYTES,
    NOERROR,
    NSEC,
    NSEC3,
    NXDOMAIN,
    RRSIG,
    SOA,
    YXDOMAIN,
)
from resolver.wire.message import Message, RRset
from resolver.wire.names import ROOT, is_within, label_count, lineage
from resolver.wire.rdata import soa_minimum

MAX_TTL: Final = 86_400
MAX_NEGATIVE_TTL: Final = 3_600
MAX_ALIASES: Final = 11
# Three prove a denial, and each alias may be a wildcard that needs one more.
MAX_PROOFS: Final = 2 * (3 + MAX_ALIASES)


class Reply(Answer):
    """One server's part of an answer.

    `target` is the name where its aliases end. If `denied`, it says that there is no data there.
    If `unfinished`, the target must be asked for anew.
    """

    __slots__ = ("aliases", "contradicted", "denied", "rtype", "server", "target", "unfinished")

    def __init__(self, name: bytes, rtype: int) -> None:
        self.rcode = NOERROR
        self.records = []
        self.authority = []
        self.secure = False
        self.ede = -1
        self.ede_text = ""
        self.target = name
        self.rtype = rtype
        self.aliases = 0
        self.contradicted: RRset | None = None  # A DNAME that came with a CNAME that does not fit it.
        self.denied = False
        self.unfinished = False
        self.server = ""  # Stays empty if there is no other server to ask.


def too_many_aliases() -> ResolveError:
    return ResolveError(EDE_OTHER, f"the aliases form a loop, or a chain of more than {MAX_ALIASES}")


def scrub(
    message: Message,
    name: bytes,
    rtype: int,
    zone: bytes,
    elsewhere: Container[bytes] | None = None,
    single_alias: bool = False,
) -> Reply:
    """Keep the alias chain from `name` as far as it stays in `zone`, and the proofs (RFC 5452 6).

    `elsewhere` holds zones below `zone` that other servers answer for. With `single_alias`, only
    signed data is taken from behind the first alias. The message is used up.
    """
    reply = Reply(name, rtype)
    while _follow(reply, message.answer, zone):
        reply.aliases += 1
        if reply.aliases > MAX_ALIASES:
            raise too_many_aliases()
        if (
            (single_alias and not _has_signed_data(reply, message.answer))
            or not is_within(reply.target, zone)
            or (elsewhere is not None and any(above in elsewhere for above in way_down(zone, reply.target)))
        ):
            reply.unfinished = True
            break
    if message.authority:
        _keep_authority(reply, message.authority, zone)
    if reply.denied:
        if message.rcode == NXDOMAIN:
            reply.rcode = NXDOMAIN
        elif reply.aliases and not any(rrset.rtype == SOA for rrset in reply.authority):
            reply.denied = False
            reply.unfinished = True
    return reply


def _has_signed_data(reply: Reply, section: list[RRset]) -> bool:
    """Data from a wildcard does not count: behind a DNAME, NSD sends the wrong proof with it."""
    found = (rrset for rrset in section if rrset.name == reply.target and rrset.rtype == reply.rtype)
    return any(signature[3] == label_count(rrset.name) for rrset in found for signature in rrset.signatures)


def way_down(ancestor: bytes, name: bytes) -> list[bytes]:
    """The names on the way down, from the first below `ancestor` to `name`."""
    return [above for above in reversed(lineage(name)) if len(above) > len(ancestor)]


def _follow(reply: Reply, section: list[RRset], zone: bytes) -> bool:
    """Take the records for the reply's target. Return whether they were an alias that moved it."""
    name = reply.target
    rtype = reply.rtype
    found: list[RRset] = []
    alias: RRset | None = None
    for rrset in section:
        if rrset.ttl > MAX_TTL:
            rrset.ttl = MAX_TTL
        if rrset.name == name:
            if rrset.rtype == rtype or (rtype == ANY and rrset.rtype != RRSIG):
                found.append(rrset)
            elif rrset.rtype == CNAME:
                alias = rrset
        elif rrset.rtype == DNAME and is_within(name, rrset.name) and is_within(rrset.name, zone):
            return _substitute(reply, rrset, section)
    if found:
        reply.records += found
        return False
    if alias is None:
        reply.denied = True
        return False
    del alias.rdatas[1:]  # RFC 2181 10.1
    reply.records.append(alias)
    reply.target = alias.rdatas[0].lower()
    return True


def _substitute(reply: Reply, dname: RRset, section: list[RRset]) -> bool:
    """The CNAME that comes with a DNAME is unsigned, so we make our own (RFC 6672 3.1, 5.3.1)."""
    del dname.rdatas[1:]
    reply.records.append(dname)
    target = reply.target[: -len(dname.name)] + dname.rdatas[0]
    if len(target) > MAX_NAME_BYTES:
        reply.rcode = YXDOMAIN
        return False
    for rrset in section:
        if rrset.rtype == CNAME and rrset.name == reply.target and rrset.rdatas[0].lower() != target.lower():
            reply.contradicted = dname
    reply.records.append(RRset(reply.target, CNAME, dname.ttl, [target]))
    if reply.rtype == CNAME:
        return False
    reply.target = target.lower()
    return True


def _keep_authority(reply: Reply, section: list[RRset], zone: bytes) -> None:
    wants_soa = reply.denied
    for rrset in section:
        if rrset.rtype == SOA and wants_soa and is_within(reply.target, rrset.name):
            rrset.ttl = min(rrset.ttl, soa_minimum(rrset.rdatas[0]))  # RFC 2308 5
        elif (rrset.rtype != NSEC and rrset.rtype != NSEC3) or len(reply.authority) >= MAX_PROOFS:
            continue
        if zone == ROOT or is_within(rrset.name, zone):
            rrset.ttl = min(rrset.ttl, MAX_NEGATIVE_TTL)
            reply.authority.insert(0 if rrset.rtype == SOA else len(reply.authority), rrset)
            wants_soa = wants_soa and rrset.rtype != SOA
