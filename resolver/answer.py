"""What resolving a question yields, and what it may cost."""

from typing import Final, Protocol

from resolver.errors import BudgetSpent
from resolver.wire.message import RRset

MAX_QUERIES: Final = 200
MAX_SIGNATURE_CHECKS: Final = 64
MAX_SECONDS: Final = 10.0


class Clock(Protocol):
    """The `time` module is one."""

    def monotonic(self) -> float: ...

    def time(self) -> float: ...


class Budget:
    """All the work that one client query may cause. Sub-queries share it and nothing resets it."""

    __slots__ = ("deadline", "queries", "signature_checks")

    def __init__(self, now: float) -> None:
        self.deadline = now + MAX_SECONDS
        self.queries = MAX_QUERIES
        self.signature_checks = MAX_SIGNATURE_CHECKS

    def spend_query(self, now: float) -> None:
        self.queries -= 1
        if self.queries < 0:
            raise BudgetSpent("outgoing queries")
        if now >= self.deadline:
            raise BudgetSpent("seconds")

    def spend_signature_check(self) -> None:
        self.signature_checks -= 1
        if self.signature_checks < 0:
            raise BudgetSpent("signature checks")


class Answer:
    """A scrubbed answer with its alias chain in order and its TTLs capped.

    `authority` holds only what a client needs: the SOA of a negative answer, and NSEC or NSEC3 proofs.
    """

    __slots__ = ("authority", "ede", "ede_text", "rcode", "records", "secure")

    def __init__(
        self,
        rcode: int,
        records: list[RRset],
        authority: list[RRset],
        secure: bool = False,
        ede: int = -1,
        ede_text: str = "",
    ) -> None:
        self.rcode = rcode
        self.records = records
        self.authority = authority
        self.secure = secure
        self.ede = ede
        self.ede_text = ede_text
