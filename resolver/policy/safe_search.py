"""The aliases that search engines publish for networks that want explicit results filtered."""

from typing import Final

from feeds.names import to_wire
from resolver.policy.ruling import Ruling
from resolver.wire import codes

_HOSTS: Final = {
    "restrict.youtube.com": (
        "www.youtube.com m.youtube.com youtubei.googleapis.com youtube.googleapis.com "
        "www.youtube-nocookie.com"
    ),
    "strict.bing.com": "bing.com www.bing.com edgeservices.bing.com",
    "safe.duckduckgo.com": "duckduckgo.com www.duckduckgo.com start.duckduckgo.com",
    "forcesafe.search.brave.com": "search.brave.com",
    "strict-safe-search.ecosia.org": "www.ecosia.org",
    "safesearch.pixabay.com": "pixabay.com",
    "safeapi.qwant.com": "api.qwant.com",
    "familysearch.yandex.ru": " ".join(
        f"{prefix}{site}"
        for prefix in ("", "www.")
        for site in ("ya.ru", "yandex.ru", "yandex.com", "yandex.com.tr", "yandex.by", "yandex.kz")
    ),
}


def _alias(target: str) -> Ruling:
    return Ruling(codes.NOERROR, codes.CNAME, [to_wire(target)], ede=codes.EDE_FORGED, ede_text="safe search")


_ALIASES: Final = {
    to_wire(host): _alias(target) for target, hosts in _HOSTS.items() for host in hosts.split()
}
_GOOGLE: Final = _alias("forcesafesearch.google.com")


def safe_alias(name: bytes) -> Ruling | None:
    site = name.removeprefix(b"\3www")
    if not site.startswith(b"\6google"):
        return _ALIASES.get(name)
    # Google searches under com, cat and nearly every country code, bare or after co or com.
    suffix = site[7:]
    country = suffix.removeprefix(b"\2co").removeprefix(b"\3com")
    if suffix in (b"\3com\0", b"\3cat\0", b"\2co\0") or (len(country) == 4 and country[0] == 2):
        return _GOOGLE
    return None
