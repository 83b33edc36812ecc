"""Times every command, tool and endpoint, on the demo's loopback internet with 200,000 listed names.

Each is run on a small input and, where size applies, on ten times the usual one. No link or domain is
checked twice, so no verdict comes from the cache. On a busy machine, go by CPU time.
"""

import itertools
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests import isolation
from tests.demo import running_demo
from tests.front.clients import bearer, content_of, post_call, web_client
from tests.node import LOOKFIRST

LISTED_NAMES = 200_000
COMMAND_RUNS = 2
START_RUNS = 7
CALL_RUNS = 40
CALL_SECONDS = 1
BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
server.add_tool(lambda: "", name="nothing")
server.run()
"""
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
WORDS = "tea leaf water kettle steep pour green cup warm minute garden harvest spring roast aroma".split()  # noqa: SIM905


class Inputs:
    def __init__(self, demo):
        self.demo = demo
        self._serial = itertools.count()
        self._random = random.Random(1)

    def name(self):
        return f"{self._random.choice(WORDS)}{next(self._serial)}.wild.signed.example"

    def names(self, count):
        return [self.name() for _ in range(count)]

    def link(self, padding=0):
        return self.demo.link(
            "short.example", f"/tea?page={next(self._serial)}" + "&tea=green" * (padding // 10)
        )

    def paragraphs(self, kilobytes):
        return [" ".join(self._random.choices(WORDS, k=80)).capitalize() + "." for _ in range(kilobytes * 2)]

    def message(self, kilobytes, links):
        return "\n\n".join([*self.paragraphs(kilobytes), *(f"See {self.link()}." for _ in range(links))])

    def page(self, kilobytes):
        body = "".join(f"<div><h2>Tea</h2><p>{text}</p></div>" for text in self.paragraphs(kilobytes))
        path = f"/page{next(self._serial)}"
        self.demo.site.pages[path] = f"<title>Tea</title><main>{body}</main>"
        return self.demo.link("tea.example", path)

    def skill(self, files):
        names = ["SKILL.md", *(f"notes/{number}.md" for number in range(files - 1))]
        return [{"path": name, "content": self.message(5, 0)} for name in names]

    def file(self, text, suffix=".txt"):
        path = self.demo.node.directory / f"input{next(self._serial)}{suffix}"
        path.write_text(text)
        return path

    def skill_folder(self, files):
        folder = self.demo.node.directory / f"skill{next(self._serial)}"
        (folder / "notes").mkdir(parents=True)
        for file in self.skill(files):
            (folder / file["path"]).write_text(file["content"])
        return folder

    def adguard_settings(self, rules):
        lines = "".join(f"  - '||{name}^'\n" for name in self.names(rules))
        return self.file(f"schema_version: 34\ndns:\n  port: 53\nfilters: []\nuser_rules:\n{lines}", ".yaml")

    def hook_event(self, links):
        command = "curl " + " ".join(self.link() for _ in range(links))
        return json.dumps(
            {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        )


def commands(inputs):
    """Rows of label, sizes, and a function from a size to arguments. Bytes at the end go to its input."""
    backup = inputs.demo.node.directory / "backup.json"
    return [
        ("--help", [0], lambda _: ["--help"]),
        ("why, names", [1, 1000], lambda n: ["why", *inputs.names(n)]),
        ("score, names", [1, 1000], lambda n: ["score", *inputs.names(n)]),
        ("domain, names", [1, 1000], lambda n: ["domain", *inputs.names(n)]),
        ("check, links", [1, 200], lambda n: ["check", *(inputs.link() for _ in range(n))]),
        (
            "check --text, kB",
            [2, 1000],
            lambda n: ["check", "--text", inputs.file(inputs.message(n, 2 + n // 10))],
        ),
        ("skill, files", [1, 100], lambda n: ["skill", inputs.skill_folder(n)]),
        ("fetch, kB", [10, 2000], lambda n: ["fetch", inputs.page(n)]),
        ("search", [0], lambda _: ["search", inputs.name()]),
        ("hook, links", [1, 20], lambda n: ["hook", inputs.hook_event(n).encode()]),
        ("feeds status", [0], lambda _: ["feeds", "status"]),
        ("feeds refresh", [0], lambda _: ["feeds", "refresh"]),
        ("status", [0], lambda _: ["status"]),
        ("doctor", [0], lambda _: ["doctor", "--offline"]),
        ("import, rules", [10, 10_000], lambda n: ["import", inputs.adguard_settings(n)]),
        ("cert", [0], lambda _: ["cert", "dns.example"]),
        ("keys create", [0], lambda _: ["keys", "create", inputs.name()]),
        ("keys list", [0], lambda _: ["keys", "list"]),
        ("allow, names", [1, 1000], lambda n: ["allow", *(f"a.{name}" for name in inputs.names(n))]),
        ("deny, names", [1, 1000], lambda n: ["deny", *inputs.names(n)]),
        ("pause", [0], lambda _: ["pause", "off"]),
        ("backup", [0], lambda _: ["backup", backup]),
        ("restore", [0], lambda _: ["restore", backup]),
        ("password", [0], lambda _: ["password"]),
    ]


def tools(inputs):
    """Rows of tool and unit, sizes, and a function from a size to arguments."""
    return [
        (
            "check_domain, characters",
            [30, 250],
            lambda n: {"domain_or_url": "tea." * ((n - 30) // 4) + inputs.name()},
        ),
        (
            "resolve, records",
            [1, 12],
            lambda n: {"name": f"{'large' if n > 1 else 'text'}.signed.example", "record_type": "TXT"},
        ),
        ("service_status", [0], lambda _: {}),
        ("check_url, characters", [50, 2000], lambda n: {"url": inputs.link(n - 50)}),
        ("check_text, kB", [2, 1000], lambda n: {"text": inputs.message(n, 2 + n // 10)}),
        ("check_skill, files", [1, 100], lambda n: {"files": inputs.skill(n)}),
        ("web_fetch, kB", [10, 2000], lambda n: {"url": inputs.page(n)}),
        ("web_search", [0], lambda _: {"query": inputs.name()}),
        ("web_search_and_fetch", [0], lambda _: {"query": inputs.name()}),
    ]


def cpu_of_tree(pid):
    """Seconds that a process and its living descendants have run."""
    total = 0
    for task in Path(f"/proc/{pid}/task").glob("*"):
        try:
            total += int((task / "schedstat").read_text().split()[0]) / 1e9
            total += sum(map(cpu_of_tree, (task / "children").read_text().split()))
        except OSError:
            continue
    return total


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def row(label, size, wall, cpu):
    print(f"| {label} | {f'{size:,}' if size else ''} | {wall * 1000:,.1f} | {cpu * 1000:,.1f} |", flush=True)


def time_command(node, arguments):
    text = arguments.pop().decode() if isinstance(arguments[-1], bytes) else ""
    started, used = time.perf_counter(), cpu_of_children()
    done = node.cli(*arguments, input=text, cwd=node.directory)
    if done.returncode > 1:
        raise RuntimeError(f"{arguments[0]} could not run: {done.stderr or done.stdout}")
    return time.perf_counter() - started, cpu_of_children() - used


def time_calls(node, make_input, call):
    """Median wall time, and the mean CPU time of all the node's processes, after one call to warm up."""
    call(make_input())
    walls, used = [], cpu_of_tree(node.process.pid)
    while len(walls) < 3 or (len(walls) < CALL_RUNS and sum(walls) < CALL_SECONDS):
        given = make_input()
        started = time.perf_counter()
        call(given)
        walls.append(time.perf_counter() - started)
    return statistics.median(walls), (cpu_of_tree(node.process.pid) - used) / len(walls)


