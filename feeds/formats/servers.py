"""Lists written as another server's configuration: hosts files, dnsmasq, Unbound and RPZ."""

import re
from typing import Final

from feeds.formats.rules import (
    ADDRESS,
    ALLOW,
    BELOW,
    BLOCK,
    EXACT,
    SUBTREE,
    TARGET,
    UNKNOWN_FORMAT,
    Rule,
    Skip,
    host_rule,
    listed_name,
    listed_network,
    looks_like_address,
    plain_form,
)

DNSMASQ_KEYS: Final = ("local=", "server=", "address=", "bogus-nxdomain=")
UNBOUND_KEYS: Final = ("local-zone:", "local-data:")
ZONE_RECORD: Final = re.compile(
    r"(?:(?P<owner>\S+)\s+)??(?:\d\w*\s+)?(?:IN\s+)?(?:\d\w*\s+)?(?P<type>CNAME|AAAA|A|SOA|NS|TXT)\s+(?P<data>.+)"
)

_HOUSEKEEPING: Final = re.compile(r"localhost(\d?\.localdomain\d?|\d)?|local|broadcasthost|ip6-[a-z]+")
_UNBOUND_BLOCKS: Final = (
    "always_deny", "always_nodata", "always_null", "always_nxdomain", "always_refuse",
    "deny", "inform_deny", "inform_redirect", "redirect", "refuse", "static",
)  # fmt: skip


def parse_hosts(address: str, names: list[str]) -> list[Rule]:
    """The address is never served: whatever it is, the names are blocked."""
    form = plain_form(EXACT, f"{address if address in ('127.0.0.1', '::', '::1') else '0.0.0.0'} {TARGET}")
    rules = []
    reason = "a hosts file's entry for the machine itself"
    for typed in names:
        try:
            if typed.startswith("*."):
                rules.append((listed_name(typed[2:]), plain_form(SUBTREE, "*." + TARGET)))
            elif (
                typed != address and "." in (name := listed_name(typed)) and not _HOUSEKEEPING.fullmatch(name)
            ):
                rules.append((name, form))
        except Skip as skip:
            reason = str(skip)
    if not rules:
        raise Skip(reason)
    return rules


def parse_dnsmasq(line: str) -> list[Rule]:
    key, _, value = line.partition("=")
    key, value = key.lower(), value.strip()
    if key == "bogus-nxdomain":
        return [(listed_network(value), plain_form(ADDRESS, f"{key}={TARGET}"))]
    if value.count("/") < 2 or not value.startswith("/"):
        raise Skip("a forwarding rule, not a block")
    *names, answer = value[1:].split("/")
    if key != "address" and answer not in ("", "#"):
        raise Skip("a forwarding rule, not a block")
    # `server=/x/#` sends x to the usual servers, which is how these lists write an exception.
    action = ALLOW if key != "address" and answer else BLOCK
    text = f"{key}=/{TARGET}/{answer if answer in ('', '#', '::') else '0.0.0.0'}"
    return [
        (listed_name(name[2:]), plain_form(BELOW, text.replace(TARGET, "*." + TARGET), action))
        if name.startswith("*.")
        else (listed_name(name.removeprefix(".")), plain_form(SUBTREE, text, action))
        for name in names
    ]


def parse_unbound(line: str) -> list[Rule]:
    key, _, value = line.partition(":")
    words = value.replace('"', " ").replace("'", " ").split()
    if len(words) < 2:
        raise Skip(UNKNOWN_FORMAT)
    if key.lower() == "local-data":
        if not looks_like_address(words[-1]):
            raise Skip("local data, not a block")
        return [(listed_name(words[0]), plain_form(EXACT, f'local-data: "{TARGET} A 0.0.0.0"'))]
    kind = words[1].lower()
    if kind not in (*_UNBOUND_BLOCKS, "always_transparent"):
        raise Skip("local data, not a block")
    action = BLOCK if kind in _UNBOUND_BLOCKS else ALLOW
    return [(listed_name(words[0]), plain_form(SUBTREE, f'local-zone: "{TARGET}." {kind}', action))]


class PolicyZone:
    """Reads RPZ records (draft-vixie-dnsop-dns-rpz), whose owners may be relative to an earlier line."""

    def __init__(self) -> None:
        self.origin = ""
        self.in_soa = False

    def continues_soa(self, line: str) -> bool:
        """Whether the line holds more of the SOA record's numbers, which parentheses spread over lines."""
        continues = re.fullmatch(r"(?:\d\w*+|[\s()])*+(?:;.*)?", line) is not None
        self.in_soa = continues and ")" not in line.partition(";")[0]
        return continues

    def read_directive(self, line: str) -> None:
        words = line.split()
        if words[0].upper() == "$ORIGIN" and len(words) > 1:
            self.origin = words[1].lower().strip(".")

    def parse(self, record: re.Match[str]) -> list[Rule]:
        owner, kind, data = (record["owner"] or "@").lower(), record["type"], record["data"]
        self.in_soa = "(" in data and ")" not in data and kind == "SOA"
        if kind == "SOA" and owner.endswith("."):
            self.origin = owner.strip(".")
        if kind in ("SOA", "NS", "TXT"):
            return []
        if self.origin and owner.endswith("."):
            owner = owner.removesuffix(f".{self.origin}.")
        owner = owner.removesuffix(".")
        data = data.split(";")[0].strip().lower()
        if data == "rpz-tcp-only." or owner.endswith((".rpz-nsdname", ".rpz-nsip", ".rpz-client-ip")):
            raise Skip("an RPZ trigger or action on name servers, clients or transport")
        action = ALLOW if data in ("rpz-passthru.", owner + ".") else BLOCK
        text = f"{TARGET} CNAME {'rpz-passthru.' if action == ALLOW else '.'}"
        if owner.endswith(".rpz-ip"):
            return [(listed_network(_rpz_network(owner)), plain_form(ADDRESS, TARGET, action))]
        if owner.startswith("*."):
            return [(listed_name(owner[2:]), plain_form(BELOW, "*." + text, action))]
        return [host_rule(owner, EXACT, text, action)]


def _rpz_network(owner: str) -> str:
    labels = owner.split(".")[:-1]
    # Some lists give a plain address, where the draft has a prefix length and then the address reversed.
    if len(labels) == 4 and "zz" not in labels:
        return ".".join(labels)
    length, parts = labels[0], labels[:0:-1]
    if len(parts) == 4 and "zz" not in parts:
        return f"{'.'.join(parts)}/{length}"
    return f"{re.sub(':?zz:?', '::', ':'.join(parts))}/{length}"
