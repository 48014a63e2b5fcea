"""Parses .xls workbooks with xlrd, which unlike calamine exposes their number formats."""

import io
from typing import IO, Any

import xlrd

from regrain.storage.formats.workbooks.limits import check_character_count
from regrain.storage.formats.workbooks.number_formats import (
    convert_number,
    get_number_format,
    narrow_number,
)
from regrain.storage.formats.workbooks.sheet import Sheet


class XlsParser:
    def __init__(self, file: IO[bytes], name: str) -> None:
        try:
            self._book = xlrd.open_workbook(
                file_contents=file.read(),
                logfile=io.StringIO(),  # warnings would go to standard output
                formatting_info=True,
                ragged_rows=True,
            )
        except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError) as error:
            raise ValueError(error) from error
        self._name = name
        self.is_visible = {sheet.name: not sheet.visibility for sheet in self._book.sheets()}
        codes = {key: entry.format_str for key, entry in self._book.format_map.items()}
        self._formats = [get_number_format(style.format_key, codes) for style in self._book.xf_list]

    def read_sheet(self, title: str) -> Sheet:
        source, sheet = self._book.sheet_by_name(title), Sheet()
        for line, row in enumerate(source.get_rows(), 1):
            if values := {n: self._convert_cell(c) for n, c in enumerate(row, 1) if c.value != ""}:
                sheet.rows[line] = values
        texts = (v for row in sheet.rows.values() for v in row.values() if isinstance(v, str))
        check_character_count(sum(map(len, texts)), self._name)
        sheet.merged_ranges = [
            (top + 1, left + 1, bottom, right) for top, bottom, left, right in source.merged_cells
        ]
        return sheet

    def _convert_cell(self, cell: Any) -> Any:
        match cell.ctype:
            case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
                number_format = self._formats[cell.xf_index]
                return convert_number(narrow_number(cell.value), number_format, self._book.datemode)
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return xlrd.error_text_from_code[cell.value]
        return cell.value
