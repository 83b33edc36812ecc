"""What travels with one client query through every sub-query."""

from typing import Final, NamedTuple

from resolver.answer import Budget
from resolver.errors import BudgetSpent

# About 10 ms. The longest reverse name at 50 iterations needs a ninth of it.
MAX_HASH_ROUNDS: Final = 16_384
MAX_SERVER_LOOKUPS: Final = 24


class Event(NamedTuple):
    """One step of a traced look-up."""

    kind: str  # referral, answer or server_failed; secure, insecure or broken
    name: bytes
    detail: str


class Work(Budget):
    __slots__ = ("checks_at_pause", "hash_rounds", "server_lookups", "trace")

    def __init__(self, now: float, trace: list[Event] | None = None) -> None:
        Budget.__init__(self, now)
        self.checks_at_pause = self.signature_checks
        self.hash_rounds = MAX_HASH_ROUNDS
        self.server_lookups = MAX_SERVER_LOOKUPS
        self.trace = trace

    def spend_hash_rounds(self, rounds: int) -> None:
        self.hash_rounds -= rounds
        if self.hash_rounds < 0:
            raise BudgetSpent("NSEC3 hashes")

    def spend_server_lookup(self) -> None:
        self.server_lookups -= 1
        if self.server_lookups < 0:
            raise BudgetSpent("look-ups of name servers")

    def note(self, kind: str, name: bytes, detail: str) -> None:
        if self.trace is not None:
            self.trace.append(Event(kind, name, detail))
