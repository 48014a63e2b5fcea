"""Applies repairs to rows. A cell is updated only if it still holds the value that was read."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from regrain.errors import InputError
from regrain.storage.table import Cells, Column, Table

_UPDATE_COLUMNS = ["row", "line", "column", "value", "suggestion"]


class CellUpdates:
    """The new text of repaired cells, by row and column index."""

    def __init__(self, table: Table, cells: pl.DataFrame) -> None:
        self._table, self._cells = table, cells.select(_UPDATE_COLUMNS)

    @classmethod
    def from_cells(cls, table: Table, cells: Cells) -> CellUpdates:
        batches = cells.filter_not_null("suggestion").iter_batches()
        return cls(table, pl.concat(batch.select(_UPDATE_COLUMNS) for batch in batches))

    def __bool__(self) -> bool:
        return not self._cells.is_empty()

    def slice_rows(self, first_row: int, count: int, part: Table | None = None) -> CellUpdates:
        """Return the updates in `count` rows from `first_row`, renumbered from 0, for `part`."""
        start, stop = self._cells["row"].search_sorted(pl.Series([first_row, first_row + count]))
        cells = self._cells[start:stop].with_columns(pl.col("row") - first_row)
        return CellUpdates(part or self._table, cells)

    def group_by_line(
        self, first: int = 1, count: int = 2**62
    ) -> dict[int, dict[int, tuple[str, str]]]:
        """Map line and column index to (old, new) text, for `count` lines from `first`."""
        start, stop = self._cells["line"].search_sorted(pl.Series([first, first + count]))
        lines: dict[int, dict[int, tuple[str, str]]] = {}
        for _, line, column, old, new in self._cells[start:stop].iter_rows():
            lines.setdefault(line, {})[self._table.get_column_index(column)] = (old, new)
        return lines

    def verify_unchanged(self, line: int, old: str, actual: str | None) -> None:
        if (actual or "") != old:
            raise InputError(f"{self._table.name}: row {line} changed after it was read. Retry.")

    def group_by_column(self) -> Iterator[tuple[int, pl.Series, pl.Series]]:
        """Yield the index, the row indices and the new text of each updated column."""
        for (name,), cells in self._cells.group_by("column", maintain_order=True):
            yield self._table.get_column_index(name), cells["row"], cells["suggestion"]

    def apply_to(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return `frame` with the updates applied and its column types preserved."""
        columns = frame.get_columns()
        for index, rows, texts in self.group_by_column():
            columns[index] = self.update_series(columns[index], index, rows, texts)
        return pl.DataFrame(columns)

    def update_series(
        self, series: pl.Series, index: int, rows: pl.Series, texts: pl.Series
    ) -> pl.Series:
        dtype, column = series.dtype, self._table.columns[index]
        if dtype in (pl.String, pl.Categorical):
            return series.cast(pl.String).clone().scatter(rows, texts).cast(dtype)
        values = texts.cast(dtype, strict=False)
        for text, value in zip(texts, values, strict=True):
            if value is None or not column.can_store(text):
                raise build_type_error(self._table, column, text)
        return series.clone().scatter(rows, values)

    def convert_text(self, old: Any, index: int, text: str) -> Any:
        """Convert `text` to the Python type of `old`, the value that it replaces, if possible."""
        column = self._table.columns[index]
        if column.is_integer and not column.can_store(text):
            raise build_type_error(self._table, column, text)
        is_number = isinstance(old, int | float) and not isinstance(old, bool)
        if column.is_integer or (
            is_number and Column(column.name, is_integer=True).can_store(text)
        ):
            return (int if old is None else type(old))(text)
        return text


def build_type_error(table: Table, column: Column, text: str) -> InputError:
    return InputError(
        f"{table.name}: the type of column {column.name!r} cannot hold the repair {text!r}. "
        "Cast the column to text first."
    )
