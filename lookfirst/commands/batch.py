"""Runs one engine tool over many items, several at a time, and prints the results in input order."""

import asyncio
from argparse import Namespace
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from engine.context import Engine
from feeds.errors import UserError
from lookfirst.commands.common import Result, emit, emit_error, items, settings_for
from lookfirst.wiring import open_engine

ITEMS_AT_ONCE = 64


def run_tool(
    args: Namespace,
    values: Iterable[str],
    call: Callable[[Engine, str], Awaitable[Result]],
    describe: Callable[[Any], str],
    is_best: Callable[[Any], bool],
) -> int:
    """Return the exit status: 2 if an item failed, else 1 if a result was not the best."""
    settings = settings_for(args)
    # Read before any check starts: waiting for a slow pipe later would run down their time limits.
    waiting = deque(items(values))

    async def report(item: str, outcome: Awaitable[Result]) -> int:
        try:
            result = await outcome
        except UserError as error:
            emit_error(args, item, error)
            return 2
        emit(args, result, describe)
        return 0 if is_best(result) else 1

    async def run_all() -> int:
        status = 0
        running: deque[tuple[str, Awaitable[Result]]] = deque()
        async with open_engine(settings, offline=args.offline) as engine:
            while waiting or running:
                while waiting and len(running) < ITEMS_AT_ONCE:
                    item = waiting.popleft()
                    running.append((item, asyncio.ensure_future(call(engine, item))))
                status = max(status, await report(*running.popleft()))
        return status

    return asyncio.run(run_all())
