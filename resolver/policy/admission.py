"""Who may ask, in which group, and how often."""

import hashlib
from collections.abc import Sequence
from typing import Final

from feeds.addresses import NetworkMap, Networks, is_private, parse_network
from feeds.settings import GroupSettings
from resolver.settings import AccessSettings

_DIGEST_PREFIX: Final = "sha256:"
_RESCAN_SECONDS: Final = 60
_MAX_PREFIXES: Final = 65536
# A client that proved its address, by a handshake or a cookie, cannot be used to flood another.
_PROVEN_ALLOWANCE: Final = 10


def _token_digest(token: str) -> str:
    return _DIGEST_PREFIX + hashlib.sha256(token.encode(errors="replace")).hexdigest()


def attached_networks() -> list[str]:
    import ifaddr

    return [
        f"{address.ip if isinstance(address.ip, str) else address.ip[0]}/{address.network_prefix}"
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
        if address.network_prefix
    ]


class Standing:
    """What an address, and perhaps a token, entitle a client to."""

    __slots__ = ("group", "limited", "trusted")

    def __init__(self, group: str, trusted: bool, limited: bool) -> None:
        self.group = group
        self.trusted = trusted  # May see local records and private zones.
        self.limited = limited


class Admission:
    def __init__(self, access: AccessSettings, groups: Sequence[GroupSettings]) -> None:
        self.proxies = Networks(access.trusted_proxies)
        self._access = access
        self._allowed = Networks(access.allow)
        self._named = Networks(cidr for cidr in access.allow if parse_network(cidr)[1])
        self._denied = Networks(access.deny)
        self._by_address = NetworkMap((cidr, group.name) for group in groups for cidr in group.clients)
        self._by_token = {
            group.token if group.token.startswith(_DIGEST_PREFIX) else _token_digest(group.token): group.name
            for group in groups
            if group.token
        }
        self._attached = Networks()
        self._scanned = -_RESCAN_SECONDS

    def standing(self, address: bytes, token: str, now: int) -> Standing | None:
        token_group = self._by_token.get(_token_digest(token)) if token else ""
        if token_group is None or address in self._denied:
            return None
        nearby = is_private(address) or self._is_attached(address, now)
        allowed = address in self._allowed if self._access.allow else nearby
        if not allowed and not (token and self._access.tokens_from_anywhere):
            return None
        # The address wins, or a child could borrow a parent's token.
        group = self._by_address.get(address) or token_group
        return Standing(
            group,
            trusted=nearby or bool(group) or address in self._named,
            limited=self._access.queries_per_second > 0
            and (self._access.limit_private_clients or not nearby),
        )

    def _is_attached(self, address: bytes, now: int) -> bool:
        if now - self._scanned >= _RESCAN_SECONDS:
            self._scanned = now
            self._attached = Networks(attached_networks())
        return address in self._attached


class RateLimit:
    """Counts queries a second from each /24 or /56, since one sender can use a whole prefix."""

    def __init__(self) -> None:
        self._claimed: dict[bytes, int] = {}
        self._proven: dict[bytes, int] = {}

    def allows(self, address: bytes, proven: bool, per_second: int) -> bool:
        # Apart, so that forged packets cannot use up the allowance of the address's real owner.
        counts = self._proven if proven else self._claimed
        prefix = address[:3] if len(address) == 4 else address[:7]
        count = counts.get(prefix, 0)
        if not count and len(counts) >= _MAX_PREFIXES:
            return proven
        counts[prefix] = count + 1
        return count < per_second * (_PROVEN_ALLOWANCE if proven else 1)

    def next_second(self) -> None:
        self._claimed.clear()
        self._proven.clear()
