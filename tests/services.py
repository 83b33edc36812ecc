"""The query path in memory, with no sockets."""

import os
import time
from pathlib import Path

from feeds.policy import Policy
from feeds.settings import FilterSettings
from resolver.policy.local import LocalNames
from resolver.policy.rules import Rules
from resolver.service import Service
from resolver.settings import AccessSettings, CacheSettings


def plain_service(resolver, clock=time):
    """A cache in front of `resolver` and nothing else: no lists, special zones, prefetch or stale answers."""
    settings = FilterSettings(rebind_protection=False)
    policy = Policy.open(Path(os.devnull), (), settings, ())
    rules = Rules(policy, settings, (), LocalNames(special_zones=False), AccessSettings(minimal_any=False))
    return Service(resolver, rules, CacheSettings(stale_hours=0, prefetch=False), b"secret", clock)
