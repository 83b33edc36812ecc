"""Which addresses a caller's requests may reach."""

from collections.abc import Iterable

from engine.context import Engine
from engine.http.errors import HttpError
from engine.links.url import Url
from engine.lookup import Caller
from feeds.addresses import Networks, is_public, pack

# Browsers refuse these too (Fetch, "bad port"): a request could pass for another protocol's commands.
_OTHER_PROTOCOLS = frozenset((
    0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103,
    104, 109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514,
    515, 526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723,
    2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
))  # fmt: skip


class AddressGuard:
    def __init__(self, engine: Engine) -> None:
        self._opened = Networks(engine.web.allow_networks)

    def opens(self, packed: bytes, caller: Caller) -> bool:
        return caller.trusted and packed in self._opened

    def vet(self, host: str, addresses: Iterable[str], caller: Caller) -> None:
        """One bad address refuses the host: a browser might pick that one."""
        for address in addresses:
            packed = pack(address)
            if is_public(packed) or self.opens(packed, caller):
                continue
            subject = host if host == address else f"{host} points to {address}, which"
            remedy = " (`web.allow_networks` opens a range)" if caller.trusted else ""
            raise HttpError(
                "address_refused", f"{subject} is not a public address, so it is refused{remedy}."
            )

    @staticmethod
    def vet_port(url: Url) -> None:
        if url.port in _OTHER_PROTOCOLS:
            raise HttpError(
                "port_refused", f"Port {url.port} of {url.host} is for another protocol than the web."
            )
