"""Reads the text of a PDF with PDFium, and recognizes the pages that are scans.

PDFium gives lines in drawing order. Only their first and last characters are located, because a
call for each character would take longer than parsing the page.
"""

import ctypes
import math
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import closing
lazy from concurrent.futures import Future

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from regrain.errors import InputError
from regrain.storage.documents import limits
from regrain.storage.documents.page_layout import (
    MIN_GUTTER_WIDTH,
    MIN_PROSE_LENGTH,
    Segment,
    arrange_segments,
)
lazy from regrain.storage.documents.ocr import submit_page

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents
_ENCRYPTION_ERRORS = pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY
_OCR_SCALE, _MAX_OCR_SIDE_PIXELS = 300 / 72, 7000
_MAX_STAMP_LENGTH = 100  # a scanner may print this many characters over the image of a page
_WORD, _CHARACTER = re.compile(r"\S+"), re.compile(r"\S")
# PDFium replaces a hyphen and the line break after it with one marker, which has two encodings.
_LINE = re.compile(r"\S[^\r\n\x02\ufffe]*[\x02\ufffe]?")
_unpack_box = struct.Struct("4f").unpack  # the layout of FS_RECTF


def read_pdf_text(content: bytes, name: str) -> str:
    """Return the pages of the PDF `content`, separated by blank lines. Errors cite `name`."""
    pages: list[tuple[str, Future[str] | None]] = []
    length = 0
    try:
        with _PDFIUM_LOCK, closing(pdfium.PdfDocument(content)) as document:
            limits.check_limit(name, len(document), limits.MAX_PAGE_COUNT, "pages")
            document.init_forms()
            for index in range(len(document)):
                if document.formenv:  # flattening turns the values of form fields into page text
                    with closing(document[index]) as page:
                        page.flatten()
                with closing(document[index]) as page:
                    pages.append(_read_page(page, f"{name}, page {index + 1}"))
                length += len(pages[-1][0])
                limits.check_limit(name, length, limits.MAX_DOCUMENT_LENGTH, "characters")
    except pdfium.PdfiumError as error:
        if error.err_code in _ENCRYPTION_ERRORS:
            raise InputError(f"{name} is encrypted. Save a copy without the password.") from None
        raise InputError(f"{name} is a damaged PDF file. Export or download it again.") from None
    texts = ((future and future.result()) or text for text, future in pages)
    return "\n\n".join(filter(None, texts))


def _read_page(page: pdfium.PdfPage, location: str) -> tuple[str, Future[str] | None]:
    """Return the text layer of `page`, and for a scan its pending recognition."""
    with closing(page.get_textpage()) as text_page:
        text = _TextLayer(text_page).read_text()
    if len(text) > _MAX_STAMP_LENGTH or not _is_scan(page, bool(text)):
        return text, None
    scale = min(_OCR_SCALE, _MAX_OCR_SIDE_PIXELS / max(page.get_size()))
    return text, submit_page(page.render(scale, grayscale=True).to_pil(), location)


