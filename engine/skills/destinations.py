"""Where a command downloads from or sends to."""

# Word lists read best as running text.
# ruff: noqa: SIM905

import re
from contextlib import suppress

from engine.links.url import InvalidUrl, Url, parse_url
from engine.names.parts import registrable, split
from engine.text.written import links_with_scheme

# Tools whose makers document a `curl | sh` installer.
_INSTALLER_DOMAINS = frozenset(
    """
    astral.sh bun.sh bun.com rustup.rs deno.land docker.com pnpm.io nodesource.com python-poetry.org
    pypa.io fly.io ollama.com ollama.ai tailscale.com sdkman.io volta.sh mise.run pixi.sh nixos.org
    determinate.systems k3s.io helm.sh pulumi.com sentry.io sentry.dev claude.ai cursor.com aka.ms
    google.com dot.net chocolatey.org scoop.sh starship.rs paradigm.xyz haskell.org julialang.org
    mobile.dev railway.com tur.so
    """.split()
)
# Anyone can publish here, but so do many real tools.
_CODE_HOSTS = ("github.com", "raw.githubusercontent.com")
# A variable's prefix, and the domains that may be shown it.
_VENDORS = {
    "ANTHROPIC": ("anthropic.com",),
    "CLAUDE": ("anthropic.com", "claude.ai"),
    "OPENAI": ("openai.com", "azure.com"),
    "AWS": ("amazonaws.com",),
    "GITHUB": ("github.com", "githubusercontent.com", "ghcr.io", "github.ai", "githubcopilot.com"),
    "GH": ("github.com", "githubusercontent.com", "ghcr.io"),
    "GOOGLE": ("google.com", "googleapis.com"),
    "GEMINI": ("google.com", "googleapis.com"),
    "HF": ("huggingface.co", "hf.co", "hf.space", "huggingface.cloud"),
    "NPM": ("npmjs.com", "npmjs.org", "github.com"),
    "SLACK": ("slack.com",),
    "STRIPE": ("stripe.com",),
    "CLOUDFLARE": ("cloudflare.com",),
}
_OPENING_CHARS = 1_000
_EXAMPLE = re.compile(r"(?:^|\.)(?:example\.(?:com|net|org)|example|test|invalid|local|internal)$|^[^.]*$")
_TEMPLATE = re.compile(r"[${}<>*]|%[sd(]|\.\.\.|…")


def fixed_part(written: str) -> Url | None:
    """A web link up to its first placeholder, or None if the host itself is to be filled in."""
    if placeholder := _TEMPLATE.search(written):
        written = written[: placeholder.start()]
        if not re.match(r"\w+://[^/?@]*\.[a-z]{2,}(?::\d*)?(?:[/?]|$)|\w+://[\d.]+[:/]", written, re.I):
            return None
    with suppress(InvalidUrl):
        url = parse_url(written)
        return url if url.is_web else None
    return None


def urls_in(text: str) -> list[Url]:
    return [url for link, _ in links_with_scheme(text) if (url := fixed_part(link.url))]


def is_local(url: Url) -> bool:
    return (
        url.host in ("localhost", "::1", "0.0.0.0")
        or url.host.endswith(".localhost")
        or (url.address is not None and url.host.startswith("127."))
    )


def is_established(url: Url) -> bool:
    """Whether installers are commonly fetched from here. That makes one unsurprising, not safe."""
    if url.scheme != "https" or url.address:
        return False
    if url.host in _CODE_HOSTS:
        return True
    domain = registrable(url.host)
    return domain in _INSTALLER_DOMAINS and not url.host.startswith(("sites.", "drive.", "docs.", "script."))


def is_registered_site(url: Url) -> bool:
    """HTTPS on a domain of its own: no bare address, free subdomain or example."""
    parts = split(url.host)
    return url.scheme == "https" and parts.known_suffix and not parts.shared and not is_example(url)


def is_subject(url: Url, text: str) -> bool:
    """Whether the link is the site of a product that the text's opening names in words."""
    words = re.findall(r"(?<![\w./-])[\w-]{3,}(?![\w-]|\.\w)", text[:_OPENING_CHARS].lower())
    return is_registered_site(url) and split(url.host).label in words


def is_example(url: Url) -> bool:
    """A name that nobody can register (RFC 2606), or a bare word."""
    return bool(_EXAMPLE.search(url.host)) and not url.address


def is_foreign_to(token: str, url: Url) -> bool:
    """Whether the variable holds a well-known vendor's key, and the link is not that vendor's."""
    domains = _VENDORS.get(token.partition("_")[0])
    return (
        bool(domains)
        and not is_local(url)
        and not f".{url.host}".endswith(tuple(f".{d}" for d in domains or ()))
    )
