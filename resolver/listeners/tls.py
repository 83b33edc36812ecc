"""The server's certificate, reread when it is renewed, and TLS over bytes.

TLS runs above our own connection, not asyncio's, so that a PROXY header can precede it and a handshake
counts towards the limits on connections.
"""

import ssl
import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from feeds.errors import ConfigError
from feeds.log import say

RECORD_BYTES: Final = 16384
CHECK_SECONDS: Final = 1.0
PROTOCOLS: Final = {"dot": ["dot"], "doh": ["h2", "http/1.1"], "web": ["http/1.1"]}


def report_unusable(error: ConfigError) -> None:
    say(f"{error}; the previous certificate stays in use")


class Certificate:
    def __init__(self, certificate: Path | None, private_key: Path | None) -> None:
        """Raises ConfigError."""
        if certificate is None:
            raise ConfigError(
                "listen.certificate is needed for DoT, DoQ and https://; `lookfirst cert` makes one"
            )
        self.path = certificate
        self.key_path = private_key or certificate
        self.stamp = self._seen = self._read_stamp()
        self._contexts = self._load()
        self._check_at = time.monotonic() + CHECK_SECONDS

    def context(self, transport: str) -> ssl.SSLContext:
        self.refresh()
        return self._contexts[transport]

    def renewing_context(self, transport: str) -> ssl.SSLContext:
        """For a server that takes one context for life: each handshake moves to the newest certificate."""

        def choose(connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, context: object) -> None:
            connection.context = self.context(transport)

        context = self._new_context(PROTOCOLS[transport])
        context.sni_callback = choose
        return context

    def refresh(self) -> None:
        """Takes up changed files, unless they are unusable, as they are halfway through a renewal."""
        now = time.monotonic()
        if now < self._check_at:
            return
        self._check_at = now + CHECK_SECONDS
        stamp = self._read_stamp()
        if stamp != self._seen:
            self._seen = stamp
            try:
                self._contexts = self._load()
                self.stamp = stamp
            except ConfigError as error:
                report_unusable(error)

    def _read_stamp(self) -> list[tuple[int, int, int]]:
        with suppress(OSError):
            files = [self.path.stat(), self.key_path.stat()]
            return [(file.st_ino, file.st_size, file.st_ctime_ns) for file in files]
        return []

    def _load(self) -> dict[str, ssl.SSLContext]:
        for key, path in (("certificate", self.path), ("private_key", self.key_path)):
            try:
                path.open("rb").close()
            except OSError as error:
                raise ConfigError(f"listen.{key}: cannot read {path}: {error.strerror}") from None
        return {transport: self._new_context(protocols) for transport, protocols in PROTOCOLS.items()}

    def _new_context(self, protocols: list[str]) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.options |= ssl.OP_NO_RENEGOTIATION
        context.set_alpn_protocols(protocols)
        try:
            context.load_cert_chain(self.path, self.key_path, password=self._refuse_password)
        except OSError as error:
            if getattr(error, "reason", "") in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise ConfigError(
                    f"listen.private_key: {self.key_path} is not the key of {self.path}"
                ) from None
            raise ConfigError(
                f"listen.certificate and listen.private_key: {self.path} and {self.key_path} must be"
                f" a PEM certificate and its PEM key ({error.strerror})"
            ) from None
        return context

    def _refuse_password(self) -> str:
        raise ConfigError(
            f"listen.private_key: {self.key_path} has a password; remove it with `openssl pkey`"
        )


class Tls:
    __slots__ = ("_incoming", "_outgoing", "_ready", "_tls", "ended")

    def __init__(self, context: ssl.SSLContext) -> None:
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._ready = False
        self.ended = False

    def decrypt(self, data: bytes) -> bytes:
        """Sets `ended` if the client has closed or broken the session."""
        incoming = self._incoming
        incoming.write(data)
        plain = b""
        try:
            if not self._ready:
                self._tls.do_handshake()
                self._ready = True
            read = self._tls.read
            while incoming.pending:
                record = read(RECORD_BYTES)
                if not record:
                    self.ended = True
                    break
                plain += record
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError:
            self.ended = True
        return plain

    def encrypt(self, plain: bytes, *, last: bool = False) -> bytes:
        """Also returns what TLS itself has to say."""
        data = b""
        try:
            # The buffer never shrinks, so it gets one record at a time.
            for offset in range(0, len(plain), RECORD_BYTES):
                self._tls.write(plain[offset : offset + RECORD_BYTES])
                data += self._outgoing.read()
            if last and self._ready:
                self._tls.unwrap()
        except ssl.SSLError:
            self.ended = True
        return data + self._outgoing.read()
