"""Sampling, filtering and updating for every source that yields its rows in batches.

Only one batch and the results are held in memory, and no result depends on batch boundaries.
"""

import sys
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import reduce
from typing import IO, Any, cast

import polars as pl

from regrain.errors import InputError
from regrain.storage.cell_store import FrameCells, FrameSelection, SpillBuffer, override_cells
from regrain.storage.cell_updates import CellUpdates
from regrain.storage.duplicate_counter import DuplicateCounter
from regrain.storage.file_formats import get_table_format
from regrain.storage.formulas import escape_repair
from regrain.storage.polars_filters import CellMatcher, copy_strings
from regrain.storage.row_locations import RowLocations, build_locations, build_range
from regrain.storage.sampling import (
    RankFunction,
    find_sample_candidates,
    rank_evenly,
    rank_randomly,
)
from regrain.storage.table import (
    NATIVE,
    CellFilter,
    Cells,
    Column,
    GroupQuery,
    LabelledRows,
    Scan,
    Table,
)
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import (
    Values,
    format_cells,
    format_series,
    restore_types,
    stack_columns,
)
from regrain.storage.typed_text import format_typed_text
lazy from regrain.storage.table_writer import open_table_output, write_records

KEY_SEPARATOR = ", "


@dataclass(frozen=True)
class Batch:
    """Consecutive or sampled rows of a table."""

    cells: pl.DataFrame  # one String column per table column; null and "" are both empty
    locations: RowLocations
    build_output_frame: Callable[[], pl.DataFrame] | None = (
        None  # the rows to write, if not `cells`
    )

    def take(self, indices: pl.Series) -> Batch:
        return Batch(
            copy_strings(self.cells[indices]),
            RowLocations.from_frame(copy_strings(self.locations.take(indices))),
        )

    def filter_rows(self, mask: pl.Series) -> Batch:
        """Return the rows in `mask`. Unlike those of `take`, they share this batch's strings."""
        locations = RowLocations.from_frame(self.locations.take(mask.arg_true()))
        return Batch(self.cells.filter(mask), locations)


def _estimate_size(batch: Batch) -> float:
    return batch.cells.estimated_size() + 16 * batch.cells.height * batch.cells.width


