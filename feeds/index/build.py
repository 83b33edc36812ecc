"""Builds one segment of the index: the rules of several feeds in a single hash table.

A segment holds the keys' 64-bit hashes in rising order, with gaps so that each lies at or just after the
slot that its value points to (an ordered hash table); then each slot's bundle number; then JSON that
says which rules each bundle holds; then the length of that JSON.
"""

import json
from array import array
from collections.abc import Iterable, Iterator
from typing import Final

from xxhash import xxh3_64_intdigest

from feeds.formats.rules import ADDRESS, Form, Rule
from feeds.index.keys import rule_key

SLOTS_PER_KEY: Final = 1.2
EMPTY: Final = 2**64 - 1
# Sorting one part at a time keeps Python's integers for only a 256th of the keys in memory.
_PART_BITS: Final = 8


class SegmentBuilder:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._hashes = [array("Q") for _ in range(1 << _PART_BITS)]
        self._entry_numbers = [array("I") for _ in range(1 << _PART_BITS)]
        self._entries: list[tuple[str, Form]] = []
        self._floating: list[int] = []
        self._network_sizes: set[tuple[int, int]] = set()
        self._has_top_level = False

    def add(self, feed_id: str, rules: Iterable[Rule]) -> None:
        numbers: dict[Form, int] = {}
        for target, form in rules:
            number = numbers.get(form)
            if number is None:
                number = numbers[form] = len(self._entries)
                self._entries.append((feed_id, form))
                if not target:
                    self._floating.append(number)
            if not target:
                continue
            key = rule_key(target, form.scope)
            if form.scope == ADDRESS:
                self._network_sizes.add((len(key) - 2, key[1]))
            elif "." not in target:
                self._has_top_level = True
            digest = xxh3_64_intdigest(key, self._seed)
            part = digest >> (64 - _PART_BITS)
            self._hashes[part].append(digest)
            self._entry_numbers[part].append(number)

    def pieces(self) -> Iterator[bytes]:
        """The segment's bytes. This uses the builder up."""
        home_slots = int(sum(map(len, self._hashes)) * SLOTS_PER_KEY) + 8
        slot_width = 2**64 // home_slots + 1
        bundles: dict[tuple[int, ...], int] = {(): 0}
        bundle_of_slot = array("I")
        while self._hashes:
            listed: dict[int, tuple[int, ...]] = {}
            for digest, number in zip(self._hashes.pop(0), self._entry_numbers.pop(0), strict=True):
                if number not in (numbers := listed.get(digest, ())):
                    listed[digest] = (*numbers, number)
            slots = array("Q")
            for digest in sorted(listed):
                # A gap holds the highest value, which ends any search that reaches it.
                for _ in range(digest // slot_width - len(bundle_of_slot)):
                    slots.append(EMPTY)
                    bundle_of_slot.append(0)
                slots.append(digest)
                bundle_of_slot.append(bundles.setdefault(listed[digest], len(bundles)))
            yield slots.tobytes()
        padding = max(0, home_slots - len(bundle_of_slot)) + 1
        bundle_of_slot.extend([0] * padding)
        yield array("Q", [EMPTY] * padding).tobytes()
        bundle_type = "B" if len(bundles) <= 1 << 8 else "H" if len(bundles) <= 1 << 16 else "I"
        yield array(bundle_type, bundle_of_slot).tobytes()
        contents = {
            "seed": self._seed,
            "slots": len(bundle_of_slot),
            "slot_width": slot_width,
            "bundle_type": bundle_type,
            "bundles": list(bundles),
            "entries": self._entries,
            "floating": self._floating,
            "network_sizes": sorted(self._network_sizes),
            "has_top_level": self._has_top_level,
        }
        described = json.dumps(contents, separators=(",", ":")).encode()
        yield described + len(described).to_bytes(8)
