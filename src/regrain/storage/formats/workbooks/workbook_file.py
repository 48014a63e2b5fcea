"""One sheet of a workbook as a table. Only xlsx can be copied with its repairs."""

import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import polars as pl

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import Batch, FileTable, build_typed_batch
from regrain.storage.cell_updates import CellUpdates
from regrain.storage.compression import ZIP_MAGIC
from regrain.storage.formats.header_detection import (
    HEAD_ROWS,
    describe_blank_rows,
    detect_layout,
)
from regrain.storage.formats.non_data_rows import NonDataRowFinder, SkippedRows
from regrain.storage.formats.workbooks.limits import (
    build_size_error,
    check_archive_size,
    check_cell_count,
)
from regrain.storage.formats.workbooks.number_formats import CellValue, convert_repair
from regrain.storage.formats.workbooks.package_parts import find_workbook_member
from regrain.storage.formats.workbooks.sheet import Sheet, SheetValues, WorkbookParser
from regrain.storage.formats.workbooks.sheet_selection import select_sheet
from regrain.storage.formats.workbooks.xlsx_parser import XlsxParser
from regrain.storage.row_locations import build_locations
from regrain.storage.sources.read_options import ReadOptions
from regrain.storage.table import Column
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import TypeCounter, format_cells
from regrain.storage.versioning import get_file_revision, guard_revision
lazy from regrain.storage.formats.workbooks.calamine_parser import CalamineParser
lazy from regrain.storage.formats.workbooks.ods_metadata import OdsScanner
lazy from regrain.storage.formats.workbooks.xls_parser import XlsParser
lazy from regrain.storage.formats.workbooks.xlsb_metadata import XlsbScanner
lazy from regrain.storage.formats.workbooks.xlsx_patcher import build_cell_error, patch_workbook

_MAX_CELLS = 100_000_000
_MAX_ROWS = 1 << 24
_MAX_CELL_RATIO = 200  # an empty cell of the table costs only a list entry
_PARSE_ERRORS = (
    BadZipFile,
    zlib.error,
    struct.error,
    ExpatError,
    SyntaxError,
    LookupError,
    TypeError,
    ValueError,
    OSError,
    EOFError,
    OverflowError,
)


