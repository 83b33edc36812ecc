"""What a DoH request means, whichever version of HTTP brought it."""

import binascii
from typing import Final
from urllib.parse import unquote

from resolver.listeners.proxy import BadProxyHeader, forwarded_client
from resolver.listeners.session import MAX_QUERY_BYTES, Admitted, Answerer
from resolver.wire.codes import HEADER_BYTES

MEDIA_TYPE: Final = b"application/dns-message"
PATH: Final = b"/dns-query"
_FROM_URL_SAFE: Final = bytes.maketrans(b"-_", b"+/")


class Refusal(Exception):
    """The request gets this status and one line of text. The text never repeats the request."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status
        self.body = text.encode() + b"\n"

    def headers(self) -> list[tuple[bytes, bytes]]:
        headers = [
            (b"content-type", b"text/plain"),
            (b"content-length", b"%d" % len(self.body)),
            (b"cache-control", b"no-store"),
        ]
        return [*headers, (b"allow", b"GET, POST")] if self.status == 405 else headers


def answer_headers(length: int, lifetime: int) -> list[tuple[bytes, bytes]]:
    return [
        (b"content-type", MEDIA_TYPE),
        (b"content-length", b"%d" % length),
        # Answers differ from one group of clients to the next, so a shared cache must not keep them.
        (b"cache-control", b"private, max-age=%d" % lifetime),
    ]


def too_large() -> Refusal:
    return Refusal(413, f"A query may have at most {MAX_QUERY_BYTES} bytes.")


def unanswered(query: bytes) -> Refusal:
    """HTTP has no silence, which is what the service gives a non-query or a client past its rate."""
    if len(query) < HEADER_BYTES or query[2] & 0x80:
        return Refusal(400, "That is not a DNS query.")
    return Refusal(429, "Too many queries.")


class Requests:
    """Reads the requests of one connection."""

    def __init__(self, service: Answerer, peer: bytes) -> None:
        self._service = service
        self._peer = peer
        self._proxied = service.is_trusted_proxy(peer)
        self._last: tuple[bytes, bytes, Admitted] | None = None

    def read(
        self, method: bytes, target: bytes, content_type: bytes, headers: list[tuple[bytes, bytes]]
    ) -> tuple[Admitted, bytes | None]:
        """The client, and the query or None if that is in the body. Raises Refusal."""
        path, _, parameters = target.partition(b"?")
        address = self._forwarded(headers) if self._proxied else self._peer
        last = self._last
        if last is None or last[0] != path or last[1] != address:
            last = self._last = (path, address, self._admit(path, address))
        if method == b"GET":
            return last[2], _query_in(parameters)
        if method != b"POST":
            raise Refusal(405, "Use GET or POST.")
        if content_type != MEDIA_TYPE and content_type.partition(b";")[0].strip().lower() != MEDIA_TYPE:
            raise Refusal(415, "Send the query as application/dns-message.")
        return last[2], None

    def _forwarded(self, headers: list[tuple[bytes, bytes]]) -> bytes:
        try:
            return forwarded_client(headers, self._peer, self._service.is_trusted_proxy)
        except BadProxyHeader:
            raise Refusal(400, "The forwarding headers are unreadable or name different clients.") from None

    def _admit(self, path: bytes, address: bytes) -> Admitted:
        if path != PATH and not path.startswith(PATH + b"/"):
            raise Refusal(404, "DNS is served at /dns-query.")
        token = unquote(path[len(PATH) :].strip(b"/"))
        client = self._service.admit(address, "doh", token)
        if client is None:
            raise Refusal(403, "This address or token may not use this resolver.")
        return client


def _query_in(parameters: bytes) -> bytes:
    for parameter in parameters.split(b"&"):
        if parameter[:4] == b"dns=":
            break
    else:
        raise Refusal(400, "Give the query in base64url as ?dns=, or POST it (RFC 8484).")
    text = parameter[4:].replace(b"%3D", b"").translate(_FROM_URL_SAFE, b"=")
    try:
        query = binascii.a2b_base64(text + b"=" * (-len(text) % 4), strict_mode=True)
    except binascii.Error:
        raise Refusal(400, "The dns parameter is not base64url.") from None
    if len(query) > MAX_QUERY_BYTES:
        raise Refusal(414, str(too_large()))
    return query