def _is_scan(page: pdfium.PdfPage, has_text: bool) -> bool:
    """Return whether `page` has only graphics, or an image that covers most of it."""
    if not has_text:
        return bool(pdfium_c.FPDFPage_CountObjects(page))
    bounds = (image.get_bounds() for image in page.get_objects([pdfium_c.FPDF_PAGEOBJ_IMAGE]))
    areas = ((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(2 * sum(areas) > math.prod(page.get_size()))


class _TextLayer:
    """The characters of a page, in coordinates where its text runs from left to right."""

    def __init__(self, text_page: pdfium.PdfTextPage) -> None:
        self._handle, self._box = text_page.raw, pdfium_c.FS_RECTF()
        self._box_pointer = ctypes.byref(self._box)
        self._text: str = text_page.get_text_range()
        if len(self._text) != (count := text_page.count_chars()):  # indices must match PDFium's
            codes = (pdfium_c.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            self._text = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
        # The spaces and line breaks that PDFium inserts have no angle.
        sample = (_CHARACTER.search(self._text, count * fifth // 5) for fifth in range(5))
        turns = sorted(self._get_quarter_turns(match.start()) for match in sample if match)
        self._quarter_turns = turns[len(turns) // 2] if turns else 0

    def read_text(self) -> str:
        lines = list(self._iter_lines())
        long_lines = [line for line in lines if len(line.text) > 3 * MIN_PROSE_LENGTH]
        # Columns that are drawn row by row share PDFium's lines. Three lines are the sample.
        sample = long_lines[len(long_lines) // 6 :: len(long_lines) // 3 + 1]
        if any(len(self._split_at_gutter(line)) > 1 for line in sample):
            lines = [part for line in lines for part in self._split_at_gutter(line)]
        text = arrange_segments(lines, self._split_words)
        text = text.replace("\ufffe", "-").replace("\x02", "-")
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins pairs

    def _iter_lines(self) -> Iterator[Segment]:
        for match in _LINE.finditer(self._text):
            line = self._locate_text(match.start(), match[0].rstrip())
            if line.is_stacked and self._get_quarter_turns(line.start) == self._quarter_turns:
                yield from self._split_stacked_line(line)
            else:
                yield line

    def _split_stacked_line(self, line: Segment) -> Iterator[Segment]:
        """Split `line` where its height changes: PDFium joins one-character cells of a column."""
        start, text = line.start, line.text
        offset, y = 0, line.y
        for character in _CHARACTER.finditer(text):
            _, _, top, bottom = self._get_box(start + character.start())
            if not top <= y <= bottom and character.start():
                yield self._locate_text(start + offset, text[offset : character.start()].rstrip())
                offset, y = character.start(), (top + bottom) / 2
        yield self._locate_text(start + offset, text[offset:])

    def _locate_text(self, start: int, text: str) -> Segment:
        left, first_right, top, bottom = self._get_box(start)
        last_left, right, last_top, last_bottom = self._get_box(start + len(text) - 1)
        if last_left < left:  # a right-to-left script
            left, right = last_left, first_right
        is_stacked = not top <= (last_top + last_bottom) / 2 <= bottom
        fields = left, right, (top + bottom) / 2, bottom - top, text, start, is_stacked
        return tuple.__new__(Segment, fields)  # twice as fast as calling Segment

    def _get_quarter_turns(self, index: int) -> int:
        angle: float = pdfium_c.FPDFText_GetCharAngle(self._handle, index)
        return round(angle / (math.pi / 2)) % 4

    def _get_box(self, index: int) -> tuple[float, float, float, float]:
        """Return the left, right, top and bottom of the character at `index`."""
        pdfium_c.FPDFText_GetLooseCharBox(self._handle, index, self._box_pointer)
        left, top, right, bottom = _unpack_box(self._box)
        match self._quarter_turns:  # clockwise
            case 0:
                return left, right, -top, -bottom
            case 1:
                return -top, -bottom, -right, -left
            case 2:
                return -right, -left, bottom, top
            case _:
                return bottom, top, left, right

    def _split_words(self, line: Segment) -> list[Segment]:
        words = _WORD.finditer(line.text)
        return [self._locate_text(line.start + word.start(), word[0]) for word in words]

    def _split_at_gutter(self, line: Segment) -> list[Segment]:
        """Split `line` at the first wide gap in its middle third that has long text around it."""
        text = line.text
        index = margin = max(MIN_PROSE_LENGTH, len(text) // 3)
        while (index := text.find(" ", index + 1, len(text) - margin)) > 0:
            before, after = text[:index].rstrip(), text[index:].lstrip()
            start = line.start + len(text) - len(after)
            gap = self._get_box(start)[0] - self._get_box(line.start + len(before) - 1)[1]
            if gap > MIN_GUTTER_WIDTH * line.height:
                return [self._locate_text(line.start, before), self._locate_text(start, after)]
        return [line]