class WorkbookFile(FileTable):
    format = "xlsx"

    def __init__(self, path: Path, name: str, options: ReadOptions, progress: Progress) -> None:
        self.name, self._path, self._revision = name, path, get_file_revision(path)
        try:
            with path.open("rb") as file:
                parser = _open_parser(file, name, progress)
                content, notes = select_sheet(parser, options.get("sheet"), name)
        except InputError:
            raise
        except _PARSE_ERRORS:
            raise InputError(
                f"{name} is not a valid workbook, or has a password. Save it as .xlsx without one."
            ) from None
        self._notes: list[str] = notes
        if content.has_uncached_formulas:
            self._notes.append(
                "Some formulas have no stored result, and read as empty cells. "
                "Open and save the workbook to calculate them."
            )
        self._member, self._formula_ranges = content.member, content.formula_ranges
        self._merged_lines = _fill_merged_cells(content)
        self._extract_table(content.rows, options.get("header"), options.get("header_row"))

    def _extract_table(
        self, rows: SheetValues, header: bool | None, header_row: int | None
    ) -> None:
        columns = _list_used_columns(rows, 1)
        if len(columns) * len(rows) > _MAX_CELLS:
            raise build_size_error(self.name, f"has more than {_MAX_CELLS:,} cells")
        stored_count = sum(map(len, rows.values()))
        check_cell_count(len(columns) * len(rows), stored_count, self.name, _MAX_CELL_RATIO)
        if max(rows) > _MAX_ROWS:
            raise build_size_error(self.name, f"has more than {_MAX_ROWS:,} rows")
        head_length = min((header_row or min(rows)) + HEAD_ROWS - 1, max(rows))
        head = _format_rows(rows, head_length, columns)
        if not any(cell.strip() for row in head[min(rows) - 1 :] for cell in row):
            raise InputError(f"{self.name} has nothing but spaces in its first rows.")
        layout = detect_layout(head, header, is_multicolumn=True, header_row=header_row)
        self._column_numbers = _list_used_columns(rows, layout.start + 1)  # without a title's
        head[layout.start :] = _format_rows(rows, head_length, self._column_numbers)[layout.start :]
        layout = replace(layout, width=len(self._column_numbers))
        names, notes = layout.build_names_and_notes(head)
        span = range(layout.first_data_row + 1, max(rows) + 1)
        self._lines = [line for line in span if line in rows or layout.width == 1]
        self._notes += notes + describe_blank_rows(len(span) - len(self._lines))
        self._drop_non_data_rows(rows, NonDataRowFinder(head, layout))
        self._values = [
            [rows.get(line, {}).get(n) for line in self._lines] for n in self._column_numbers
        ]
        counters = [TypeCounter().add(values) for values in self._values]
        typed = map(TypeCounter.to_column, counters, names, strict=True)
        self.columns = tuple(
            Column(c.name, c.native, has_integer_cells=c.is_integer) for c in typed
        )
        self.types = list(map(TypeCounter.to_dtype, counters))

    def _drop_non_data_rows(self, rows: SheetValues, finder: NonDataRowFinder) -> None:
        prefixes, skipped, data_lines = tuple(finder.prefixes), SkippedRows(), []
        for line in self._lines:
            label = next(iter(rows.get(line, {}).values()), None)
            is_candidate = isinstance(label, str) and label.startswith(prefixes)
            if is_candidate and (
                kind := finder.classify(_format_row(rows[line], self._column_numbers))
            ):
                skipped.add(kind, line)
            else:
                data_lines.append(line)
        self._lines = data_lines
        self._notes += skipped.notes

    def read(self) -> Iterator[Batch]:
        lines = pl.Series(self._lines, dtype=pl.Int64)
        yield build_typed_batch(self, self._values, build_locations(0, len(lines), lines))

    def can_copy_to(self, output: AnyPath) -> bool:
        if self._member is None:
            return False
        suffix = Path(output).suffix.lower()
        has_macros = self.name.lower().endswith(".xlsm")
        if has_macros and suffix == ".xlsx":  # Excel would not open it
            raise InputError(f"{self.name} has macros, so end the output's name in .xlsm too.")
        return suffix == ".xlsm" if has_macros else super().can_copy_to(output)

    def copy(self, changes: CellUpdates, output: IO[bytes]) -> None:
        cells: dict[tuple[int, int], CellValue] = {}
        for index, rows, texts in changes.group_by_column():
            for row, text in zip(rows, texts, strict=True):
                coordinates = self._lines[row], self._column_numbers[index]
                cells[coordinates] = convert_repair(text, self._values[index][row])
        self._check_formula_ranges(cells)
        self._collapse_merged_updates(cells)
        with guard_revision(self._path, self._revision, self.name):
            patch_workbook(self._path, self.name, str(self._member), cells, output)

    def _check_formula_ranges(self, cells: dict[tuple[int, int], CellValue]) -> None:
        coordinates = sorted(cells)
        for top, left, bottom, right in self._formula_ranges:
            start, stop = (bisect_right(coordinates, (line, 0)) for line in (top, bottom + 1))
            for line, column in coordinates[start:stop]:
                if left <= column <= right:
                    raise build_cell_error(self.name, line, column, "is part of an array formula")

    def _collapse_merged_updates(self, cells: dict[tuple[int, int], CellValue]) -> None:
        """Keep one update per merged range, for its first cell, which stores the value."""
        for column, lines in self._merged_lines:
            if len({cells.get((line, column)) for line in lines}) > 1:
                line = next(line for line in lines if (line, column) in cells)
                cause = "is merged with rows that need a different value"
                raise build_cell_error(self.name, line, column, cause)
            for line in lines[1:]:
                cells.pop((line, column), None)


def _open_parser(file: IO[bytes], name: str, progress: Progress) -> WorkbookParser:
    is_zip = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
    file.seek(0)
    if not is_zip:
        return XlsParser(file, name)
    check_archive_size(archive := ZipFile(file), name)
    if (member := find_workbook_member(archive)) is None:
        return CalamineParser(file, OdsScanner(archive, name))
    if member.endswith(".bin"):
        return CalamineParser(file, XlsbScanner(archive, member, name))
    return XlsxParser(archive, member, name, progress)


def _list_used_columns(rows: SheetValues, first_line: int) -> list[int]:
    return sorted({number for line, row in rows.items() if line >= first_line for number in row})


def _format_row(row: dict[int, Any], columns: list[int]) -> list[str]:
    return format_cells([row.get(number) for number in columns]).fill_null("").to_list()


def _format_rows(rows: SheetValues, row_count: int, columns: list[int]) -> list[list[str]]:
    blank_row, lines = [""] * len(columns), range(1, row_count + 1)
    return [_format_row(rows[line], columns) if line in rows else blank_row for line in lines]


def _fill_merged_cells(sheet: Sheet) -> list[tuple[int, list[int]]]:
    """Copy each merged value down its first column. Return each range's column and rows.

    Blank rows stay blank, and a title that spans columns stays one cell.
    """
    lines, filled = sorted(sheet.rows), []
    for top, column, bottom, _ in sheet.merged_ranges:
        covered = lines[bisect_right(lines, top) : bisect_right(lines, bottom)]
        if covered and (value := sheet.rows.get(top, {}).get(column)) is not None:
            for line in covered:
                sheet.rows[line] = dict(sorted((sheet.rows[line] | {column: value}).items()))
            filled.append((column, [top, *covered]))
    return filled
