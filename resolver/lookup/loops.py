"""Probes that show whether an upstream sends our queries back to us.

A probe asks for the TXT record of a name that only this node's workers recognise. They answer it
themselves, so getting their answer from the upstream proves the loop, whichever worker gave it.
"""

import hashlib
import os
from typing import Final

from resolver.answer import Answer
from resolver.wire.codes import MAX_NAME_BYTES, NOERROR, TXT
from resolver.wire.message import Message, RRset
from resolver.wire.names import parent

_PREFIX: Final = b"\x25loop-"  # The label goes on with a nonce and its tag, 16 hex digits each.
_NONCE_END: Final = len(_PREFIX) + 16
_LABEL_END: Final = _NONCE_END + 16


class LoopProbes:
    def __init__(self, node_identity: bytes) -> None:
        self._key = hashlib.sha256(node_identity).digest()

    def name_below(self, name: bytes) -> bytes:
        nonce = os.urandom(8).hex().encode()
        while _LABEL_END + len(name) > MAX_NAME_BYTES:
            name = parent(name)
        return _PREFIX + nonce + self._tag(nonce) + name

    def answer(self, name: bytes) -> Answer | None:
        """The answer to a probe of ours; None for any other name."""
        if name.startswith(_PREFIX) and name[_NONCE_END:_LABEL_END] == self._tag(
            name[len(_PREFIX) : _NONCE_END]
        ):
            return Answer(NOERROR, [RRset(name, TXT, 0, [self._proof(name)])], [])
        return None

    def came_back(self, name: bytes, message: Message) -> bool:
        return any(self._proof(name) in rrset.rdatas for rrset in message.answer)

    def _proof(self, name: bytes) -> bytes:
        return b"\x10" + self._tag(name)

    def _tag(self, data: bytes) -> bytes:
        return hashlib.blake2s(data, key=self._key, digest_size=8).hexdigest().encode()
