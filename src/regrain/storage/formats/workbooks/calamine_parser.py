"""Parses .xlsb and .ods workbooks. Calamine reads the values after a scanner checks the size."""

import datetime
from itertools import product
from typing import IO, Any

import python_calamine as calamine

from regrain.storage.formats.workbooks.number_formats import narrow_number, to_duration
from regrain.storage.formats.workbooks.ods_metadata import OdsScanner
from regrain.storage.formats.workbooks.sheet import Sheet
from regrain.storage.formats.workbooks.xlsb_metadata import XlsbScanner


class CalamineParser:
    def __init__(self, file: IO[bytes], scanner: OdsScanner | XlsbScanner) -> None:
        self._scanner = scanner
        file.seek(0)
        try:
            self._workbook = calamine.CalamineWorkbook.from_filelike(file)
        except calamine.CalamineError as error:
            raise ValueError(error) from error
        self.is_visible = {
            sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
            for sheet in self._workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }

    def read_sheet(self, title: str) -> Sheet:
        metadata, is_xlsb = self._scanner.scan_sheet(title), isinstance(self._scanner, XlsbScanner)
        try:
            source = self._workbook.get_sheet_by_name(title, load_merged_cells=is_xlsb)
        except calamine.CalamineError as error:
            raise ValueError(error) from error
        sheet, (top, left) = Sheet(merged_ranges=metadata.merged_ranges), source.start or (0, 0)
        rows: list[list[Any]] = source.to_python(preserve_errors=True)
        for line, row in enumerate(rows, top + 1):
            if values := {n: _convert_value(v) for n, v in enumerate(row, left + 1) if v != ""}:
                sheet.rows[line] = values
        for first, last in source.merged_cell_ranges if is_xlsb else ():
            sheet.merged_ranges.append((first[0] + 1, first[1] + 1, last[0] + 1, last[1] + 1))
        for lines, columns, convert in metadata.conversions:
            for line, column in product(lines, columns):
                if column in sheet.rows.get(line, ()):
                    sheet.rows[line][column] = convert(sheet.rows[line][column])
        return sheet


def _convert_value(value: Any) -> Any:
    """Return `value` as the type that the same cell has in an xlsx workbook."""
    match value:
        case float():
            return narrow_number(value)
        case datetime.date() if not isinstance(value, datetime.datetime):
            return datetime.datetime.combine(value, datetime.time())
        case datetime.timedelta():
            return to_duration(value)
        case calamine.CellError():
            return value.value
    return value
