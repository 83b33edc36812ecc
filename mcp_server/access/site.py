"""Where a request comes from, and whether it is meant for us."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.requests import HTTPConnection

from feeds.addresses import NetworkMap, Networks, pack
from feeds.settings import GroupSettings
from mcp_server.access.refusal import Refusal
from mcp_server.settings import AuthSettings

LOOPBACK = Networks(["127.0.0.0/8", "::1/128"])
FORWARDING_HEADER = re.compile(r"forwarded|via|x-forwarded-.*|.*-(real|client|connecting)-ip")
HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[0-9a-z_.-]+?)\.?)(?::[0-9]{1,5})?")

# Reads the client's address from a trusted proxy's headers, as the DoH listener does, or raises Refusal.
ForwardedClient = Callable[[list[tuple[bytes, bytes]], bytes, Callable[[bytes], bool]], bytes]


@dataclass(frozen=True, slots=True)
class Peer:
    address: bytes  # packed; behind trusted proxies, the client's own
    local: bool
    base_url: str  # our scheme and host, as this client sees them


class Site:
    """The settings that bear on access, in the form in which each request needs them."""

    def __init__(
        self,
        auth: AuthSettings,
        forwarded_client: ForwardedClient,
        *,
        hostname: str = "",
        trusted_proxies: Iterable[str] = (),
        groups: Iterable[GroupSettings] = (),
    ) -> None:
        self.auth = auth
        self._forwarded_client = forwarded_client
        self.groups = {group.name: group for group in groups}
        self._names = {"localhost", hostname.lower().rstrip("."), *auth.public_names}
        self._proxies = Networks(trusted_proxies)
        self._group_by_address = NetworkMap(
            [(network, group.name) for group in self.groups.values() for network in group.clients]
        )

    def group_at(self, address: bytes) -> str:
        return self._group_by_address.get(address) or ""

    def admit(self, request: HTTPConnection, *, any_origin: bool = False) -> Peer:
        """Refuse DNS rebinding (a foreign Host) and calls made by another site's pages (a foreign Origin).

        `any_origin` is for discovery documents, and holds only under a public name.
        """
        headers = request.headers
        authority = ",".join(headers.getlist("host")).lower()
        match = HOST.fullmatch(authority)
        host = match and (match["ipv6"] or match["name"])
        # Nobody can rebind an address literal.
        if not host or not (host in self._names or _literal(host)):
            raise Refusal(421, "This server does not go by that name. Add it to auth.public_names.")

        origins = {f"http://{authority}", f"https://{authority}"}
        origins.update(f"https://{name}" for name in self.auth.public_names)
        shared = any_origin and host in self.auth.public_names
        if not shared and any(origin.lower() not in origins for origin in headers.getlist("origin")):
            raise Refusal(403, "Pages of other sites may not call this server.")

        address = pack(request.client.host if request.client else "0.0.0.0")
        scheme = request.scope["scheme"]
        local = (
            address in LOOPBACK
            and (host == "localhost" or _is_loopback(host))
            and not (self._proxies or self.auth.public_names)
            and not any(FORWARDING_HEADER.fullmatch(name) for name in headers)
        )
        if address in self._proxies:
            address = self._forwarded_client(headers.raw, address, self._proxies.__contains__)
            if headers.get("x-forwarded-proto", "").lower() == "https":
                scheme = "https"
        return Peer(address, local, f"{scheme}://{authority}")


def _literal(host: str) -> bytes | None:
    try:
        return ip_address(host).packed
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    packed = _literal(host)
    return packed is not None and packed in LOOPBACK
