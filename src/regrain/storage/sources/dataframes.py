"""Tables in memory: dicts of lists, and polars, pandas and pyarrow tables.

The caller's object is never changed, and a repaired table is of the caller's type.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
lazy import pyarrow

from regrain.errors import InputError
from regrain.storage.batched_table import Batch, BatchedTable, build_typed_batch
from regrain.storage.cell_updates import CellUpdates
from regrain.storage.row_locations import build_locations
from regrain.storage.table import Cells, Column
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import (
    TypeCounter,
    Values,
    deduplicate_names,
    format_cells,
    infer_columns,
    is_text,
    to_arrow_array,
)
lazy from regrain.storage.table_writer import write_records

# Also a decimal with a negative scale, and a time zone that is a fixed offset.
_UNSUPPORTED_ARROW_TYPES = (
    r"decimal256|run_end_encoded|_union|list_view|_interval|extension<|, -\d+\)|tz=[+-]"
)


class MemoryTable(BatchedTable):
    """Columns that are each a polars Series or a sequence of Python values."""

    def __init__(self, source: Any, key: tuple[str, ...] = ()) -> None:
        self.name, self.key, self.source = "the table", key, source
        labels, self._values = self._extract_columns(source)
        names, self._notes = deduplicate_names([str(label) for label in labels])
        self.columns = tuple(map(_infer_column, names, self._values, strict=True))
        if len(lengths := {len(values) for values in self._values}) > 1:
            raise InputError(
                f"The columns differ in length, from {min(lengths)} to {max(lengths)} cells. "
                "Every column must have one cell for each row, with None where it is empty."
            )
        self._row_count = max(lengths, default=0)

    @abstractmethod
    def _extract_columns(self, source: Any) -> tuple[Sequence[object], list[Values]]:
        """Return the label and the values of each column."""

    @abstractmethod
    def _with_columns(self, changed: Mapping[int, Values], rows: Mapping[int, pl.Series]) -> Any:
        """Copy the source with the `changed` columns, which differ from the old at `rows`."""

    def read(self) -> Iterator[Batch]:
        yield build_typed_batch(self, self._values, build_locations(0, self.count_rows()))

    def iter_batches(self) -> Iterator[Batch]:
        self._cached_batches = self._cached_batches or list(self.read())
        return iter(self._cached_batches)

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        updates = CellUpdates.from_cells(self, changes)
        changed: dict[int, Values] = {}
        changed_rows = {}
        for index, rows, texts in updates.group_by_column():
            changed_rows[index] = rows
            if isinstance(values := self._values[index], pl.Series):
                changed[index] = updates.update_series(values, index, rows, texts)
                continue
            changed[index] = values = list(values)
            for row, text in zip(rows, texts, strict=True):
                values[row] = updates.convert_text(values[row], index, text)
        if output is not None:
            self.validate_output(output)
            frame = [
                _as_series(changed.get(index, self._values[index])).alias(column.name)
                for index, column in enumerate(self.columns)
            ]
            write_records(pl.DataFrame(frame), output, byte_order_mark=False)
        return self._with_columns(changed, changed_rows)


def _infer_column(name: str, values: Values) -> Column:
    if not isinstance(values, pl.Series):
        return TypeCounter().add(values).to_column(name)
    if values.dtype == pl.String:
        return Column(name)
    return infer_columns(values.alias(name).to_frame())[0]


def _as_series(values: Values) -> pl.Series:
    """Convert a column to its own type, or to text if it mixes several."""
    if isinstance(values, pl.Series):
        return values
    types = set(map(type, values)) - {type(None)}
    if len(types) == 1 or TypeCounter().add(values).to_dtype() == pl.Float64:
        series = pl.Series(list(values), strict=False)
        if series.dtype != pl.Object and series.null_count() == sum(v is None for v in values):
            return series
    return format_cells(values)


class DictTable(MemoryTable):
    def _extract_columns(self, source: Any) -> tuple[Sequence[object], list[Values]]:
        for name, values in source.items():
            if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
                raise InputError(f"Column {name!r} must be a list of cells, one for each row.")
        return list(source), [self._convert_values(values) for values in source.values()]

    def _convert_values(self, values: Any) -> Values:
        if isinstance(values, pl.Series):
            return values
        if type(values).__module__.startswith("pandas") and hasattr(values, "iloc"):
            return _convert_pandas(values)
        values = values.tolist() if hasattr(values, "tolist") else list(values)
        return format_cells(values) if is_text(values) else values

    def _with_columns(self, changed: Mapping[int, Values], rows: Mapping[int, pl.Series]) -> Any:
        columns = {}
        for index, (label, values) in enumerate(self.source.items()):
            columns[label] = list(values if hasattr(values, "__len__") else self._values[index])
            for row in rows.get(index, ()):
                columns[label][row] = changed[index][row]
        return columns


class PolarsTable(MemoryTable):
    def _extract_columns(self, source: Any) -> tuple[Sequence[object], list[Values]]:
        columns = source.get_columns()
        return source.columns, [s.to_list() if s.dtype == pl.Object else s for s in columns]

    def _with_columns(self, changed: Mapping[int, Values], rows: Mapping[int, pl.Series]) -> Any:
        columns = self.source.get_columns()
        for index, values in changed.items():
            old = columns[index]
            columns[index] = pl.Series(old.name, values, dtype=old.dtype)
        return pl.DataFrame({series.name: series for series in columns})  # a name may be empty


class ArrowTable(MemoryTable):
    """A pyarrow Table or RecordBatch."""

    def _extract_columns(self, source: Any) -> tuple[Sequence[object], list[Values]]:
        return source.column_names, list(map(_convert_arrow, source.columns))

    def _with_columns(self, changed: Mapping[int, Values], rows: Mapping[int, pl.Series]) -> Any:
        table = self.source
        for index, values in changed.items():
            field = table.field(index)
            convert: Any = to_arrow_array if isinstance(values, pl.Series) else pyarrow.array
            table = table.set_column(index, field, convert(values, field.type))
        return table


class PandasTable(MemoryTable):
    def _extract_columns(self, source: Any) -> tuple[Sequence[object], list[Values]]:
        return source.columns, [_convert_pandas(series) for _, series in source.items()]

    def _with_columns(self, changed: Mapping[int, Values], rows: Mapping[int, pl.Series]) -> Any:
        frame = self.source.copy()
        for index, values in changed.items():
            series = frame.iloc[:, index].copy()
            indices = rows[index].to_list()
            new_values = [values[row] for row in indices]
            if series.dtype == "category":
                unknown = [v for v in dict.fromkeys(new_values) if v not in series.cat.categories]
                series = series.cat.add_categories(unknown)
            series.iloc[indices] = new_values
            frame.isetitem(index, series)
        return frame


def _convert_arrow(column: Any) -> Values:
    is_unknown_to_polars = re.search(_UNSUPPORTED_ARROW_TYPES, str(column.type))
    return column.to_pylist() if is_unknown_to_polars else pl.Series(column)


def _convert_pandas(series: Any) -> Values:
    if hasattr(series.array, "_pa_array"):  # backed by Arrow, so polars shares its memory
        return _convert_arrow(series.array.__arrow_array__())
    if type(series.dtype).__module__.startswith("numpy") and series.dtype.kind in "iufb":
        return pl.Series(series.to_numpy())
    values: list[Any] = series.astype(object).where(series.notna(), None).tolist()
    return format_cells(values) if is_text(values) else values
