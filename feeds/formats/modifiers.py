"""What follows a rule's pattern: AdGuard's `$` modifiers and Pi-hole's `;` options."""

import re
from typing import Final

from feeds.addresses import InvalidAddress, pack
from feeds.formats.rules import (
    ALLOW,
    KEEP,
    REWRITE,
    Form,
    Skip,
    listed_name,
    listed_network,
    looks_like_address,
)
from feeds.names import to_wire

# Operators' rules are read in every worker, which should not have to import dnspython for these.
RECORD_TYPES: Final = {
    "A": 1, "NS": 2, "CNAME": 5, "SOA": 6, "NULL": 10, "PTR": 12, "HINFO": 13, "MX": 15, "TXT": 16,
    "AAAA": 28, "LOC": 29, "SRV": 33, "NAPTR": 35, "DNAME": 39, "DS": 43, "SSHFP": 44, "RRSIG": 46,
    "NSEC": 47, "DNSKEY": 48, "TLSA": 52, "SVCB": 64, "HTTPS": 65, "SPF": 99, "ANY": 255, "CAA": 257,
}  # fmt: skip
RESPONSE_CODES: Final = {"NOERROR": 0, "FORMERR": 1, "SERVFAIL": 2, "NXDOMAIN": 3, "NOTIMP": 4, "REFUSED": 5}
_REWRITABLE: Final = ("A", "AAAA", "CNAME", "HTTPS", "MX", "PTR", "SRV", "SVCB", "TXT")
MAX_RECORD_TEXT_LENGTH: Final = 1024


def with_adguard_modifiers(form: Form, modifiers: str) -> Form:
    """Raises Skip for any modifier that DNS cannot honour: without it the rule would match more."""
    for modifier in re.split(r"(?<!\\),", modifiers):
        key, _, value = modifier.replace("\\,", ",").partition("=")
        key, value = key.strip().lower(), value.strip()
        if key == "important" and not value:
            form = form._replace(important=True)
        elif key == "badfilter" and not value:
            form = form._replace(badfilter=True)
        elif key == "denyallow":
            form = form._replace(except_names=tuple(sorted(listed_name(name) for name in value.split("|"))))
        elif key == "dnstype":
            wanted, unwanted = _split_negated(value)
            form = form._replace(types=_record_types(wanted), except_types=_record_types(unwanted))
        elif key == "client":
            wanted, unwanted = _split_negated(value)
            form = form._replace(clients=_clients(wanted), except_clients=_clients(unwanted))
        elif key == "dnsrewrite" and form.action == ALLOW:
            form = form._replace(action=KEEP, rewrite=_rewrite(value) if value else None)
        elif key == "dnsrewrite":
            form = form._replace(action=REWRITE, rewrite=_rewrite(value or "NOERROR"))
        elif key == "ctag":
            raise Skip("$ctag, which needs AdGuard Home's device tags")
        # `$all` covers every kind of request, so it narrows nothing.
        elif key != "all":
            raise Skip("a modifier that only browsers can apply")
    return form


def with_pihole_options(form: Form, options: list[str]) -> Form:
    for option in options:
        key, _, value = option.strip().partition("=")
        if key == "querytype":
            types = _record_types(value.removeprefix("!").split(","))
            form = form._replace(except_types=types) if value.startswith("!") else form._replace(types=types)
        elif key == "reply" and looks_like_address(value):
            form = form._replace(action=REWRITE, rewrite=_rewrite(value))
        elif key == "reply" and value.upper() in ("NXDOMAIN", "REFUSED", "NODATA"):
            form = form._replace(action=REWRITE, rewrite=_rewrite(value.upper().replace("NODATA", "NOERROR")))
        else:
            raise Skip("a Pi-hole option other than querytype, or reply with a code or an address")
    return form


def record_type(text: str) -> int:
    name = text.strip().upper()
    number = re.fullmatch(r"(?:TYPE)?([0-9]{1,5})", name)
    if number and 0 < int(number[1]) < 65536:
        return int(number[1])
    if name not in RECORD_TYPES:
        raise Skip("an unknown record type")
    return RECORD_TYPES[name]


def _split_negated(value: str) -> tuple[list[str], list[str]]:
    items = [item.strip() for item in re.split(r"(?<!\\)\|", value)]
    return [item for item in items if item[:1] != "~"], [item[1:] for item in items if item[:1] == "~"]


def _record_types(names: list[str]) -> tuple[int, ...]:
    return tuple(sorted(map(record_type, names)))


def _clients(items: list[str]) -> tuple[str, ...]:
    names = [re.sub(r"\\(.)", r"\1", re.sub(r"""^(['"])(.*)\1$""", r"\2", item)) for item in items]
    if "" in names:
        raise Skip("$client with no client")
    return tuple(sorted(listed_network(name) if looks_like_address(name) else name.lower() for name in names))


def _rewrite(value: str) -> tuple[int, int, str]:
    if ";" not in value:
        if value.upper() in RESPONSE_CODES:
            return RESPONSE_CODES[value.upper()], 0, ""
        kind = "CNAME" if not looks_like_address(value) else "AAAA" if ":" in value else "A"
        value = f"NOERROR;{kind};{value}"
    code, kind, data = (part.strip() for part in [*value.split(";", 2), ""][:3])
    code, kind = code.upper(), kind.upper()
    if code not in RESPONSE_CODES or kind not in ("", *_REWRITABLE) or len(data) > MAX_RECORD_TEXT_LENGTH:
        raise Skip("an invalid rewrite")
    if code != "NOERROR" or not kind:
        return RESPONSE_CODES[code], 0, ""
    return 0, RECORD_TYPES[kind], _record_data(kind, data).hex()


def _record_data(kind: str, data: str) -> bytes:
    if kind in ("CNAME", "PTR"):
        return to_wire(listed_name(data))
    if kind == "TXT":
        text = data.encode(errors="replace")
        pieces = [text[start : start + 255] for start in range(0, len(text) or 1, 255)]
        return b"".join(bytes([len(piece)]) + piece for piece in pieces)
    if kind in ("A", "AAAA"):
        try:
            packed = pack(data)
        except InvalidAddress:
            raise Skip("an invalid rewrite") from None
        if len(packed) != (4 if kind == "A" else 16):
            raise Skip("an invalid rewrite")
        return packed

    import dns.exception
    import dns.name
    import dns.rdata

    try:
        return dns.rdata.from_text("IN", kind, data, origin=dns.name.root, relativize=False).to_wire() or b""
    except dns.exception.DNSException:
        raise Skip("an invalid rewrite") from None
