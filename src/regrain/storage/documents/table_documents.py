"""Reads documents from a table column, and converts result rows to polars frames."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, cast

import polars as pl

from regrain.errors import InputError
from regrain.storage.batched_table import BatchedTable
from regrain.storage.documents.source import Document, DocumentSource, select_text_column
from regrain.storage.json_records import ErrorHandler
from regrain.storage.sources import open_table
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import deduplicate_names, format_cells, format_losslessly

_MAX_FRAME_ROWS, _MAX_FRAME_CHARACTERS = 10_000, 8_000_000


def open_table_source(
    source: AnyPath,
    column: str | None,
    options: Mapping[str, Any],
    select_column: Callable[[pl.DataFrame], str | None] | None = None,
) -> DocumentSource:
    """Open `source`. `select_column` may choose `column` from the first rows, as strings."""
    table = cast(BatchedTable, open_table(source, **options))
    batches = table.iter_batches()
    pending = [next(batches)]
    first_frame = table.label_columns(pending[0].cells)
    column = select_column(first_frame) if select_column else column
    lengths = {series.name: int(series.str.len_chars().sum()) for series in first_frame}
    text_column = select_text_column(table.name, column, lengths)
    types = {
        name: str if dtype in (pl.String, pl.Null, pl.Object) else dtype
        for name, dtype in table.get_output_frame(pending[0]).schema.items()
    }

    def read(on_error: ErrorHandler) -> Iterator[Document]:
        row_number = 0
        while batch := pending.pop() if pending else next(batches, None):
            locations = batch.locations.to_frame().iter_rows(named=True)
            rows = table.get_output_frame(batch).iter_rows(named=True)
            for location, row in zip(locations, rows, strict=True):
                row_number += 1
                file_name, line = location.get("file", table.name), location["line"] or row_number
                name = location.get("key") or f"{file_name}:{line}"
                yield Document(name, format_losslessly(row[text_column]) or "", row)
        for problem in table.problems:  # complete only after the last batch
            on_error(InputError(f"{table.name}: {problem}"))

    notes = [*table.notes]
    if column is None and text_column.strip().lower() != "text" and len(lengths) > 1:
        notes.append(
            f"The documents are taken from the column {text_column!r}. --column names another."
        )
    return DocumentSource(read, table.paths, None, types, text_column, notes)


def iter_frames(
    rows: Iterable[Sequence[Any]], columns: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    """Yield `rows` as one or more frames of bounded size. `columns` maps names to types."""
    buffer: list[Sequence[Any]] = []
    character_count = 0
    for row in rows:
        if len(buffer) >= _MAX_FRAME_ROWS or character_count >= _MAX_FRAME_CHARACTERS:
            yield _build_frame(buffer, columns)
            buffer, character_count = [], 0
        buffer.append(row)
        character_count += sum(len(cell) for cell in row if type(cell) is str)
    yield _build_frame(buffer, columns)


def _build_frame(rows: Sequence[Sequence[Any]], columns: Mapping[str, Any]) -> pl.DataFrame:
    series, (names, _) = [], deduplicate_names(format_cells(list(columns)).to_list())
    for index, (name, dtype) in enumerate(zip(names, columns.values(), strict=True)):
        values = [row[index] for row in rows]
        if isinstance(dtype, pl.Decimal):  # `repr` has the digits that a float was parsed from
            values = [Decimal(repr(v)) if type(v) is float else v for v in values]
            scales = (-int(v.normalize().as_tuple().exponent) for v in values if type(v) is Decimal)
            if (scale := max(scales, default=0)) > dtype.scale:  # never round a value
                dtype = pl.Decimal(38, scale)
        try:
            column = format_cells(values) if dtype is str else pl.Series(values, dtype=dtype)
            series.append(column.alias(name))
        except TypeError, OverflowError, pl.exceptions.PolarsError:
            raise InputError(
                f"The column {name!r} changes its type partway through. "
                "Cast it to text with --query, or leave it out."
            ) from None
    return pl.DataFrame(series)
