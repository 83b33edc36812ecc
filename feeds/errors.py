"""The errors that every package shows to users as they stand."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class ConfigError(UserError):
    """A setting is wrong. The message names its key."""
