"""Latency at half load beside Unbound, and of cached answers while lookfirst does its heavy work."""

import itertools
import json
import lzma
import os
import signal
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext

import dns.message

from bench.dns import load, servers, work
from bench.dns.world import LISTS, cached_names
from tests.hierarchy.programs import free_port, is_free
from tests.node import wait_until

KEY = "a-key-for-this-benchmark"
PAGES = 100
PROBE_SECONDS = 5
PROBE_ROUNDS = 3


def _percentiles(seconds):
    cuts = statistics.quantiles(seconds, n=100)
    return cuts[49] * 1e6, cuts[98] * 1e6


def at_half_load(world):
    with servers.lookfirst(world) as ours, servers.unbound(world) as theirs:
        peaks = {}
        for server in (ours, theirs):
            work.warm(world, server)
            peaks[server.name] = [work.mix(world, server, number).per_second for number in (10, 11)][-1]
        rate = int(min(peaks.values()) / 2)
        print(
            f"| Realistic mix | Peak a second | p50 at {rate:,} a second, us | p99, us |\n|---|---|---|---|"
        )
        rounds = {ours.name: [], theirs.name: []}
        for number, server in itertools.product((12, 13, 14), (ours, theirs)):
            rounds[server.name].append(
                _percentiles(work.mix(world, server, number, per_second=rate).latencies)
            )
    tails = {}
    for name, taken in rounds.items():
        p50, tails[name] = map(statistics.median, zip(*taken, strict=True))
        print(f"| {name} | {peaks[name]:,.0f} | {p50:.0f} | {tails[name]:.0f} |", flush=True)
    return {"Realistic mix, p99 latency (vs Unbound)": tails[theirs.name] / tails[ours.name]}


def _probe(server):
    """One query at a time, 1,000 a second, at real-time priority so that only the server can be late."""
    queries = itertools.cycle([dns.message.make_query(name, "A").to_wire() for name in cached_names()])
    taken = []
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(2)
        client.connect(("127.0.0.1", server.port))
        end = time.monotonic() + PROBE_SECONDS
        while time.monotonic() < end:
            started = time.perf_counter()
            client.send(next(queries))
            client.recv(512)
            taken.append(time.perf_counter() - started)
            time.sleep(0.001)
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return _percentiles(taken)


@contextmanager
def _compiling(world, server):
    log = world.folder / f"{server.name}.log"
    reloads = log.read_text().count("reloaded")
    with (world.folder / "list.txt").open("a") as file:
        file.write(f"added-{time.time_ns()}.example\n")
    server.process.send_signal(signal.SIGHUP)
    yield
    wait_until(lambda: log.read_text().count("reloaded") > reloads, 300)


@contextmanager
def _converting(world, server):
    site, port = world.folder / "site", free_port()
    site.mkdir(exist_ok=True)
    with lzma.open(LISTS.parent / "pages/wcxb-dev.jsonl.xz", "rt") as rows:
        for number, row in enumerate(itertools.islice(rows, PAGES)):
            (site / f"{number}.html").write_text(json.loads(row)["html"], errors="replace")
    calls = []
    for number in range(30 * PAGES):
        params = {
            "name": "web_fetch",
            "arguments": {"url": f"http://127.0.0.1:{port}/{number % PAGES}.html?n={number}"},
        }
        body = json.dumps(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
        headers = f'header = "Authorization: Bearer {KEY}"\nheader = "Content-Type: application/json"'
        calls.append(
            f'url = "http://127.0.0.1:{server.web_port}/mcp"\nnoproxy = "*"\n{headers}\ndata = {body}\n'
        )
    (world.folder / "calls").write_text("next\n".join(calls))
    output = world.folder / "converted"
    # The site and the agent stand for other machines, so they take only time that nothing else wants.
    elsewhere = ["chrt", "--idle", "0"]
    pages = [*elsewhere, sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", site, str(port)]
    with (
        output.open("w") as results,
        subprocess.Popen(pages, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as web,
    ):
        wait_until(lambda: not is_free("127.0.0.1", port))
        with subprocess.Popen(
            [*elsewhere, "curl", "-sN", "-K", world.folder / "calls"], stdout=results
        ) as agent:
            try:
                wait_until(lambda: "totalChars" in output.read_text(errors="replace"))
                yield
            finally:
                agent.terminate()
                web.terminate()


def under_heavy_work(world):
    more = f'[web]\nallow_networks = ["127.0.0.1/32"]\n[auth]\nowner_key = "{KEY}"'
    cores = (load.SERVER_CORE, load.LOAD_CORE)
    with servers.lookfirst(world, web=True, more=more, cores=cores) as server:
        work.warm(world, server)
        wait_until(lambda: not is_free("127.0.0.1", server.web_port))
        time.sleep(2)
        states = {"idle": lambda *_: nullcontext(), "compiling": _compiling, "converting pages": _converting}
        rounds = {state: [] for state in states}
        for _, (state, busy) in itertools.product(range(PROBE_ROUNDS), states.items()):
            with busy(world, server):
                rounds[state].append(_probe(server))
    print("| Cached answers while | p50, us | p99, us |\n|---|---|---|")
    for state, taken in rounds.items():
        p50, p99 = map(statistics.median, zip(*taken, strict=True))
        print(f"| {state} | {p50:.0f} | {p99:.0f} |", flush=True)
