"""Copies a workbook with new values in some cells.

Only those cells' XML is replaced inside the zip, so other sheets, formulas, styles, charts and
macros stay as they are. A workbook with formulas is also marked to be recalculated when opened.
"""

import re
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from regrain.errors import InputError
from regrain.storage.formats.workbooks.number_formats import CellValue
from regrain.storage.formats.workbooks.xlsx_parser import parse_column_number
from regrain.storage.formats.workbooks.xlsx_writer import escape_xstring, format_column_letters

type _Cells = Mapping[tuple[int, int], CellValue]  # keyed by 1-based (row, column)

_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def patch_workbook(path: Path, name: str, sheet: str, cells: _Cells, output: IO[bytes]) -> None:
    """Copy `path` to `output` with `cells` replaced in the zip member `sheet`."""
    if not cells:
        with path.open("rb") as file:
            shutil.copyfileobj(file, output)
        return
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(output, "w") as target:
        parts = source.namelist()
        if any(part.startswith("_xmlsignatures/") for part in parts):
            raise InputError(f"{name} is signed, and a repair would invalidate it. Write a .csv.")
        sheets = (part for part in parts if re.search(r"worksheets/[^/]*\.xml$", part))
        has_formulas = any(_FORMULA.search(source.read(part)) for part in sheets)
        for part in source.infolist():
            data = source.read(part)
            if part.filename == sheet:
                data = _SheetPatcher(data, name, cells).apply()
            elif has_formulas and part.filename.endswith("/workbook.xml"):
                data = _enable_recalculation(data)
            target.writestr(part, data)


class _SheetPatcher:
    """Locates each updated cell with expat, and replaces only its byte range."""

    def __init__(self, xml: bytes, name: str, cells: _Cells) -> None:
        self._xml, self._name, self._pending = xml, name, dict(cells)
        self._parts: list[bytes] = []
        self._offset = self._row = self._column = 0
        self._open_cell: tuple[int, dict[str, str]] | None = None
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._handle_start_tag
        self._parser.EndElementHandler = self._handle_end_tag

    def apply(self) -> bytes:
        self._parser.Parse(self._xml, True)
        for row, column in self._pending:
            raise build_cell_error(self._name, row, column, "is not stored in the sheet")
        return b"".join([*self._parts, self._xml[self._offset :]])

    def _handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "row":  # without an `r` attribute, a row or cell follows its predecessor
                self._row, self._column = int(attributes.get("r", self._row + 1)), 0
            case "c":
                reference = attributes.get("r")
                self._column = parse_column_number(reference) if reference else self._column + 1
                if (self._row, self._column) in self._pending:
                    self._open_cell = self._parser.CurrentByteIndex, attributes
            case "f" if self._open_cell:
                raise build_cell_error(self._name, self._row, self._column, "holds a formula")

    def _handle_end_tag(self, tag: str) -> None:
        if self._open_cell is None or tag.rpartition(":")[2] != "c":
            return
        (start, attributes), self._open_cell = self._open_cell, None
        end = self._xml.index(b">", start) + 1
        if self._xml[end - 2 : end] != b"/>":
            end = self._xml.index(b">", self._parser.CurrentByteIndex) + 1
        value = self._pending.pop((self._row, self._column))
        self._parts += [self._xml[self._offset : start], _serialize_cell(tag, attributes, value)]
        self._offset = end


def build_cell_error(name: str, row: int, column: int, cause: str) -> InputError:
    """Return the error for a cell of the workbook `name` that cannot be repaired."""
    return InputError(
        f"{name}: cell {format_column_letters(column)}{row} needs a repair but {cause}. "
        "Edit it in the workbook, or write the repaired values to a .csv."
    )


def _serialize_cell(tag: str, attributes: Mapping[str, str], value: CellValue) -> bytes:
    prefix = tag.removesuffix("c")
    retained = "".join(f" {k}={quoteattr(v)}" for k, v in attributes.items() if k in ("r", "s"))
    if isinstance(value, int):
        return f"<{tag}{retained}><{prefix}v>{value}</{prefix}v></{tag}>".encode()
    text = f'<{prefix}t xml:space="preserve">{escape(escape_xstring(value))}</{prefix}t>'
    return f'<{tag}{retained} t="inlineStr"><{prefix}is>{text}</{prefix}is></{tag}>'.encode()


def _enable_recalculation(xml: bytes) -> bytes:
    """Set fullCalcOnLoad, since an updated cell makes cached formula results stale."""
    xml = re.sub(rb"""\sfullCalcOnLoad=["']\w*["']""", b"", xml)
    xml, match_count = re.subn(rb"<(\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', xml)
    if match_count:
        return xml
    preceding = rb"(sheets|functionGroups|externalReferences|definedNames)"  # the schema's order
    last = list(re.finditer(rb"</(\w+:|)%b>|<(\w+:|)%b\s*/>" % (preceding, preceding), xml))[-1]
    element = b'<%bcalcPr fullCalcOnLoad="1"/>' % (last[1] or last[3] or b"")
    return xml[: last.end()] + element + xml[last.end() :]
