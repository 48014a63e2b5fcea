"""A PySpark DataFrame. Cells are matched by Spark's own expressions, with no Python on the
executors, and only samples, counts and the first findings reach the driver.
"""

import copy
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import polars as pl
from pyspark.sql import Window
from pyspark.sql import functions as sql

from regrain.storage.batched_table import KEY_SEPARATOR
from regrain.storage.cell_store import CELL_KEY, CellLabels
from regrain.storage.cell_updates import build_type_error
from regrain.storage.sources.spark_filters import SparkFilterCompiler
from regrain.storage.sources.spark_types import classify_type, collect_frame, iter_frames
from regrain.storage.sql_filters import (
    SPARK,
    build_column,
    join_with_or,
)
from regrain.storage.table import (
    CONTEXT_SEPARATOR,
    EXTRA_CELL_FACTOR,
    MIN_GROUP_CELLS,
    NATIVE,
    CellFilter,
    Cells,
    GroupQuery,
    LabelledRows,
    Selection,
    Table,
)
from regrain.storage.table_writer import write_records
from regrain.storage.text_files import AnyPath
from regrain.storage.type_conversion import deduplicate_names


class SparkTable(Table):
    def __init__(self, source: Any, key: tuple[str, ...]) -> None:
        self.name, self.key, self._labels = "the table", key, source.columns
        names, self._notes = deduplicate_names(source.columns)
        self._rows = source.toDF(*(f"c{index}" for index in range(len(names))))
        self._fields = source.schema.fields
        kinds = [classify_type(field.dataType) for field in self._fields]
        floats = [index for index, kind in enumerate(kinds) if kind == "float"]
        predicates = [f"ANY({SPARK.build_fraction_test(index)}) AS c{index}" for index in floats]
        fractions = self._rows.selectExpr(*predicates).first() if predicates else {}
        self.columns = tuple(
            build_column(name, kind, partial(fractions.__getitem__, f"c{index}"))
            for index, (name, kind) in enumerate(zip(names, kinds, strict=True))
        )
        self._compiler = SparkFilterCompiler(self, self._rows)
        self._row_count: int | None = None

    @property
    def rows(self) -> Any:
        """The DataFrame, with the columns named c0, c1 and so on."""
        return self._rows

    def count_rows(self) -> int:
        if self._row_count is None:
            self._row_count = int(self._rows.count())
        return self._row_count

    def sample_rows(self, size: int) -> pl.DataFrame:
        indices = range(len(self.columns))
        cells = (f"NULLIF({self._compiler.compile_cell(i)}, '') AS c{i}" for i in indices)
        frame = collect_frame(self._sample_frame(size).selectExpr(*cells))
        return frame.rename(dict(zip(frame.columns, self._column_indices, strict=True)))

    def sample_typed_rows(self, size: int) -> pl.DataFrame:
        return self.with_typed_text(self._column_indices).sample_rows(size)

    def count_duplicates(self, columns: Sequence[str]) -> int:
        cells = map(self._compiler.compile_text, map(self.get_column_index, columns))
        return self.count_rows() - int(self._rows.selectExpr(*cells).distinct().count())

    def iter_groups(self, queries: Sequence[GroupQuery]) -> Iterator[tuple[int, pl.DataFrame]]:
        for query_index, (names, min_count) in enumerate(queries):
            table = self.with_typed_text(names)
            cells = (f"{table._compile_text(name)} AS c{i}" for i, name in enumerate(names))
            rows = self._rows.selectExpr(*cells)
            groups = rows.groupBy(*rows.columns).count().where(f"count >= {min_count}")
            yield query_index, collect_frame(groups)

    def label_rows(self, cells: Cells) -> LabelledRows:
        labels, rows, reasons = cast(SparkCells, cells).labels, self._rows, []
        filters = {f.column: f for f in cast(SparkCells, cells).selection.filters}
        findings = labels.all_findings.drop_nulls(labels.required)
        for index, name in enumerate(self._column_indices):
            if (matches := findings.filter(column=name)).height:
                rows = self._join_cells(rows, filters[name], matches, "reason")
                reasons.append(f"{SPARK.quote_text(f'{name}: ')} || reason{index}")
        label = f"NULLIF(CONCAT_WS('; ', {', '.join(reasons) or 'NULL'}), '')"
        return SparkLabelledRows(rows.selectExpr(*self._rows.columns, label), self._column_indices)

    def _join_cells(
        self, rows: Any, cell_filter: CellFilter, findings: pl.DataFrame, field: str
    ) -> Any:
        """Add `field` of `findings` to `rows`, suffixed with the index of the filtered column."""
        index = self.get_column_index(cell_filter.column)
        findings = findings.select(**{f"{name}{index}": name for name in (*CELL_KEY[1:], field)})
        value = self._compile_text(cell_filter.column)
        determinant = self._compile_determinant(cell_filter)
        is_same = f"value{index} = {value} AND determinant{index} = {determinant}"
        return rows.join(_to_broadcast_frame(findings, rows), sql.expr(is_same), "left")

    def sample_table(self, size: int) -> Table:
        table = copy.copy(self)
        table._rows, table._row_count = self._sample_frame(size), min(size, self.count_rows())
        return table

    def with_typed_text(self, columns: Collection[str]) -> SparkTable:
        table = copy.copy(self)
        table._compiler = SparkFilterCompiler(self, self._rows, columns)
        return table

    def _sample_frame(self, size: int) -> Any:
        if self.count_rows() <= size:
            return self._rows
        # Prefilter the rows, or every partition would send `size` of them to be sorted.
        fraction = min(1.0, (size + 8 * size**0.5 + 30) / self.count_rows())
        rows = self._rows.withColumn("n", sql.monotonically_increasing_id())
        rank = sql.pmod(sql.xxhash64("n"), sql.lit(2**40))
        return rows.where(rank < fraction * 2**40).orderBy(rank).limit(size).orderBy("n").drop("n")

    def _compile_text(self, column: str | None) -> str:
        cell = (
            "''" if column is None else self._compiler.compile_cell(self.get_column_index(column))
        )
        return f"COALESCE({cell}, '')"

    def _compile_determinant(self, cell_filter: CellFilter) -> str:
        value, determinant = map(self._compile_text, (cell_filter.column, cell_filter.determinant))
        parts = [
            f"IF({value} = '', '', {determinant})",
            *map(self._compile_text, cell_filter.context),
        ]
        return f" || {SPARK.quote_text(CONTEXT_SEPARATOR)} || ".join(parts)

    def select_cells(self, filters: Sequence[CellFilter]) -> Selection:
        ordered = sorted(filters, key=lambda cell_filter: self.get_column_index(cell_filter.column))
        predicates = [self._compiler.compile_filter(cell_filter) for cell_filter in ordered]
        cells = [
            f"IF({predicate}, NAMED_STRUCT('column', {SPARK.quote_text(f.column)}, 'value', "
            f"{self._compile_text(f.column)}, 'determinant', {self._compile_determinant(f)}), NULL)"
            for f, predicate in zip(ordered, predicates, strict=True)
        ] or ["NAMED_STRUCT('column', '', 'value', '', 'determinant', '')"]
        locations = ["CAST(NULL AS BIGINT) AS row", "CAST(NULL AS BIGINT) AS line"]
        if self.key:
            texts = map(self._compiler.compile_text, map(self.get_column_index, self.key))
            parts = (f"COALESCE({text}, '')" for text in texts)
            locations.append(f"CONCAT_WS('{KEY_SEPARATOR}', {', '.join(parts)}) AS key")
        selected = (
            self._rows.where(join_with_or(predicates))
            .selectExpr(*locations, f"INLINE(ARRAY({', '.join(cells)}))")
            .where(sql.col("column").isNotNull())
            .withColumn("_order", sql.monotonically_increasing_id())
        )
        return SparkSelection(selected, ordered)

    def apply_updates(self, changes: Cells, output: AnyPath | None = None) -> Any:
        cells = cast(SparkCells, changes)
        repairs = cells.labels.all_findings.drop_nulls([*cells.labels.required, "suggestion"])
        filters = {cell_filter.column: cell_filter for cell_filter in cells.selection.filters}
        rows, outputs = self._rows, [sql.col(name) for name in self._rows.columns]
        for (name,), updates in repairs.group_by("column", maintain_order=True):
            index = self.get_column_index(name)
            if name not in filters:
                continue
            for text in updates["suggestion"]:
                if not self.columns[index].can_store(text):
                    raise build_type_error(self, self.columns[index], text)
            rows = self._join_cells(rows, filters[name], updates, "suggestion")
            suggestion = sql.col(f"suggestion{index}").cast(self._fields[index].dataType)
            outputs[index] = sql.coalesce(suggestion, outputs[index])
        fields = zip(outputs, self._fields, strict=True)
        repaired = rows.select(*(c.alias(f.name, metadata=f.metadata) for c, f in fields))
        if output is not None:
            self.validate_output(output)
            frames = iter_frames(repaired.toDF(*self._column_indices))
            write_records(frames, output, byte_order_mark=False)
        return repaired


