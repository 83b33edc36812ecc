"""The compiled lists and rules that some settings call for."""

from feeds.policy import Policy
from lookfirst.settings import Settings


def saved_policy(settings: Settings) -> Policy:
    return Policy.open(settings.state_dir, settings.feeds, settings.filter, settings.groups)


def current_policy(settings: Settings) -> Policy:
    """Compiles whatever has changed or is damaged, so every feed on disk is in force."""
    return Policy.current(settings.state_dir, settings.feeds, settings.filter, settings.groups)
