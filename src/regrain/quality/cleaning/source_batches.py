"""Reads the rows of a table both as text and in the types that the source stores."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from regrain.storage.batched_table import Batch, BatchedTable
from regrain.storage.row_locations import RowLocations
from regrain.storage.table import NATIVE
from regrain.storage.type_conversion import restore_types
from regrain.storage.typed_text import format_typed_text


class SourceBatch(NamedTuple):
    texts: dict[str, pl.Series]  # by column name; null and "" are both empty
    typed_values: dict[str, pl.Series]  # of the columns that the source does not store as text
    locations: RowLocations


def is_text_type(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)


def iter_source_batches(table: BatchedTable) -> Iterator[SourceBatch]:
    """Yield every row of `table`, in at least one batch."""
    return (read_source_batch(table, batch) for batch in table.iter_batches())


def read_source_batch(table: BatchedTable, batch: Batch) -> SourceBatch:
    """Return the texts and typed values of `batch`, which belongs to `table`."""
    texts = {c.name: s.alias("") for c, s in zip(table.columns, batch.cells, strict=True)}
    if not any(column.is_typed for column in table.columns):
        return SourceBatch(texts, {}, batch.locations)
    stored = table.get_output_frame(batch)
    for column, values in zip(table.columns, stored, strict=True):
        if column.native:
            cells = texts[column.name]
            typed_texts = format_typed_text(values, column.native)
            texts[column.name] = typed_texts.zip_with(cells.eq_missing(NATIVE), cells)
    if table.types:
        stored = restore_types(stored, table.types, table.name)
    typed_values = {
        column.name: values.alias("")
        for column, values in zip(table.columns, stored, strict=True)
        if not is_text_type(values.dtype)
    }
    return SourceBatch(texts, typed_values, batch.locations)
