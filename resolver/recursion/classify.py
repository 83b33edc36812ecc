"""Tells what kind of reply a zone's server gave."""

from enum import Enum
from typing import Final

from resolver.wire.codes import AA, ANY, CNAME, DNAME, DS, NOERROR, NS, NXDOMAIN, RA, RRSIG, SOA, YXDOMAIN
from resolver.wire.message import Message, RRset
from resolver.wire.names import is_within

_RCODES: Final = {1: "FORMERR", 2: "SERVFAIL", 4: "NOTIMP", 5: "REFUSED"}


class Kind(Enum):
    ANSWER = "an answer"  # Data, an alias or a denial.
    REFERRAL = "a referral"
    CACHED = "it answers from a cache, not as the zone's server"
    EMPTY = "an empty reply"
    LAME = "it does not serve the zone"
    ERROR = "an error"


def classify(message: Message, zone: bytes) -> Kind:
    if message.rcode not in (NOERROR, NXDOMAIN, YXDOMAIN):
        return Kind.ERROR
    name = message.qname
    answers = any(
        rrset.rtype in (message.qtype, CNAME) or message.qtype == ANY
        if rrset.name == name
        else rrset.rtype == DNAME and is_within(name, rrset.name) and is_within(rrset.name, zone)
        for rrset in message.answer
    )
    if not answers:
        if message.rcode == YXDOMAIN:
            return Kind.ERROR
        owners = [rrset.name for rrset in message.authority if rrset.rtype == SOA]
        if message.rcode == NOERROR and not any(is_within(owner, zone) for owner in owners):
            if referred_servers(message, zone) is not None:
                return Kind.REFERRAL
            servers = [rrset.name for rrset in message.authority if rrset.rtype == NS]
            if not message.flags & AA:
                # A parent that knows nothing of DNSSEC answers a DS query with the delegation.
                if message.qtype == DS and name in servers and name != zone:
                    return Kind.ANSWER
                return Kind.LAME if owners or servers else Kind.EMPTY
            # Load balancers often deny a type with their parent's SOA, so only NS records count here.
            if servers and not owners and not any(is_within(owner, zone) for owner in servers):
                return Kind.LAME
    return Kind.CACHED if message.flags & (AA | RA) == RA else Kind.ANSWER


def referred_servers(message: Message, zone: bytes) -> RRset | None:
    """The NS set that leads down from the zone towards the question."""
    for rrset in message.authority:
        if (
            rrset.rtype == NS
            and rrset.name != zone
            and is_within(rrset.name, zone)
            and is_within(message.qname, rrset.name)
            and not (message.qtype == DS and rrset.name == message.qname)
        ):
            return rrset
    return None


def complaint(kind: Kind, message: Message) -> str:
    return _RCODES.get(message.rcode, f"rcode {message.rcode}") if kind is Kind.ERROR else str(kind.value)


def is_from_child(message: Message) -> bool:
    """Whether the reply to a DS query came from below the zone cut."""
    has_own_soa = any(rrset.rtype == SOA and rrset.name == message.qname for rrset in message.authority)
    return has_own_soa or any(rrset.rtype != DS for rrset in message.answer)


def gather_strays(message: Message) -> None:
    """Some servers put an answer's signatures, or a DS set, in another section. The validator judges them."""
    for stray in message.authority + message.additional:
        if stray.name != message.qname:
            continue
        if stray.rtype == RRSIG:
            for rrset in message.answer:
                if rrset.name == stray.name:
                    covering = (
                        data for data in stray.rdatas if int.from_bytes(data[:2], "big") == rrset.rtype
                    )
                    rrset.signatures = list(dict.fromkeys([*rrset.signatures, *covering]))
        elif stray.rtype == DS == message.qtype and stray.signatures and not message.answer:
            message.answer.append(stray)