class BatchedTable(Table):
    """A table whose rows are read into this process."""

    types: Sequence[pl.DataType] = ()  # the source's column types, if the batches hold only text
    max_cached_bytes = 32 << 20  # a smaller table is cached after the first read
    _row_count: int | None = None
    _cached_batches: list[Batch] | None = None

    @abstractmethod
    def read(self) -> Iterator[Batch]:
        """Yield every row, in at least one batch."""

    def iter_batches(self) -> Iterator[Batch]:
        """Yield the batches of `read`, caching the row count, and the rows of a small table."""
        if self._cached_batches is not None:
            yield from self._cached_batches
            return
        cached, byte_count, row_count = [], 0.0, 0
        for batch in map(self.add_key, self.read()):
            row_count += batch.cells.height
            byte_count += _estimate_size(batch)
            cached.append(batch)
            if byte_count > self.max_cached_bytes:
                cached.clear()
            yield batch
        self._row_count, self._cached_batches = row_count, cached or None

    def cache_rows(self, max_bytes: int) -> None:
        """Read the rows into the cache, unless they need over `max_bytes`. Later passes use it."""
        self.max_cached_bytes, byte_count = max_bytes, 0.0
        for batch in self.iter_batches():
            if (byte_count := byte_count + _estimate_size(batch)) > max_bytes:
                return

    def add_key(self, batch: Batch) -> Batch:
        if not self.key or "key" in batch.locations.fields:
            return batch
        key = _join_key_columns(
            [batch.cells.to_series(self.get_column_index(name)) for name in self.key]
        )
        return replace(batch, locations=batch.locations.with_fields(key=key))

    def iter_candidate_batches(self, filters: Sequence[CellFilter]) -> Iterator[Batch]:
        """Yield at least the rows in which a cell matches `filters`."""
        return self.iter_batches()

    def count_rows(self) -> int:
        if self._row_count is None:
            self._row_count = sum(batch.cells.height for batch in self.iter_batches())
        return self._row_count

    def sample_rows(self, size: int) -> pl.DataFrame:
        return self.label_columns(self.sample_batch(size, rank_evenly).cells)

    def label_columns(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Return `cells` with the table's column names, and null for empty cells."""
        columns = (s.set(empty, None) if (empty := s == "").any() else s for s in cells)
        return pl.DataFrame([s.alias(c.name) for s, c in zip(columns, self.columns, strict=True)])

    def get_output_frame(self, batch: Batch) -> pl.DataFrame:
        """Return the rows of `batch` as they are written to an output."""
        return (
            batch.build_output_frame()
            if batch.build_output_frame
            else self.label_columns(batch.cells)
        )

    def sample_table(self, size: int) -> Table:
        typed_names = [column.name for column in self.columns if column.native]
        table = TypedTextTable(self, typed_names) if typed_names else self
        return SampledTable(self, table.sample_batch(size, rank_randomly))

    def with_typed_text(self, columns: Collection[str]) -> Table:
        return TypedTextTable(self, columns)

    def sample_batch(self, size: int, rank: RankFunction) -> Batch:
        batches = self._cached_batches
        if batches and len(batches) > 1 and batches[0].locations.fields["row"] is not None:
            # All ranks are known, and the cache keeps the strings of the sample alive.
            ranks = [rank(batch.locations["row"]) for batch in batches]
            threshold = pl.concat(ranks).bottom_k(size).max()
            if threshold is not None:
                pairs = zip(batches, ranks, strict=True)
                return concatenate_batches([b.filter_rows(r <= threshold) for b, r in pairs])
        return select_lowest_ranks(self.iter_batches(), size, rank)

    def select_cells(self, filters: Sequence[CellFilter]) -> FrameSelection:
        matcher, buffer = CellMatcher(self, filters), SpillBuffer()
        for batch in self.iter_candidate_batches(filters):
            buffer.add(matcher.select_cells(batch.cells, batch.locations))
        return FrameSelection(buffer, filters)

    def scan_cells(
        self, filters: Sequence[CellFilter], sample_size: int, distinct_columns: Sequence[str]
    ) -> Scan:
        """Read the rows only once."""
        matcher, buffer, counter = CellMatcher(self, filters), SpillBuffer(), DuplicateCounter()

        def iter_scanned_batches() -> Iterator[Batch]:
            for batch in self.iter_batches():
                buffer.add(matcher.select_cells(batch.cells, batch.locations))
                if distinct_columns:
                    counter.add_rows(self._get_comparable_columns(batch, distinct_columns))
                yield batch

        sample = self.sample_typed_batches(iter_scanned_batches(), sample_size)
        duplicate_count = counter.count_duplicates() if distinct_columns else 0
        return Scan(FrameSelection(buffer, filters), sample, duplicate_count)

    def sample_typed_rows(self, size: int) -> pl.DataFrame:
        if not any(column.native for column in self.columns):
            return self.sample_rows(size)
        return self.sample_typed_batches(self.iter_batches(), size)

    def sample_typed_batches(self, batches: Iterable[Batch], size: int) -> pl.DataFrame:
        """Sample `size` rows of `batches`. Only candidates for the sample get their typed text."""

        def iter_candidates() -> Iterator[Batch]:
            row_count = 0
            for batch in batches:
                rows = build_range(row_count, batch.cells.height)
                indices = find_sample_candidates(rows, size, rank_evenly) if len(rows) else rows
                cells = self.add_typed_text(batch, range(len(self.columns)), indices)
                locations = RowLocations(len(indices), {"row": rows[indices]})
                yield Batch(copy_strings(cells), locations)
                row_count += len(rows)

        return self.label_columns(select_lowest_ranks(iter_candidates(), size, rank_evenly).cells)

    def add_typed_text(
        self, batch: Batch, column_indices: Iterable[int], row_indices: pl.Series | None = None
    ) -> pl.DataFrame:
        """Return the cells of `batch`, or of its `row_indices`, with typed text in some columns."""
        cells = batch.cells if row_indices is None else batch.cells[row_indices]
        natives = {i: native for i in column_indices if (native := self.columns[i].native)}
        if not natives:
            return cells
        columns, stored = cells.get_columns(), self.get_output_frame(batch)
        for index, native in natives.items():
            values = stored.to_series(index)
            texts = format_typed_text(
                values if row_indices is None else values[row_indices], native
            )
            is_typed = columns[index].eq_missing(NATIVE)
            columns[index] = (NATIVE + texts).zip_with(is_typed, columns[index])
        return stack_columns(columns)

    def _get_comparable_columns(self, batch: Batch, names: Sequence[str]) -> pl.DataFrame:
        indices = list(map(self.get_column_index, names))
        has_natives = any(self.columns[index].native for index in indices)
        return (self.get_output_frame(batch) if has_natives else batch.cells)[:, indices]

    def count_duplicates(self, columns: Sequence[str]) -> int:
        counter = DuplicateCounter()
        for batch in self.iter_batches():
            counter.add_rows(self._get_comparable_columns(batch, columns))
        return counter.count_duplicates()

    def iter_groups(self, queries: Sequence[GroupQuery]) -> Iterator[tuple[int, pl.DataFrame]]:
        """Yield each row as a group, since most callers filter before they aggregate."""
        indices = [list(map(self.get_column_index, query.columns)) for query in queries]
        for batch in self.iter_batches() if queries else ():
            cells = self.add_typed_text(batch, {index for group in indices for index in group})
            for query_index, group in enumerate(indices):
                texts = {f"c{n}": cells.to_series(i).fill_null("") for n, i in enumerate(group)}
                yield query_index, pl.DataFrame(texts).with_columns(count=pl.lit(1, pl.Int64))

    def with_key(self, key: tuple[str, ...]) -> Table:
        table = cast(BatchedTable, super().with_key(key))
        table._cached_batches = None
        return table

    def label_rows(self, cells: Cells) -> LabelledRows:
        return LabelledBatches(self, cast(FrameCells, cells))

    def is_delimited(self) -> bool:
        """Return whether the source consists of CSV files, or of TSV files."""
        return False


def build_typed_batch(
    table: BatchedTable,
    columns: Sequence[Values],
    locations: RowLocations,
    get_exact_columns: Callable[[], Iterable[Values]] | None = None,
) -> Batch:
    """Convert the typed `columns` of `table` to text. Unlike cells, keys include native values.

    `get_exact_columns` returns the columns to write, if reading changed any value.
    """
    cells = stack_columns(
        format_series(values, column)
        if isinstance(values, pl.Series)
        else format_cells(values, column.native)
        for values, column in zip(columns, table.columns, strict=True)
    )
    if table.key:
        parts = [
            format_cells(list(columns[i])) if table.columns[i].native else cells.to_series(i)
            for i in map(table.get_column_index, table.key)
        ]
        locations = locations.with_fields(key=_join_key_columns(parts))

    def build_output_frame() -> pl.DataFrame:
        exact = get_exact_columns() if get_exact_columns else columns
        series = (v if isinstance(v, pl.Series) else format_cells(v) for v in exact)
        return pl.DataFrame([s.alias(c.name) for s, c in zip(series, table.columns, strict=True)])

    return Batch(cells, locations, build_output_frame)


def _join_key_columns(parts: Sequence[pl.Series]) -> pl.Series:
    return reduce(lambda key, part: key + KEY_SEPARATOR + part, (p.fill_null("") for p in parts))


class DerivedTable(BatchedTable):
    """A read-only view of the table `parent`."""

    def __init__(self, parent: Table) -> None:
        self.name, self.columns, self.paths = parent.name, parent.columns, parent.paths
        self._parent, self.key = parent, parent.key

    @property
    def notes(self) -> tuple[str, ...]:
        return self._parent.notes

    @property
    def problems(self) -> tuple[str, ...]:
        return self._parent.problems

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        raise InputError(
            f"A sample or view of {self.name} cannot be repaired. Repair the whole table."
        )


class SampledTable(DerivedTable):
    """A sample of the rows of another table."""

    def __init__(self, parent: Table, rows: Batch) -> None:
        super().__init__(parent)
        self._rows = rows

    def read(self) -> Iterator[Batch]:
        yield self._rows


class TypedTextTable(DerivedTable):
    """The result of `Table.with_typed_text`."""

    _parent: BatchedTable

    def __init__(self, parent: BatchedTable, columns: Collection[str]) -> None:
        super().__init__(parent)
        self._indices, self.types = list(map(self.get_column_index, columns)), parent.types

    def is_delimited(self) -> bool:
        return self._parent.is_delimited()

    def read(self) -> Iterator[Batch]:
        for batch in self._parent.iter_batches():
            yield replace(batch, cells=self._parent.add_typed_text(batch, self._indices))


def concatenate_batches(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    locations = RowLocations.from_frame(pl.concat(batch.locations.to_frame() for batch in batches))
    return Batch(pl.concat(batch.cells for batch in batches), locations)


def select_lowest_ranks(batches: Iterable[Batch], size: int, rank: RankFunction) -> Batch:
    """Return the `size` rows of lowest `rank` in their original order (bottom-k, in one pass)."""
    retained: list[Batch] = []
    ranks = pl.Series(dtype=pl.UInt64)
    row_count, threshold = 0, None

    def trim_retained() -> None:
        nonlocal ranks, threshold
        retained[:] = [concatenate_batches(retained)]
        if len(ranks) > size:
            threshold = ranks.bottom_k(size + 1).max()
            indices = (ranks < threshold).arg_true()
            retained[0], ranks = retained[0].take(indices), ranks[indices]

    for batch in batches:
        is_ordered, height = batch.locations.fields["row"] is not None, batch.cells.height
        new_ranks = rank(batch.locations["row"] if is_ordered else build_range(row_count, height))
        row_count += height
        if threshold is not None:
            indices = (new_ranks < threshold).arg_true()
            batch, new_ranks = batch.take(indices), new_ranks[indices]
        retained.append(batch)
        ranks.append(new_ranks)
        if len(ranks) > size * 1.5:
            trim_retained()
    trim_retained()
    return retained[0]


class StreamedTable(BatchedTable):
    """A table that is repaired batch by batch, and so may be larger than memory."""

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        if output and self.is_delimited() and get_table_format(output) in ("csv", "tsv"):
            changes = _escape_suggestions(cast(FrameCells, changes))
        frames: Iterator[pl.DataFrame] = map(self.build_repairer(changes), self.iter_batches())
        if self.types and (
            output is None or get_table_format(output) in ("xlsx", "jsonl", "parquet")
        ):
            types = self._get_output_types(cast(FrameCells, changes))
            frames = (restore_types(frame, types, self.name) for frame in frames)
        if output is None:
            return pl.concat(frames, how="vertical_relaxed")
        self.validate_output(output)
        escape_formulas = not self.is_delimited()  # a CSV cell was never inert text
        write_records(
            frames, output, self.paths, escape_formulas=escape_formulas, byte_order_mark=False
        )
        return None

    def _get_output_types(self, changes: FrameCells) -> list[pl.DataType]:
        """Return the output types. A column in which 501 is repaired to 00501 becomes text."""
        types, integer_column = list(self.types), Column("", is_integer=True)
        repairs = changes.labels.all_findings.select("column", "suggestion").drop_nulls()
        for name, text in repairs.iter_rows():
            if not integer_column.can_store(text):
                types[self.get_column_index(name)] = pl.String()
        return types

    def build_repairer(self, changes: Cells) -> Callable[[Batch], pl.DataFrame]:
        """Return a function that repairs a batch by value, as a query's row order may change."""
        cells = cast(FrameCells, changes)
        matcher = CellMatcher(self, cells.selection.filters)
        labels = cells.labels.require_column("suggestion")

        def repair_batch(batch: Batch) -> pl.DataFrame:
            locations = build_locations(0, batch.cells.height)
            selected = matcher.select_cells(batch.cells, locations)
            if select_overrides := cells.selection.select_overrides:
                selected = override_cells(selected, select_overrides(batch, locations))
            updates = CellUpdates(
                self, labels.apply_to(selected.lazy()).collect(engine="in-memory")
            )
            return updates.apply_to(self.get_output_frame(batch))

        return repair_batch


def _escape_suggestions(changes: FrameCells) -> FrameCells:
    """Return `changes` with each suggestion escaped that would make a CSV cell a formula."""
    findings = changes.labels.all_findings
    pairs = findings.select("value", "suggestion").iter_rows()
    suggestions = pl.Series(
        [new and escape_repair(old, new) for old, new in pairs], dtype=pl.String
    )
    labels = replace(changes.labels, findings=findings.with_columns(suggestion=suggestions))
    return replace(changes, labels=labels)


class FileTable(StreamedTable):
    """One file, which can be copied with only the repaired cells changed."""

    format: str  # a result of `get_table_format`

    @abstractmethod
    def copy(self, changes: CellUpdates, output: IO[bytes]) -> None:
        """Write the file to `output` with `changes` applied."""

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        if output is None or not self.can_copy_to(output):
            return super().apply_updates(changes, output)
        self.validate_output(output)
        stdout = nullcontext(sys.stdout.buffer) if output == "-" else None
        with stdout or open_table_output(output, self.paths) as file:
            self.copy(CellUpdates.from_cells(self, changes), file)
        return None

    def is_delimited(self) -> bool:
        return self.format in ("csv", "tsv")

    def can_copy_to(self, output: AnyPath) -> bool:
        if (output_format := get_table_format(output)) is None:
            return self.format not in ("xlsx", "parquet")
        return output_format in (self.format, get_table_format(self.name))


class LabelledBatches(LabelledRows):
    """Labels the rows of a table with the reasons of their selected cells.

    Cells are matched again by value, because a query's row order may change between reads.
    """

    def __init__(self, table: BatchedTable, cells: FrameCells) -> None:
        self._table, self._cells = table, cells
        self.escapes_formulas = not table.is_delimited()

    def iter_frames(self, label: str, output: AnyPath | None) -> Iterator[pl.DataFrame]:
        table, matcher = self._table, CellMatcher(self._table, self._cells.selection.filters)
        is_typed_output = output is None or get_table_format(output) not in ("csv", "tsv")
        reason = (pl.col("column") + ": " + pl.col("reason")).str.join("; ")
        for batch in table.iter_batches():
            height, frame = batch.cells.height, table.get_output_frame(batch)
            selected = matcher.select_cells(batch.cells, build_locations(0, height))
            labelled = self._cells.labels.apply_to(selected.lazy()).collect(engine="in-memory")
            reasons = labelled.group_by("row").agg(reason=reason).sort("row")
            labels = pl.Series(label, dtype=pl.String).extend_constant(None, height)
            if table.types and is_typed_output:
                frame = restore_types(frame, table.types, table.name)
            yield frame.hstack([labels.scatter(reasons["row"], reasons["reason"])])
