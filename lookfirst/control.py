"""The front's line to the running workers, over their private sockets."""

import asyncio
import contextlib
import itertools
import json
import time
from pathlib import Path
from typing import Any

from engine.lookup import Caller, ResolverUnavailable
from lookfirst import run_dir as run_dirs
from resolver.counters import Counters

REPORT_SECONDS = 2
MAX_REPLY_BYTES = 4 << 20


class _Line:
    """One connection to one worker, opened again whenever it is found closed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._opening = asyncio.Lock()
        self._writer: asyncio.StreamWriter | None = None
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}

    async def ask(self, request: dict[str, object]) -> Any:
        async with self._opening:
            if self._writer is None:
                reader, self._writer = await asyncio.open_unix_connection(self._path, limit=MAX_REPLY_BYTES)
                self._reading = asyncio.create_task(self._read(reader))
        request_id = next(self._ids)
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            self._writer.write(json.dumps(request | {"id": request_id}).encode() + b"\n")
            return await reply
        finally:
            del self._waiting[request_id]

    def close(self) -> None:
        if self._writer is not None:
            self._reading.cancel()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            with contextlib.suppress(OSError, ValueError):
                async for line in reader:
                    message = json.loads(line)
                    reply = self._waiting.get(message["id"])
                    if reply is not None and not reply.done():
                        reply.set_result(message["result"])
        finally:
            if self._writer is not None:
                self._writer.close()
            self._writer = None
            for reply in self._waiting.values():
                if not reply.done():
                    reply.set_exception(ConnectionResetError("the worker went away"))


def _added(left: Any, right: Any) -> Any:
    if isinstance(left, dict):
        shared = {key: _added(left[key], right[key]) for key in left.keys() & right.keys() if key != "bounds"}
        return left | right | shared
    if isinstance(left, list):
        return [a + b for a, b in zip(left, right, strict=True)]
    return left + right


def _merged_upstreams(reports: list[Any]) -> list[dict[str, Any]]:
    merged: dict[str, dict[str, Any]] = {}
    for row in (row for report in reports for row in report["upstreams"]):
        first = merged.setdefault(row["server"], row)
        if first is not row:
            sums = {key: first[key] + row[key] for key in ("queries", "failures")}
            merged[row["server"]] = (row if first["healthy"] and row["queries"] else first) | sums
    return list(merged.values())


class Control:
    def __init__(self, run_dir: Path) -> None:
        self._run_dir = run_dir
        self._lines: dict[Path, _Line] = {}
        # By process, so that totals do not fall when a worker is replaced.
        self._totals: dict[int, Any] = {}

    @classmethod
    def for_state(cls, state_dir: Path) -> "Control | None":
        run_dir = run_dirs.find(state_dir)
        return None if run_dir is None else cls(run_dir)

    async def query(self, packet: bytes, caller: Caller, past_ads: bool) -> bytes:
        request: dict[str, object] = {
            "op": "query",
            "packet": packet.hex(),
            "group": caller.group,
            "trusted": caller.trusted,
            "past_ads": past_ads,
        }
        for look_again in (False, True):
            for line in self._find_lines() if look_again else list(self._lines.values()):
                with contextlib.suppress(OSError):
                    return bytes.fromhex(await line.ask(request))
        raise ResolverUnavailable("no DNS worker is running")

    async def counters(self) -> dict[str, Any]:
        reports = await self._ask_all({"op": "report"})
        self._totals |= {report["pid"]: report["totals"] for report in reports}
        cache = {"entries": 0, "bytes": 0, "evictions": 0, "prefetches": 0}
        summed: dict[str, Any] = Counters().as_json() | {"cache": cache, "connections": 0, "workers": 0}
        for part in (*self._totals.values(), *(report["levels"] for report in reports)):
            summed = _added(summed, part)
        problems = [problem for report in reports for problem in report["problems"]]
        return summed | {
            "upstreams": _merged_upstreams(reports),
            "problems": list(dict.fromkeys(problems)) if reports else ["No DNS worker is running."],
        }

    async def ready(self) -> bool:
        return any(not report["draining"] for report in await self._ask_all({"op": "report"}))

    async def watch(self, seconds: float) -> None:
        await self._ask_all({"op": "watch", "seconds": seconds})

    async def recent_queries(self) -> list[dict[str, Any]]:
        """Oldest first."""
        rows = [row for rows in await self._ask_all({"op": "recent"}) for row in rows]
        return sorted(rows, key=lambda row: row["time"])

    async def refresh_feeds(self, wait_seconds: float = 0) -> bool:
        """Ask for a refresh. Returns whether it ended, and reached the workers, in that time."""
        request, under_way = (
            run_dirs.refresh_request(self._run_dir),
            run_dirs.refresh_under_way(self._run_dir),
        )
        request.touch()
        deadline = time.monotonic() + wait_seconds
        while request.exists() or under_way.exists():
            if time.monotonic() >= deadline:
                return False
            await asyncio.sleep(0.05)
        return True

    def close(self) -> None:
        for line in self._lines.values():
            line.close()

    def _find_lines(self) -> list[_Line]:
        paths = sorted(self._run_dir.glob(run_dirs.worker_socket(self._run_dir, "*").name))
        self._lines = {path: self._lines.get(path) or _Line(path) for path in paths}
        return list(self._lines.values())

    async def _ask_all(self, request: dict[str, object]) -> list[Any]:
        asked = (asyncio.wait_for(line.ask(request), REPORT_SECONDS) for line in self._find_lines())
        results = await asyncio.gather(*asked, return_exceptions=True)
        return [result for result in results if not isinstance(result, BaseException)]
