"""Names that are blocked with no list, so that devices stay on the filter."""

from typing import Final

from feeds.names import to_wire
from feeds.settings import FilterSettings

FEED: Final = "built-in"

# Category, rule, and whether the operator's allow list beats it.
BuiltInRule = tuple[str, str, bool]

_ALWAYS: Final[dict[bytes, BuiltInRule]] = {
    to_wire("blocked.lookfirst.test"): ("test", "blocked.lookfirst.test", False),
    # Firefox leaves its own DoH off when this name does not exist.
    to_wire("use-application-dns.net"): ("canary", "use-application-dns.net", True),
}
_ICLOUD_RELAY: Final[dict[bytes, BuiltInRule]] = {
    to_wire(name): ("icloud-relay", f"{name} (filter.block_icloud_relay)", True)
    for name in ("mask.icloud.com", "mask-h2.icloud.com")
}


def built_in_rules(settings: FilterSettings) -> dict[bytes, BuiltInRule]:
    """These give NXDOMAIN in every block mode: the programs that ask look for nothing else."""
    return _ALWAYS | _ICLOUD_RELAY if settings.block_icloud_relay else _ALWAYS


def built_in_rule(name: bytes, settings: FilterSettings) -> BuiltInRule | None:
    return built_in_rules(settings).get(name)
