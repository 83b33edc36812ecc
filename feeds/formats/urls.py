"""URLs in lists. Entries and links are reduced to the same key, so that spelling does not hide a match."""

import re
from typing import Final

MAX_URL_KEY_LENGTH: Final = 4096
_SLASHES: Final = re.compile("//+")


def url_key(url: str) -> tuple[str, str] | None:
    """The host, and the path and query. Scheme, port, case, escapes and repeated slashes do not count."""
    from urllib.parse import unquote

    from ada_url import URL

    try:
        parsed = URL(url if "://" in url[:12] else "http://" + url)
        host, path, query = parsed.hostname.strip("[]").removesuffix("."), parsed.pathname, parsed.search
    except ValueError:
        return None
    path = _SLASHES.sub("/", unquote(path)) + unquote(query)
    return (host.lower(), path.lower()[:MAX_URL_KEY_LENGTH] or "/") if host else None
