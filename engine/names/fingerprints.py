"""Sets of strings kept as sorted hashes: small on disk, and exact enough that none can be forged into."""

import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b

from engine.names.parts import DATA


def _fingerprint(text: str, size: int) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=size).digest(), "little")


class Fingerprints:
    def __init__(self, data: bytes, size: int) -> None:
        self._size = size
        self._sorted = array({4: "I", 8: "Q"}[size], data)
        if sys.byteorder == "big":
            self._sorted.byteswap()

    def __contains__(self, text: str) -> bool:
        wanted = _fingerprint(text, self._size)
        index = bisect_left(self._sorted, wanted)
        return index < len(self._sorted) and self._sorted[index] == wanted


def pack(texts: Iterable[str], size: int) -> bytes:
    return b"".join(
        value.to_bytes(size, "little") for value in sorted({_fingerprint(text, size) for text in texts})
    )


WORDS_FILE, WORD_BYTES = DATA / "words.bin", 4
# Eight bytes, because whoever finds a colliding subdomain of their own would borrow a site's popularity.
POPULAR_FILE, POPULAR_BYTES = DATA / "popular.bin", 8


@cache
def _words() -> Fingerprints:
    return Fingerprints(WORDS_FILE.read_bytes(), WORD_BYTES)


@cache
def _popular() -> Fingerprints:
    return Fingerprints(POPULAR_FILE.read_bytes(), POPULAR_BYTES)


def is_ordinary_word(text: str) -> bool:
    """Whether several unrelated, ordinary sites use this word in their names."""
    return text in _words()


def is_popular(host: str) -> bool:
    """Whether this very host is much visited. It says nothing of the host's subdomains or neighbours."""
    return host.removeprefix("www.") in _popular()
