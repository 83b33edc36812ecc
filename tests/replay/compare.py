"""Holds our reply to the expected one.

Always compared: the rcode, AD and the answer section as a set, unless the file gives none. Where it
compares the authority section: its SOA, NSEC and NSEC3 records. Where it compares TTLs: the answer's.
"""

import dns.flags
import dns.message
import dns.rcode
import dns.rdata
import dns.rdatatype

PROOF_TYPES = (dns.rdatatype.SOA, dns.rdatatype.NSEC, dns.rdatatype.NSEC3)


def differences(entry, packet):
    reply = dns.message.from_wire(packet, one_rr_per_rrset=True)
    errors = [(error.code, error.text or "") for error in reply.extended_errors()]
    authentic = bool(reply.flags & dns.flags.AD)
    if authentic and "AD" not in entry.words:
        yield "AD is set, and must not be"
    if reply.rcode() != entry.rcode:
        yield f"{dns.rcode.to_text(reply.rcode())} instead of {dns.rcode.to_text(entry.rcode)} {errors or ''}"
        return
    if not authentic and "AD" in entry.words:
        yield f"AD is missing {errors or ''}"
    with_ttl = "ttl" in entry.match
    if entry.sections["ANSWER"] or entry.match & {"all", "all_noedns", "answer"}:
        yield from _compare(
            "answer", _ours(reply.answer, with_ttl), _theirs(entry.sections["ANSWER"], with_ttl)
        )
    if entry.match & {"all", "all_noedns", "authority"}:
        ours = _ours([rrset for rrset in reply.authority if rrset.rdtype in PROOF_TYPES], False)
        theirs = _theirs(
            [record for record in entry.sections["AUTHORITY"] if record.rtype in PROOF_TYPES], False
        )
        yield from _compare("authority", ours, theirs)


def _compare(section, ours, theirs):
    yield from (f"the {section} lacks {_text(*record)}" for record in theirs - ours)
    yield from (f"the {section} has an extra {_text(*record)}" for record in ours - theirs)


def _ours(rrsets, with_ttl):
    return {(rrset.name, rrset.ttl * with_ttl, rdata) for rrset in rrsets for rdata in rrset}


def _theirs(records, with_ttl):
    return {
        (
            record.name,
            record.ttl * with_ttl,
            dns.rdata.from_wire(record.rclass, record.rtype, record.rdata, 0, len(record.rdata)),
        )
        for record in records
    }


def _text(name, ttl, rdata):
    return f"{name} {ttl or ''} {dns.rdatatype.to_text(rdata.rdtype)} {rdata}"[:110]
