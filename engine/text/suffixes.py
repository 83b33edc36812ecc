"""Is a dotted word a host? Many top-level domains are also file endings, attributes or plain words."""

import re
from enum import Enum

from engine.names.parts import split
from feeds.names import InvalidName, normalise


class Likelihood(Enum):
    NO = 0
    POSSIBLE = 1
    LINK = 2


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILE_ENDINGS = _words(
    "py md sh rs pl pm so cc ps ml mk tf sc st ac am in cr gd la mo ms pt el mm sv nc bz zip mov"
    " map run java data cab new"
)
_WORDS = _words(
    "id is it to at as do no my be by re se im ad ax cm km kg tz lt gt ge ne eg ie pk na ss cd cf rw"
)
_COMMON = _words(
    "com net org edu gov mil biz xyz xxx dev app site online shop store club icu vip"
    " cyou buzz cfd sbs tech blog cloud website"
)
_RESERVED = _words("example test")
_VARIABLES = _words(
    "self this cls os sys np pd log logger logging console window document rect style args config"
    " obj req res ctx java javax android system"
)
_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}", re.ASCII)
_PORT = re.compile(r":(\d+)")


def likelihood(host: str, tail: str, follows: str, *, marked: bool) -> Likelihood:
    """`marked` means that the writer showed it to be a link, by defanging it or with `//`."""
    if (port := _PORT.match(tail)) and (len(port[1]) > 5 or int(port[1]) > 65535):
        return Likelihood.NO
    if _ADDRESS.fullmatch(host):
        # Four numbers alone are as often a version, and with `/24` a network.
        return Likelihood.LINK if marked or not re.fullmatch(r"(?:/\d\d?)?", tail) else Likelihood.POSSIBLE
    ending = host.rpartition(".")[2]
    if len(ending) < 2 or ending[0].isdigit():
        return Likelihood.NO
    try:
        name = normalise(host)
    except InvalidName:
        return Likelihood.NO
    parts, top = split(name), ending.lower()
    first = name.partition(".")[0]
    if marked or first == "www":
        return Likelihood.LINK
    if not parts.known_suffix and top not in _RESERVED:
        return Likelihood.NO
    # "pdb.py/pdb.pyi" offers two files, and "models.py:12" is a line of one.
    has_path = "/" in tail and not (
        top in _FILE_ENDINGS and re.search(r"\.\w{1,4}$", tail) and tail.count("/") == 1
    )
    if has_path and "_" not in parts.label:
        return Likelihood.LINK
    is_attribute = first in _VARIABLES and top not in ("com", "org")
    is_code = is_attribute or "_" in name or (follows in ("(", "=", "[") and top not in ("com", "org"))
    # A capital after the dot starts a sentence, and `ASP.NET` or `Safari.app` is a product.
    is_name = (ending.istitle() and top != "com") or ending == "NET" or (top == "app" and not host.islower())
    is_usual = top in _COMMON or "." in parts.suffix or not ending.isascii()
    is_country = len(top) == 2 and top not in _FILE_ENDINGS and top not in _WORDS
    # No variable has a hyphen in its name, so `log.info` is code and `my-bank.info` a site.
    is_hyphenated = "-" in parts.label and top not in _FILE_ENDINGS | _RESERVED
    if parts.label and (is_usual or is_country or is_hyphenated) and not is_code and not is_name:
        return Likelihood.LINK
    return Likelihood.POSSIBLE


def names_a_site(host: str) -> bool:
    """Whether a reader would take this link text for a site, though it could not be found in running text."""
    top = host.rpartition(".")[2]
    return top in _RESERVED or (top in _WORDS and host.islower())
