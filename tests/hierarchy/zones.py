"""Zones as data, and their signing with ldns."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tests.hierarchy.programs import run

DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class Signing:
    algorithm: str = "ECDSAP256SHA256"  # as `ldns-keygen -a list` spells it
    bits: int = 2048  # RSA only
    nsec3: bool = False
    opt_out: bool = False  # implies NSEC3
    iterations: int = 0
    salt: str = ""  # hexadecimal
    # Days from now.
    inception: float = -1
    expiration: float = 30
    # What the parent publishes: this zone's key, a key that signs nothing, or no DS at all.
    ds: Literal["right", "wrong", "none"] = "right"
    ds_digest: Literal[1, 2, 4] = 2


@dataclass(frozen=True)
class Zone:
    """`records` is zone-file text. The SOA, the NS set, delegations, glue and DS records are added."""

    name: str
    records: str = ""
    signing: Signing | None = field(default_factory=Signing)
    # Edits the finished text: one record a line, absolute names, tab-separated fields.
    tamper: Callable[[str], str] | None = None
    # Loopback addresses of its servers. By default, zones of one depth share a server.
    addresses: tuple[str, ...] = ()
    ttl: int = 3600

    @property
    def origin(self):
        return self.name.rstrip(".") + "."

    def contains(self, other):
        """Whether `other` lies strictly below this zone's apex."""
        return other.origin != self.origin and (
            self.origin == "." or other.origin.endswith("." + self.origin)
        )


@dataclass(frozen=True)
class BuiltZone:
    origin: str
    addresses: tuple[str, ...]
    path: Path
    # The NS and glue records, and the DS record, that belong in the parent.
    delegation: str
    ds: str
    # ldns key files without their endings: the key-signing key, then the zone-signing key.
    keys: tuple[Path, ...]


def build_zone(zone, addresses, children, directory):
    """Write `zone`, with delegations to its already built `children`, into a folder of its own."""
    directory.mkdir(parents=True)
    signing = zone.signing
    server = "ns." + zone.origin.lstrip(".")
    delegation = f"{zone.origin} {zone.ttl} IN NS {server}\n" + "".join(
        f"{server} {zone.ttl} IN {'AAAA' if ':' in address else 'A'} {address}\n" for address in addresses
    )
    # ldns sets the opt-out flag but still hashes every name, so unsigned delegations join after signing.
    opted_out = [child for child in children if signing and signing.opt_out and not child.ds]
    source = directory / "source"
    source.write_text(
        f"$ORIGIN {zone.origin}\n$TTL {zone.ttl}\n"
        f"@ IN SOA {server} hostmaster.{server} 1 7200 3600 1209600 {zone.ttl}\n{delegation}"
        + "".join(f"{child.delegation}{child.ds}\n" for child in children if child not in opted_out)
        + "".join(line.strip() + "\n" for line in zone.records.splitlines())
    )
    keys, ds = (), ""
    if signing:
        keys = (_new_key(zone, directory, "-k"), _new_key(zone, directory))
        text = run("ldns-signzone", *_signing_options(signing), "-f", "-", source, *keys)
        if signing.ds != "none":
            key = keys[0] if signing.ds == "right" else _new_key(zone, directory, "-k")
            ds = " ".join(run("ldns-key2ds", "-n", f"-{signing.ds_digest}", f"{key}.key").split())
    else:
        text = run("ldns-read-zone", source)
    text += "".join(child.delegation for child in opted_out).replace(" ", "\t")
    if zone.tamper:
        text, untouched = zone.tamper(text), text
        if text == untouched:
            raise ValueError(f"tampering changed nothing in {zone.origin}")
    path = directory / "zone"
    path.write_text(text)
    return BuiltZone(zone.origin, addresses, path, delegation, ds, keys)


def _new_key(zone, directory, *flags):
    size = ["-b", zone.signing.bits] if zone.signing.algorithm.startswith("RSA") else []
    name = run("ldns-keygen", "-a", zone.signing.algorithm, *size, *flags, zone.origin, cwd=directory)
    return directory / name.strip()


def _signing_options(signing):
    now = time.time()
    options = ["-i", int(now + signing.inception * DAY), "-e", int(now + signing.expiration * DAY)]
    if signing.nsec3 or signing.opt_out:
        options += ["-n", "-t", signing.iterations]
        options += ["-s", signing.salt] if signing.salt else []
        options += ["-p"] if signing.opt_out else []
    return options
