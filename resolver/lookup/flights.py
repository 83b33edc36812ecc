"""Merges identical sub-queries that are in flight."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from resolver.errors import BudgetSpent, ResolveError

K = TypeVar("K")
V = TypeVar("V")


class Flights(Generic[K, V]):
    """The first caller does the job, with no task of its own, and later ones share the outcome.

    If that caller is cancelled or spends its budget, a waiting one takes the job over.
    """

    def __init__(self) -> None:
        self._waiting: dict[K, list[asyncio.Future[V | ResolveError | None]]] = {}

    async def run(self, key: K, job: Callable[[], Awaitable[V]]) -> V:
        outcome: V | ResolveError | None = None
        while key in self._waiting:
            future: asyncio.Future[V | ResolveError | None] = asyncio.get_running_loop().create_future()
            self._waiting[key].append(future)
            outcome = await future
            if isinstance(outcome, ResolveError):
                raise type(outcome)(outcome.ede, outcome.text)
            if outcome is not None:
                return outcome
        self._waiting[key] = []
        try:
            result = outcome = await job()
            return result
        except ResolveError as error:
            if not isinstance(error, BudgetSpent):
                outcome = error
            raise
        finally:
            for waiter in self._waiting.pop(key):
                if not waiter.done():
                    waiter.set_result(outcome)
