"""`python -m bench.console`: the console's pages and commands on a real node with a million usage rows."""

import argparse
import asyncio
import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx

from mcp_server.settings import DatabaseSettings
from mcp_server.store.database import Database
from mcp_server.store.entries import Rule
from mcp_server.store.keys import KeyStore
from mcp_server.store.rules import RuleStore
from mcp_server.store.running import KeyRing, Outage, UsageRecorder
from mcp_server.store.usage import UsageStore
from tests.console.client import Admin, is_blocked
from tests.console.conftest import ENVIRONMENT, OWNER_KEY, PASSWORD
from tests.console.sample import add_traffic, add_usage
from tests.node import Node, wait_until
from tests.store.servers import MariaDb, Postgres

PAGE_LIMIT_MS = 200
SETTINGS = 'feeds = [{name = "ads", source = "ads.txt"}]'


def cpu_of(pid):
    """A reader of the seconds that a process has spent running, which a busy machine changes little."""
    tasks = Path(f"/proc/{pid}/task")
    return lambda: sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat")) / 1e9


def cpu_of_commands():
    times = os.times()
    return times.children_user + times.children_system


def report(label, work, repeats, cpu=time.process_time):
    """Print a row, and return its slowest run in milliseconds."""
    times, cpu_before = [], cpu()
    for number in range(repeats):
        start = time.perf_counter()
        work(number)
        times.append(1000 * (time.perf_counter() - start))
    cpu_ms = 1000 * (cpu() - cpu_before) / repeats
    print(f"| {label} | {statistics.median(times):.4g} | {max(times):.4g} | {cpu_ms:.3g} |", flush=True)
    return max(times)


def time_key_path(database):
    ring, recorder = KeyRing(database, KeyStore(database), Outage()), UsageRecorder(UsageStore(database))
    with asyncio.Runner() as runner:
        runner.run(ring.refresh())
        report("check a key", lambda _: runner.run(ring.find("lf_unknown")), 500)
    report("record a call", lambda _: recorder.record("key", "resolve"), 500)


def time_node(node, client, busiest):
    admin, slowest = Admin(client, PASSWORD), 0
    front = cpu_of(*node.children("front"))
    admin.submit("/live", minutes="5")
    for number in range(1000):
        node.query(f"n{number}.ads.example")
    client.headers["Authorization"] = f"Bearer {OWNER_KEY}"
    paths = ["", "?range=day", "/keys", f"/keys/{busiest.id}", "/rules", "/why?name=ads.example", "/live"]
    for path in [*paths, "/feeds", "/groups", "/records", "/api/keys", "/api/usage"]:
        label = f"`/admin{path.replace(busiest.id, 'ID')}`"
        slowest = max(
            slowest, report(label, lambda _, at=path: client.get("/admin" + at).raise_for_status(), 15, front)
        )

    def deny(number):
        admin.submit("/rules", action="deny", names=f"form{number}.example")
        wait_until(lambda: is_blocked(node, f"form{number}.example"))

    report("deny in the console, until DNS blocks", deny, 7, front)
    report(
        "`lookfirst deny`",
        lambda n: node.cli("deny", f"cli{n}.example").check_returncode(),
        3,
        cpu_of_commands,
    )
    report(
        "`lookfirst keys create`",
        lambda n: node.cli("keys", "create", f"cli{n}").check_returncode(),
        3,
        cpu_of_commands,
    )
    report("`lookfirst backup`", lambda _: node.cli("backup", "-").check_returncode(), 3, cpu_of_commands)
    return slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgres", "mariadb"], default="sqlite")
    for name, default in (("rows", 1_000_000), ("keys", 100), ("rules", 1000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = {"postgres": Postgres, "mariadb": MariaDb}.get(args.database)
        url = stack.enter_context(server()).new_database() if server else ""
        (folder / "ads.txt").write_text("ads.example\n")
        node = Node(folder, SETTINGS, environment={**ENVIRONMENT, "LOOKFIRST_DATABASE__URL": url})
        print(f"{args.database}: {args.rows:,} usage rows, {args.keys:,} keys, {args.rules:,} rules\n")
        print("| What | Median ms | Slowest ms | CPU ms |\n|---|---|---|---|")
        with Database(DatabaseSettings(url=url), node.state_dir) as database:
            keys = add_usage(database, [f"key {number}" for number in range(args.keys)], args.rows, 90)
            with RuleStore(database, node.state_dir).editing() as entries:
                for number in range(args.rules):
                    entries.put(Rule(name=f"n{number}.example", action="deny"))
            time_key_path(database)
        add_traffic(node.state_dir, ["ads", "trackers", "threats"])
        with node, httpx.Client(base_url=node.web_url, timeout=60) as client:
            slowest = time_node(node, client, keys[0])
    print(f"\nSlowest page: {slowest:.0f} ms (the target is {PAGE_LIMIT_MS}).")
    return int(slowest >= PAGE_LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
