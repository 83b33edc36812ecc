"""Fuzzes link and hidden-text extraction, mail, and all that is read from a link or a page."""

import json
import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["engine.text", "engine.links"]):
    from engine.links.redirects import page_targets, parse_refresh
    from engine.links.tokens import looks_signed, one_time_purpose
    from engine.links.tricks import trick_findings
    from engine.links.url import InvalidUrl, parse_typed, parse_url
    from engine.links.wrappers import carried_links, innermost
    from engine.text.concealment import style_conceals
    from engine.text.invisible import strip_invisible
    from engine.text.scan import scan

# Coverage cannot see inside regular expressions, so each byte from 0x80 up stands for a useful fragment.
FRAGMENTS = (
    *(
        "https://",
        "hxxp[:]//",
        "a.com",
        "[.]",
        "www.",
        "1.2.3.4",
        "[::1]",
        ":8080",
        "xn--",
        "%2F",
        "%3A",
        "aHR0cHM6Ly9h",
    ),
    *(
        "https://urldefense.com/v3/__",
        "__;",
        "**A",
        "https://urldefense.com/v2/url?u=",
        "https://bing.com/ck/a?u=a1",
    ),
    *(
        "https://www.google.com/url?q=",
        "?token=",
        "/verify/",
        "javascript:",
        "https:\\/\\/",
        "\\u002f",
        "](",
        "]: ",
    ),
    *(
        "<a href=",
        "</a>",
        "<base href=",
        "<p id=",
        "<p style=",
        "<p hidden>",
        "<p class=a>",
        "<style>",
        ".a{",
        "<!--",
    ),
    *(
        "-->",
        "<script>",
        "</script>",
        "<noscript>",
        "<!DOCTYPE ",
        "<meta http-equiv=refresh content=",
        "0;url=",
    ),
    *(
        "location=",
        "var a=",
        "display:none",
        "font-size:",
        "opacity:",
        "color:",
        "1e9",
        "&#",
        "&#x",
        "&amp;",
        "\r\n",
    ),
    *(
        "Content-Type: ",
        "text/html",
        "multipart/mixed; boundary=b\n",
        "\n--b\n",
        "message/rfc822\n\n",
        "; charset=",
    ),
    *(
        "Content-Transfer-Encoding: ",
        "base64\n\n",
        "quoted-printable\n\n",
        "Subject: =?",
        "utf-8",
        "utf-7",
        "?B?",
        "?=",
    ),
    *(
        "; charset*=",
        "unicode_escape",
        "idna",
        "b25lIHR3byB0aHJlZSBmb3VyIGZpdmU=",
        "one two three four five ",
        "9" * 50,
    ),
    *"\u200b\u200c\u200d\u202d\u202e\u202c\u2067\ufe0f\ufeff\u00ad\U000e0041\U000e007f\U000e0150\U0001f3f4😀日。éישİſ٣²\ud800",
)
SPELLING = {0x80 + index: FRAGMENTS[index % len(FRAGMENTS)] for index in range(0x80)}


def read(data):
    text = data.decode("latin-1").translate(SPELLING)
    found = scan(text)
    json.dumps([list(found.links), found.hidden, found.unread], ensure_ascii=False).encode()
    assert not any(
        "\U000e0000" <= letter < "\U000e0080" for item in found.hidden for letter in item["untrustedText"]
    )
    assert len(strip_invisible(text)[0]) <= len(text)
    style_conceals(text)
    parse_refresh(text)
    list(page_targets(text))
    for written in [text, *found.links][:5]:
        with suppress(InvalidUrl):
            url = innermost(parse_typed(written))
            if url.is_web:
                assert parse_url(url.origin + url.target).host == url.host
            one_time_purpose(url)
            looks_signed(url)
            list(trick_findings(url, False))
            list(carried_links(url))


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
