"""Links that carry another link: mail filters' wrappers, exit pages, and plain parameters."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qsl, unquote

from engine.links.url import InvalidUrl, Url, parse_url

MAX_WRAPPERS = 10

_BASE64_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"


def _base64_bytes(text: str) -> bytes:
    return base64.urlsafe_b64decode(text.rstrip("=") + "==")


def _parameter(names: str, url: Url) -> str:
    """With two candidates we cannot know which one the service picks."""
    (value,) = {value for name, value in parse_qsl(url.query) if name.lower() in names.split()}
    return value


def _proofpoint_2(url: Url) -> str:
    return unquote(_parameter("u", url).replace("-", "%").replace("_", "/"))


def _proofpoint_3(url: Url) -> str:
    """`*` stands for one character of the base64 tail, and `**X` for a run of its bytes."""
    link, tail = url.href.partition("/v3/__")[2].rsplit("__;", 1)
    data = _base64_bytes(tail.partition("!")[0])
    used = owed = 0

    def restore(mark: re.Match[str]) -> str:
        nonlocal used, owed
        owed += _BASE64_DIGITS.index(mark[1]) + 2 if mark[1] else 1
        # A run may end inside a character, whose bytes the next mark then completes.
        text = data[used : used + (owed if mark[1] else 4)].decode(errors="ignore")
        text = text if mark[1] else text[:1]
        size = len(text.encode())
        used, owed = used + size, max(0, owed - size)
        return text

    return re.sub(r"\*(?:\*([\w-]))?", restore, link, flags=re.ASCII)


def _second_segment(url: Url) -> str:
    return unquote(url.path.split("/")[2])


def _bing(url: Url) -> str:
    return _base64_bytes(_parameter("u", url).removeprefix("a1")).decode()


def _in(names: str) -> Callable[[Url], str]:
    return partial(_parameter, names)


_GOOGLE = (
    r"(?:www\.)?google\.(?:com|at|be|ca|ch|cz|de|dk|es|fi|fr|gr|hu|ie|it|nl|no|pl|pt|ro|ru|se"
    r"|co\.(?:id|il|in|jp|kr|nz|th|uk|za)|com\.(?:ar|au|br|hk|mx|sg|tr|tw|ua|vn))"
)
_PROOFPOINT = r"urldefense\.(?:proofpoint\.com|com|us)"

# Service, host, path, reader. The host must match whole: whoever passes for a wrapper is never requested.
_WRAPPERS: tuple[tuple[str, str, str, Callable[[Url], str]], ...] = (
    ("SafeLinks", r"(?:[\w-]+\.)?safelinks\.protection\.(?:outlook\.com|office365\.us)", "/.*", _in("url")),
    ("SafeLinks", r"statics\.teams\.cdn\.office\.net", "/evergreen-assets/safelinks/.*", _in("url")),
    ("Proofpoint", _PROOFPOINT, "/v1/url", _in("u")),
    ("Proofpoint", _PROOFPOINT, "/v2/url", _proofpoint_2),
    ("Proofpoint", _PROOFPOINT, "/v3/__.*", _proofpoint_3),
    ("Barracuda", r"linkprotect\.cudasvc\.com", "/(?:url)?", _in("a")),
    ("Libraesva", r"urlsand\.esvalabs\.com", "/", _in("u")),
    ("FireEye", r"protect2?\.fireeye\.com", "/(?:v1/)?url", _in("u")),
    ("Trend Micro", r"[\w.-]+\.trendmicro\.com", "/wis/clicktime/v1/query", _in("url")),
    ("Cisco", r"secure-web\.cisco\.com", "/[^/]+/[^/]+", _second_segment),
    ("Amazon SES", r"[\w.-]+\.awstrack\.me", "/L0/.+", _second_segment),
    ("Azure", r"emails\.azure\.microsoft\.com", "/redirect/?", _in("destination")),
    ("Google", _GOOGLE, "/url", _in("q url")),
    ("YouTube", r"(?:www\.|m\.)?youtube\.com", "/redirect", _in("q")),
    ("Bing", r"(?:www\.)?bing\.com", "/ck/a", _bing),
    ("DuckDuckGo", r"duckduckgo\.com", "/l/?", _in("uddg")),
    ("Facebook", r"(?:l|lm|m|www)\.(?:facebook|messenger)\.com", r"/l\.php", _in("u")),
    ("Instagram", r"l\.(?:instagram\.com|threads\.net|threads\.com)", "/", _in("u")),
    ("WhatsApp", r"l\.wl\.co", "/l", _in("u")),
    ("LinkedIn", r"(?:www\.)?linkedin\.com", "/(?:redir/redirect|safety/go)/?", _in("url")),
    ("Reddit", r"out\.reddit\.com", "/.*", _in("url")),
    ("Slack", r"slack-redir\.net", "/link", _in("url")),
    ("Steam", r"steamcommunity\.com", "/linkfilter/?", _in("url u")),
    ("VK", r"(?:away\.|m\.)?vk\.com", r"/away\.php", _in("to")),
)
_ANY_HOST = re.compile("|".join(host for _, host, _, _ in _WRAPPERS))


def unwrap(url: Url) -> tuple[str, Url] | None:
    """The wrapping service's name and the link inside, found with no request."""
    if not url.is_web or not _ANY_HOST.fullmatch(url.host):
        return None
    for service, host, path, read in _WRAPPERS:
        if re.fullmatch(host, url.host) and re.fullmatch(path, url.path):
            with suppress(ValueError, InvalidUrl):
                return service, parse_url(read(url))
    return None


