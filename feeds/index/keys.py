"""The keys that rules are filed under. A name's key is its wire form, so a query needs no conversion."""

from collections.abc import Iterator
from typing import Final

from feeds.addresses import parse_network, unpack
from feeds.formats.rules import ADDRESS, URL, URL_TREE
from feeds.names import to_text, to_wire

# No label is this long, so these cannot begin a name.
_NETWORK_MARK: Final = 0x80
_URL_MARK: Final = b"\xc0"
MAX_URL_PREFIXES: Final = 64


def rule_key(target: str, scope: str) -> bytes:
    if scope == ADDRESS:
        first, length = parse_network(target)
        return network_key(first, 8 * len(first) - length)
    return page_key(target) if scope in (URL, URL_TREE) else to_wire(target)


def network_key(packed: bytes, host_bits: int) -> bytes:
    if host_bits:
        packed = (int.from_bytes(packed) >> host_bits << host_bits).to_bytes(len(packed))
    return b"%c%c%b" % (_NETWORK_MARK, host_bits, packed)


def page_key(host_and_path: str) -> bytes:
    return _URL_MARK + host_and_path.encode(errors="replace")


def target_of(key: bytes) -> str:
    if key[0] == _NETWORK_MARK:
        return unpack(key[2:]) + (f"/{8 * len(key[2:]) - key[1]}" if key[1] else "")
    return key[1:].decode() if key.startswith(_URL_MARK) else to_text(key)


def page_keys(host: str, path: str) -> Iterator[tuple[bytes, bool]]:
    """Each key that could list this URL, and whether it names the page itself, not something above it."""
    prefixes = {path: True}
    query = path.find("?") if "?" in path else len(path)
    ends = [end for end, char in enumerate(path) if char in "/?&;"]
    for end in [*ends[:MAX_URL_PREFIXES], query]:
        prefixes.setdefault(path[:end], end >= query)
        prefixes.setdefault(path[: end + 1], end >= query)
    labels = host[-254:].split(".")
    for start in range(len(labels)):
        parent = ".".join(labels[start:])
        for prefix, is_page in prefixes.items():
            if prefix and (is_page or not start or start >= len(labels) - 8):
                yield page_key(parent + prefix), is_page and not start
