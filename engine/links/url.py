"""A URL, parsed once as a browser would (WHATWG). Only this form travels on."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

import ada_url

from engine.findings import excerpt
from engine.links.defang import refang
from feeds.addresses import pack
from feeds.errors import UserError

MAX_URL_CHARS = 32_768

# "example.com:8080" would otherwise read as a scheme.
_SCHEME = re.compile(
    r"(?:https?|ftp|tel|sms|javascript|data):|[a-z][a-z0-9+.-]*:(?!\d{1,5}(?:[/?#]|$))", re.I
)
_BARE_IPV6 = re.compile(r"[0-9a-f]{0,4}:[0-9a-f]{0,4}:[0-9a-f:.]*", re.I)
_AUTHORITY = re.compile(r"[\0- ]*(?:[a-z]+:)?[/\\]*(?:[^/\\?#]*@)?([^/\\?#:]*)", re.I)
IGNORED_BY_BROWSERS = dict.fromkeys(b"\t\r\n")
_PAIRS = {"<>", '""', "''", "``", "()", "“”", "‘’", "«»"}


class InvalidUrl(UserError):
    pass


@dataclass(frozen=True, slots=True)
class Url:
    href: str
    scheme: str
    userinfo: str
    host: str  # ASCII, with no brackets or final dot
    authority: str  # as in a Host header
    port: int
    path: str
    query: str
    fragment: str
    address: bytes | None
    disguised: bool  # an IPv4 address that was not written as four decimal numbers

    @property
    def is_web(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def target(self) -> str:
        """What goes in the request line."""
        return self.href.partition("#")[0][self.href.index("/", len(self.scheme) + 3) :]

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """Decoded names and values from the query, and from the fragment, where scripts keep them."""
        fields = self.query.split("&") + re.split("[?&]", self.fragment)
        pairs = (field.partition("=") for field in fields if field)
        return [(unquote(name), unquote(value)) for name, _, value in pairs]


def parse_url(text: str, base: Url | None = None) -> Url:
    if len(text) > MAX_URL_CHARS:
        raise InvalidUrl(f"The link has {len(text):,} characters; the limit is {MAX_URL_CHARS:,}.")
    try:
        parsed = ada_url.URL(text, base.href if base else None)
    except ValueError:
        raise InvalidUrl(f"'{excerpt(text, 80)}' is not a valid link or domain name.") from None
    scheme, host, kind = parsed.protocol[:-1], parsed.hostname.strip("[]"), parsed.host_type
    return Url(
        href=parsed.href,
        scheme=scheme,
        userinfo=f"{parsed.username}:{parsed.password}".removesuffix(":"),
        host=host.lower().removesuffix("."),
        authority=parsed.host,
        port=int(parsed.port or (443 if scheme == "https" else 80)),
        path=parsed.pathname,
        query=parsed.search[1:],
        fragment=parsed.hash[1:],
        address=None if kind == ada_url.HostType.DEFAULT else pack(host),
        disguised=kind == ada_url.HostType.IPV4 and host not in (_written_host(text), base and base.host),
    )


def _written_host(text: str) -> str:
    written = _AUTHORITY.match(text)
    return written[1].rstrip() if written else ""


def parse_typed(text: str) -> Url:
    """Read a link as people paste it: perhaps quoted, defanged, or with no scheme."""
    text = text.strip().strip("\ufeff\u200b").translate(IGNORED_BY_BROWSERS)
    if text[:1] + text[-1:] in _PAIRS:
        text = text[1:-1].strip()
    if not text:
        raise InvalidUrl("The link or domain name is empty.")
    if len(text) <= MAX_URL_CHARS:
        text = refang(text)
    if _BARE_IPV6.fullmatch(text):
        text = f"[{text}]"
    if _SCHEME.match(text):
        return parse_url(text)
    try:
        return parse_url("https://" + text.removeprefix("//"))
    except InvalidUrl as error:
        raise InvalidUrl(str(error).replace("'https://", "'", 1)) from None
