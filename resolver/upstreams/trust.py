"""Which certificates we accept from upstreams."""

import ssl
from pathlib import Path
from typing import Final

from feeds.errors import ConfigError
from resolver.wire.codes import EDE_SIGNATURE_EXPIRED, EDE_SIGNATURE_NOT_YET_VALID

# From OpenSSL's x509_vfy.h; the ssl module has no names for them.
NO_CHECK_TIME: Final = 0x200000
NOT_YET_VALID: Final = 9
EXPIRED: Final = 10


class WrongDates(ConnectionError):
    """By our clock, the certificate is outside its period of validity."""

    def __init__(self, *, early: bool) -> None:
        state = "is not valid yet" if early else "has expired"
        super().__init__(f"its certificate {state}; check this machine's clock")
        self.ede = EDE_SIGNATURE_NOT_YET_VALID if early else EDE_SIGNATURE_EXPIRED


def certificate_error(code: int, message: str) -> ConnectionError:
    if code in (NOT_YET_VALID, EXPIRED):
        return WrongDates(early=code == NOT_YET_VALID)
    return ConnectionError(f"its certificate was refused: {message}")


class Trust:
    """The authorities in `ca_file`, or else the system's. Those are slow to load, so they wait until used."""

    def __init__(self, ca_file: Path | None, check_dates: bool) -> None:
        self.ca_file = ca_file
        self.check_dates = check_dates
        self._contexts: dict[tuple[str, ...], ssl.SSLContext] = {}
        if ca_file is not None:
            try:
                self.context()
            except OSError as error:
                raise ConfigError(
                    f"upstream.ca_file: cannot read PEM certificates from {ca_file}: {error.strerror}"
                ) from None

    def bundle(self) -> Path:
        """The authorities as one file. Where the system has none, as on macOS, certifi's stands in."""
        import certifi

        return Path(self.ca_file or ssl.get_default_verify_paths().cafile or certifi.where())

    def context(self, *protocols: str) -> ssl.SSLContext:
        context = self._contexts.get(protocols)
        if context is None:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.ca_file is None and ssl.get_default_verify_paths().cafile is None:
                context.load_verify_locations(self.bundle())
            if protocols:
                context.set_alpn_protocols(protocols)
            if not self.check_dates:
                context.verify_flags |= NO_CHECK_TIME
            self._contexts[protocols] = context
        return context
