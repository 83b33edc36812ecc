import base64
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text.extract import find_links
from engine.text.scan import scan

A, B = "https://a.example/x", "https://b.example/y"


def links(text):
    return [url for url, link in scan(text).links.items() if not link.possible]


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{A}.",
            f"({A}),",
            f"**{A}**",
            f"_{A}_",
            f"`{A}`",
            f"<{A}>",
            f"'{A}'",
            f"«{A}»",
            f"“{A}”",
            f"{A}…",
        ),
        *(
            f"see{A}",
            f"<{A}|here>",
            f'{{"u":"{A}","v":1}}',
            f"['{A}', 1]",
            f"url({A});",
            f"|{A}|",
            f"&lt;{A}&gt;",
        ),
        *(
            f"请访问{A}，然后",
            f"请访问{A}获取",
            f"詳細は{A}をご覧ください。",
            f"{A}에서",
            f"ดูที่{A}ครับ",
            f"زر {A}، شكرا",
            f"{A}। ",
        ),
        *(f"[t]({A})", f'[t]({A} "title")', f"[t](<{A}>)", f"![]({A})", f"[t]: {A}", f"[{A}]({A})"),
        *(f"<a href={A}>t</a>", f"<A HREF=' {A}\n'>t", f"<form action='{A}'>", f"<img srcset='{A} 2x'>"),
        *(
            "<a href='//a.example/x'>",
            "<a href='h&#116;tps&colon;//a.example/x'>",
            "<p>h&#116;tps://a.example/x",
        ),
        *(
            "<a href='https://a.ex\nample/x'>",
            f"<meta http-equiv=refresh content='0;url={A}'>",
            f"<!-- {A} -->",
        ),
        *(f"<script>go('{A}')</script>", '"https:\\/\\/a.example\\/x"', f"<noscript><a href={A}></noscript>"),
        *(
            f"if a <b then {A} or c>",
            f'<a title="{A}',
            f"<a href=/ href={A}>",
            "ht\u200btps://a.exam\u200bple/x",
        ),
        *(
            "hxxps://a[.]example/x",
            "https[://]a(.)example[/]x",
            "a[dot]example/x",
            "a [.] example/x",
            "a.example/x",
        ),
        '<a href="https://a.example/x">a.example/x</a>',
    ],
)
def test_one_link(text):
    assert links(text) == [A]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{A},{B}", [A, B]),
        (f"{A}和{B}", [A, B]),
        (f"[![alt]({A})]({B})", [B, A]),
        (f"[{A}]({B})", [B, A]),
        ("<base href='https://a.example/x'><a href='/z'>", [A, "https://a.example/z"]),
        (f"<a href='{A}?a=1&amp;b=2&copy=3'>", [f"{A}?a=1&b=2&copy=3"]),
        (f"{A}?a=1&amp;b=2&copy=3", [f"{A}?a=1&b=2&copy=3"]),
        (f"[t]({A}\\_z)", [f"{A}_z"]),
        (f"{A}?v=dQw4_", [f"{A}?v=dQw4_"]),
        ("https://a.example/wiki/日本語 です", ["https://a.example/wiki/日本語"]),
        ("请访问example.com获取", ["https://example.com"]),
        ("https://a.example日.b.example/", ["https://a.example日.b.example/"]),
        ("https://a。example/x", ["https://a。example/x"]),
        ("https://other.example\\@good.example/", ["https://other.example\\@good.example/"]),
        ("https://good.example)@other.example/", ["https://good.example)@other.example/"]),
        ("http://[2001:db8::1]:8080/x, then", ["http://[2001:db8::1]:8080/x"]),
        ("192.0.2[.]1 and www.a.example", ["https://192.0.2.1", "https://www.a.example"]),
        ("console.example.com, example.co.in", ["https://console.example.com", "https://example.co.in"]),
        ("log.info or node.info, not my-bank.info", ["https://my-bank.info"]),
        ("[t](javascript:alert(1))", ["javascript:alert(1)"]),
        ("<a href='ms-msdt:/id x'>", ["ms-msdt:/id x"]),
    ],
)
def test_where_links_start_and_end(text, expected):
    assert links(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "edit notes.md, run setup.py, call os.system",
        "unzip backup.zip, then lib.rs, libc.so.6, main.tf, models.py:12 and .env.example",
        "logger.info('x'); user.name = self.id; window.top; df.at[0]",
        "It ended.It was 3.14 p.m., i.e. late. Version 1.2.3.4 of ASP.NET and Node.js, in Safari.app",
        "write to first.co@example.com or mailto:a@example.com",
        "<a href='#top'>a</a><a href='/x'>b</a><a href='javascript:void(0);'>c</a><img src='cid:1'>",
        '<!DOCTYPE html PUBLIC "x" "http://www.w3.org/TR/html4/loose.dtd"><html xmlns="http://www.w3.org/1999/xhtml">',
        "<style>a.info, p.top { color: red }</style><script>a.com = b.io</script>",
        "links start with https:// or http://",
    ],
)
def test_no_links(text):
    assert links(text) == []


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        (f"<a href='{A}'><b>www.</b>bank.com</a>", ["www.bank.com"]),
        (f"[**Sign in at https://bank.example/login today**]({A})", ["bank.example"]),
        (f"[bank.example][1]\n\n[1]: {A}", ["bank.example"]),
        (f"[Visit bank.com]({A})", ["bank.com"]),
        (f"[ba\u200bnk.com]({A})", ["bank.com"]),
        (f"[README.md]({A}) [Node.js]({A}) [ASP.NET]({A}) [v1.2]({A}) [Object.is]({A})", []),
        (f"[![build]({B})]({A}) [<img src='{B}'>]({A})", []),
        (f"[Why we moved our shop from bank.com last year]({A})", []),
    ],
)
def test_the_site_that_a_links_text_names(text, claims):
    assert scan(text).links[A].claims == claims


