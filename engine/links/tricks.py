"""What the way a link is written gives away."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from engine.findings import Doubt, Finding, excerpt
from engine.links.url import Url
from feeds.addresses import is_public

_RUNS_CODE = frozenset(
    ("javascript", "vbscript", "data", "blob", "jar", "mhtml", "ms-msdt", "ms-appinstaller")
)
_OPENS_FILES = frozenset(("file", "smb", "search-ms", "search"))
_POSES_AS_SITE = re.compile(r"[^\W_]\.(?:com|net|org|gov|edu|co|io)\b|^www\.|^https?\b|[/\u2044\u2215]", re.I)


def trick_findings(url: Url, address_opened: bool) -> Iterator[Finding]:
    scheme = excerpt(url.scheme, 40)
    if scheme in _RUNS_CODE:
        yield Finding(
            "dangerous_scheme", 60, f"A {scheme}: link runs or shows content that no site answers for."
        )
    elif scheme in _OPENS_FILES:
        yield Finding(
            "dangerous_scheme", 50, f"A {scheme}: link opens files on the device or on a file share."
        )
    elif not url.is_web:
        yield Doubt("odd_scheme", f"A {scheme}: link is not a web link: another program would open it.")
    if url.userinfo and (url.is_web or scheme == "ftp"):
        shown = unquote(url.userinfo.partition(":")[0])
        if _POSES_AS_SITE.search(shown):
            detail = (
                f"'{excerpt(shown, 60)}' before the @ poses as the site, but the link goes to {url.host}."
            )
            yield Finding("userinfo_trick", 50, detail)
        else:
            yield Finding("userinfo", 25, f"Text before an @ hides that the link goes to {url.host}.")
    if url.disguised:
        yield Finding("disguised_address", 35, f"The host is the address {url.host}, written to hide that.")
    elif url.address and not address_opened:
        if is_public(url.address):
            yield Finding("raw_address", 25, f"The link uses the bare address {url.host}, not a name.")
        else:
            yield Doubt("private_address", f"{url.host} is not a public address.")
