"""Reporting our own bugs without reporting what a caller asked about."""

import logging
import traceback

log = logging.getLogger("lookfirst.front")


def log_fault(what: str, error: BaseException) -> None:
    """An exception's message can quote a name or a link, so only its type and its frames are logged."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s\n%s", what, type(error).__name__, frames)


def silence_libraries() -> None:
    """These log URLs, headers and tool errors, all of which hold callers' data."""
    for name in ("mcp", "uvicorn", "httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
