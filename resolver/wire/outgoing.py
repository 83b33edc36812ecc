"""The queries that we send. They are built anew, so nothing of a client's packet is in them."""

import struct
from typing import Final

from resolver.wire.codes import DO, IN, OPT, OPTION_PADDING, UDP_PAYLOAD_BYTES

_header: Final = struct.Struct("!6H").pack
_pair: Final = struct.Struct("!HH").pack
_OPT_HEAD: Final = struct.pack("!BHHI", 0, OPT, UDP_PAYLOAD_BYTES, DO)
_PLAIN_OPT: Final = _OPT_HEAD + b"\0\0"

QUERY_BLOCK_BYTES: Final = 128  # RFC 8467 4.1


def padding_option(message_bytes: int, block_bytes: int) -> bytes:
    """The option that brings a message of this size to a whole number of blocks (RFC 7830)."""
    length = -(message_bytes + 4) % block_bytes
    return _pair(OPTION_PADDING, length) + bytes(length)


def build_query(
    message_id: int, name: bytes, rtype: int, flags: int, *, edns: bool = True, padded: bool = False
) -> bytes:
    """With EDNS, DO is always set: the cache serves validating clients too."""
    query = _header(message_id, flags, 1, 0, 0, int(edns)) + name + _pair(rtype, IN)
    if not edns:
        return query
    if not padded:
        return query + _PLAIN_OPT
    padding = padding_option(len(query) + len(_PLAIN_OPT), QUERY_BLOCK_BYTES)
    return query + _OPT_HEAD + len(padding).to_bytes(2, "big") + padding
