"""A PDF's text, without what is drawn so that nobody can see it."""

import ctypes
import math
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from engine.text.signals import Hidden
from engine.web.reports import report
from feeds.errors import UserError

MAX_PAGES = 3000
MIN_POINTS = 1.5
_INVISIBLE_MODES = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_BACKDROPS = (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_SHADING)

Bounds = tuple[float, float, float, float]


def read_pdf(body: bytes) -> tuple[str, str, list[Hidden], list[str]]:
    """The title, the text, what was concealed, and warnings."""
    hidden: list[Hidden] = []
    try:
        with closing(pdfium.PdfDocument(body)) as document:
            if len(document) > MAX_PAGES:
                raise UserError(f"The PDF has {len(document):,} pages; the limit is {MAX_PAGES:,}.")
            title = document.get_metadata_value("Title")
            pages = [_page_text(page, hidden) for page in document]
    except pdfium.PdfiumError as error:
        locked = error.err_code == raw.FPDF_ERR_PASSWORD
        raise UserError("The PDF needs a password." if locked else "The PDF is damaged.") from None
    blank = pages.count("")
    warnings = [f"{blank} of {len(pages)} pages have no text. Scanned images are not read."] if blank else []
    parts = [f"## Page {number}\n\n{text}" for number, text in enumerate(pages, 1) if text]
    return title, pages[0] if len(pages) == 1 else "\n\n".join(parts), hidden, warnings


def _page_text(page: pdfium.PdfPage, hidden: list[Hidden]) -> str:
    with closing(page):
        words = page.get_textpage()
        objects = list(page.get_objects(textpage=words))
        texts = [item for item in objects if item.type == raw.FPDF_PAGEOBJ_TEXT]
        backdrops = [item for item in objects if item.type in _BACKDROPS]
        area = page.get_bbox()
        concealed = [(item, why) for item in texts if (why := _concealment(item, area, backdrops))]
        for reason in dict.fromkeys(why for _, why in concealed):
            hidden += report(reason, " ".join(item.extract() for item, why in concealed if why == reason))
        for item, _ in concealed:
            raw.FPDFPageObj_SetIsActive(item, False)
        text: str = (page.get_textpage() if concealed else words).get_text_range()
    # PDFium marks a hyphen at the end of a line with U+FFFE.
    return text.replace("\r\n", "\n").replace("\ufffe", "").strip()


def _concealment(text: pdfium.PdfTextObj, area: Bounds, backdrops: list[pdfium.PdfObject]) -> str | None:
    if text.level == 0:  # Inside a form, sizes and places are the form's own.
        matrix = text.get_matrix()
        if abs(text.get_font_size()) * math.hypot(matrix.c, matrix.d) < MIN_POINTS:
            return "tiny_text"
        if not _overlap(text.get_bounds(), area):
            return "off_page"
    mode = raw.FPDFTextObj_GetTextRenderMode(text)
    if mode in _INVISIBLE_MODES:
        # The recognised text of a scan lies, invisible, over its picture.
        pictures = [item for item in backdrops if item.type == raw.FPDF_PAGEOBJ_IMAGE]
        return None if _lies_on(text, pictures) else "invisible_text"
    if mode == raw.FPDF_TEXTRENDERMODE_FILL and _is_blank(text):
        coloured = [item for item in backdrops if item.type != raw.FPDF_PAGEOBJ_PATH or not _is_blank(item)]
        return None if _lies_on(text, coloured) else "white_text"
    return None


def _is_blank(item: pdfium.PdfObject) -> bool:
    """Whether it is filled with white, or with nothing."""
    red, green, blue, alpha = colour = [ctypes.c_uint() for _ in range(4)]
    known = raw.FPDFPageObj_GetFillColor(item, *colour)
    return bool(known) and (min(red.value, green.value, blue.value) > 247 or alpha.value < 8)


def _lies_on(text: pdfium.PdfObject, backdrops: list[pdfium.PdfObject]) -> bool:
    bounds = text.get_bounds()
    return any(item.level or text.level or _overlap(bounds, item.get_bounds()) for item in backdrops)


def _overlap(one: Bounds, other: Bounds) -> bool:
    return one[0] <= other[2] and other[0] <= one[2] and one[1] <= other[3] and other[1] <= one[3]
