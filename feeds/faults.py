"""Reports our own bugs without the names and addresses that an exception's text may hold."""

from typing import Final

from feeds.log import say

_MAX_REPORTS: Final = 100
_reported: Final[set[str]] = set()


def report(error: BaseException) -> None:
    """Print the error's type and place, once."""
    places = []
    trace = error.__traceback__
    while trace is not None:
        places.append(f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}")
        trace = trace.tb_next
    text = f"internal error: {type(error).__name__} in {' > '.join(places[-6:]) or 'the event loop'}"
    if text not in _reported and len(_reported) < _MAX_REPORTS:
        _reported.add(text)
        say(text)
