"""A polars LazyFrame, which is streamed and never collected whole."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import Batch, StreamedTable, build_typed_batch
from regrain.storage.row_locations import build_locations
from regrain.storage.table import Cells
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import deduplicate_names, infer_columns

_BATCH_CELLS = 2_000_000


class LazyTable(StreamedTable):
    def __init__(
        self, frame: pl.LazyFrame, key: tuple[str, ...], progress: Progress, name: str = "the table"
    ) -> None:
        self.name, self.key, self._frame, self._progress = name, key, frame, progress
        try:
            typed = infer_columns(frame)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self.build_read_error(error) from None
        self._labels = [column.name for column in typed]
        names, self._notes = deduplicate_names(self._labels)
        self.columns = tuple(replace(c, name=name) for c, name in zip(typed, names, strict=True))

    def build_read_error(self, error: Exception) -> InputError:
        return InputError(f"{self.name} could not be read: {error}")

    def read(self) -> Iterator[Batch]:
        row_count, batch_size = 0, max(1000, _BATCH_CELLS // max(1, len(self.columns)))
        try:
            for frame in self._frame.collect_batches(chunk_size=batch_size):
                yield self._build_batch(frame, row_count)
                row_count += frame.height
                self._progress(f"Reading {self.name}", row_count, self._row_count)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise self.build_read_error(error) from None
        if not row_count:
            yield self._build_batch(pl.DataFrame(schema=self._frame.collect_schema()), 0)

    def _build_batch(self, frame: pl.DataFrame, first_row: int) -> Batch:
        return build_typed_batch(
            self, frame.get_columns(), build_locations(first_row, frame.height)
        )

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        if output is not None:
            super().apply_updates(changes, output)
        repair_batch = self.build_repairer(changes)
        labels = dict(zip(self._column_indices, self._labels, strict=True))
        return self._frame.map_batches(
            lambda frame: repair_batch(self._build_batch(frame, 0)).rename(labels),
            predicate_pushdown=False,
            projection_pushdown=False,
            streamable=True,
        )
