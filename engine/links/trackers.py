"""Take tracking parameters out of a link, and leave every other byte as it is."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import re2

from engine.context import Engine
from engine.links.url import Url, parse_url

_BUILT_IN = re.compile(
    r"(?:utm|mtm)_\w*|pk_(?:campaign|kwd|keyword|source|medium|content|cid)|(?:fb|g|d|y|tw|tt|ms)cl(?:k?id|src)"
    r"|[gw]braid|gad_source|srsltid|_ga|_gl|mc_[ce]id|igshid|li_fat_id|mkt_tok|_hsenc|_hsmi|__hs(?:tc|sc|fp)"
    r"|hsctatracking|vero_(?:id|conv)|oly_(?:anon|enc)_id|ml_subscriber(?:_hash)?|_openstat",
    re.I,
)


@dataclass(frozen=True, slots=True)
class _Provider:
    parameters: Any
    exceptions: Any


class ClearUrls:
    """The feed's parameter rules. Its patterns are a stranger's, so they run in RE2's linear time.

    Its redirections are left out: their host patterns also match `google.com.other.example`.
    """

    def __init__(self, rules: bytes) -> None:
        options = re2.Options()
        options.case_sensitive = False
        options.log_errors = False
        self._sites = re2.Set.SearchSet(options)
        self._providers: list[_Provider] = []
        for provider in json.loads(rules)["providers"].values():
            names, exceptions = provider.get("rules"), provider.get("exceptions")
            if not names:
                continue
            try:
                parameters = re2.compile("|".join(names), options)
                excepted = re2.compile("|".join(exceptions), options) if exceptions else None
                self._sites.Add(provider["urlPattern"])
            except re2.error:
                continue
            self._providers.append(_Provider(parameters, excepted))
        self._sites.Compile()

    def patterns_for(self, url: Url) -> list[Any]:
        providers = (self._providers[index] for index in self._sites.Match(url.href) or ())
        return [p.parameters for p in providers if not (p.exceptions and p.exceptions.search(url.href))]


class Cleaner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._version: str | None = None
        self._feed: ClearUrls | None = None

    def clean(self, url: Url) -> tuple[Url, list[str]]:
        """The link without its trackers, and their names."""
        if not url.is_web or not (url.query or "=" in url.fragment):
            return url, []
        feed = self._current_feed()
        patterns = [_BUILT_IN, *(feed.patterns_for(url) if feed else ())]
        removed: list[str] = []

        def without_trackers(mark: str, fields: str) -> str:
            kept = []
            for field in fields.split("&"):
                name = unquote(field.partition("=")[0])
                if name and any(pattern.fullmatch(name) for pattern in patterns):
                    removed.append(name)
                else:
                    kept.append(field)
            return mark + "&".join(kept) if kept else ""

        before, hash_mark, fragment = url.href.partition("#")
        page, question_mark, query = before.partition("?")
        ending = without_trackers(hash_mark, fragment) if "=" in fragment else hash_mark + fragment
        in_fragment, removed = removed, []
        href = page + without_trackers(question_mark, query) + ending
        removed += in_fragment
        return (parse_url(href), list(dict.fromkeys(removed))) if removed else (url, [])

    def _current_feed(self) -> ClearUrls | None:
        policy = self._engine.policy()
        if policy.version != self._version:
            self._version = policy.version
            path = policy.data_file("clearurls")
            self._feed = (_load(path) or self._feed) if path else None
        return self._feed


def _load(path: Path) -> ClearUrls | None:
    try:
        return ClearUrls(path.read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError, re2.error):
        return None
