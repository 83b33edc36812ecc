"""`lookfirst status`"""

import asyncio
from argparse import ArgumentParser, Namespace

from lookfirst.commands.common import Result, add_common, emit, settings_for
from lookfirst.control import Control
from lookfirst.monitoring import build_monitor, workers_lookup
from lookfirst.settings import Settings
from lookfirst.wiring import open_engine


def add_arguments(parser: ArgumentParser) -> None:
    add_common(parser)


def run(args: Namespace) -> int:
    report = asyncio.run(_probe(settings_for(args), args.offline))
    emit(args, report, _describe)
    return 0 if report["status"] == "ok" else 1


async def _probe(settings: Settings, offline: bool) -> Result:
    control = Control.for_state(settings.state_dir)
    async with open_engine(settings, offline, control) as engine:
        own = workers_lookup(control) if control else None
        report = await build_monitor(lambda: settings, engine, own).report()
    if control:
        control.close()
    return report


def _describe(report: Result) -> str:
    rows = [(node["name"], _describe_node(node)) for node in report["nodes"]]
    rows += [(f"feed {feed['name']}", _describe_feed(feed)) for feed in report["feeds"]]
    width = max(len(name) for name, _ in rows)
    return "\n".join([report["status"], *(f"  {name:{width}}  {text}" for name, text in rows)])


def _describe_node(node: Result) -> str:
    state = {True: f"answers in {node['latency_ms']} ms", False: "DOWN", None: "unknown"}[node["reachable"]]
    abilities = [ability for ability in ("filters", "validates") if node[ability]]
    return " ".join([", ".join([state, *abilities]) + ".", *node["problems"]])


def _describe_feed(feed: Result) -> str:
    age = "" if feed["age_seconds"] is None else f", {feed['age_seconds'] / 3600:.1f} hours old"
    return f"{feed['last_status']}, {feed['entries']:,} entries{age}"
