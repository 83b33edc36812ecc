"""Undo the spellings that security reports use to keep a link from being clicked."""

import re

DOT = r"(?: ?[\[({](?:\.|dot)[\])}] ?|\\\.)"
SCHEME = (
    r"(?:h(?:tt|xx|\*\*|\[tt\]|\[xx\]|xt|tx)ps?|f[tx]p)(?:://|\[:\]//|\[://\]|\[:\]\[//\]|:\[//\]|\(:\)//)"
)

_SCHEME = re.compile(SCHEME, re.I)
_DOT = re.compile(DOT, re.I)
_HOST = re.compile(r"[^/?#]*")


def refang(link: str) -> str:
    """Brackets in a path are part of the link, unless its scheme or host shows that it was defanged."""
    written = _SCHEME.match(link)
    head, rest = (written[0], link[written.end() :]) if written else ("", link)
    scheme = head and ("ftp://" if head[0] in "fF" else "https://" if "s" in head.lower() else "http://")
    host = _HOST.findall(rest)[0]
    # After a working scheme a browser takes a backslash for the end of the host, and so must we.
    if head.lower() == scheme and not _DOT.search(host.partition("\\")[0] if head else host):
        return link
    return scheme + _DOT.sub(".", rest).replace("[:]", ":").replace("[/]", "/")
