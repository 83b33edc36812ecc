"""The ways in which resolving a question fails."""

from resolver.wire.codes import EDE_OTHER


class ResolveError(Exception):
    """Ends in SERVFAIL with this Extended DNS Error. The text goes to the client alone, never to a log."""

    def __init__(self, ede: int, text: str) -> None:
        super().__init__(text)
        self.ede = ede
        self.text = text


class Bogus(ResolveError):
    """Validation failed. Unlike other failures, it is never covered up with a stale answer."""


class BudgetSpent(ResolveError):
    def __init__(self, what: str) -> None:
        super().__init__(EDE_OTHER, f"the query needed too many {what}")


class BrokenChain(Bogus):
    """The fault lies in the keys above the data, so fetching the data again cannot mend it."""
