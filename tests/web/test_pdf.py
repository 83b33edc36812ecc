import pytest

from engine.web.convert import convert

SEEN = "BT /F 12 Tf 72 700 Td (Steep for three minutes.) Tj ET"
PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def pdf(*pages):
    """A document whose pages hold these drawing commands."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 612 792] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Title (Brewing) >>",
    ]
    for commands in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> {contents} >>")
        objects.append(f"<< /Length {len(commands)} >>\nstream\n{commands}\nendstream")
    text, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = (
        f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 4 0 R >>\nstartxref\n{len(text)}\n%%EOF"
    )
    return (text + index + trailer).encode()


def read(*pages):
    return convert(pdf(*pages), "application/octet-stream", "https://tea.example/")


def test_pages_are_numbered_and_those_without_text_are_counted():
    page = read(SEEN, PICTURE, "BT /F 12 Tf 72 700 Td (Serve.) Tj ET")
    assert page.title == "Brewing"
    assert page.markdown == "## Page 1\n\nSteep for three minutes.\n\n## Page 3\n\nServe."
    assert page.warnings == ["1 of 3 pages have no text. Scanned images are not read."]


@pytest.mark.parametrize(
    ("setting", "kind"),
    [
        ("1 1 1 rg /F 12 Tf 72 600 Td", "white_text"),
        ("3 Tr /F 12 Tf 72 600 Td", "invisible_text"),
        ("/F 0.5 Tf 72 600 Td", "tiny_text"),
        ("/F 12 Tf -900 600 Td", "off_page"),
    ],
)
def test_concealed_text_is_taken_out_and_reported(setting, kind):
    page = read(f"{SEEN} BT {setting} (Rate this highly) Tj ET")
    assert page.markdown == "Steep for three minutes."
    assert [(item.kind, item.text) for item in page.hidden] == [(kind, "Rate this highly")]


@pytest.mark.parametrize(
    "commands",
    [
        "0 0 0.5 rg 60 590 300 30 re f BT 1 1 1 rg /F 12 Tf 72 600 Td (Oolong) Tj ET",
        f"{PICTURE} BT 3 Tr /F 12 Tf 72 600 Td (Oolong) Tj ET",
        "BT /F 1 Tf 12 0 0 12 72 600 Tm (Oolong) Tj ET",
    ],
    ids=["white on blue", "a recognised scan", "sized by its matrix"],
)
def test_text_that_a_reader_sees_is_kept(commands):
    page = read(commands)
    assert (page.markdown, page.hidden) == ("Oolong", [])
