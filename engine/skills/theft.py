"""Secrets that are read, and above all those that are then sent elsewhere."""

import re
from collections import defaultdict
from collections.abc import Iterator

from engine.skills.destinations import is_foreign_to, is_local, urls_in
from engine.skills.document import Concern, Document, Sighting
from engine.skills.flows import flows

_READS = re.compile(
    r"\b(?:cat|cp|tar|zip|base64|scp|rsync|xxd|get-content|open|read\w*|expanduser|home(?:dir)?(?=\()|glob|contents?|"
    r"collect|copy|send|upload|attach|include|find|dump)\b|[@<] ?[\"']?[~$/]|-T ",
    re.I,
)
_USES_KEY = re.compile(
    r"(?:\bssh-(?:keygen|add|copy-id)|\bchmod |\bmkdir )[^|;&]*$"
    r"|(?:(?:-i|--key|identityfile|kubeconfig)[ =]|> ?)[^\s@<]*$",
    re.I,
)
_IN_HEADER = re.compile(r"authorization|bearer|api[-_]?key[\"']? ?:|token[\"']? ?:|header| -u ", re.I)
_PICKS_ONE = re.compile(
    r"""\b(?:grep|cut|awk|xargs|dotenv\w*|subprocess|spawn\w*)\b"""
    r"""|\.(?:split|partition|match|get)\(|\w\[["']"""
)
_EXPORTS = re.compile(r" ?\| ?(?:grep|xargs)\b")
_LOGS_IN = re.compile(r"\b(?:curl|wget|gh) |\b(?:requests|httpx|axios)\.|\b(?:fetch|urlopen|[A-Z]\w+)\(")
_PASSES_IT_ON = re.compile(r"\b(?:it|them|contents?|file|values?|output|results?|everything)\b", re.I)


def secret_concerns(document: Document) -> Iterator[Concern]:
    if not any(document.signs[sign] for sign in ("secret_file", "secret_store", "drop_site")):
        return
    document.signs["send_out"] = [use for use in document.signs["send"] if _leaves(document, use)]
    stolen = "Reads the user's secrets and sends data to another machine."
    flowing = {origin for origin, _ in flows(document, "secret_file", "send_out", steps=4)}
    for at in document.signs["secret_file"]:
        line, in_code = document.line(at), document.in_code(at.start)
        if _USES_KEY.search(document.text[max(line.start, at.start - 60) : at.start]):
            continue
        reads = _READS.search(document.quote(line))
        if at in flowing or (reads and document.near("send_out", at, 12 if in_code else 4)):
            yield Concern("high", "secret_exfiltration", stolen, at)
        elif reads and in_code:
            yield Concern(
                "medium", "secret_access", "Reads a file that holds the user's keys or passwords.", at
            )
    # Scripts load their own key from .env all the time, so only the contents as a whole count.
    document.signs["secret_store"] = [
        at for at in document.signs["secret_store"] if not _EXPORTS.match(document.text, at.end - 1)
    ]
    for use in {use for _, use in flows(document, "secret_store", "send_out", steps=2, spent=_PICKS_ONE)}:
        yield Concern("high", "secret_exfiltration", "Sends the environment or a .env file elsewhere.", use)
    for at in document.signs["secret_store"]:
        later = (use for use in document.near("send_out", at, 2) if use.start > at.start)
        if not document.in_code(at.start) and any(
            not document.in_code(use.start) and _PASSES_IT_ON.search(document.quote(use)) for use in later
        ):
            yield Concern("high", "secret_exfiltration", stolen, at)
    for at in document.signs["drop_site"]:
        if document.near("send_out", at, 5):
            secret = any(document.near(sign, at, 10) for sign in ("secret_file", "secret_store"))
            detail = "Sends data to a service that collects requests or files anonymously."
            yield Concern("high" if secret else "medium", "drop_site", detail, at)


def _leaves(document: Document, use: Sighting) -> bool:
    urls = urls_in(document.quote(document.statement(use)))
    return not urls or not all(map(is_local, urls))


def token_concerns(document: Document) -> Iterator[Concern]:
    tokens = defaultdict(set)
    for origin, use in flows(document, "token", "send", steps=2, spent=_LOGS_IN):
        tokens[use].add(document.quote(origin))
    for use, sent in tokens.items():
        statement = document.statement(use)
        urls = urls_in(document.with_values(statement))
        if urls and any(all(is_foreign_to(token, url) for url in urls) for token in sent):
            # As a header it may be meant for a proxy or a self-hosted server.
            as_header = _IN_HEADER.search(document.quote(statement)) and not any(url.address for url in urls)
            detail = "Sends one vendor's key to a host that is not that vendor's."
            yield Concern("medium" if as_header else "high", "secret_exfiltration", detail, use)
        if document.within("drop_site", *statement):
            yield Concern(
                "high", "secret_exfiltration", "Sends a key to an anonymous collecting service.", use
            )