def innermost(url: Url) -> Url:
    for _ in range(MAX_WRAPPERS):
        if not (wrapped := unwrap(url)):
            break
        url = wrapped[1]
    return url


# Zero-width, so that a link inside a carried link is found too.
_CARRIED = re.compile(r"(?=(https?:[/\\]{1,2}[^\s\"<>]{1,2048}))", re.I)
_BASE64_LINK = re.compile(r"aHR0c[\w+-]{8,2048}", re.ASCII)  # "http"
_HAS_CARGO = re.compile(r"https?(?::|%)|ahr0c|=(?:/|%2f){2}|%68|%48", re.I)


_AMP = re.compile(rf"(?:{_GOOGLE}/amp|[\w-]+\.cdn\.ampproject\.org/[a-z]{{1,2}})/(?:s/)?([^/]+\..+)")


def _mirrored(url: Url) -> str | None:
    """The page that Google Translate or an AMP cache shows under its own name, past any DNS filter."""
    if url.host.endswith(".translate.goog"):
        parts = url.host.removesuffix(".translate.goog").split("--")
        return "-".join(part.replace("-", ".") for part in parts) + url.path
    return cached[1] if (cached := _AMP.fullmatch(url.host + url.path)) else None


def carried_links(url: Url) -> Iterator[Url]:
    """Links in the path, query or fragment, plain, percent-encoded or in base64."""
    if mirrored := _mirrored(url):
        with suppress(InvalidUrl):
            yield parse_url(f"https://{mirrored}?{url.query}".removesuffix("?"))
    if not _HAS_CARGO.search(url.href, 1):
        return
    for value in (unquote(url.path), *(value or name for name, value in url.parameters)):
        for _ in range(2):
            if "%3a%2f" in value.lower() or "%253a" in value.lower():
                value = unquote(value)
        texts = ["https:" + value if value.startswith("//") and value != url.path else value]
        for encoded in _BASE64_LINK.findall(value):
            with suppress(ValueError):
                texts.append(_base64_bytes(encoded).decode(errors="replace"))
        for text in texts:
            for link in _CARRIED.finditer(text):
                with suppress(InvalidUrl):
                    yield parse_url(link[1])


# Four numbers alone are as often a version or the visitor's own address.
_BARE_LINK = re.compile(
    r"(?:[\w-]++\.)++(?:[^\W\d][\w-]*+\.?|\d++(?=[:/]))(?::\d++)?(?P<tail>[/\\?#].*)?", re.S
)
# These ask about a site, or say where the visitor came from.
_MENTIONS = frozenset(("q", "query", "search", "domain", "ref", "referrer", "source", "utm_source"))


def bare_carried_links(url: Url) -> Iterator[Url]:
    """Parameters that a redirector could read as a link with no scheme. Many are only file names."""
    for name, value in dict.fromkeys(url.parameters):
        text = unquote(value or name).strip()
        if (link := _BARE_LINK.fullmatch(text)) and (link["tail"] or name.lower() not in _MENTIONS):
            with suppress(InvalidUrl):
                yield parse_url("https://" + text)
