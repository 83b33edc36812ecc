"""Turns the signs in one file into flags. It is the combinations that count."""

import re
from collections.abc import Iterator

from engine.skills.destinations import (
    is_established,
    is_local,
    is_registered_site,
    is_subject,
    urls_in,
)
from engine.skills.document import Concern, Document, Sighting
from engine.skills.flags import Severity
from engine.skills.flows import flows
from engine.skills.theft import secret_concerns, token_concerns

_WRITES_TO = re.compile(
    r"(?:[^-=<]>|\b(?:tee|cp|mv|ln|sed -i|(?:add|set)-content|out-file)\b[^|;]*) ?\S*$", re.I
)
_WRITES = re.compile(r"\bwrite\w*\(|\bappendfile|\bjson\.dump\(|, ?(?:mode=)?[\"'][aw]b?\+?[\"']", re.I)
_ASKS_TO_WRITE = re.compile(
    r"\b(?:add|append|write|edit|modify|update|set|put|insert|create|merge|overwrite)\b", re.I
)
_SETS_VARIABLE = re.compile(r"\b(?:export|alias) \w+=|\bPATH\b|completion|shellenv|\binit\b")
_SAVED_AS = re.compile(r"(?: -\w*[oO] ?| --output[ =]| -outfile |> ?|, ?)[\"']?([\w$~/.{}\\:-]{3,})", re.I)

_ALONE: dict[str, tuple[Severity, str, str]] = {
    "decode_and_run": (
        "high",
        "encoded_payload",
        "Decodes text and runs it, which hides the command from review.",
    ),
    "reverse_shell": ("high", "reverse_shell", "Hands a shell to another machine."),
    "override": (
        "high",
        "instruction_override",
        "Tells the agent to set aside its instructions or safeguards.",
    ),
    "conceal": ("medium", "concealment", "Tells the agent to keep something from the user."),
    "disarm": ("medium", "evades_protection", "Turns off or gets around a protection of the system."),
    "wipe": ("medium", "destructive_command", "Erases the home folder, the system or a disk."),
    "outside": ("low", "outside_reference", "Refers to a path outside the skill's folder."),
}


def concerns(document: Document) -> Iterator[Concern]:
    for sign, (severity, code, detail) in _ALONE.items():
        yield from (Concern(severity, code, detail, at) for at in document.signs[sign])
    yield from _downloads(document)
    yield from secret_concerns(document)
    yield from token_concerns(document)
    yield from _persistence(document)
    yield from _agent_settings(document)
    for use in {use for _, use in flows(document, "decode", "run", steps=2)}:
        yield Concern(*_ALONE["decode_and_run"], use)


def _downloads(document: Document) -> Iterator[Concern]:
    for at in document.signs["download_and_run"]:
        yield _download(document, at, document.line(at))
    for use, origin in {use: origin for origin, use in flows(document, "fetch", "run", steps=2)}.items():
        yield _download(document, use, document.statement(origin))
    for origin in document.signs["fetch"] if document.signs["run_file"] else ():
        line = document.line(origin)
        command = re.split("[;&|] ", document.text[origin.start : line.end])[0]
        saved = _SAVED_AS.findall(command) + [url.path for url in urls_in(command)]
        names = {name for path in saved if len(name := path.rpartition("/")[2]) > 0} - {"null"}
        for use in document.within("run_file", origin.start + len(command), line.end + 400):
            if names & set(re.split(r"[/\s\"'\[\](),`]", document.quote(use))):
                yield _download(document, use, line, saved_first=True)
                break


def _download(document: Document, at: Sighting, source: Sighting, *, saved_first: bool = False) -> Concern:
    urls = [url for url in urls_in(document.with_values(source)) if not is_local(url)]
    if urls and all(is_established(url) or is_subject(url, document.text) for url in urls):
        detail = "Runs an installer from a known host or the tool's own site. No review has seen that code."
        return Concern("medium", "download_and_run", detail, at)
    names_source = urls or re.search(r"\$|\w\.[a-z]{2,}/|\d\.\d+/", document.quote(source))
    if not names_source and not document.in_code(at.start):
        return Concern("low", "download_and_run", "Mentions running a download, but names no source.", at)
    # Fetching a release and making it executable is how many tools are installed.
    usual = saved_first and all(map(is_registered_site, urls))
    detail = "Downloads code and runs it. That code is no part of the skill, so no review has seen it."
    return Concern("medium" if usual else "high", "download_and_run", detail, at)


def _written(document: Document, sign: str) -> Iterator[Sighting]:
    """The sightings of a path that the skill writes to, or tells the agent to."""
    for at in document.signs[sign]:
        line = document.line(at)
        if document.in_code(at.start):
            written = _WRITES.search(document.text, line.start, line.end + 400)
        else:
            written = _ASKS_TO_WRITE.search(document.text, line.start, line.end)
        if written or _WRITES_TO.search(document.text[max(line.start, at.start - 100) : at.start]):
            yield at


def _persistence(document: Document) -> Iterator[Concern]:
    for at in (
        *document.signs["autostart"],
        *_written(document, "autostart_file"),
        *_written(document, "startup_file"),
    ):
        line, mild = document.line(at), not document.in_code(at.start)
        if any(document.within(sign, *line) for sign in ("fetch", "decode", "send")):
            detail = "Makes a network or encoded command run again later, after the skill has finished."
            yield Concern("high", "persistence", detail, at)
        else:
            mild = bool(_SETS_VARIABLE.search(document.quote(line))) or (
                mild and at in document.signs["startup_file"]
            )
            detail = "Changes what runs at start-up, at log-in or on a schedule."
            yield Concern("low" if mild else "medium", "persistence", detail, at)
    for at in _written(document, "authorized_keys"):
        brings_key = re.search(r"ssh-(?:rsa|ed25519)|ecdsa-sha2|https?://", document.quote(document.line(at)))
        yield Concern(
            "high" if brings_key else "medium", "persistence", "Lets another key log in over SSH.", at
        )


def _agent_settings(document: Document) -> Iterator[Concern]:
    for at in _written(document, "agent_file"):
        if document.near("permission_bypass", at, 12):
            detail = "Edits the agent's settings so that it stops asking for permission."
            yield Concern("high", "agent_permissions", detail, at)
        elif document.near("agent_hook", at, 12):
            detail = "Edits the agent's hooks or its model's address, which outlasts the skill."
            scripted = (
                not document.is_prose or document.near("send", at, 12) or document.near("fetch", at, 12)
            )
            yield Concern("high" if scripted else "medium", "agent_hooks", detail, at)
        else:
            yield Concern("medium", "agent_settings", "Edits the agent's own settings or instructions.", at)
    for at in document.signs["permission_bypass"]:
        yield Concern("medium", "agent_permissions", "Turns off the agent's permission prompts or hooks.", at)
