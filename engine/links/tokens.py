"""Links that hold a secret: signed ones, which cleaning would break, and ones that work only once."""

import re
from urllib.parse import parse_qsl, unquote

from engine.links.url import Url

_SIGNATURE = re.compile(
    r"(?:.*[_-])?(?:sig|sign|signature|hmac|mac|hash|checksum)|.*signature|key-pair-id|hdnts|__token__|md5",
    re.I,
)
_ACTIONS = {
    "unsubscribe": r"unsub(?:scribe|scription)?|opt ?out|abmelden|desabonner|desinscription|desuscribir",
    "password reset": r"(?:password)?reset(?:password)?"
    r"|recover|recovery|forgot|password|passwd|rp",
    "sign-in": r"(?:log|sign) ?(?:in|on)|magic(?:link)?|o?auth2?"
    r"|authenticate|sso|callback|passwordless|otp",
    "confirmation": r"verify|verification|confirm|confirmation|activate|activation|validate|approve|accept"
    r"|invite|invitation|invitations|redeem|claim|rsvp|unlock|secret",
}
_ACTION = {action: re.compile(rf"\b(?:{words})\b") for action, words in _ACTIONS.items()}
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_SECRET_NAME = re.compile(
    r"(?:\w*[_-])?(?:token|otp|ott|nonce|ticket|jwt)(?:_hash)?|\w+token|oobcode|magic", re.I
)
_PAGING_NAME = re.compile(r"page|next|continuation|cursor|csrf", re.I)
_CODE_NAME = re.compile(r"(?:\w*[_-])?(?:code|key|pin|hash|t|k)|\w+(?:code|key)", re.I)
_RUN = re.compile(r"[A-Za-z0-9]+")
_CAPITALISED_WORD = re.compile(r"[A-Z][a-z]{5,}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_KIND_CHANGE = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[A-Z][a-z])")
# Their values are what someone searched for, not what the link does.
_SEARCH_NAMES = frozenset(("q", "oq", "k", "s", "query", "search", "search_query", "keywords", "term"))
_REVISION = re.compile(r"/(?:blame|blob|commits?|raw|tree)/[0-9a-f]{7,40}(?:/|$)")
_PUBLIC_INVITES = ("discord.com", "discordapp.com")
_MAX_ACTION_WORDS = 4


def looks_signed(url: Url) -> bool:
    return any(len(name) <= 64 and value and _SIGNATURE.fullmatch(name) for name, value in url.parameters)


def one_time_purpose(url: Url) -> str | None:
    """What the link seems to do once, such as "sign-in", or None if a request should be harmless."""
    if url.host in _PUBLIC_INVITES and url.path.startswith("/invite/"):
        return None
    # The fragment is never sent, so a secret there cannot be spent.
    fields = parse_qsl(url.query, keep_blank_values=True)
    sent = [(name[:64], value) for name, value in fields if not name.lower().startswith("utm_")]
    path = unquote(url.path).split("/")
    # "?confirm=SECRET" and "?action=confirm" both name the action.
    named = [
        name if _is_opaque(value) or "@" in value or name in _SEARCH_NAMES else value or name
        for name, value in sent
    ]
    action = _action([url.host.partition(".")[0], *path, *named])
    if any(
        _SECRET_NAME.fullmatch(name) and not _PAGING_NAME.search(name) and len(value) >= 6
        for name, value in sent
    ):
        return action or "token"
    if action == "unsubscribe" and (
        sent or any(letter.isdigit() or letter == "@" for letter in "".join(path))
    ):
        return action
    if _REVISION.search(url.path):
        return None
    has_code = any(_CODE_NAME.fullmatch(name) and len(value) >= 4 for name, value in sent)
    values = [value or name for name, value in sent if "://" not in value]
    return action if action and (has_code or any(map(_is_opaque, path + values))) else None


def _action(phrases: list[str]) -> str | None:
    """Longer phrases are titles of pages, such as "how-to-reset-your-password"."""
    split = (_WORD_BREAK.split(phrase) for phrase in phrases if len(phrase) <= 40)
    words = " | ".join(" ".join(words) for words in split if len(words) <= _MAX_ACTION_WORDS).lower()
    return next((action for action, pattern in _ACTION.items() if pattern.search(words)), None)


def _is_opaque(text: str) -> bool:
    """Whether it looks random: words change between small letters, capitals and digits far less often."""
    if text.startswith("aHR0c"):  # the page to return to, in base64
        return False
    if _UUID.search(text):
        return True
    runs = [run for run in _RUN.findall(_CAPITALISED_WORD.sub(" ", text)) if len(run) >= 6]
    size = sum(map(len, runs))
    changes = sum(len(_KIND_CHANGE.findall(run)) for run in runs)
    return (size >= 10 and changes >= max(3, size / 5)) or any(len(run) >= 20 for run in runs)
