"""Recognises rows below the header that are evidently no data: totals, comments, headers."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import polars as pl

from regrain.storage.formats.cell_shapes import (
    COMMENT,
    ColumnShape,
    Row,
    drop_blanks,
    parse_number,
)
from regrain.storage.formats.header_detection import TableLayout

type RowKind = Literal["a total", "a comment", "a repeated header"]

_TOTAL_WORDS = (
    *("total", "totals", "grand total", "subtotal", "sub-total", "sum", "summe", "gesamt"),
    *("totale", "totaal", "suma", "итого", "всего", "合计", "合計", "总计", "합계"),
)
_TOTAL_LABELS = {case(w) for w in _TOTAL_WORDS for case in (str, str.upper, str.title)} | {
    word.capitalize() for word in _TOTAL_WORDS
}
_TOTAL_LABEL = re.compile(rf"(?i)(?:{'|'.join(_TOTAL_WORDS)})\b(?: ?\(.*\))?[: ]*")
_WORDS = re.compile(r"[^\W\d]{3}\D*")
_LABEL_COLUMN_COUNT = 3  # a label is the first value of its row, in one of this many columns
_MAX_LABEL_SHARE = 0.2  # a label that starts a larger share of rows is a value, such as #ff0000


class NonDataRowFinder:
    """Classifies rows by comparing them with `head`, the first rows of a table with `layout`."""

    def __init__(self, head: Sequence[Row], layout: TableLayout) -> None:
        self._width = layout.width
        self._headers = [_strip_cells(row) for row in head[layout.start : layout.first_data_row]]
        rows = [row for row in head[layout.first_data_row :] if drop_blanks(row)]
        labels = [drop_blanks(row)[0] for row in rows]
        max_count = max(3, _MAX_LABEL_SHARE * len(rows))
        self._has_totals = sum(bool(_TOTAL_LABEL.match(label)) for label in labels) <= max_count
        self._has_comments = sum(label[0] == "#" for label in labels) <= max_count or all(
            COMMENT.match(row[0]) for row in rows if row[0].startswith("#") and len(row) > 1
        )
        self._rows = [
            row
            for row, label in zip(rows, labels, strict=True)
            if len(row) >= layout.width
            and _strip_cells(row) not in self._headers
            and not (self._has_totals and _TOTAL_LABEL.fullmatch(label))
            and not (self._has_comments and label[0] == "#")
        ]
        names = [drop_blanks(header)[0] for header in self._headers]
        self.prefixes = sorted(
            {*names, "\ufeff", *"#" * self._has_comments}
            | (_TOTAL_LABELS if self._has_totals else set())
        )
        """The first value of each row that `find_rows` returns starts with one of these."""
        self._pattern = "^(?:{})".format(
            "|".join(
                pl.escape_regex(prefix) + (r"\s*$" if prefix in names else "")
                for prefix in self.prefixes
            )
        )

    @cached_property
    def shapes(self) -> list[ColumnShape]:
        """The shape of each column's values."""
        return [ColumnShape(self._rows, index) for index in range(self._width)]

    def find_rows(self, cells: pl.DataFrame) -> dict[int, RowKind]:
        """Map the index of each row of the String frame `cells` that is no data to its kind."""
        if self._width == 1:
            return {}
        labels = cells.to_series(0)
        for index in range(1, min(_LABEL_COLUMN_COUNT, cells.width)):
            if labels.has_nulls():
                labels = labels.zip_with(labels.is_not_null(), cells.to_series(index))
        indices = labels.str.contains(self._pattern).arg_true()
        if indices.is_empty():
            return {}
        kinds = map(self.classify, cells[indices].fill_null("").iter_rows())
        return {index: kind for index, kind in zip(indices, kinds, strict=True) if kind}

    def classify(self, row: Row) -> RowKind | None:
        """Return the kind of `row`, which may have any number of cells, or None if it is data."""
        if self._width == 1 or not (cells := _strip_cells(row)):
            return None
        if cells in self._headers:
            return "a repeated header"
        if self._has_comments and cells[0].startswith("#"):
            is_prose = COMMENT.match(cells[0]) or (len(row) == 1 and not cells[0][1].isdigit())
            return "a comment" if is_prose and not self._has_data_cell(cells, 1) else None
        return "a total" if self._has_totals and self._is_total(cells) else None

    def is_footer_text(self, row: Row) -> bool:
        """Return whether the short `row` below the table is a remark, and not a truncated row."""
        first_cell, shape = row[0].strip(), self.shapes[0]
        is_words = _WORDS.fullmatch(first_cell)
        if first_cell.endswith(":") or (shape.is_data_like and is_words):
            return True
        is_phrase = " " in first_cell or ":" in first_cell
        return is_phrase and not shape.has_mask_of(first_cell) and not self._has_data_cell(row, 1)

    def is_merged_rows(self, cell: str, column_index: int, separator: str) -> bool:
        """Return whether the lines of `cell` continue as rows from column `column_index`."""
        lines = cell.splitlines()
        if self._width == 1:
            is_rare = 10 * sum("\n" in row[0] for row in self._rows) <= max(10, len(self._rows))
            return is_rare and 2 * sum(map(self.shapes[0].has_mask_of, lines)) > len(lines)
        first_row = [*[""] * column_index, *lines[0].split(separator)]
        *rows, last_row = [first_row, *(line.split(separator) for line in lines[1:] if line)]
        if len(last_row) != column_index + 1 or any(len(row) != self._width for row in rows):
            return False
        matches = [
            shape.has_mask_of(value)
            for row in (*rows[:20], last_row)
            for shape, value in zip(self.shapes, row, strict=False)
            if value and shape.is_data_like
        ]
        if matches:
            return 2 * sum(matches) > len(matches)
        return cell.count(separator + " ") < cell.count(separator)  # unlike in prose

    def _has_data_cell(self, row: Row, start: int) -> bool:
        pairs = zip(self.shapes[start:], row[start:], strict=False)
        return any(shape.is_data_like and shape.has_mask_of(cell) for shape, cell in pairs)

    def _is_total(self, cells: list[str]) -> bool:
        """Require more evidence than the label, since Total is also a name and a category."""
        index, label = next((index, cell) for index, cell in enumerate(cells) if cell)
        numbers = {i: parse_number(cell) for i, cell in enumerate(cells) if cell and i > index}
        if not _TOTAL_LABEL.match(label) or not numbers or None in numbers.values():
            return False
        if len(cells) > self._width:
            return False
        if self.shapes[index].is_data_like and not self.shapes[index].has_mask_of(label):
            return True
        if not _TOTAL_LABEL.fullmatch(label):
            return False
        return any(
            shape.is_reached_by_sum(number)
            if (number := numbers.get(i)) is not None
            else i != index and not shape.is_numeric and len(shape.values) == len(self._rows)
            for i, shape in enumerate(self.shapes)
        )


class SkippedRows:
    """Counts the rows that are no data by kind, and describes them."""

    def __init__(self) -> None:
        self._counts: Counter[RowKind] = Counter()
        self._first_lines: dict[RowKind, int] = {}

    def add(self, kind: RowKind, line: int) -> None:
        self._counts[kind] += 1
        self._first_lines[kind] = min(line, self._first_lines.get(kind, line))

    @property
    def notes(self) -> list[str]:
        return [
            f"Row {line} is {kind}, and is not read as data"
            + (f" ({self._counts[kind]:,} such rows)." if self._counts[kind] > 1 else ".")
            for kind, line in sorted(self._first_lines.items(), key=lambda item: item[1])
        ]


def _strip_cells(row: Row) -> list[str]:
    """Strip spaces, trailing empty cells, and the byte order mark of a concatenated file."""
    cells = [cell.strip() for cell in row]
    if cells and cells[0].startswith("\ufeff"):
        cells[0] = cells[0][1:].strip('"')
    while cells and not cells[-1]:
        cells.pop()
    return cells
