"""Builds the resolver's parts from settings. Workers and embedded resolvers share it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from feeds.policy import Policy
from lookfirst.settings import Settings
from resolver.policy.local import LocalNames, LocalRecord
from resolver.policy.rules import Rules
from resolver.policy.view import Imitated

if TYPE_CHECKING:
    from resolver.lookup.resolver import Resolver


def resolver_for(settings: Settings) -> "Resolver":
    from resolver.lookup.build import build_resolver

    return build_resolver(
        settings.upstream,
        settings.dnssec,
        settings.forward,
        settings.state_dir,
        listen=settings.listen.dns,
        special_zones=settings.local.special_zones,
    )


def rules_for(settings: Settings, policy: Policy, records: Sequence[LocalRecord]) -> Rules:
    local = LocalNames(records, special_zones=settings.local.special_zones)
    return Rules(policy, settings.filter, settings.groups, local, settings.access, _lookalike_screen)


def _lookalike_screen(protected: Sequence[str]) -> Imitated:
    from engine.names.screen import LookalikeScreen

    return LookalikeScreen(protected).imitated
