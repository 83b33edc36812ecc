"""Templates, and the filters that they use. Everything is escaped."""

import time
from functools import cache
from typing import TYPE_CHECKING

from mcp_server.keys import iso_time
from mcp_server.store.durations import describe_duration

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("mcp_server.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        number=number, duration=describe_duration, percent=percent, relative=relative, iso=iso_time
    )
    return environment


def number(value: float) -> str:
    return f"{round(value):,}"


def percent(value: float) -> str:
    return f"{value:.1f}%"


def relative(moment: float) -> str:
    """Relative times need no time zone."""
    ahead = moment - time.time()
    if -2 < ahead <= 0:
        return "just now"
    return f"in {describe_duration(ahead)}" if ahead > 0 else f"{describe_duration(-ahead)} ago"
