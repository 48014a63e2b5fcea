"""Detects the delimiter and the quoting of a CSV file from its first bytes."""

import re
from collections.abc import Sequence
from itertools import islice

from regrain.errors import InputError
from regrain.storage.formats.cell_shapes import COMMENT, Row, drop_blanks
from regrain.storage.formats.csv_tokenizer import CsvDialect
from regrain.storage.formats.header_detection import (
    HEAD_ROWS,
    TableLayout,
    detect_layout,
    find_modal_width,
)
from regrain.storage.text_files import TextFile
from regrain.valuetypes.masks import compute_mask
from regrain.valuetypes.number_notation import list_separators, parse_notation

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
"""Ties go to the earlier entry, since commas are common inside cells."""

_MAX_HEAD_BYTES = 32 << 20
_MAX_HEAD_CELLS, _MIN_HEAD_ROWS = 20_000, 20  # for wide tables
_SEP_DIRECTIVE = re.compile(rb'(?i)"?sep=([^\r\n"\x80-\xff])"?[,;\t]*(?:\r\n?|\n)')  # Excel's
_COMMENT_LINES = re.compile(rb"(?:(?:##|#[ \t])[^\r\n]*+(?:\r\n?|\n)|#\r?\n)*+")
_NAME = re.compile(r"[^\W\d][\w ]*")


class CsvHead:
    """The first bytes of `file`. Rows above the 1-based `header_row` affect no detection."""

    def __init__(self, file: TextFile, header_row: int | None = None) -> None:
        self._name, self._data, self.is_complete = file.name, b"", True
        self._header_row = header_row
        self._row_limit = HEAD_ROWS + (header_row or 0)
        for chunk in file.iter_chunks():
            has_enough_rows = self._data.count(b"\n", 0, 1 << 22) > self._row_limit
            if has_enough_rows or len(self._data) > _MAX_HEAD_BYTES:
                self.is_complete = False
                break
            self._data += chunk
        match = _SEP_DIRECTIVE.match(self._data)
        self.declared_delimiter = match[1].decode() if match else None
        self._data = self._data[match.end() :] if match else self._data
        if header_row is None and (comments := _COMMENT_LINES.match(self._data, 0, 1 << 18)):
            self._row_limit += len(comments[0].splitlines())

    def parse_rows(self, dialect: CsvDialect) -> list[list[str]]:
        """Return the first records as split by `dialect`. At least one cell is not blank."""
        rows, cell_count = [[""]] * bool(self.declared_delimiter), 0
        min_row_count = _MIN_HEAD_ROWS + self._row_limit - HEAD_ROWS
        skipped_count = (self._header_row or 1) - 1
        for record in islice(dialect.iter_records(self._data, self.is_complete), self._row_limit):
            rows.append(dialect.decode_cells(record.cells) if len(rows) >= skipped_count else [""])
            cell_count += len(rows[-1])
            if cell_count > _MAX_HEAD_CELLS and len(rows) > min_row_count:
                break
        if any(map(drop_blanks, rows)):
            return rows
        if self._header_row:
            raise InputError(f"{self._name} has no row {self._header_row}. Check --header-row.")
        if self.is_complete and len(rows) < HEAD_ROWS:
            raise InputError(f"{self._name} is empty. Give a file with at least one row.")
        raise InputError(f"{self._name} does not start like a table. Begin it with the header.")

    def detect_dialect(self, delimiter: str | None) -> CsvDialect:
        """Return the dialect with backslash escapes if it leaves fewer quotes unexplained."""
        standard = CsvDialect(delimiter)
        if b"\\" not in self._data or (offset := self._data.find(b'\\"')) < 0:
            return standard
        start = self._data.rfind(b"\n", 0, offset) + 1
        sample = self._data[start : self._data.find(b"\n", offset + (1 << 14)) + 1 or None]
        escaped = CsvDialect(delimiter, has_backslash_escapes=True)
        return min(standard, escaped, key=lambda dialect: dialect.count_malformed_cells(sample))

    def detect_delimiter(self) -> str | None:
        """Return the delimiter that gives the most uniform rows, or None for a single column.

        A general sniffer such as CleverCSV would split a column of `1,200.50` or `Smith, Ann`.
        """
        candidates = [delimiter for delimiter in DELIMITERS if delimiter.encode() in self._data]
        if self.declared_delimiter or not candidates:
            return self.declared_delimiter
        splits = ((d, self.parse_rows(self.detect_dialect(d))) for d in candidates)
        best, rows = max(splits, key=lambda split: _score_split(split[1]))
        lines = (",".join(row) for row in rows if len(row) > 1)
        if best == "," and all(map(_is_grouped_number, lines)):
            return None
        is_table = _score_split(rows)[0] and (
            detect_layout(rows, None, header_row=self._header_row).width > 1
        )
        return best if is_table else None


def has_initial_spaces(rows: Sequence[Row], layout: TableLayout) -> bool:
    """Return whether a space follows each separator, as in `a, b, c`."""
    header, *body = ([c.startswith(" ") for c in row[1:] if c] for row in rows[layout.start :])
    return any(header) and all(header) and sum(map(sum, body)) >= 0.7 * sum(map(len, body))


def _is_grouped_number(line: str) -> bool:
    """Return whether each comma of `line` groups the digits of one number, as in `$1,200.50`."""
    notation = parse_notation(compute_mask(line))
    if notation is None or "," in notation.suffix:
        return False
    return (".", ",") in list_separators(notation.digits)


def _score_split(rows: Sequence[Row]) -> tuple[float, bool, bool]:
    """Score the uniformity of `rows`. Ties go against a split inside brackets or prose."""
    rows = [row for row in rows if drop_blanks(row)]
    rows = [row for row in rows if not COMMENT.match(row[0])] or rows
    if (width := find_modal_width(rows)) == 1:
        is_header = len(rows[0]) > 1 and all(map(_NAME.fullmatch, rows[0]))
        return 0.01 * is_header, False, False  # selected, so that its short rows are reported
    uniform_rows = [row for row in rows if len(row) == width]
    unbalanced_count = sum(any(cell.count('"') % 2 for cell in row) for row in uniform_rows)
    header = uniform_rows[0]
    return (
        (len(uniform_rows) - unbalanced_count / 2) / len(rows),
        all(sum(map(cell.count, "([{")) == sum(map(cell.count, ")]}")) for cell in header),
        not all(cell.startswith(" ") for cell in header[1:]),
    )
