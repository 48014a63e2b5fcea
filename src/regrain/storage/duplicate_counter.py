"""Counts the rows that repeat an earlier row, from their 64-bit hashes."""

import polars as pl

from regrain.storage.cell_store import SpillBuffer
from regrain.storage.typed_text import format_typed_text

_MAX_HASHES_IN_MEMORY = 8_000_000


class DuplicateCounter:
    """Takes a table in batches. The hashes of a large table are spilled to disk."""

    def __init__(self) -> None:
        self._buffer, self._row_count = SpillBuffer(), 0

    def add_rows(self, rows: pl.DataFrame) -> None:
        """Count `rows`, which have the same columns on every call."""
        columns = {
            str(index): format_typed_text(s, "other") if _is_unhashable(s.dtype) else s.alias("")
            for index, s in enumerate(rows)
        }
        hashes = pl.DataFrame(columns).hash_rows() if rows.width > 1 else columns["0"].hash()
        self._buffer.add(hashes.to_frame("hash"))
        self._row_count += rows.height

    def count_duplicates(self) -> int:
        hashes = pl.concat(self._buffer.get_chunks())
        count = self._row_count // _MAX_HASHES_IN_MEMORY + 1
        partitions = [hashes.filter(pl.col("hash") % count == index) for index in range(count)]
        return sum(map(_count_repeats, partitions if count > 1 else [hashes]))


def _count_repeats(hashes: pl.LazyFrame) -> int:
    """Sorting in NumPy is faster than counting distinct values in polars."""
    values = hashes.collect(engine="in-memory").to_series().to_numpy().copy()
    values.sort()
    return int((values[1:] == values[:-1]).sum())


def _is_unhashable(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or dtype == pl.Object or isinstance(dtype, pl.BaseExtension)
