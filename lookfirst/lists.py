"""The compiled lists and rules that some settings call for."""

from feeds.compile import compile_index, is_stale
from feeds.policy import Policy

from lookfirst.settings import Settings


def compile_if_stale(settings: Settings) -> None:
    if is_stale(settings.state_dir, settings.feeds):
        compile_index(settings.state_dir, settings.feeds)


def saved_policy(settings: Settings) -> Policy:
    return Policy.open(settings.state_dir, settings.feeds, settings.filter, settings.groups)


def current_policy(settings: Settings) -> Policy:
    """With every feed on disk in force."""
    compile_if_stale(settings)
    return saved_policy(settings)
