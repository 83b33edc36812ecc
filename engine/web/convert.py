"""Turns a downloaded body into text for an agent. Runs in a worker process, which alone loads the parsers."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message

from engine.findings import excerpt
from engine.links.redirects import page_redirect
from engine.text.invisible import strip_invisible
from engine.text.signals import Hidden
from engine.web.reports import report
from feeds.errors import UserError

MAX_TITLE_CHARS = 300
MAX_HIDDEN_REPORTS = 10
MAX_MARKDOWN_CHARS = 25_000_000
# A page with less to say than this may be only a signpost to another.
SIGNPOST_CHARS = 400
SIGNPOST_BYTES = 64 * 1024

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNKNOWN_TYPES = ("", "application/octet-stream", "binary/octet-stream", "application/download")
_TEXT_TYPE = re.compile(
    r"text/.*|.*(?:jsonl?|xml|yaml|toml|csv|(?:java|ecma|type|shell)script|/x-sh|sql|/x-(?:la)?tex)"
)
_MARKDOWN_FILE = re.compile(r"[^?]*\.(?:md|mdx|markdown)(?:\?.*)?", re.I)
_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.S)
_XML_ENCODING = re.compile(rb"""<\?xml [^>]{0,100}encoding=["']([\w-]{1,40})""")
# Left open, as an HTML parser would leave them, these take the rest of the page for their text.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe)\b([^<>]*)/>")


@dataclass(slots=True)
class Converted:
    title: str
    markdown: str
    hidden: list[Hidden] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    redirect: str | None = None


def require_readable(media_type: str) -> None:
    """Refuse by the declared type, before anything is downloaded."""
    known = media_type in (*_UNKNOWN_TYPES, "application/pdf", "application/x-pdf")
    if not (known or _TEXT_TYPE.fullmatch(media_type)):
        raise UserError(f"The reply is {excerpt(media_type, 80)}; only HTML, text, JSON and PDF can be read.")


def convert(body: bytes, content_type: str, url: str, whole_page: bool = False) -> Converted:
    media_type = content_type.partition(";")[0].strip().lower()
    if body.startswith(b"%PDF-") or media_type.endswith("pdf"):
        from engine.web.pdf import read_pdf

        page = Converted(*read_pdf(body))
    elif media_type in _HTML_TYPES or (not media_type and body.lstrip().startswith(b"<")):
        if media_type.endswith("xml"):
            body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
        page = _from_html(body, _declared_encoding(content_type, body), url, whole_page)
    else:
        page = Converted("", _decode(body, _declared_encoding(content_type, body) or "utf-8"))
        if "\0" in page.markdown:
            raise UserError("The reply is binary; only HTML, text, JSON and PDF can be read.")
        if media_type.endswith("markdown") or _MARKDOWN_FILE.fullmatch(url):
            _remove_planted_comments(page)
    if len(page.markdown) > MAX_MARKDOWN_CHARS:
        raise UserError(f"The page's text is over the limit of {MAX_MARKDOWN_CHARS:,} characters.")
    page.markdown, in_text = strip_invisible(page.markdown)
    title, in_title = strip_invisible(page.title)
    page.title = title[:MAX_TITLE_CHARS]
    hidden = sorted([*in_text, *in_title, *page.hidden], key=lambda item: item.strength != "strong")
    page.hidden = hidden[:MAX_HIDDEN_REPORTS]
    if unlisted := len(hidden) - len(page.hidden):
        page.warnings.append(f"{unlisted} more concealed passages were taken out and are not listed.")
    return page


def _from_html(body: bytes, encoding: str | None, url: str, whole_page: bool) -> Converted:
    from engine.web.html.page import page_to_markdown, parse

    document = parse(body, encoding)
    source = document.html if len(body) < SIGNPOST_BYTES else ""
    page = Converted(*page_to_markdown(document, url, whole_page=whole_page))
    if len(page.markdown) < SIGNPOST_CHARS:
        page.redirect = page_redirect(source)
    if not page.markdown:
        page.warnings.append("The page has no text of its own. It may need JavaScript, which is not run.")
    return page


def _remove_planted_comments(page: Converted) -> None:
    """People read Markdown rendered, and so never see its comments. Those that address an AI go."""

    def unless_planted(comment: re.Match[str]) -> str:
        planted = report("comment", comment[1], routine=True) if comment[0].endswith("-->") else []
        page.hidden += planted
        return "" if planted else comment[0]

    page.markdown = _COMMENT.sub(unless_planted, page.markdown)


def _declared_encoding(content_type: str, body: bytes) -> str | None:
    """The header's charset, or else an XML document's own, if browsers know it."""
    import turbohtml.detect  # noqa: F401  # Registers the codecs of the WHATWG Encoding Standard.

    header = Message()
    header["content-type"] = content_type
    own = header.get_content_subtype().endswith("xml") and _XML_ENCODING.match(body)
    if label := header.get_content_charset(own[1].decode() if own else ""):
        with suppress(LookupError, ValueError):
            codecs.lookup(f"whatwg-{label}")
            return label
    return None


def _decode(body: bytes, encoding: str) -> str:
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", "replace")
    return body.decode(f"whatwg-{'utf-8' if body.startswith(codecs.BOM_UTF8) else encoding}").removeprefix(
        "\ufeff"
    )
