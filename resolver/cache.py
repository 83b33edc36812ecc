"""Answers by name, type and CD bit, bounded in bytes. The least recently used go first."""

from itertools import islice
from typing import Final

from resolver import counters
from resolver.answer import Answer
from resolver.errors import ResolveError
from resolver.wire import codes
from resolver.wire.message import RRset
from resolver.wire.reply import Body, render

# RFC 9520 3.2 asks for at least one second. Short, so that we recover as soon as the upstream does.
FAILURE_SECONDS: Final = 3
STALE_TTL: Final = 30  # RFC 8767 4

# What CPython spends beside the bytes themselves; tests/resolver/test_cache.py holds them to the truth.
_ENTRY_BYTES: Final = 900
_RRSET_BYTES: Final = 330
_RECORD_BYTES: Final = 130
# The bytes stand once in the answer and once in each of the two bodies.
_COPIES: Final = 3
_EVICTED_AT_ONCE: Final = 64


class Entry:
    """An answer, a stale answer standing in for one, or a failure."""

    __slots__ = (
        "answer", "cleared", "expires", "name", "outcome", "plain", "refreshing", "second", "signed", "size",
        "stored", "usable_until",
    )  # fmt: skip

    def __init__(self, name: bytes, answer: Answer, now: int, outcome: int = counters.CACHED) -> None:
        self.name = name
        self.answer = answer
        self.outcome = outcome
        self.stored = now
        self.second = now  # When the bodies' TTLs were last right.
        self.cleared = 0  # A bit for each view whose policy has passed this answer.
        self.refreshing = outcome != counters.CACHED
        self.plain: Body | None = None
        self.signed: Body | None = None
        size = _ENTRY_BYTES + 2 * len(name) + 4 * len(answer.ede_text)
        ttl = -1
        for rrset in answer.records + answer.authority:
            ttl = rrset.ttl if ttl < 0 or rrset.ttl < ttl else ttl
            size += _RRSET_BYTES
            for rdata in rrset.rdatas + rrset.signatures:
                size += _RECORD_BYTES + _COPIES * (len(rdata) + len(rrset.name))
        self.size = size
        self.expires = now + (max(ttl, 0) if outcome == counters.CACHED else FAILURE_SECONDS)
        self.usable_until = self.expires

    def body(self, dnssec_ok: bool) -> Body:
        body = self.signed if dnssec_ok else self.plain
        if body is None:
            answer = self.answer
            flags = codes.AD if answer.secure else 0
            body = render(
                self.name, answer.rcode, answer.records, answer.authority, flags, dnssec_ok, answer.ede,
                answer.ede_text,
            )  # fmt: skip
            if self.second > self.stored:
                body.count_down(self.second - self.stored)
            if dnssec_ok:
                self.signed = body
            else:
                self.plain = body
        return body

    def age(self, now: int) -> None:
        if self.plain is not None:
            self.plain.count_down(now - self.second)
        if self.signed is not None:
            self.signed.count_down(now - self.second)
        self.second = now

    def wants_prefetch(self) -> bool:
        """Whether it is being used in the last tenth of its life."""
        return not self.refreshing and (self.expires - self.second) * 10 <= self.expires - self.stored

    def as_stale(self, now: int) -> "Entry":
        """Never secure: its signatures may have expired since."""
        old = self.answer
        ede = codes.EDE_STALE_NXDOMAIN if old.rcode == codes.NXDOMAIN else codes.EDE_STALE
        records = [with_ttl(rrset, STALE_TTL) for rrset in old.records]
        authority = [with_ttl(rrset, STALE_TTL) for rrset in old.authority]
        entry = Entry(self.name, Answer(old.rcode, records, authority, False, ede), now, counters.STALE)
        entry.usable_until = self.usable_until
        return entry


def with_ttl(rrset: RRset, ttl: int) -> RRset:
    return RRset(rrset.name, rrset.rtype, ttl, rrset.rdatas, rrset.signatures)


def failure(name: bytes, error: ResolveError, now: int) -> Entry:
    return Entry(name, Answer(codes.SERVFAIL, [], [], False, error.ede, error.text), now, counters.FAILED)


class Cache:
    def __init__(self, max_bytes: int) -> None:
        self.entries: dict[bytes, Entry] = {}
        self.max_bytes = max_bytes
        self.size = 0
        self.evictions = 0

    def store(self, key: bytes, entry: Entry) -> None:
        old = self.entries.pop(key, None)
        if old is not None:
            self.size -= old.size
        if entry.expires > entry.stored:
            self.entries[key] = entry
            self.size += entry.size
            self.trim()

    def touch(self, key: bytes) -> None:
        self.entries[key] = self.entries.pop(key)

    def trim(self) -> None:
        while self.size > self.max_bytes:
            # In batches, because finding a dict's first key means skipping every slot emptied so far.
            batch = min(_EVICTED_AT_ONCE, len(self.entries) // 16 + 1)
            for key in list(islice(self.entries, batch)):
                self.size -= self.entries.pop(key).size
            self.evictions += batch

    def forget_policy(self) -> None:
        for entry in self.entries.values():
            entry.cleared = 0

    def clear(self) -> None:
        self.entries.clear()
        self.size = 0
