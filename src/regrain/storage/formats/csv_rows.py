"""Validates CSV records and assembles them into batches of rows.

Each record below the header is a data row, or is skipped with a note. Rows that may be data but are
skipped or merged are problems, which fail a check. Any other record raises an error with its line.
"""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from regrain.errors import InputError
from regrain.storage.batched_table import Batch
from regrain.storage.formats.csv_tokenizer import MAX_COLUMNS, CsvDialect, CsvRecord, count_byte
from regrain.storage.formats.header_detection import TableLayout, describe_blank_rows
from regrain.storage.formats.non_data_rows import NonDataRowFinder, SkippedRows
from regrain.storage.row_locations import RowLocations, build_locations

_MAX_FOOTER_ROWS = 10
_MAX_CONSECUTIVE_BLANK_ROWS = 2_000_000  # above the row count of a spreadsheet
_MAX_INSPECTED_CELLS = 1000  # multi-line cells per column and block
_DOS_EOF = b"\x1a"
_TRUNCATION_HINT = "Is the file cut off? Complete or delete the row"


class CsvBlock(NamedTuple):
    """Consecutive complete records."""

    data: bytes
    first_line: int
    record_count: int
    content: pl.DataFrame | list[CsvRecord]
    sampled_indices: pl.Series | None = None  # if set, `content` holds only these records