def time_start(command):
    """From launch to the reply to `initialize`."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
        print(json.dumps(hello), file=server.stdin, flush=True)
        assert "result" in json.loads(server.stdout.readline())
        return time.perf_counter() - started, cpu_of_tree(server.pid)


def best(timings):
    return [min(column) for column in zip(*timings, strict=True)]


def time_front(node, web, inputs):
    for label, sizes, arguments in tools(inputs):
        tool = label.partition(",")[0]
        for size in sizes:
            timing = time_calls(
                node,
                lambda arguments=arguments, size=size: arguments(size),
                lambda given, tool=tool: content_of(post_call(web, tool, **given)),
            )
            row(label, size, *timing)
    for size in (50, 2000):
        timing = time_calls(
            node,
            lambda size=size: inputs.link(size - 50),
            lambda link: web.post("/check", json={"url": link}).raise_for_status(),
        )
        row("POST /check, characters", size, *timing)
    pages = ["/", "/health", "/health/live", "/health/ready", "/status", "/metrics", "/mcp/server-card"]
    for method, path in [
        *(("GET", path) for path in [*pages, "/admin/api/keys"]),
        ("POST", "/admin/refresh-feeds"),
    ]:
        timing = time_calls(
            node, lambda to=(method, path): to, lambda to: web.request(*to).raise_for_status()
        )
        row(f"{method} {path}", 0, *timing)


def main():
    isolation.enter()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program is not compiled at every start.
    listed = "".join(f"host{number}.site{number % 9973}.example\n" for number in range(LISTED_NAMES))
    with (
        tempfile.TemporaryDirectory() as directory,
        running_demo(Path(directory), more_ads=listed) as demo,
        web_client(demo.node, headers=bearer(demo.key)) as web,
    ):
        node, inputs = demo.node, Inputs(demo)
        print("| Interface | Size | Wall ms | CPU ms |\n|---|--:|--:|--:|")
        servers = ([sys.executable, "-c", BARE_SERVER], [*LOOKFIRST, "mcp", "--config", node.config])
        starts = [[time_start(server) for server in servers] for _ in range(START_RUNS)]
        bare, ours = map(best, zip(*starts, strict=True))
        row("the bare SDK, to its first reply", 0, *bare)
        row(f"lookfirst mcp ({ours[1] / bare[1]:.2f} times its CPU)", 0, *ours)
        time_front(node, web, inputs)
        # With a password in the settings, `password` would only refuse.
        node.config.write_text(node.config.read_text().replace(f'"{demo.password}"', '""'))
        for label, sizes, arguments in commands(inputs):
            for size in sizes:
                timing = best([time_command(node, arguments(size)) for _ in range(COMMAND_RUNS)])
                row(f"lookfirst {label}", size, *timing)


if __name__ == "__main__":
    main()
