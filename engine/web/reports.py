"""Decides which concealed passages are worth telling the agent about."""

from engine.text.hidden import addresses_agent
from engine.text.invisible import strip_invisible
from engine.text.signals import MAX_SHOWN_CHARS, Hidden


def report(kind: str, text: str, *, routine: bool = False) -> list[Hidden]:
    """`routine` is for what most pages hide, such as menus: it is reported only if it addresses an AI."""
    text, invisible = strip_invisible(text)
    found = [signal for signal in invisible if signal.strength == "strong"]
    shown = " ".join(text[: 20 * MAX_SHOWN_CHARS].split())
    if addresses_agent(text):
        found.append(Hidden(kind, "strong", shown))
    elif not routine and any(map(str.isalpha, shown)):
        found.append(Hidden(kind, "weak", shown))
    return found
