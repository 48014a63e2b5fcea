"""Selected cells as polars frames, kept in order in memory and spilled to disk when many."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import xor
from pathlib import Path

import polars as pl

from regrain.errors import InputError
from regrain.storage.polars_filters import copy_strings
from regrain.storage.table import (
    EXTRA_CELL_FACTOR,
    MIN_GROUP_CELLS,
    NATIVE,
    CellFilter,
    Cells,
    Selection,
)

CELL_KEY = ["column", "value", "determinant"]  # cells equal in these columns share one finding

MAX_CELLS_IN_MEMORY = 500_000
_CHUNKS_PER_PARTITION = 3
_COUNT = pl.len().cast(pl.Int64).alias("count")
_RANKING = [-pl.col("count"), pl.col("value"), pl.col("determinant"), pl.col("column")]


class SpillBuffer:
    """Frames of one schema in the order they were added, with a bounded part in memory."""

    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []
        self._row_count = 0
        self._files: list[Path] = []
        self._directory: tempfile.TemporaryDirectory[str] | None = None

    def add(self, frame: pl.DataFrame) -> None:
        if self._row_count > MAX_CELLS_IN_MEMORY:
            self._write_to_disk()
        self._frames.append(frame)
        self._row_count += frame.height

    def _write_to_disk(self) -> None:
        try:
            self._directory = self._directory or tempfile.TemporaryDirectory(prefix="regrain-")
            self._files.append(Path(self._directory.name, f"{len(self._files)}.parquet"))
            pl.concat(self._frames).write_parquet(self._files[-1], compression="lz4")
        except OSError, pl.exceptions.ComputeError:
            raise InputError(
                f"The findings do not fit in {tempfile.gettempdir()}. "
                "Set TMPDIR to a directory with more free space."
            ) from None
        self._frames, self._row_count = [], 0

    def get_chunks(self) -> list[pl.LazyFrame]:
        """Return the contents as lazy frames, each small enough to collect."""
        in_memory = self._frames[0] if len(self._frames) == 1 else pl.concat(self._frames)
        return [*(pl.scan_parquet(file, glob=False) for file in self._files), in_memory.lazy()]


def override_cells(cells: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    """Return the selected `cells` with `overrides`, which replace those at the same location."""
    identity = [name for name in cells.columns if name not in ("value", "determinant")]
    overrides = overrides.select(cells.columns).cast(cells.schema)
    others = cells.join(overrides, identity, "anti", nulls_equal=True, maintain_order="left")
    return pl.concat([others, overrides]).sort("row", maintain_order=True)


def _collect_query(query: pl.LazyFrame) -> pl.DataFrame:
    return query.collect(engine="in-memory")  # the streaming engine is slow to start


@dataclass(frozen=True)
class FrameSelection(Selection):
    buffer: SpillBuffer
    filters: Sequence[CellFilter]
    select_overrides: Callable[..., pl.DataFrame] | None = None
    """Given a batch and its locations, returns the cells that are selected by row, not value."""

    def count_distinct(self, limit: int | None = None) -> pl.DataFrame:
        counts = [chunk.group_by(CELL_KEY).agg(_COUNT) for chunk in self.buffer.get_chunks()]
        if len(counts) == 1:
            return _select_most_frequent(counts[0], limit)
        partial = SpillBuffer()
        for chunk in counts:
            partial.add(_collect_query(chunk))
        # Hash-partition the partial counts, so that memory stays bounded for many distinct cells.
        chunks, top_counts = partial.get_chunks(), []
        partition_count = len(chunks) // _CHUNKS_PER_PARTITION + 1
        partition = (pl.col("value").hash() ^ pl.col("determinant").hash(1)) % partition_count
        for index in range(partition_count):
            frames = (copy_strings(_collect_query(c.filter(partition == index))) for c in chunks)
            totals = _collect_query(_sum_counts(pl.concat(frames), CELL_KEY))
            for group in totals.partition_by("column"):
                top_counts.append(copy_strings(group.bottom_k(limit or group.height, by=_RANKING)))
        return _select_most_frequent(pl.concat(top_counts).lazy(), limit)

    def join_findings(self, findings: pl.DataFrame, defaults: Mapping[str, object]) -> Cells:
        return FrameCells(self, CellLabels(findings, defaults))


def _sum_counts(counts: pl.DataFrame, by: Sequence[str]) -> pl.LazyFrame:
    return counts.lazy().group_by(by, maintain_order=True).agg(pl.col("count").sum())


def _select_most_frequent(counts: pl.LazyFrame, limit: int | None) -> pl.DataFrame:
    counts = counts.sort(_RANKING)
    if limit is not None:
        counts = counts.filter(pl.int_range(pl.len()).over("column") < limit)
    return _collect_query(counts)


@dataclass(frozen=True)
class CellLabels:
    """Findings for distinct cells, and the columns that must be non-null for a cell to be kept."""

    findings: pl.DataFrame
    defaults: Mapping[str, object]
    required: tuple[str, ...] = ("kind",)

    @property
    def names(self) -> list[str]:
        names = [name for name in self.findings.columns if name not in CELL_KEY]
        return list(dict.fromkeys([*names, *self.defaults]))

    def require_column(self, name: str) -> CellLabels:
        return replace(self, required=(*self.required, name))

    @cached_property
    def all_findings(self) -> pl.DataFrame:
        """The findings with every column of `names`. All-null columns are cast to String."""
        missing = [name for name in self.names if name not in self.findings.columns]
        findings = self.findings
        if missing:
            findings = findings.with_columns(pl.lit(self.defaults[n]).alias(n) for n in missing)
        return findings.cast({pl.Null: pl.String}) if pl.Null in findings.dtypes else findings

    def apply_to(self, cells: pl.LazyFrame) -> pl.LazyFrame:
        findings = self.all_findings.lazy().with_columns(_has_finding=True)
        cells = cells.join(findings, on=CELL_KEY, how="left", maintain_order="left")
        cells = cells.with_columns(
            pl.when("_has_finding").then(name).otherwise(pl.lit(default)).alias(name)
            for name, default in self.defaults.items()
            if default is not None
        )
        return cells.drop("_has_finding").drop_nulls(self.required)


@dataclass(frozen=True)
class FrameCells(Cells):
    selection: FrameSelection
    labels: CellLabels

    @cached_property
    def _chunks(self) -> list[pl.LazyFrame]:
        chunks = self.selection.buffer.get_chunks()
        value = pl.col("value").str.strip_prefix(NATIVE)
        chunks = [self.labels.apply_to(c).drop("determinant").with_columns(value) for c in chunks]
        return chunks if len(chunks) > 1 else [_collect_query(chunks[0]).lazy()]

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.concat(self.iter_batches())

    @cached_property
    def _kind_counts(self) -> list[pl.DataFrame]:
        groups = (chunk.group_by("column", "kind", maintain_order=True) for chunk in self._chunks)
        return [_collect_query(group.agg(_COUNT)) for group in groups]

    def count_by_kind(self) -> pl.DataFrame:
        return _collect_query(_sum_counts(pl.concat(self._kind_counts), ["column", "kind"]))

    def get_first_cells(self, per_column: int) -> pl.DataFrame:
        is_in_head = pl.int_range(pl.len()).over("column", "kind") < per_column
        heads: list[pl.DataFrame] = []
        seen: Counter[tuple[str, str]] = Counter()
        for chunk, kind_counts in zip(self._chunks, self._kind_counts, strict=True):
            counts = {(column, kind): count for column, kind, count in kind_counts.iter_rows()}
            if not heads or any(seen[group] < per_column for group in counts):
                heads.append(_collect_query(chunk.filter(is_in_head)))
            seen.update(counts)
        return pl.concat(heads).filter(is_in_head)

    def get_top_groups(self, fields: Sequence[str], limit: int) -> pl.DataFrame:
        index = pl.int_range(pl.len()).over("column", "kind")
        # Grouping by one 64-bit hash is several times faster than grouping by the text fields.
        group = reduce(xor, (pl.col(name).hash(seed) for seed, name in enumerate(fields)))
        chunks = [chunk.with_columns(group=group) for chunk in self._chunks]

        def select_groups(cells: pl.LazyFrame, count: pl.Expr) -> pl.DataFrame:
            groups = cells.group_by("group", maintain_order=True).agg(
                pl.first("column", "kind"), pl.max("probability"), count
            )
            ranked = groups.sort(
                "probability", "count", descending=True, nulls_last=True, maintain_order=True
            )
            return _collect_query(ranked.filter(index < limit))

        candidates = pl.concat(select_groups(chunk, _COUNT) for chunk in chunks)
        groups = select_groups(candidates.lazy(), pl.sum("count"))["group"].implode()
        is_kept = pl.int_range(pl.len()).over("group") < MIN_GROUP_CELLS
        is_kept |= index < limit * EXTRA_CELL_FACTOR
        heads, counts = [], []
        for chunk in chunks:
            cells = _collect_query(chunk.filter(pl.col("group").is_in(groups)))
            heads.append(copy_strings(cells.filter(is_kept)))
            counts.append(cells.group_by("group").agg(_COUNT))
        totals = _collect_query(_sum_counts(pl.concat(counts), ["group"]))
        return pl.concat(heads).filter(is_kept).join(totals, on="group", maintain_order="left")

    def list_distinct(self) -> pl.DataFrame:
        return self.labels.all_findings.drop_nulls(self.labels.required)

    def filter_not_null(self, name: str) -> Cells:
        return FrameCells(self.selection, self.labels.require_column(name))

    def collect(self) -> pl.DataFrame:
        return self.frame

    def iter_batches(self) -> Iterator[pl.DataFrame]:
        return map(_collect_query, self._chunks)