class SparkLabelledRows(LabelledRows):
    def __init__(self, rows: Any, names: Collection[str]) -> None:
        self._rows, self._names = rows.toDF(*rows.columns[:-1], "label"), names

    def iter_frames(self, label: str, output: AnyPath | None) -> Iterator[pl.DataFrame]:
        return iter_frames(self._rows.toDF(*self._names, label))

    def select_rows(self, label: str, *, is_labelled: bool) -> Any:
        if is_labelled:
            return self._rows.where("label IS NOT NULL").toDF(*self._names, label)
        return self._rows.where("label IS NULL").drop("label").toDF(*self._names)


class SparkSelection(Selection):
    def __init__(self, cells: Any, filters: Sequence[CellFilter]) -> None:
        self.cells, self.filters = cells, filters
        with suppress(Exception):  # serverless Spark has no cache, and then scans again
            cells.persist()
            weakref.finalize(self, _release_cache, cells).atexit = False

    def count_distinct(self, limit: int | None = None) -> pl.DataFrame:
        counts = self.cells.groupBy(*CELL_KEY).count()
        if limit is not None:
            order = Window.partitionBy("column").orderBy(sql.desc("count"), "value", "determinant")
            counts = _take_first_rows(counts, order, limit)
        return collect_frame(counts).sort(-pl.col("count"), "value", "determinant", "column")

    def join_findings(self, findings: pl.DataFrame, defaults: Mapping[str, object]) -> Cells:
        return SparkCells(self, CellLabels(findings, defaults))


