"""What the engine needs from a resolver. `lookfirst` passes the implementation in."""

from dataclasses import dataclass
from typing import Literal, Protocol

Dnssec = Literal["secure", "insecure", "bogus", "unknown"]


@dataclass(frozen=True, slots=True)
class Caller:
    """Whose rules and rights apply to a check."""

    group: str = ""
    owner: bool = False
    # May see local records and private zones, and reach `web.allow_networks`.
    trusted: bool = False


OWNER = Caller(owner=True, trusted=True)


@dataclass(frozen=True, slots=True)
class DnsRecord:
    name: str
    type: str
    ttl: int
    data: str


@dataclass(frozen=True, slots=True)
class ExtendedError:
    code: int
    text: str


@dataclass(frozen=True, slots=True)
class DnsAnswer:
    rcode: str
    records: tuple[DnsRecord, ...] = ()
    dnssec: Dnssec = "unknown"
    # Our own blocks carry EDE 15 with the text "category: feed".
    blocked: bool = False
    extended_errors: tuple[ExtendedError, ...] = ()

    @property
    def addresses(self) -> list[str]:
        return [record.data for record in self.records if record.type in ("A", "AAAA")]


class ResolverUnavailable(Exception):
    """No resolver answered, or the check is offline."""


class Lookup(Protocol):
    async def resolve(
        self, name: str, record_type: str, caller: Caller, *, past_ads: bool = False
    ) -> DnsAnswer:
        """Ask about an ASCII name, ignoring pauses. `past_ads` passes `ads` and `tracking` blocks."""
        ...
