"""A raw email (RFC 5322, MIME), taken apart into the texts that it shows."""

import re
from dataclasses import dataclass, field
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message

_HEADERS = re.compile(r"^(?:From [^\n]*+\n)?(?:[A-Za-z][\w-]*+:[^\n]*+\n(?:[ \t][^\n]*+\n)*+)++", re.M)
_NEXT_IN_MAILBOX = re.compile(r"^(?=From \S++ [^\n]*+\n[A-Za-z][\w-]*+:)", re.M)
# Documents quote HTTP headers, so after other text it takes more than a Content-Type to start a mail.
_MAIL_HEADER = re.compile(r"^(?:from|mime-version|content-transfer-encoding):", re.I | re.M)
_MIME_HEADER = re.compile(
    r"^(?:mime-version|content-type|content-transfer-encoding):|^subject:.*=\?", re.I | re.M
)
_CALENDAR = re.compile(r"[\ufeff\s]*+BEGIN:V(?:CALENDAR|CARD)", re.I)
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/=\s]")
_HOLD_NO_LINKS = re.compile(r"image/(?!svg)|audio/|video/|font/|application/(?:x-)?(?:pgp|pkcs7)-signature")


@dataclass(slots=True)
class Parts:
    bodies: list[str] = field(default_factory=list)
    # These name many relays and signers, which are not links.
    headers: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def take_apart(text: str) -> Parts:
    """A mail may follow other text, or other mails as in an mbox file. Any other text is its own body."""
    parts = Parts()
    for entry in _NEXT_IN_MAILBOX.split(text):
        before, mail = _find_mail(entry)
        if before:
            parts.bodies.append(before)
        try:
            for part in message_from_bytes(mail.encode()).walk() if mail else ():
                _read(part, parts)
        except RecursionError:
            parts.bodies.append(mail)
            parts.unread.append("a part that is nested too deeply")
    parts.bodies = [_unfolded(body) for body in parts.bodies]
    return parts


def _find_mail(text: str) -> tuple[str, str]:
    """What comes before the mail, and the mail."""
    start = text.lstrip("\ufeff \t\r\n")
    for headers in _HEADERS.finditer(start):
        if _MIME_HEADER.search(headers[0]) and (not headers.start() or _MAIL_HEADER.search(headers[0])):
            return start[: headers.start()], start[headers.start() :]
    return text, ""


def _read(part: Message, parts: Parts) -> None:
    for name, value in part.raw_items():
        if name.lower() == "subject":
            parts.bodies.append(_subject(_as_given(value)))
        else:
            parts.headers.append(_as_given(f"{name}:{value}"))
    parts.headers.append(_as_given(part.get_unixfrom() or ""))
    parts.bodies += (_as_given(text) for text in (part.preamble, part.epilogue) if text)
    if not part.is_multipart():
        _read_body(part, parts)


def _read_body(part: Message, parts: Parts) -> None:
    encoding = str(part.get("content-transfer-encoding", "")).strip().lower()
    del part["content-transfer-encoding"]
    written, decoded = _payload(part).decode(errors="replace"), ""
    if encoding not in ("base64", "quoted-printable"):
        parts.bodies.append(_rejoined(written, part))
        return
    part["content-transfer-encoding"] = encoding
    kind = part.get_content_type()
    if kind.startswith(("text/", "multipart/")) or kind.endswith(("xml", "json")):
        try:
            decoded = _payload(part).decode(part.get_content_charset("utf-8"), errors="replace")
        except (LookupError, ValueError):
            decoded = _payload(part).decode(errors="replace")
            parts.unread.append("a part in an unknown character set")
        parts.bodies.append(_rejoined(decoded, part))
    elif not _HOLD_NO_LINKS.match(kind):
        parts.unread.append(f"an attachment of type {_as_given(kind)}")
    # A model reads the part as it is written, so false headers must not hide it from us.
    if _NOT_BASE64.search(written) if encoding == "base64" else written.count(".") > decoded.count("."):
        parts.bodies.append(written)


def _rejoined(body: str, part: Message) -> str:
    """RFC 3676: with DelSp, a line may break inside a word."""
    return re.sub(r" \r?\n", "", body) if str(part.get_param("delsp")).lower() == "yes" else body


def _unfolded(body: str) -> str:
    """RFC 5545 3.1 and 3.3.11: an invitation breaks its lines at 75 bytes, and escapes line ends."""
    if not _CALENDAR.match(body):
        return body
    return re.sub(
        r"\\([nN,;])", lambda escape: escape[1].strip("nN") or "\n", re.sub(r"\r?\n[ \t]", "", body)
    )


def _payload(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _as_given(text: str) -> str:
    """The parser holds bytes outside ASCII as surrogates."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _subject(value: str) -> str:
    try:
        return f"{make_header(decode_header(value))}" if "=?" in value else value
    except (LookupError, ValueError, HeaderParseError):
        return value