@dataclass(frozen=True)
class SparkCells(Cells):
    selection: SparkSelection
    labels: CellLabels

    @cached_property
    def _joined(self) -> Any:
        cells = self.selection.cells
        findings = self.labels.all_findings.with_columns(_has_finding=True)
        joined = cells.join(_to_broadcast_frame(findings, cells), CELL_KEY, "left")
        for name, default in self.labels.defaults.items():
            value = sql.when(sql.col("_has_finding"), sql.col(name)).otherwise(sql.lit(default))
            joined = joined.withColumn(name, value)
        joined = joined.withColumn("value", sql.regexp_replace("value", f"^{NATIVE}", ""))
        names = [name for name in cells.columns if name != "determinant"]
        return joined.select(*names, *self.labels.names).dropna(subset=list(self.labels.required))

    @property
    def frame(self) -> Any:
        return self._joined.drop("_order")

    def count_by_kind(self) -> pl.DataFrame:
        groups = self._joined.groupBy("column", "kind")
        kind_counts = groups.agg(sql.count("*").alias("count"), sql.min("_order").alias("_order"))
        return collect_frame(kind_counts).sort("_order").drop("_order")

    def get_first_cells(self, per_column: int) -> pl.DataFrame:
        order = Window.partitionBy("column", "kind").orderBy("_order")
        first_rows = _take_first_rows(self._joined, order, per_column)
        return collect_frame(first_rows).sort("_order").drop("_order")

    def get_top_groups(self, fields: Sequence[str], limit: int) -> pl.DataFrame:
        group, kind = Window.partitionBy(*fields), Window.partitionBy("column", "kind")
        cells = self._joined.withColumns(
            {
                "group": sql.min("_order").over(group),
                "count": sql.count("*").over(group),
                "probability": sql.max("probability").over(group),
                "_index": sql.row_number().over(group.orderBy("_order")),
            }
        )
        ranking = kind.orderBy(sql.desc_nulls_last("probability"), sql.desc("count"), "group")
        top_cells = (
            cells.withColumn("_rank", sql.dense_rank().over(ranking))
            .where(f"_rank <= {limit}")
            .withColumn("_rank", sql.row_number().over(kind.orderBy("_order")))
            .where(f"_index <= {MIN_GROUP_CELLS} OR _rank <= {limit * EXTRA_CELL_FACTOR}")
        )
        return collect_frame(top_cells.drop("_index", "_rank")).sort("_order").drop("_order")

    def list_distinct(self) -> pl.DataFrame:
        return self.labels.all_findings.drop_nulls(self.labels.required)

    def filter_not_null(self, name: str) -> Cells:
        return SparkCells(self.selection, self.labels.require_column(name))

    def collect(self) -> pl.DataFrame:
        return collect_frame(self.frame)

    def iter_batches(self) -> Iterator[pl.DataFrame]:
        return iter_frames(self.frame)


def _take_first_rows(frame: Any, order: Any, count: int) -> Any:
    ranked = frame.withColumn("_rank", sql.row_number().over(order))
    return ranked.where(sql.col("_rank") <= count).drop("_rank")


def _to_broadcast_frame(frame: pl.DataFrame, spark_frame: Any) -> Any:
    signed = frame.cast({pl.selectors.unsigned_integer(): pl.Int64, pl.Enum: pl.String})
    return sql.broadcast(spark_frame.sparkSession.createDataFrame(signed.to_arrow()))


def _release_cache(cells: Any) -> None:
    with suppress(Exception):  # the session may have stopped
        cells.unpersist()
