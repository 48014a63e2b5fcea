"""Scans an .ods workbook for what calamine omits, and limits the expansion of repeat counts."""

import re
from functools import partial
from typing import Any
from xml.parsers import expat
from zipfile import ZipFile

from regrain.storage.formats.workbooks.limits import check_cell_count, check_character_count
from regrain.storage.formats.workbooks.number_formats import Duration, apply_padding
from regrain.storage.formats.workbooks.sheet import SheetMetadata

_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")
_PADDED_TEXT = re.compile(r"0[-() 0-9]+|\(?[0-9]+[-)][-() 0-9]+")  # 00501, 123-45-6789
_DURATION = re.compile(r"(-?)PT([0-9]+)H([0-9]+)M([0-9]+(?:\.[0-9]+)?)S")


class OdsScanner:
    """Scans all sheets at once, since calamine loads them all when it opens the file."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._name, self._sheets = name, dict[str, SheetMetadata]()
        self._sheet, self._rows, self._columns = SheetMetadata(), range(1), range(1)
        self._width = self._cell_count = self._previous_cell_count = 0
        self._stored_count = self._character_count = 0
        self._number = ""  # the stored value of the current cell, if numeric
        self._displayed_text = ""
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._handle_start_tag
        self._parser.EndElementHandler = self._handle_end_tag
        with archive.open("content.xml") as file:
            self._parser.ParseFile(file)
        check_cell_count(self._cell_count, self._stored_count, name)

    def scan_sheet(self, title: str) -> SheetMetadata:
        return self._sheets[title]

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        match tag:
            case "table:table":
                self._sheet = self._sheets[attributes.get("table:name", "")] = SheetMetadata()
                self._rows, self._width = range(1), 0
                self._previous_cell_count = self._cell_count
            case "table:table-row":
                self._rows = _advance_range(self._rows, attributes, "table:number-rows-repeated")
                self._columns = range(1)
            case "text:p":
                self._displayed_text = ""  # a comment precedes the cell's own paragraph
                self._parser.CharacterDataHandler = self._append_text
            case "text:s":
                self._add_characters(int(attributes.get("text:c", 1)))
            case _ if tag in _CELL_TAGS:
                self._start_cell(attributes)

    def _start_cell(self, attributes: dict[str, str]) -> None:
        self._columns = _advance_range(self._columns, attributes, "table:number-columns-repeated")
        self._number, self._displayed_text = attributes.get("office:value", ""), ""
        row, column = self._rows.start, self._columns.start
        if (row_count := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            self._sheet.merged_ranges.append((row, column, row + row_count - 1, column))
        if "office:time-value" in attributes:
            self._sheet.conversions.append((self._rows, self._columns, _parse_duration))
        if any(key.startswith("office:") or key == "table:formula" for key in attributes):
            self._stored_count += 1
            self._width = max(self._width, self._columns.stop - 1)
            self._cell_count = self._previous_cell_count + self._width * (self._rows.stop - 1)
            self._add_characters(len(attributes.get("office:string-value", "")))
            self._add_characters(len(attributes.get("table:formula", "")))

    def _append_text(self, text: str) -> None:
        self._add_characters(len(text))
        if self._number:
            self._displayed_text += text

    def _add_characters(self, count: int) -> None:
        self._character_count += count * len(self._rows) * len(self._columns)
        check_character_count(self._character_count, self._name)

    def _handle_end_tag(self, tag: str) -> None:
        if tag == "text:p":
            self._parser.CharacterDataHandler = None
        elif tag in _CELL_TAGS and _is_padded(self._displayed_text, self._number):
            convert = partial(apply_padding, re.sub(r"[0-9]", "0", self._displayed_text))
            self._sheet.conversions.append((self._rows, self._columns, convert))


def _is_padded(text: str, number: str) -> bool:
    """Return whether the displayed `text` is the digits of `number`, with zeros or punctuation."""
    is_padded = _PADDED_TEXT.fullmatch(text) is not None
    return is_padded and re.sub(r"\D", "", text).lstrip("0") == number.lstrip("0")


def _parse_duration(value: Any) -> Any:
    """Parse a negative duration, or one of over 24 hours, which calamine leaves as text."""
    if not isinstance(value, str) or not (match := _DURATION.fullmatch(value)):
        return value
    sign, hours, minutes, seconds = match.groups()
    total_seconds = int(hours) * 3600 + int(minutes) * 60 + float(seconds)
    return Duration(seconds=-total_seconds if sign else total_seconds)


def _advance_range(previous: range, attributes: dict[str, str], repeat_key: str) -> range:
    return range(previous.stop, previous.stop + int(attributes.get(repeat_key, 1)))
