"""Checks a table against saved rules, without learning from it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import polars as pl

from regrain.display.view_models import ColumnView, TableView, VariantView, WarningView
from regrain.errors import InputError
from regrain.progress import Progress, ignore_progress
from regrain.quality.checks.check_run import CheckRun
from regrain.quality.findings import Findings, describe_native_type
from regrain.quality.rules.model import Rules, RulesSource
from regrain.regular import describe
from regrain.storage.atomic_write import validate_output_path
from regrain.storage.sources import ReadOptions, open_table
from regrain.storage.table import Column, build_not_found_error, format_names
from regrain.storage.text_files import AnyPath
lazy from regrain.quality.checks.change_charts import iter_change_charts
lazy from regrain.quality.checks.known_failures import KnownFailures
lazy from regrain.quality.checks.row_split import RowSplit
lazy from regrain.quality.distributions import TypedValues
lazy from regrain.valuetypes.registry import detect_value_type

_MAX_LISTED_COLUMNS = 3  # more absent columns are reported as one problem
_Z = 1.959964  # the normal quantile of a 95% interval


class Estimate(NamedTuple):
    """The fraction of a column's cells that fail, and its 95% confidence interval."""

    share: float
    low: float
    high: float


class CheckResult(Findings):
    """The cells that fail their rules, and whether the table as a whole passes."""

    def __init__(self, run: CheckRun, sample: int | None, strict: bool) -> None:
        source, rules = run.table, run.rules
        super().__init__(source, run.cells)
        self.rules, self._run, self._sample, self._is_strict = rules, run, sample, strict
        self._columns = [column for column in source.columns if column.name in rules.columns]
        self.new_columns = tuple(c.name for c in source.columns if c.name not in rules.columns)
        """The columns without a rule, which never fail."""

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Failures of no single cell, such as an absent column, dropped rows or a stale load."""
        present = [column.name for column in self.source.columns]
        absent = [name for name in self.rules.columns if name not in present]
        if len(absent) > _MAX_LISTED_COLUMNS:
            problems = [
                f"The table lacks {len(absent):,} of the {len(self.rules.columns):,} columns "
                f"in the rules: {format_names(absent)}."
            ]
        else:
            candidates = self.new_columns or present
            problems = [
                str(build_not_found_error("The table", "column", name, candidates))
                for name in absent
            ]
        if not self.source.count_rows():
            problems.append("The table has no rows.")
        problems += [
            reason if column is None else f"{column}: {reason}."
            for column, _, reason in self._run.errors
        ]
        if self._is_strict and self._run.warnings:
            problems.append("The check is strict, so its warnings fail the table.")
        return (*problems, *self.source.problems)

    @cached_property
    def warnings(self) -> pl.DataFrame:
        """How the load differs from the learned one: column (null for the table), kind, reason."""
        schema = dict.fromkeys(WarningView._fields, pl.String)
        return pl.DataFrame(self._run.warnings, schema, orient="row")

    @property
    def valid_rows(self) -> Any:
        """The rows without a failing cell: a polars DataFrame, or Spark's for a Spark source."""
        return RowSplit(self._run).select_rows(is_invalid=False)

    @property
    def invalid_rows(self) -> Any:
        """The other rows, with the last column `_reason`."""
        return RowSplit(self._run).select_rows(is_invalid=True)

    def write_rows(self, *, valid: AnyPath | None = None, invalid: AnyPath | None = None) -> None:
        """Write `valid_rows` and `invalid_rows` to these files. Both appear, or neither does."""
        RowSplit(self._run).write_rows(valid, invalid)

    @cached_property
    def failed_columns(self) -> tuple[str, ...]:
        """The columns whose failure rate exceeds `allowed_failures`, or that fail as a whole."""
        rules, failed_names = self.rules.columns, {error.column for error in self._run.errors}
        return tuple(
            column.name
            for column in self._columns
            if column.name in failed_names
            or self._compute_failure_rate(column.name) > rules[column.name].allowed_failures
        )

    @property
    def passed(self) -> bool:
        return not (self.problems or self.failed_columns)

    def __bool__(self) -> bool:
        """So that `assert regrain.check(...)` can fail."""
        return self.passed

    @cached_property
    def estimates(self) -> Mapping[str, Estimate]:
        """The estimated failure rate of each column, if a sample was checked."""
        row_count = self.source.count_rows()
        if self._sample is None or not row_count:
            return {}
        rates = {column.name: self._compute_failure_rate(column.name) for column in self._columns}
        if row_count < self._sample:  # the sample is the whole table
            return {name: Estimate(share, share, share) for name, share in rates.items()}
        return {name: _compute_wilson_interval(share, row_count) for name, share in rates.items()}

    def to_view(self, per_column: int = 100) -> TableView:
        columns = [self._build_column_view(column, per_column) for column in self._columns]
        view = self.build_table_view(columns, passed=self.passed, problems=self.problems)
        notes = list(view.notes)
        if self._sample == view.row_count:
            notes.append(f"A random sample of {view.row_count:,} rows was checked.")
        if self.new_columns:
            notes.append(f"Not checked, for lack of a rule: {format_names(self.new_columns)}.")
        if known_count := self._run.known_count:
            notes.append(
                f"Failing cells that are in the baseline, and so suspect: {known_count:,}."
            )
        return replace(view, notes=tuple(notes), warnings=tuple(self._run.warnings))

    def get_typed_values(self, name: str) -> TypedValues | None:
        measurement = self._run.measurements[name]
        if measurement.column.native:
            return None
        counts = dict(measurement.value_counts.iter_rows())
        value_type = self.rules.columns[name].value_type or detect_value_type(counts, name)
        return TypedValues(counts, value_type)

    def to_report_view(self, per_column: int = 100) -> TableView:
        view, columns = super().to_report_view(per_column), []
        for column in view.columns:
            learned, observed = self.rules.columns[column.name].statistics, self._run.measurements
            charts = list(iter_change_charts(learned, observed[column.name])) if learned else []
            if charts:
                column = replace(column, chart=charts[0], extra_charts=tuple(charts[1:]))
            columns.append(column)
        return replace(view, columns=tuple(columns))

    def write_findings(self, path: AnyPath) -> None:
        validate_output_path(path, self.rules.paths)
        super().write_findings(path)

    def write_report(self, path: AnyPath) -> None:
        validate_output_path(path, self.rules.paths)
        super().write_report(path)

    def _compute_failure_rate(self, column: str) -> float:
        return self._run.failure_counts.get(column, 0) / max(1, self.source.count_rows())

    def _build_column_view(self, column: Column, per_column: int) -> ColumnView:
        name, rule = column.name, self.rules.columns[column.name]
        variants, notes = [], []
        if rule.expression is not None:
            regex, description = "|".join(rule.formats), describe(rule.expression)
            passing = 1 - self._compute_failure_rate(name)
            variants.append(
                VariantView(rule.expression, regex, description, passing, rule.examples[:3])
            )
            if column.native:
                notes.append(f"stored as {describe_native_type(column)}, and checked by value")
        elif rule.note:
            notes.append(rule.note)
        if estimate := self.estimates.get(name):
            share, low, high = estimate
            notes.append(f"about {share:.2%} fail (95% interval: {low:.2%} to {high:.2%})")
        if rule.allowed_failures:
            side = "over" if name in self.failed_columns else "within"
            notes.append(f"{side} the {100 * rule.allowed_failures:g}% of failures allowed")
        description = rule.value_type.description if rule.value_type else ""
        return self.build_column_view(
            name, per_column, tuple(variants), "; ".join(notes), value_type=description
        )


