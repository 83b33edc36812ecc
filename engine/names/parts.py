"""Where a host name's owner begins: subdomains, the registered label and the public suffix."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from tldextract import ExtractResult, TLDExtract

Namer = Literal["registrant", "cloud customer", "provider", "local network"]

DATA = Path(__file__).with_name("data")

_LISTS = tomllib.loads((DATA / "suffixes.toml").read_text("utf-8"))
_TENANT_SUFFIXES = frozenset(_LISTS["tenants"].split())
_INFRASTRUCTURE, _CLOUDS, _PRIVATE = (
    tuple(f".{suffix}" for suffix in _LISTS[kind].split()) for kind in ("infrastructure", "clouds", "private")
)
_FIRST_PUNYCODE = re.compile(r"(?:^|(?<=^www\.))xn--[^.]*(?=\.)")
_VETTED_TOP_LEVEL = frozenset({"gov", "edu", "mil", "int", "bank"})
_VETTED_SECOND_LEVEL = frozenset({"gov", "gob", "gouv", "govt", "go", "mil", "ac", "nhs", "bank"})


class NameParts(NamedTuple):
    subdomains: tuple[str, ...]
    # What the owner chose. Empty for a bare suffix or an address.
    label: str
    suffix: str
    # The suffix is a platform's, and the label is one of its tenants.
    shared: bool
    known_suffix: bool

    @property
    def registrable(self) -> str:
        return f"{self.label}.{self.suffix}" if self.label else self.suffix

    @property
    def vetted(self) -> bool:
        """Whether the registry admits only governments, universities or banks."""
        if self.shared:
            return False
        *rest, top = self.suffix.split(".")
        return top in _VETTED_TOP_LEVEL or (bool(rest) and rest[-1] in _VETTED_SECOND_LEVEL)


@cache
def _extractor() -> "TLDExtract":
    from tldextract import TLDExtract

    # With its defaults tldextract downloads the list, blocking and with no timeout.
    return TLDExtract(
        suffix_list_urls=(),
        cache_dir=None,
        include_psl_private_domains=True,
        extra_suffixes=sorted(_TENANT_SUFFIXES),
    )


@lru_cache(maxsize=256)
def _extract_international(masked_host: str) -> "ExtractResult":
    """tldextract validates each Punycode label that it meets, which takes longer than all the scoring."""
    return _extractor().extract_str(masked_host)


def split(host: str) -> NameParts:
    """Split a lower-case host. Under an unknown top-level domain, the last label is the suffix."""
    host = host.rstrip(".")
    if ":" in host or host.rpartition(".")[2].isdigit():
        return NameParts((), "", host, False, False)
    if "xn--" in host:
        found = _extract_international(_FIRST_PUNYCODE.sub("a", host))
    else:
        found = _extractor().extract_str(host)
    suffix = ".".join(host.split(".")[-1 - found.suffix.count(".") :])
    *subdomains, label = host[: -len(suffix) - 1].split(".")
    shared = (
        found.is_private or suffix in _TENANT_SUFFIXES or f"*.{suffix.partition('.')[2]}" in _TENANT_SUFFIXES
    )
    return NameParts(tuple(subdomains), label, suffix, shared, bool(found.suffix))


def registrable(host: str) -> str:
    """The name that one owner controls. Each tenant of a shared platform has its own."""
    return split(host).registrable


def namer(host: str) -> Namer:
    """Who makes up the names in this part of the tree."""
    if host.endswith(_CLOUDS) or (".s3" in host and host.endswith(".amazonaws.com")):
        return "cloud customer"
    if host.endswith(_INFRASTRUCTURE):
        return "provider"
    return "local network" if host.endswith(_PRIVATE) else "registrant"
