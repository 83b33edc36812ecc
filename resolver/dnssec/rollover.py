"""Follows the root's key changes (RFC 5011), and saves what it learns in the state folder."""

import hashlib
import json
from pathlib import Path
from typing import Final

from resolver.dnssec.keys import ENTRY_POINT, REVOKED, Key, key_ring, read_keys
from resolver.dnssec.signatures import Verifier
from resolver.errors import Bogus
from resolver.lookup.work import Work
from resolver.wire.message import RRset
from resolver.wire.names import ROOT

FILE_NAME: Final = "root-anchors.json"
HOLD_DOWN_SECONDS: Final = 30 * 86_400  # RFC 5011 2.4.1


class Rollover:
    """Keys are held as DS data. All workers share the file, so each reads it before it decides."""

    def __init__(self, configured: set[bytes], state_dir: Path | None) -> None:
        self.problem = ""
        # What was learned from other anchors than these says nothing about these.
        self._origin = hashlib.sha256(b"".join(sorted(configured))).hexdigest()
        self._path = None if state_dir is None else state_dir / FILE_NAME
        self._valid = set(configured)
        self._revoked: set[bytes] = set()
        self._pending: dict[bytes, float] = {}
        self._saved: str | None = None
        self._load()

    def trusted(self) -> set[bytes]:
        self._load()
        return self._valid

    def note_revocations(self, dnskeys: RRset, verifier: Verifier, work: Work) -> None:
        """A key revokes itself, whether or not the rest of the set can be trusted (RFC 5011 2.1)."""
        for key in read_keys(dnskeys.rdatas):
            if not key.flags & REVOKED:
                continue
            former = Key((key.flags ^ REVOKED).to_bytes(2, "big") + key.rdata[2:])
            anchors = {ds for ds in self._valid.union(self._pending) if former.is_among(ROOT, (ds,))}
            if anchors:
                try:
                    verifier.verify(dnskeys, ROOT, key_ring([key]), work)
                except Bogus:
                    continue
                self._valid -= anchors
                self._pending.pop(former.ds(ROOT), None)
                self._revoked.add(former.ds(ROOT))
                self._save()

    def note_keys(self, keys: list[Key], now: float) -> None:
        """Take in a validated key set. A new key must stay in it for the whole hold-down time."""
        pending: dict[bytes, float] = {}
        for key in keys:
            ds = key.ds(ROOT)
            is_new = ds not in self._revoked and not key.is_among(ROOT, self._valid)
            if is_new and key.may_sign() and key.flags & ENTRY_POINT:
                first_seen = self._pending.get(ds, now)
                if now - first_seen >= HOLD_DOWN_SECONDS:
                    self._valid.add(ds)
                else:
                    pending[ds] = first_seen
        self._pending = pending
        self._save()

    def _load(self) -> None:
        if self._path is None:
            return
        try:
            text = self._path.read_text()
            if text == self._saved:
                return
            state = json.loads(text)
            if state["origin"] == self._origin:
                self._valid, self._revoked, self._pending = (
                    {bytes.fromhex(ds) for ds in state["valid"]},
                    {bytes.fromhex(ds) for ds in state["revoked"]},
                    {bytes.fromhex(ds): float(since) for ds, since in state["pending"].items()},
                )
                self._saved = text
                self.problem = ""
        except FileNotFoundError:
            self._saved = None
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            self._saved = None
            self.problem = f"{FILE_NAME} in the state folder cannot be read; it will be written anew."

    def _save(self) -> None:
        state = {
            "origin": self._origin,
            "valid": sorted(ds.hex() for ds in self._valid),
            "revoked": sorted(ds.hex() for ds in self._revoked),
            "pending": {ds.hex(): since for ds, since in sorted(self._pending.items())},
        }
        text = json.dumps(state, indent=2) + "\n"
        if self._path is None or text == self._saved:
            return
        from feeds.store import write_atomically

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, text.encode())
        except OSError as error:
            self.problem = f"{FILE_NAME} cannot be saved in the state folder: {error.strerror}."
        else:
            self._saved = text
            self.problem = ""
