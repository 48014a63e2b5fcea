"""Parses the sheets of an xlsx workbook, Transitional or Strict, by local element names.

The XML is streamed, so that a limit is enforced before the memory is allocated.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

lazy from openpyxl.utils.datetime import from_ISO8601

from regrain.progress import Progress
from regrain.storage.formats.workbooks.limits import build_size_error, check_character_count
from regrain.storage.formats.workbooks.number_formats import (
    convert_number,
    get_number_format,
    to_duration,
)
from regrain.storage.formats.workbooks.package_parts import read_relationships
from regrain.storage.formats.workbooks.sheet import CellRange, Sheet

_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 1_000_000


class XlsxParser:
    def __init__(self, archive: ZipFile, member: str, name: str, progress: Progress) -> None:
        self._archive, self._name, self._progress = archive, name, progress
        relationships = read_relationships(archive, member)
        root = ElementTree.fromstring(archive.read(member))
        self._uses_1904_epoch = any(
            element.get("date1904") in ("1", "true") for element in root.iterfind("{*}workbookPr")
        )
        self.is_visible: dict[str, bool] = {}  # by sheet title
        self._sheet_members: dict[str, str] = {}
        for element in root.iterfind("{*}sheets/{*}sheet"):
            ids = (value for key, value in element.items() if key.endswith("}id"))
            kind, target = relationships.get(next(ids, ""), ("", ""))
            if kind == "worksheet":
                self.is_visible[element.attrib["name"]] = element.get("state") in (None, "visible")
                self._sheet_members[element.attrib["name"]] = target
        members = {k: v for k, v in relationships.values() if v in archive.NameToInfo}
        self._formats = self._read_formats(members["styles"]) if "styles" in members else {}
        self._shared_strings: list[str] = []
        if "sharedStrings" in members:
            self._parse_member(members["sharedStrings"])

    def read_sheet(self, title: str) -> Sheet:
        return self._parse_member(self._sheet_members[title])

    def _read_formats(self, member: str) -> dict[str | None, str]:
        """Map each cell style's `s` attribute to its number format."""
        root = ElementTree.fromstring(self._archive.read(member))
        codes = {
            int(element.attrib["numFmtId"]): element.get("formatCode", "General")
            for element in root.iterfind("{*}numFmts/{*}numFmt")
        }
        ids = (int(style.get("numFmtId", 0)) for style in root.iterfind("{*}cellXfs/{*}xf"))
        formats: dict[str | None, str] = {
            str(index): get_number_format(n, codes) for index, n in enumerate(ids)
        }
        return formats | {None: formats.get("0", "General")}

    def _parse_member(self, member: str) -> Sheet:
        handler = _CellHandler(self._name, self._shared_strings, self._convert_value)
        size = self._archive.getinfo(member).file_size
        with self._archive.open(member) as file:
            while chunk := file.read(1 << 20):
                handler.parser.Parse(chunk)
                self._progress(f"Reading {self._name}", file.tell(), size)
        handler.parser.Parse(b"", True)
        handler.sheet.member = member
        return handler.sheet

    def _convert_value(self, text: str, attributes: dict[str, str]) -> Any:
        match attributes.get("t", "n"):
            case "s":
                return self._shared_strings[int(text)]
            case "n":
                number = int(text) if text.lstrip("-").isdecimal() else float(text)
                number_format = self._formats.get(attributes.get("s"), "General")
                return convert_number(number, number_format, self._uses_1904_epoch)
            case "b":
                return text in ("1", "true")
            case "d":
                return to_duration(from_ISO8601(text))
        return _unescape_xstring(text)


class _CellHandler:
    """Collects the cells of a sheet, or appends the items of the shared string table."""

    def __init__(
        self, name: str, shared_strings: list[str], convert: Callable[[str, dict[str, str]], Any]
    ) -> None:
        self.sheet = Sheet()
        self._name, self._shared_strings, self._convert = name, shared_strings, convert
        self._row = self._column = self._row_cell_count = self._text_length = 0
        self._text = ""
        self._attributes: dict[str, str] = {}
        self._is_phonetic = self._has_formula = False
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._handle_start_tag
        self.parser.EndElementHandler = self._handle_end_tag

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":  # without an `r` attribute, a row or cell follows its predecessor
                reference = attributes.get("r")
                self._column = parse_column_number(reference) if reference else self._column + 1
                self._attributes, self._text, self._has_formula = attributes, "", False
                self._row_cell_count += 1
                if self._row_cell_count > _MAX_COLUMNS:
                    raise build_size_error(self._name, f"has more than {_MAX_COLUMNS:,} columns")
            case "v" | "t" if not self._is_phonetic:
                self.parser.CharacterDataHandler = self._append_text
            case "row":
                self._row = int(float(attributes.get("r", self._row + 1)))
                self._column = self._row_cell_count = 0
            case "f":
                self._has_formula = True
                if attributes.get("t") in ("array", "dataTable") and "ref" in attributes:
                    self.sheet.formula_ranges.append(_parse_range(attributes["ref"]))
            case "mergeCell":
                self.sheet.merged_ranges.append(_parse_range(attributes["ref"]))
            case "rPh":
                self._is_phonetic = True

    def _append_text(self, text: str) -> None:
        self._text += text
        if len(self._text) > _MAX_CELL_LENGTH:
            cause = f"has a cell of more than {_MAX_CELL_LENGTH:,} characters"
            raise build_size_error(self._name, cause)

    def _handle_end_tag(self, tag: str) -> None:
        match tag.rpartition(":")[2]:
            case "v" | "t":
                self.parser.CharacterDataHandler = None
            case "c" if self._text:
                self._store_value(self._convert(self._text, self._attributes))
            case "c" if self._has_formula and self._attributes.get("t") != "str":
                self.sheet.has_uncached_formulas = True
            case "si":
                self._shared_strings.append(_unescape_xstring(self._text))
                self._text = ""
            case "rPh":
                self._is_phonetic = False

    def _store_value(self, value: Any) -> None:
        if type(value) is str:
            if not value:
                return
            self._text_length += len(value)
            check_character_count(self._text_length, self._name)
        self.sheet.rows.setdefault(self._row, {})[self._column] = value


def _unescape_xstring(text: str) -> str:
    if "_x" not in text:
        return text
    text = re.sub(r"_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def parse_column_number(reference: str) -> int:
    """Return the 1-based column number of a cell `reference`: AB7 is 28."""
    return _parse_column_letters(reference.rstrip("0123456789"))


@cache
def _parse_column_letters(letters: str) -> int:
    digits = reversed(letters.replace("$", ""))
    return sum((int(letter, 36) - 9) * int(26**power) for power, letter in enumerate(digits))


def _parse_range(reference: str) -> CellRange:
    corners = reference.split(":")
    first, last = corners[0], corners[-1]
    first_row, last_row = (int(re.sub(r"\D", "", corner)) for corner in (first, last))
    return first_row, parse_column_number(first), last_row, parse_column_number(last)
