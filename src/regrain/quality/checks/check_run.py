"""One check of a table: its failing cells, and its errors and warnings as a whole."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import polars as pl

from regrain.display.view_models import WarningView
from regrain.progress import Progress
from regrain.quality.checks.load_checks import LoadChecker, select_distinct_columns
from regrain.quality.checks.measurement import ColumnMeasurement
from regrain.quality.checks.table_checker import TableChecker, partition_cells
from regrain.quality.findings import FINDING_SCHEMA
from regrain.quality.rules.model import Rules
from regrain.storage.cell_store import CELL_KEY
from regrain.storage.table import CellFilter, Selection, Table
lazy from regrain.quality.checks.categories import classify_unlearned_values
lazy from regrain.quality.checks.known_failures import KnownFailures

_MAX_SAMPLE_ROWS, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_CELLS = 5000, 1000, 1_000_000


class CheckRun:
    """Checks `table`, or `sample` random rows of it, against `rules` when it is constructed."""

    def __init__(
        self,
        table: Table,
        rules: Rules,
        sample: int | None,
        known_failures: KnownFailures | None,
        progress: Progress,
    ) -> None:
        self.rules, self.is_sampled = rules, sample is not None
        self._sample: pl.DataFrame | None = None
        rows = table if sample is None else table.sample_table(sample)
        self._checker = TableChecker(rows, rules, known_failures.key if known_failures else ())
        typed_names = self._checker.typed_names
        self.table = rows.with_typed_text(typed_names) if typed_names else rows
        selection, duplicate_count = self._scan_table()
        cells = partition_cells(selection.count_distinct())
        failures = self._checker.find_failures(cells, progress)
        if known_failures:
            failures = known_failures.mark_known(failures)
        typos, new_values = self._classify_categories(cells, failures)
        findings = pl.concat([failures, *typos], how="diagonal").select(FINDING_SCHEMA.names())
        is_failure = pl.when(pl.col("kind") != "suspect").then(True)
        self.cells = selection.join_findings(findings.with_columns(is_failure=is_failure), {})
        totals = failures.filter(is_failure).group_by("column").agg(pl.sum("count"))
        self.failure_counts: Mapping[str, int] = dict(totals.iter_rows())
        self.known_count = int(failures.filter(check="baseline")["count"].sum())
        self.errors: list[WarningView] = []
        self.warnings = list(_summarize_warning_cells(failures))
        if self._sample is not None:
            load_checker = LoadChecker(rows, table, rules, self.measurements)
            for difference in load_checker.iter_differences(duplicate_count, new_values):
                severity = rules.get_severity(difference.kind, difference.column)
                if severity != "ignore":
                    (self.errors if severity == "error" else self.warnings).append(difference)

    @cached_property
    def measurements(self) -> dict[str, ColumnMeasurement]:
        """The sample of each checked column."""
        sample = self._sample
        if sample is None:
            sample = self.table.sample_typed_rows(self._get_sample_size())
        return {
            name: ColumnMeasurement(checker.column, self.rules.columns[name], sample[name])
            for name, checker in self._checker.checkers.items()
        }

    def _get_sample_size(self) -> int:
        size = min(_MAX_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // len(self.table.columns))
        return max(_MIN_SAMPLE_ROWS, size)

    def _scan_table(self) -> tuple[Selection, int]:
        """Select the cells that may fail. Sample and count duplicates only if a rule needs it."""
        filters = [
            self._checker.build_filter(name, self._iter_category_filters(name))
            for name in self._checker.checkers
        ] or [CellFilter(self.table.columns[0].name)]
        distinct_columns = select_distinct_columns(self.table, self.rules)
        if not distinct_columns and all(
            (rule.statistics, rule.max_empty, rule.max_age) == (None, None, None)
            for rule in self.rules.columns.values()
        ):
            return self.table.select_cells(filters), 0
        selection, self._sample, duplicate_count = self.table.scan_cells(
            filters, self._get_sample_size(), distinct_columns
        )
        return selection, duplicate_count

    def _get_categories(self, name: str) -> Mapping[str, float]:
        """Return the learned categories of the column `name`, unless the user lists its values."""
        rule = self.rules.columns[name]
        if not rule.statistics or rule.allowed_values or rule.severity == "ignore":
            return {}
        return rule.statistics.categories

    def _iter_category_filters(self, name: str) -> Iterator[CellFilter]:
        if categories := self._get_categories(name):
            yield CellFilter(name, not_in_values=frozenset(categories))

    def _classify_categories(
        self, cells: Mapping[str, pl.DataFrame], failures: pl.DataFrame
    ) -> tuple[list[pl.DataFrame], dict[str, dict[str, int]]]:
        """Return the typos among the passing `cells`, and the new categories by column."""
        typos, new_values = [], {}
        for name, column_cells in cells.items():
            if categories := self._get_categories(name):
                passing = column_cells.join(failures, on=CELL_KEY, how="anti")
                findings, new_values[name] = classify_unlearned_values(
                    self._checker.checkers[name], categories, passing, self.table.count_rows()
                )
                typos.append(findings)
        return typos, new_values


def _summarize_warning_cells(failures: pl.DataFrame) -> Iterator[WarningView]:
    """Yield one warning for each check whose severity makes its failing cells suspect."""
    cells = failures.filter(pl.col("kind") == "suspect", pl.col("check") != "baseline")
    totals = cells.group_by("column", "check").agg(pl.sum("count")).sort("column", "check")
    for column, check, count in totals.iter_rows():
        subject = "1 cell fails" if count == 1 else f"{count:,} cells fail"
        yield WarningView(column, check, f'{subject} {check}, whose severity is "warning"')
