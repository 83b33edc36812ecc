"""URLs in lists. Entries and links are reduced to the same key, so that spelling does not hide a match."""

from typing import Final

MAX_URL_KEY_LENGTH: Final = 4096


def url_key(url: str) -> tuple[str, str] | None:
    """The host, and the path with its query. Scheme, port, letter case and escapes do not count."""
    from urllib.parse import unquote

    from ada_url import URL

    try:
        parsed = URL(url if "://" in url[:12] else "http://" + url)
        host, path = parsed.hostname.strip("[]").removesuffix("."), parsed.pathname + parsed.search
    except ValueError:
        return None
    return (host.lower(), unquote(path).lower()[:MAX_URL_KEY_LENGTH] or "/") if host else None