def check(
    source: object,
    rules: RulesSource,
    *,
    sample: int | None = None,
    baseline: object = None,
    strict: bool = False,
    progress: Progress = ignore_progress,
    **options: Unpack[ReadOptions],
) -> CheckResult:
    """Find the cells of `source` that fail `rules`, in all rows or in `sample` random rows.

    The cells in `baseline`, the findings of an earlier check as a file or table, do not fail. With
    `strict`, a warning fails the table. `options` are passed to the table's reader, and `progress`
    receives updates.
    """
    rules = Rules.from_source(rules)
    if not rules.columns:
        raise InputError(
            '`rules` contains no rules. Pass at least one, such as {"zip": "[0-9]{5}"}.'
        )
    if sample is not None and not (isinstance(sample, int) and sample > 0):
        raise InputError(f"`sample` must be a positive number of rows or None, got {sample!r}.")
    table = open_table(source, progress=progress, **options)
    if rules.table.key and not table.key and {c.name for c in table.columns} >= {*rules.table.key}:
        table = table.with_key(rules.table.key)
    known_failures = None if baseline is None else KnownFailures(baseline, table, rules)
    return CheckResult(CheckRun(table, rules, sample, known_failures, progress), sample, strict)


def _compute_wilson_interval(rate: float, row_count: int) -> Estimate:
    """Return the Wilson score interval, which is valid for rates near 0 and 1."""
    correction = _Z**2 / row_count
    centre = (rate + correction / 2) / (1 + correction)
    margin = (
        _Z
        * math.sqrt(rate * (1 - rate) / row_count + correction / (4 * row_count))
        / (1 + correction)
    )
    low, high = (centre - margin if rate else 0.0), (centre + margin if rate < 1 else 1.0)
    return Estimate(rate, low, high)