class BatchBuilder:
    """Converts the blocks of one pass to batches, and tracks the records that are not data rows."""

    def __init__(
        self,
        dialect: CsvDialect,
        layout: TableLayout,
        finder: NonDataRowFinder,
        locate: Callable[[int], str],
    ) -> None:
        self._dialect, self._width, self._finder = dialect, layout.width, finder
        self._first_line, self._locate = layout.first_data_row + 1, locate
        self.row_count = self.last_row_line = self._blank_count = self._unclosed_quote_line = 0
        self._footer: list[tuple[int, list[str]]] = []  # (line, cells)
        self._skipped_rows = SkippedRows()
        self.problems: list[str] = []
        self.has_dropped_rows = False

    def build_batch(self, block: CsvBlock) -> Batch:
        lines: pl.Series | int = block.first_line
        if isinstance(cells := block.content, list):
            cells, lines = self._convert_records(cells, block.first_line)
        elif self._footer:
            raise self._build_width_error()
        else:
            self._unclosed_quote_line = 0
        if (indices := block.sampled_indices) is not None:
            locations = pl.DataFrame({"row": indices + self.row_count, "line": indices + lines})
            self.row_count += block.record_count
            self.last_row_line = block.first_line + block.record_count - 1
            return Batch(cells, RowLocations.from_frame(locations))
        batch = Batch(cells, build_locations(self.row_count, cells.height, lines))
        batch = self._trim_nulls(batch) if self._width == 1 else self._drop_blank_rows(batch)
        batch = self._drop_non_data_rows(batch)
        if not self.problems and b'"' in block.data:
            self._detect_merged_rows(block, batch)
        if height := batch.cells.height:
            self.row_count += height
            self.last_row_line = batch.locations.take(pl.Series([height - 1]))["line"][0]
        first_blank_line = max(self.last_row_line + 1, self._first_line)
        if block.first_line + block.record_count - first_blank_line > _MAX_CONSECUTIVE_BLANK_ROWS:
            raise InputError(
                f"{self._locate(first_blank_line)}: over {_MAX_CONSECUTIVE_BLANK_ROWS:,} "
                "consecutive rows hold no data. Delete them."
            )
        return batch

    def finish(self) -> list[str]:
        """Reject an unclosed quote in the last row, and return notes on the skipped records."""
        if self._unclosed_quote_line:
            location = self._locate(self._unclosed_quote_line)
            raise InputError(f"{location}: a quote opens and never closes. {_TRUNCATION_HINT}.")
        notes = describe_blank_rows(self._blank_count) + self._skipped_rows.notes
        if lines := [line for line, row in self._footer if not self._finder.is_footer_text(row)]:
            self.has_dropped_rows = True
            self.problems.append(
                f"Row {lines[0]} has fewer cells than the table's {self._width} columns, and is "
                f"not read{f' ({len(lines)} such rows)' * (len(lines) > 1)}. "
                "Complete or delete the row."
            )
        elif self._footer:
            notes.append(f"The footer from row {self._footer[0][0]} on is not part of the table.")
        return notes

    def _detect_merged_rows(self, block: CsvBlock, batch: Batch) -> None:
        """Report a cell that spans rows: two unintended quotes in one column are valid CSV."""
        line_count = count_byte(block.data, b"\n") or count_byte(block.data, b"\r")
        if line_count < block.record_count + block.data.endswith((b"\n", b"\r")):
            return
        separator = self._dialect.separator.decode()
        for column_index, cells in enumerate(batch.cells.iter_columns()):
            is_candidate = cells.str.contains(r"[\r\n]")
            if self._width > 1:
                counts = cells.str.count_matches(separator, literal=True)
                is_candidate &= (counts > 0) & (counts % (self._width - 1) == 0)
            for index in is_candidate.arg_true()[:_MAX_INSPECTED_CELLS]:
                if self._finder.is_merged_rows(cells[index], column_index, separator):
                    line = batch.locations.take(pl.Series([index]))["line"][0]
                    self.problems.append(
                        f"A quoted cell in row {line} runs over {len(cells[index].splitlines()):,} "
                        "lines that look like rows. Remove the stray quotes."
                    )
                    return

    def _convert_records(
        self, records: list[CsvRecord], first_line: int
    ) -> tuple[pl.DataFrame, pl.Series]:
        lines: list[int] = []
        rows, width, decode_cell = [], self._width, self._dialect.decode_cell
        for line, (cells, _, _) in enumerate(records, first_line):
            if len(cells) != width:
                if not b"".join(cells).strip().strip(_DOS_EOF):
                    self._blank_count += 1
                    continue
                if len(cells) < width or b"".join(cells[width:]).strip(b' "'):
                    last_row_line = lines[-1] if lines else self.last_row_line
                    self._skip_record(line, self._dialect.decode_cells(cells), last_row_line)
                    continue
            if self._footer:
                raise self._build_width_error()
            rows.append(cells)
            lines.append(line)
        if rows:
            is_unclosed = any(map(self._dialect.has_unclosed_quote, rows[-1]))
            self._unclosed_quote_line = lines[-1] if is_unclosed else 0
        columns = {
            str(index): [decode_cell(row, index) if row[index] else None for row in rows]
            for index in range(width)
        }
        frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
        return frame, pl.Series(lines, dtype=pl.Int64)

    def _skip_record(self, line: int, row: list[str], last_row_line: int) -> None:
        """Accept a `row` of another width if it is no data, or if it can be part of a footer.

        A footer consists of short records after a blank row, and no data row follows it.
        """
        if kind := self._finder.classify(row):
            self._skipped_rows.add(kind, line)
            return
        self._footer.append((line, row))
        follows_blank = last_row_line and self._footer[0][0] > last_row_line + 1
        if not follows_blank or len(row) > self._width or len(self._footer) > _MAX_FOOTER_ROWS:
            raise self._build_width_error()

    def _drop_non_data_rows(self, batch: Batch) -> Batch:
        if not (kinds := self._finder.find_rows(batch.cells)):
            return batch
        lines = batch.locations["line"]
        for index, kind in kinds.items():
            self._skipped_rows.add(kind, lines[index])
        is_data = pl.repeat(True, len(lines), eager=True).scatter(list(kinds), False)
        return self._filter_rows(batch, is_data)

    def _filter_rows(self, batch: Batch, mask: pl.Series) -> Batch:
        cells, lines = batch.cells.filter(mask), batch.locations["line"].filter(mask)
        return Batch(cells, build_locations(self.row_count, cells.height, lines))

    def _drop_blank_rows(self, batch: Batch) -> Batch:
        """Drop rows that hold only separators, which is how spreadsheets save empty rows."""
        is_blank = pl.Series([True])
        for column in batch.cells.iter_columns():
            is_blank = is_blank & (column.str.len_bytes().fill_null(0) == 0)
            if not is_blank.any():
                return batch
        self._blank_count += int(is_blank.sum())
        return self._filter_rows(batch, ~is_blank)

    def _trim_nulls(self, batch: Batch) -> Batch:
        """Defer trailing nulls: in a single column, a blank line is a row only before a value."""
        values = batch.cells.to_series()
        if values.null_count() == len(values):
            return Batch(batch.cells.clear(), build_locations(self.row_count, 0, 0))
        first_line = self._first_line + self.row_count
        deferred_count = batch.locations["line"][0] - first_line
        nulls = pl.Series(dtype=pl.String).extend_constant(None, deferred_count)
        values = nulls.append(values[: values.is_not_null().arg_true()[-1] + 1])
        return Batch(values.to_frame("0"), build_locations(self.row_count, len(values), first_line))

    def _build_width_error(self) -> InputError:
        line, row = self._footer[0]
        cell_count, hint = len(row), "Quote the cell that holds a separator"
        if cell_count < self._width:
            hint = f"It starts with {row[0][:20]!r}. {_TRUNCATION_HINT}"
        elif any('\\"' in cell for cell in row):
            hint = 'Unlike the first rows, it escapes a quote as \\". Write it as ""'
        count_text = f"over {MAX_COLUMNS:,}" if cell_count > MAX_COLUMNS else cell_count
        return InputError(
            f"{self._locate(line)} has {count_text} cell{'s' * (cell_count != 1)}, but the table "
            f"has {self._width} column{'s' * (self._width != 1)}. "
            f"{hint}, or check --delimiter and --header-row."
        )
