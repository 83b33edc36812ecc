"""Reads local records from their text forms. Workers get the result, so they need not load dnspython."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

from feeds.addresses import pack
from feeds.errors import ConfigError, UserError
from feeds.names import normalise, to_text, to_wire
from resolver.listeners.endpoints import parse_endpoint, parse_url
from resolver.policy.local import WILDCARD, LocalRecord
from resolver.settings import ListenSettings, LocalSettings
from resolver.wire import codes

DEFAULT_TTL: Final = 300
MAX_RECORDS: Final = 200_000
MAX_HOSTS_FILE_BYTES: Final = 16 << 20
_EXAMPLE: Final = 'write it like "nas.home.arpa. A 192.168.1.5"'


def local_records(local: LocalSettings, listen: ListenSettings) -> list[LocalRecord]:
    records = [_from_zone_line(line) for line in local.records if line.strip()[:1] not in ("", ";", "#")]
    if local.hosts_file:
        records += _from_hosts_file(local.hosts_file)
    if len(records) > MAX_RECORDS:
        raise ConfigError(f"[local] has over {MAX_RECORDS:,} records; serve them from a [[forward]] zone")
    _check_aliases(records)
    return [*records, *_pointers(records), *map(_from_zone_line, _discovery_lines(listen))]


def _from_zone_line(line: str) -> LocalRecord:
    import dns.exception
    import dns.name
    import dns.zonefile

    owner, *rest = line.split(maxsplit=1)
    try:
        name = WILDCARD + _wire(owner[2:]) if owner.startswith("*.") else _wire(owner)
        (rrset,) = dns.zonefile.read_rrsets(
            f". {''.join(rest)}", rdclass=None, default_ttl=DEFAULT_TTL, idna_codec=dns.name.IDNA_2008
        )
        (rdata,) = rrset
    except (dns.exception.DNSException, UserError, ValueError) as error:
        reason = str(error).rpartition(":1: ")[2].rpartition(":2: ")[2]
        raise ConfigError(f"local.records: cannot read {line!r} ({reason}); {_EXAMPLE}") from None
    return name, int(rrset.rdtype), rrset.ttl, rdata.to_wire() or b""


def _wire(name: str) -> bytes:
    return to_wire(normalise(name))


def _from_hosts_file(path: Path) -> Iterator[LocalRecord]:
    try:
        if path.stat().st_size > MAX_HOSTS_FILE_BYTES:
            raise ConfigError(f"local.hosts_file is over {MAX_HOSTS_FILE_BYTES >> 20} MB; is it a feed?")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise ConfigError(f"local.hosts_file: cannot read {path}: {error.strerror}") from None
    for number, line in enumerate(lines, 1):
        words = line.partition("#")[0].replace(",", " ").replace(";", " ").split()
        if not words:
            continue
        try:
            address = pack(words[0])
            names = [_wire(word) for word in words[1:]]
        except UserError as error:
            raise ConfigError(
                f"local.hosts_file: line {number} of {path}: {error}; "
                "save it as UTF-8, with an address and then its names on each line"
            ) from None
        for name in names:
            yield name, codes.A if len(address) == 4 else codes.AAAA, DEFAULT_TTL, address


def _check_aliases(records: list[LocalRecord]) -> None:
    aliases = {owner: rdata for owner, rtype, _, rdata in records if rtype == codes.CNAME}
    for owner, _, _, rdata in records:
        if aliases.get(owner, rdata) != rdata:
            raise ConfigError(f"local.records: {to_text(owner)} has a CNAME and another record; keep one")


def _pointers(records: list[LocalRecord]) -> Iterator[LocalRecord]:
    """A PTR to the first name of each address, unless the operator wrote one."""
    taken = {owner for owner, *_ in records}
    for owner, rtype, ttl, address in records:
        if rtype not in (codes.A, codes.AAAA) or owner.startswith(WILDCARD) or not any(address):
            continue
        labels = map(str, address[::-1]) if rtype == codes.A else address.hex()[::-1]
        reverse = to_wire(".".join(labels) + (".in-addr.arpa" if rtype == codes.A else ".ip6.arpa"))
        if reverse not in taken:
            taken.add(reverse)
            yield reverse, codes.PTR, ttl, owner


def _discovery_lines(listen: ListenSettings) -> Iterator[str]:
    """Our encrypted endpoints, for Discovery of Designated Resolvers (RFC 9462, RFC 9461)."""
    if not listen.hostname:
        return
    secure_urls = [parse_url(url)[1:] for url in listen.doh if parse_url(url)[0] == "https"]
    offers = {
        "alpn=h2 dohpath=/dns-query{?dns}": secure_urls,
        "alpn=dot": [parse_endpoint(text, 853) for text in listen.dot],
        "alpn=doq": [parse_endpoint(text, 853) for text in listen.doq],
    }
    target = normalise(listen.hostname)
    for priority, (protocol, endpoints) in enumerate(offers.items(), 1):
        for port in sorted({port for _, port in endpoints}):
            hosts = [host for host, at in endpoints if at == port and any(pack(host))]
            hints = {
                "ipv4hint": [host for host in hosts if ":" not in host],
                "ipv6hint": [host.partition("%")[0] for host in hosts if ":" in host],
            }
            hint_text = " ".join(f"{key}={','.join(found)}" for key, found in hints.items() if found)
            for owner in ("_dns.resolver.arpa", f"_dns.{target}"):
                yield f"{owner} SVCB {priority} {target}. {protocol} port={port} {hint_text}"
