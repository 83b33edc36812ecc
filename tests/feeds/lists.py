"""Small lists on disk, compiled as the product compiles them."""

import json
from pathlib import Path

from feeds.names import to_wire
from feeds.policy import Policy
from feeds.settings import FeedSettings, FilterSettings
from feeds.status import feed_status
from lookfirst.cli import main

A, TXT, AAAA = 1, 16, 28


class Lists:
    def __init__(self, directory):
        self.directory = Path(directory)
        self.state = self.directory / "state"
        self.feeds = []

    def add(self, content, category="ads", name=None, **options):
        name = name or f"{category}{len(self.feeds)}"
        path = self.directory / f"{name}.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.feeds.append(FeedSettings(name=name, source=(str(path),), category=category, **options))
        return path

    def policy(self, groups=(), **settings):
        return Policy.current(self.state, self.feeds, FilterSettings(**settings), groups)

    def saved_policy(self):
        return Policy.open(self.state, self.feeds, FilterSettings(), ())

    def filter(self, **settings):
        return self.policy(**settings).filter()

    def status(self, number=0):
        self.policy()
        return feed_status(self.state, self.feeds)[number]


def action(rules, name, rtype=A, client=b""):
    """What the hot path decides, which must be what `explain` reports."""
    decision = rules.decide(to_wire(name), rtype, client)
    explained = rules.explain(to_wire(name), rtype, client)
    assert decision == (explained and explained[0])
    return decision and decision.action


def blocks(rules, name, rtype=A, client=b""):
    return action(rules, name, rtype, client) == "block"


def run_json(capsys, *arguments):
    status = main([*map(str, arguments), "--json"])
    return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]