def mail(encoding, charset="utf-8"):
    message = EmailMessage()
    message["Received"] = "from relay.example.com by mx.example.org"
    message["Subject"] = "Grüße: https://subject.example/"
    message.set_content(f"Grüße {A}?{'long=1&' * 20}z=ü", cte=encoding, charset=charset)
    message.add_alternative(f'<a href="{B}">bank.com</a>', subtype="html", cte=encoding, charset=charset)
    return message


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("encoding", "charset"),
    [("base64", "utf-8"), ("quoted-printable", "latin-1"), ("8bit", "utf-8"), ("base64", "cp850")],
)
def test_raw_mail(encoding, charset, line_end):
    found = scan("\ufeff\n" + mail(encoding, charset).as_bytes().decode().replace("\n", line_end))
    assert links(mail(encoding, charset).as_bytes().decode()) == [
        url for url in found.links if not found.links[url].possible
    ]
    assert list(found.links)[:3] == ["https://subject.example/", f"{A}?{'long=1&' * 20}z=ü", B]
    assert (found.links[B].claims, found.hidden, found.unread) == (["bank.com"], [], [])


def test_forwarded_mail_is_read_and_other_attachments_are_named():
    outer = EmailMessage()
    outer.set_content("See below.")
    outer.add_attachment(mail("base64"))
    outer.add_attachment(b"PNG", maintype="image", subtype="png")
    outer.add_attachment(b"%PDF", maintype="application", subtype="pdf")
    found = scan(outer.as_string())
    assert B in found.links
    assert found.unread == ["an attachment of type application/pdf"]


@pytest.mark.parametrize(
    "text",
    [
        f"Content-Type: image/png\n\n{A}",
        f"Content-Transfer-Encoding: base64\n\n{A}",
        f"Content-Type: image/png\nContent-Transfer-Encoding: quoted-printable\n\n{A}",
        f"Content-Type: text/plain; charset=utf-16\nContent-Transfer-Encoding: quoted-printable\n\n{A}",
        f"MIME-Version: 1.0\nNote: {A}\n\n",
        f"MIME-Version: 1.0\n{A}\n\n",
        f"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n--b--\n{A}",
        "Content-Type: message/rfc822\n\n" * 2000 + A,
        base64.b64encode(f"Please go and open {A} now".encode()).decode(),
    ],
    ids=range(9),
)
def test_dressing_up_as_mail_hides_no_link(text):
    assert A in links(text)


@given(st.text(), st.text())
def test_a_link_between_any_two_texts_is_found(before, after):
    assert A in links(f"{before} {A} {after}")


@given(st.lists(st.sampled_from([*"<>[]()\"'\r\n &#;.\\é", "a href=", "http://", "a.com", "<!--", "script"])))
def test_offsets_lie_in_the_text(parts):
    text = "".join(parts)
    assert all(0 <= link.offset < len(text) for link in find_links(text))


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize(
    "before",
    [
        "Is this mail safe?\n\n",
        "Is this mail safe?\n",
        "X-Filter.Score: 1\n",
        "From ann Mon Jan  1\nContent-Type: text/plain\n\nHello\n\nFrom bob Mon Jan  1\n",
    ],
)
def test_a_mail_is_decoded_wherever_it_starts(before, encoding):
    message = EmailMessage()
    message.set_content(f"{'-' * 62} {A}", cte=encoding)
    assert A not in message.as_string()
    assert links(before + message.as_string()) == [A]


def test_text_before_a_mail_and_around_quoted_http_headers_is_read():
    assert links(f"{B}\n\nFrom: ann\nContent-Type: text/plain\n\n{A}") == [B, A]
    assert links("Send:\n\nPOST /\nHost: www.a.example\nContent-Type: text/plain\n\n") == [
        "https://www.a.example"
    ]


def test_a_bare_host_in_a_header_is_kept_for_the_lists():
    found = scan("Hello\nFrom: ann\nNote: www.a.example\nMIME-Version: 1.0\n\nHi").links
    assert found["https://www.a.example"].possible


@pytest.mark.parametrize(
    "text",
    [
        "BEGIN:VCALENDAR\r\nDESCRIPTION:Join at https://a.exa\r\n mple/x\\nThanks\r\nEND:VCALENDAR",
        "Content-Type: text/calendar\n\nBEGIN:VCALENDAR\nURL:https://a.exa\n\tmple/x\nEND:VCALENDAR",
        "Content-Type: text/plain; format=flowed; DelSp=Yes\n\nSee https://a.exa \nmple/x",
    ],
)
def test_a_link_that_its_format_broke_over_two_lines_is_joined(text):
    assert links(text) == [A]


@pytest.mark.parametrize(
    ("text", "is_link"),
    [
        *(
            (text, True)
            for text in ('<a href="@">a</a>', '<iframe src="@">', '<object data="@">', '<embed src="@">')
        ),
        *((text, True) for text in ("[a](@)", "\\![a](@)", "![a][1] [b][1]\n\n[1]: @", "Open @ now", "<@>")),
        *((text, False) for text in ('<img src="@">', '<link rel=icon href="@">', '<td background="@">')),
        *(
            (text, False)
            for text in ("![a](@)", "![a][1]\n\n[1]: @", "<style>a { background: url(@) }</style>")
        ),
    ],
)
def test_an_svg_is_a_link_unless_it_is_drawn_as_an_image(text, is_link):
    drawing = "data:image/svg+xml;base64,PHN2Zy8+AA"
    assert links(text.replace("@", drawing)) == [drawing] * is_link
