"""Child processes for heavy work on untrusted input.

A thread would hold the interpreter lock against other calls, and could be neither stopped at a deadline
nor survive a crash in a native parser. `ProcessPoolExecutor` cannot stop one task without failing the rest.
"""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from engine.web.child import HEADER, frame
from feeds.errors import UserError

MAX_WORKERS = 4
IDLE_SECONDS = 120

Result = TypeVar("Result")


class WorkFailed(UserError):
    """The work ran out of time or memory, or its process died."""


class Workers:
    """Starts processes as they are needed, and ends those left idle so that their memory goes back."""

    def __init__(self, engine: object = None) -> None:
        self._slots = asyncio.Semaphore(MAX_WORKERS)
        self._idle: dict[Process, asyncio.TimerHandle] = {}
        self._exits: dict[Process, asyncio.Task[int]] = {}

    async def run(self, function: Callable[..., Result], *args: object, seconds: float) -> Result:
        """Call a module-level function in a child. `seconds` includes the wait for a free one."""
        try:
            async with asyncio.timeout(seconds), self._slots:
                returned, value = await self._call(frame((function, args)))
        except TimeoutError:
            raise WorkFailed(f"the content could not be processed within {seconds:g} seconds") from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise WorkFailed("the content crashed its parser, or needed too much memory") from None
        if not returned:
            raise cast(Exception, value)
        return cast(Result, value)

    async def aclose(self) -> None:
        exits = list(self._exits.values())
        for process in list(self._exits):
            self._end(process)
        await asyncio.gather(*exits)

    async def _call(self, request: bytes) -> tuple[bool, object]:
        process = await self._take()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            await process.stdin.drain()
            (size,) = HEADER.unpack(await process.stdout.readexactly(HEADER.size))
            outcome: tuple[bool, object] = pickle.loads(await process.stdout.readexactly(size))
        except BaseException:
            self._end(process)
            raise
        self._idle[process] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, process)
        return outcome

    async def _take(self) -> Process:
        while self._idle:
            process, timer = self._idle.popitem()
            timer.cancel()
            if process.returncode is None:
                return process
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        # -P: an agent's working folder may be someone else's repository, so import nothing from it.
        command = (sys.executable, "-P", "-m", "engine.web.child")
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
        )
        self._exits[process] = asyncio.create_task(process.wait())
        self._exits[process].add_done_callback(lambda _: self._exits.pop(process))
        return process

    def _end(self, process: Process) -> None:
        if timer := self._idle.pop(process, None):
            timer.cancel()
        with suppress(ProcessLookupError):
            process.kill()
