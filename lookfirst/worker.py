"""One DNS worker. It reads only the snapshot and the index, and follows the supervisor's signals."""

import asyncio
import contextlib
import gc
import json
import os
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvloop

from feeds import faults
from feeds.errors import UserError
from feeds.log import say
from feeds.names import to_wire
from lookfirst import snapshot
from lookfirst.assembly import resolver_for, rules_for
from lookfirst.children import wake_promptly
from lookfirst.lists import saved_policy
from lookfirst.ports import endpoints
from lookfirst.run_dir import worker_socket
from lookfirst.settings import Settings
from resolver.answer import MAX_SECONDS
from resolver.listeners import streams
from resolver.listeners.endpoints import bind
from resolver.listeners.udp import UdpListener
from resolver.policy.rules import Rules
from resolver.service import Service
from resolver.wire import codes

# A load balancer's health check. The name stops existing when we begin to drain.
READY_RECORD = (to_wire("ready.lookfirst.test"), codes.A, 0, b"\x7f\0\0\1")
FINISH_SECONDS = 3.0
CLOCK_JUMP_SECONDS = 60
# Young collections stay short. A full one walks the whole cache, so it is made rare.
COLLECTION_THRESHOLDS = (1000, 1, 200)


def main(run_dir: Path, number: int, secret: bytes, on_ready: Callable[[], object]) -> None:
    # A reload that is asked for while we start waits until we can hear it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    wake_promptly()
    uvloop.run(Worker(run_dir, number, secret).run(on_ready))


def _resolution(settings: Settings) -> object:
    return settings.upstream, settings.dnssec, settings.forward, settings.local.special_zones


class Worker:
    def __init__(self, run_dir: Path, number: int, secret: bytes) -> None:
        self._run_dir = run_dir
        self._number = number
        self._draining = False
        self._reload_wanted = asyncio.Event()
        self._said: set[str] = set()
        self._settings, rules = self._read_snapshot()
        self._resolver = resolver_for(self._settings)
        self._service = Service(self._resolver, rules, self._settings.cache, secret)

    async def run(self, on_ready: Callable[[], object]) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: faults.report(context.get("exception") or Exception()))
        stop: asyncio.Queue[int] = asyncio.Queue()
        loop.add_signal_handler(signal.SIGHUP, self._reload_wanted.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
        for number in (signal.SIGTERM, signal.SIGUSR2):
            loop.add_signal_handler(number, stop.put_nowait, number)
        listen = self._settings.listen
        self._streams = await streams.start(self._service, listen)
        udp = [
            UdpListener(self._service, bind(*endpoint, shared=True))
            for endpoint, key in endpoints(listen).items()
            if key == "listen.dns" and endpoint.kind == socket.SOCK_DGRAM
        ]
        await self._open_control_socket()
        self._upkeep = loop.create_task(self._resolver.maintain())
        reloads = loop.create_task(self._follow_reloads(on_ready))
        self._tick()
        gc.freeze()
        gc.set_threshold(*COLLECTION_THRESHOLDS)
        on_ready()

        # SIGUSR2 means that other workers have taken over, so the node as a whole stays ready.
        if await stop.get() == signal.SIGTERM and listen.drain_seconds:
            self._draining = True
            self._reload_wanted.set()
            await asyncio.sleep(listen.drain_seconds)
        reloads.cancel()
        await asyncio.gather(self._streams.drain(FINISH_SECONDS), self._finish_queries())
        for listener in udp:
            listener.close()

    async def _finish_queries(self) -> None:
        deadline = asyncio.get_running_loop().time() + FINISH_SECONDS
        while self._service.flights.waiting and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(0.01)

    def _tick(self) -> None:
        asyncio.get_running_loop().call_later(self._service.tick() + 0.001, self._tick)
        if self._number == 0:
            if abs(jump := self._service.clock_jump) > CLOCK_JUMP_SECONDS:
                say(f"the clock jumped by {jump:+,.0f} s, or the machine slept; cached answers allow for it")
            problems = set(self._problems())
            for problem in sorted(problems - self._said):
                say(problem)
            self._said = problems

    def _problems(self) -> list[str]:
        found: Any = self._resolver.health()["problems"]
        return [*self._service.rules.policy.problems, *found]

    def _read_snapshot(self) -> tuple[Settings, Rules]:
        settings, records = snapshot.read_with_records(self._run_dir)
        policy = saved_policy(settings)
        return settings, rules_for(settings, policy, records if self._draining else [*records, READY_RECORD])

    async def _follow_reloads(self, on_ready: Callable[[], object]) -> None:
        while True:
            await self._reload_wanted.wait()
            self._reload_wanted.clear()
            try:
                self._apply(*await asyncio.to_thread(self._read_snapshot))
            except (UserError, OSError, ValueError) as error:
                say(f"{error}; the old settings and lists stay in force")
            on_ready()

    def _apply(self, settings: Settings, rules: Rules) -> None:
        # We still have a deleted index mapped. The rebuilt one will bring another reload.
        if lost := rules.policy.lost_since(self._service.rules.policy):
            raise UserError(f"the saved index has lost {', '.join(lost)}")
        loop = asyncio.get_running_loop()
        if _resolution(settings) != _resolution(self._settings):
            old, self._resolver = self._resolver, resolver_for(settings)
            self._upkeep.cancel()
            self._upkeep = loop.create_task(self._resolver.maintain())
            loop.call_later(MAX_SECONDS, old.close)
        self._service.reconfigure(self._resolver, rules, settings.cache)
        self._settings = settings

    async def _open_control_socket(self) -> None:
        # Renamed into place, so that a successor takes over the path with no gap.
        fresh = self._run_dir / f"{os.getpid()}.new"
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(fresh))
        self._control = await asyncio.start_unix_server(self._converse, sock=listener)
        fresh.replace(worker_socket(self._run_dir, self._number))

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One JSON request a line. Replies carry the request's `id` and may come in any order."""

        def replier(request_id: int) -> Callable[[object], None]:
            def reply(result: object) -> None:
                if not writer.is_closing():
                    writer.write(json.dumps({"id": request_id, "result": result}).encode() + b"\n")

            return reply

        # Cancelled at exit, which Python 3.11's stream server would report as an error.
        with contextlib.suppress(ConnectionError, asyncio.CancelledError), contextlib.closing(writer):
            async for line in reader:
                request = json.loads(line)
                self._handle(request, replier(request["id"]))
                await writer.drain()

    def _handle(self, request: dict[str, Any], reply: Callable[[object], None]) -> None:
        service = self._service
        if request["op"] == "query":
            packet = bytes.fromhex(request["packet"])
            client = service.tool_client(
                request["group"], trusted=request["trusted"], past_ads=request["past_ads"]
            )
            answer = service.answer_now(packet, client)
            if answer is None:
                service.answer_later(packet, client, lambda answer: reply(answer.hex()))
            else:
                reply(answer.hex())
        elif request["op"] == "watch":
            service.watch_for(request["seconds"])
            reply(None)
        elif request["op"] == "recent":
            reply(service.watch.rows())
        else:
            reply(self._report())

    def _report(self) -> dict[str, object]:
        service = self._service
        events = {"evictions": service.cache.evictions, "prefetches": service.flights.prefetches}
        return {
            "pid": os.getpid(),
            "totals": service.counters.as_json() | {"cache": events},
            "levels": {
                "cache": {"entries": len(service.cache.entries), "bytes": service.cache.size},
                "connections": self._streams.connections,
                "workers": 1,
            },
            "upstreams": self._resolver.health()["upstreams"],
            "problems": self._problems(),
            "draining": self._draining,
        }
