"""Holds a table's rows in memory, so that a review reads any of them without a scan."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from regrain.errors import InputError
from regrain.quality.cleaning.corrections import build_correction, locate_corrections
from regrain.quality.cleaning.source_batches import iter_source_batches
from regrain.quality.findings import add_locations
from regrain.quality.rules.recipe import CorrectStep
from regrain.storage.batched_table import Batch, BatchedTable, StreamedTable
from regrain.storage.sources import open_table
from regrain.storage.table import Table


class _Snapshot(StreamedTable):
    """The current rows of `table`. The location field `row` is an index of all of them."""

    def __init__(self, table: Table) -> None:
        source = (
            table if isinstance(table, BatchedTable) else table.sample_table(table.count_rows())
        )
        assert isinstance(source, BatchedTable)
        self._cached_batches, first_row = [], 0
        for batch in source.iter_batches():
            locations = batch.locations.with_fields(row=first_row)
            self._cached_batches.append(replace(batch, locations=locations))
            first_row += batch.cells.height
        self.name, self.columns, self.key = table.name, table.columns, table.key
        self.types, self._notes, self._problems = source.types, table.notes, table.problems

    def read(self) -> Iterator[Batch]:
        return self.iter_batches()


class RowStore:
    """The cells of `table` as text. A row is addressed by its index, from 0."""

    def __init__(self, table: Table) -> None:
        self.table = _Snapshot(table)
        batches = list(iter_source_batches(self.table))
        self.texts = pl.concat(pl.DataFrame(batch.texts) for batch in batches).fill_null("")
        self._locations = pl.concat(batch.locations.to_frame() for batch in batches)
        self._hashes = self.texts.hash_rows()
        self._text_table = open_table(self.texts, key=table.key)
        assert isinstance(self._text_table, BatchedTable)
        self._text_table.cache_rows(sys.maxsize)
        self._rows_by_correction: dict[CorrectStep, list[int]] = {}

    def get_column(self, column: str) -> pl.Series:
        """Return the texts of `column` without its name, which polars may read as a regex."""
        return self.texts[column].alias("")

    def get_cell(self, row: int, column: str) -> str:
        self.table.get_column_index(column)
        if not 0 <= row < self.texts.height:
            raise InputError(f"row must be from 0 to {self.texts.height - 1}, got {row}.")
        return str(self.texts[row, column])

    def get_locations(self, rows: pl.Series) -> list[str]:
        """Return the key, line or index of each of `rows`, as reports show it."""
        return add_locations(self._locations[rows])["location"].to_list()

    def find_rows(self, column: str, values: Iterable[str]) -> pl.Series:
        """Return the rows whose cell of `column` is one of `values`."""
        listed = list(values)
        mask = self.get_column(column).is_in(listed) if listed else pl.Series(dtype=pl.Boolean)
        return mask.arg_true().cast(pl.Int64).alias("row")

    def build_corrections(self, column: str, texts: Mapping[int, str]) -> list[CorrectStep]:
        """Return the steps that set `column` to `texts`, by row. Equal rows share one step."""
        steps = [build_correction(self._text_table, row, column, new) for row, new in texts.items()]
        steps = list(dict.fromkeys(steps))
        self._locate(steps, self._hashes.is_in(self._hashes.gather(list(texts)).implode()))
        return steps

    def locate_corrections(self, steps: Sequence[CorrectStep]) -> dict[CorrectStep, list[int]]:
        """Return the rows that each of `steps` applies to."""
        if new_steps := [step for step in steps if step not in self._rows_by_correction]:
            self._locate(new_steps, pl.repeat(True, self.texts.height, eager=True))
        return {step: self._rows_by_correction[step] for step in steps}

    def _locate(self, steps: Sequence[CorrectStep], is_candidate: pl.Series) -> None:
        rows = is_candidate.arg_true()
        self._rows_by_correction |= {step: [] for step in steps}
        for located in locate_corrections(
            steps, {name: self.get_column(name)[rows] for name in self.texts.columns}
        ).values():
            for index, step in located.items():
                self._rows_by_correction[step].append(rows[index])
