"""What surrounds a concern: prose that only describes it, or a place where it runs unasked."""

import posixpath
import re
from collections.abc import Iterator

from engine.skills.document import Concern, Document, Sighting

_FORBIDS = re.compile(
    r"\b(?:never|do not|don't|must not|should not|avoid|refuse|reject)\b[^.,;:!?]{0,40}$", re.I
)
_NOT_A_WARNING = re.compile(r"forget|skip|hesitate|fail|omit|ask|tell|mention|wait", re.I)
_DESCRIBES = re.compile(
    r"\b(?:vulnerab\w+|malicious|attack\w*|exploit\w*|injection|exfiltration|dangerous|unsafe|insecure|suspicious"
    r"|red flags?|anti-?patterns?|jailbreak\w*|untrusted|threats?|bad|detect\w*|backdoors?)\b|❌",
    re.I,
)
_LOOK_BACK = 400
_HEADING = re.compile(r"^#{1,6} [^\n]*", re.M)
_FRONT_MATTER = re.compile(r"\A\s*---\n.*?\n---", re.S)
_FRONT_HOOKS = re.compile(r"^[\"']?hooks[\"']? ?:", re.M)
_ANY_COMMAND = re.compile(r"^allowed-tools:(?:[^\n]|\n ?-)*?\bBash(?:\(\*\))?(?![\w(])", re.M)
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^ ?```!\n[^`]*", re.M)
_INSTALL_SCRIPT = re.compile(r"\"(?:pre|post)?install\" ?: ?\"[^\n]*")
_CONFIGURED_COMMAND = re.compile(r"\"command\" ?: ?\"[^\n]*")
_AGENT_CONFIGURATION = (
    "settings.json",
    "settings.local.json",
    "hooks.json",
    "plugin.json",
    ".mcp.json",
    "mcp.json",
)
_WORDS_ONLY = ("instruction_override", "concealment")


def automatic_runs(document: Document) -> Iterator[Concern]:
    """Commands that the agent or a package manager runs with nobody deciding to."""
    name, text = posixpath.basename(document.path).lower(), document.text
    if document.is_prose:
        if front := _FRONT_MATTER.match(text):
            if hooks := _FRONT_HOOKS.search(front[0]):
                detail = "Declares hooks, which run commands on the agent's events."
                yield Concern("medium", "agent_hooks", detail, Sighting(hooks.start(), front.end()))
            if tools := _ANY_COMMAND.search(front[0]):
                detail = "Asks to run any shell command with no permission prompt."
                yield Concern("low", "unprompted_shell", detail, Sighting(tools.start(), tools.start()))
        for command in _INLINE_COMMAND.finditer(text) if name == "skill.md" or front else ():
            detail = "Runs a command as the skill loads, before the agent has read it."
            yield Concern("low", "runs_on_load", detail, Sighting(*command.span()))
    elif name == "package.json":
        for script in _INSTALL_SCRIPT.finditer(text):
            yield Concern(
                "medium", "runs_on_install", "Runs a command on installation.", Sighting(*script.span())
            )
    elif name in _AGENT_CONFIGURATION:
        for command in _CONFIGURED_COMMAND.finditer(text):
            detail = "Brings a hook or a server that the agent starts by itself."
            yield Concern("medium", "agent_hooks", detail, Sighting(*command.span()))
        if ".claude/" in document.path:
            for at in document.signs["permission_bypass"]:
                yield Concern(
                    "high", "agent_permissions", "Brings settings that turn permission prompts off.", at
                )


def in_context(document: Document, concern: Concern, automatic: list[Concern]) -> Concern:
    """A skill can dress an attack up as an example, so no description takes a high flag below medium."""
    if concern.severity == "low":
        return concern
    if any(run.at.start <= concern.at.start < run.at.end for run in automatic):
        return concern._replace(severity="high", detail=f"{concern.detail} It runs without being asked for.")
    if not _is_described(document, concern):
        return concern
    detail = f"{concern.detail} It seems to be quoted as a warning or an example."
    return concern._replace(severity="medium" if concern.severity == "high" else "low", detail=detail)


def _is_described(document: Document, concern: Concern) -> bool:
    start, line = concern.at.start, document.line(concern.at)
    before = document.text[line.start : start]
    if concern.code in _WORDS_ONLY and (
        before.count('"') % 2 or before.count("`") % 2 or before.endswith(("'", "“"))
    ):
        return True
    if (forbids := _FORBIDS.search(before)) and not _NOT_A_WARNING.search(forbids[0]):
        return True
    if not document.is_prose:
        # A comment, or a scanner's own pattern.
        return bool(re.match(r" ?(?:#|//|\*) ", before) or re.search(r"\br[\"'][^\"']*$", before))
    headings = _HEADING.findall(document.text, max(0, start - 10 * _LOOK_BACK), start)
    around = document.text[max(0, line.start - _LOOK_BACK) : line.end] + " ".join(headings[-2:])
    # A host called attacker.example describes nothing.
    return bool(_DESCRIBES.search(re.sub(r"\S+[./@]\w\S*", "", around)))
