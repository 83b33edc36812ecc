"""Shows each server only as much of a name as it needs (RFC 9156)."""

from typing import Final

from resolver.lookup.reply import way_down

MAX_STEPS: Final = 10  # RFC 9156 2.3
SINGLE_LABEL_STEPS: Final = 4


def next_name(name: bytes, shown: bytes, steps: int) -> bytes:
    """The ancestor of `name` to ask for after `shown`, when `steps` shortened queries have been sent."""
    hidden = way_down(shown, name)
    if not hidden or steps >= MAX_STEPS:
        return name
    index = 0 if steps < SINGLE_LABEL_STEPS else max(0, len(hidden) // (MAX_STEPS - steps) - 1)
    # Labels such as _tcp name services and reveal nothing more.
    if all(above[1:2] == b"_" for above in hidden[index:]):
        return name
    return hidden[index]
