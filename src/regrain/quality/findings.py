"""The schema of findings, and the result base classes of `profile`, `check` and `fix`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from regrain.display.displayable import Displayable
from regrain.display.view_models import ColumnView, FindingView, TableView, TabularView, VariantView
from regrain.storage.atomic_write import write_text
from regrain.storage.table import Cells, Column, Table
from regrain.storage.table_writer import is_spreadsheet_format, write_records
from regrain.storage.text_files import AnyPath
lazy from regrain.display.html import render_view
lazy from regrain.quality.distributions import TypedValues, build_distribution
lazy from regrain.quality.redaction import redact_column

_TEXT_FIELDS = "column", "value", "determinant", "kind", "reason", "suggestion"
FINDING_SCHEMA = pl.Schema(
    dict.fromkeys(_TEXT_FIELDS, pl.String)
    | {"at": pl.Int64, "proposal": pl.String, "probability": pl.Float64}
)
"""One row applies to all cells of a column with the same value and determinant value.

`fix` writes `suggestion`. `proposal` is a likely value that the user must approve. `at` is the
offset of the error, and `probability` is the probability that the cell is erroneous.
"""

type FindingRow = tuple[
    str, str, str, str | None, str | None, str | None, int | None, str | None, float | None
]

FINDING_VIEW_FIELDS = "location", "value", "kind", "reason", "suggestion", "at"
_PUBLIC_FIELDS = {
    name: name for name in ("column", "value", "kind", "reason", "suggestion", "proposal")
}
_GROUP_FIELDS = "column", "value", "kind", "reason", "suggestion", "proposal"
_MAX_REPORT_FINDINGS = 20_000  # divided among the columns


def describe_native_type(column: Column) -> str:
    return "typed values" if column.native == "other" else f"{column.native} values"


class TableResult(Displayable, ABC):
    """A result that renders as terminal text, notebook HTML or an HTML report."""

    source: Table

    @abstractmethod
    def to_view(self, per_column: int = 100) -> TabularView:
        """Build a view with at most `per_column` distinct findings per column and kind."""

    @abstractmethod
    def to_report_view(self, per_column: int = 100) -> TabularView:
        """Build `to_view(per_column)` with charts, and without valid cells of sensitive columns."""

    def write_report(self, path: AnyPath) -> None:
        """Write a self-contained HTML report to `path`."""
        per_column = max(20, min(1000, _MAX_REPORT_FINDINGS // max(1, len(self.source.columns))))
        page = render_view(self.to_report_view(per_column), page=True)
        write_text(path, page, self.source.paths)

    def __repr__(self) -> str:
        return str(self)

    def _build_notebook_view(self) -> TabularView:
        return self.to_report_view(20)


class Findings(TableResult):
    """The invalid, suspect, variant and missing cells of a table."""

    def __init__(self, source: Table, cells: Cells) -> None:
        self.source, self.cells = source, cells
        self._views_by_limit: dict[int, dict[str, list[FindingView]]] = {}
        self._location_name = "row"

    @cached_property
    def findings(self) -> Any:
        """row, column, value, kind, reason, suggestion and proposal, with any key and file.

        A polars DataFrame, or a Spark DataFrame for a Spark source.
        """
        return select_public_fields(self.cells.frame, _PUBLIC_FIELDS)

    @cached_property
    def counts(self) -> Mapping[str, Mapping[str, int]]:
        """The number of findings by column and kind."""
        counts: dict[str, dict[str, int]] = {}
        for column, kind, count in (
            self.cells.count_by_kind().select("column", "kind", "count").rows()
        ):
            counts.setdefault(column, {})[kind] = count
        return counts

    @abstractmethod
    def to_view(self, per_column: int = 100) -> TableView: ...

    def get_typed_values(self, name: str) -> TypedValues | None:
        """Return the value counts and type of the column `name`, or None if they are unknown."""
        return None

    def to_report_view(self, per_column: int = 100) -> TableView:
        view = self.to_view(per_column)
        typed_values = {
            column.name: values
            for column in view.columns
            if (values := self.get_typed_values(column.name))
        }
        sensitive_values = {
            name: values.counts
            for name, values in typed_values.items()
            if values.value_type.is_sensitive
        }
        columns = []
        for column in view.columns:
            if column.chart is None and column.name in typed_values:
                excluded = {f.value for f in column.findings if f.kind in ("invalid", "missing")}
                chart = build_distribution(typed_values[column.name], excluded)
                column = replace(column, chart=chart)
            columns.append(redact_column(column, sensitive_values))
        return replace(view, columns=tuple(columns))

    def write_findings(self, path: AnyPath) -> None:
        """Write every finding to `path`. CSV and xlsx use the row numbers that an editor shows."""
        write_cells(self.cells, _PUBLIC_FIELDS, path, self.source)

    def build_column_view(
        self,
        name: str,
        per_column: int,
        variants: tuple[VariantView, ...] = (),
        note: str = "",
        dependency: str | None = None,
        value_type: str = "",
        remarks: Sequence[str] = (),
    ) -> ColumnView:
        """Build the view of the column `name`. The other parameters are `ColumnView` fields."""
        if per_column not in self._views_by_limit:
            cells = self.cells.get_top_groups(_GROUP_FIELDS, per_column)
            self._views_by_limit[per_column] = _build_finding_views(cells)
            self._location_name = "key" if "key" in cells.columns else "row"
        findings = tuple(self._views_by_limit[per_column].get(name, ()))
        counts = self.counts.get(name, {})
        view = ColumnView(name, variants, note, self._row_count, counts, findings, dependency)
        return replace(view, value_type=value_type, remarks=tuple(remarks))

    def build_table_view(self, columns: list[ColumnView], **fields: Any) -> TableView:
        """Build the view of `columns`. Empty cells are findings only if `fields` has `passed`."""
        if "passed" not in fields:
            columns = [column.separate_empty_cells() for column in columns]
        source = self.source
        fields.setdefault("problems", source.problems)
        view = TableView(source.name, self._row_count, source.notes, tuple(columns), **fields)
        return replace(view, location_name=self._location_name)

    @cached_property
    def _row_count(self) -> int:
        return self.source.count_rows()


def _build_finding_views(cells: pl.DataFrame) -> dict[str, list[FindingView]]:
    """Return one view for each group in `cells`, a result of `get_top_groups`, by column."""
    row_number = pl.coalesce("line", "row") if "key" in cells.columns else pl.lit(None)
    groups = (
        add_locations(cells)
        .with_columns(row_number=row_number.cast(pl.String))
        .group_by("group", maintain_order=True)
        .agg(
            pl.col("column", *FINDING_VIEW_FIELDS, "proposal").first(),
            pl.max("probability"),
            pl.first("count"),
            other_locations=pl.col("location").slice(1).filter(pl.col("location").slice(1) != ""),
            row_numbers=pl.col("row_number").drop_nulls(),
        )
    )
    views: dict[str, list[FindingView]] = {}
    for _, column, *fields in groups.iter_rows():
        views.setdefault(column, []).append(FindingView(*fields))
    return views


def add_locations(cells: pl.DataFrame) -> pl.DataFrame:
    """Add `location` to `cells`: the key, line or row, prefixed by the file name if any."""
    names = [name for name in ("key", "line", "row") if name in cells.columns]
    location = pl.coalesce(*(pl.col(name).cast(pl.String) for name in names), pl.lit(""))
    if "file" in cells.columns:
        basenames = {path: Path(path).name for path in cells["file"].unique()}
        are_unique = len(set(basenames.values())) == len(basenames)
        location = pl.col("file").replace(basenames if are_unique else {}) + ":" + location
    return cells.with_columns(location=location)


def select_public_fields(frame: Any, fields: Mapping[str, str]) -> Any:
    """Select the locations and `fields` (internal to public name) of a polars or Spark `frame`."""
    location_fields = [name for name in ("key", "file") if name in frame.columns]
    selected = frame.select("row", *fields, *location_fields)
    if isinstance(selected, pl.DataFrame):
        return selected.rename(dict(fields))
    return selected.toDF("row", *fields.values(), *location_fields)


def write_cells(cells: Cells, fields: Mapping[str, str], path: AnyPath, source: Table) -> None:
    """Write the public `fields` of `cells` to `path`, which must not be a file of `source`."""
    batches = cells.iter_batches()
    if is_spreadsheet_format(path):
        batches = (batch.with_columns(row=pl.coalesce("line", "row")) for batch in batches)
    write_records((select_public_fields(batch, fields) for batch in batches), path, source.paths)
