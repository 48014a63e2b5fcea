"""Converts clean batches to the type of the DataFrame that came in."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from regrain.quality.cleaning.replay import CleanBatch
from regrain.storage.sources.dataframes import ArrowTable, DictTable, PandasTable
from regrain.storage.table import Table


def convert_batches(table: Table, batches: Sequence[CleanBatch]) -> Any:
    """Return the rows of `batches` in the type of `table`: polars for a file or database."""
    frame = pl.concat((batch.frame for batch in batches), how="vertical_relaxed")
    if isinstance(table, DictTable):
        return frame.to_dict(as_series=False)
    if isinstance(table, ArrowTable):
        arrow_table = frame.rechunk().to_arrow()
        if isinstance(table.source, type(arrow_table)):
            return arrow_table
        arrays = [column.combine_chunks() for column in arrow_table.columns]
        return type(table.source).from_arrays(arrays, schema=arrow_table.schema)
    if not isinstance(table, PandasTable):
        return frame
    # NumPy types would turn integers with nulls, and decimals, into floats or objects.
    result = frame.to_pandas(use_pyarrow_extension_array=True)
    labels = dict(zip((column.name for column in table.columns), table.source.columns, strict=True))
    result.columns = [labels.get(name, name) for name in frame.columns]
    indices = batches[0].kept_indices  # a table in memory has one batch
    result.index = table.source.index if indices is None else table.source.index[indices.to_list()]
    return result


def scan_batches(replay: Callable[[], Iterator[CleanBatch]]) -> pl.LazyFrame:
    """Return a LazyFrame that calls `replay` whenever it is evaluated."""

    def iter_frames(
        columns: list[str] | None, predicate: pl.Expr | None, row_limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for batch in replay():
            frame = batch.frame
            if row_limit is not None:
                frame = frame.head(row_limit)
                row_limit -= frame.height
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame if columns is None else pl.DataFrame([frame[name] for name in columns])
            if row_limit == 0:
                return

    return register_io_source(iter_frames, schema=next(replay()).frame.schema)
