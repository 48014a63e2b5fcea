"""The checks of a whole column or table: its limits, and its drift from the learned load."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from regrain.display.text_formatting import format_percent
from regrain.display.view_models import WarningView
from regrain.quality.checks.drift import Difference, iter_column_differences, iter_table_differences
from regrain.quality.checks.measurement import ColumnMeasurement
from regrain.quality.checks.positions import SECONDS_PER_DAY, compute_positions, to_datetime
from regrain.quality.rules.model import Rule, Rules
from regrain.quality.rules.settings import format_duration
from regrain.storage.table import GroupQuery, Table

_MIN_FAILING_ROWS = 5  # a fraction of fewer rows says nothing about a load
_SAMPLING_MARGIN = 0.1  # a sampled fraction this close to a limit is counted in all rows


def select_distinct_columns(table: Table, rules: Rules) -> list[str]:
    """Return the columns whose duplicates to count first: a learned key spares hashing rows."""
    statistics, names = rules.table.statistics, [column.name for column in table.columns]
    if statistics and statistics.unique_column in names:
        return [statistics.unique_column]
    return names if statistics or rules.table.max_duplicates is not None else []


@dataclass(frozen=True)
class LoadChecker:
    """`table` is the checked sample of `whole_table`, or that table itself."""

    table: Table
    whole_table: Table
    rules: Rules
    measurements: Mapping[str, ColumnMeasurement]

    def iter_differences(
        self, duplicate_count: int, new_values: Mapping[str, Mapping[str, int]]
    ) -> Iterator[WarningView]:
        """Yield each exceeded limit and each drift, regardless of its severity.

        `duplicate_count` is that of `select_distinct_columns`, and `new_values` has the cell counts
        of each column's unlearned categories.
        """
        if not self.table.count_rows():
            return
        yield from self._iter_table_differences(duplicate_count)
        for name, observed in self.measurements.items():
            rule = self.rules.columns[name]
            differences = [*self._check_emptiness(name, rule), *self._check_age(name, rule)]
            if rule.statistics:
                drift = iter_column_differences(rule.statistics, observed, new_values.get(name, {}))
                is_empty = "max_empty" in dict(differences)
                differences += [
                    item for item in drift if not (is_empty and item[0] == "empty_fraction")
                ]
            yield from (WarningView(name, *difference) for difference in differences)

    def _iter_table_differences(self, duplicate_count: int) -> Iterator[WarningView]:
        table, rule = self.table, self.rules.table
        names, row_count = [column.name for column in table.columns], table.count_rows()
        key = rule.statistics and rule.statistics.unique_column
        key_repeat_count = duplicate_count if key in self.measurements else 0
        if key in names and duplicate_count:
            duplicate_count = table.count_duplicates(names)
        fraction, limit = duplicate_count / row_count, rule.max_duplicates
        if limit is not None and _exceeds_limit(duplicate_count, row_count, limit):
            reason = (
                f"{duplicate_count:,} of {row_count:,} rows ({format_percent(fraction)}) repeat "
                f"another row; max_duplicates allows {format_percent(limit)}."
            )
            yield WarningView(None, "max_duplicates", reason)
        elif key and key_repeat_count and self.measurements[key].most_frequent_fraction:
            reason = f"{key_repeat_count:,} of {row_count:,} cells repeat another; learned: 0"
            yield WarningView(key, "repeated_key", reason)
        if rule.statistics:
            total = row_count if table is self.whole_table else None
            for difference in iter_table_differences(rule.statistics, total, fraction):
                yield WarningView(None, *difference)

    def _check_emptiness(self, name: str, rule: Rule) -> Iterator[Difference]:
        observed, limit = self.measurements[name], rule.max_empty
        if limit is None or observed.empty_fraction < limit - _SAMPLING_MARGIN:
            return
        row_count, empty_count = self.table.count_rows(), observed.row_count - len(observed.cells)
        if observed.row_count < row_count:
            is_empty = pl.col("c0").str.strip_chars().is_in(["", *rule.null_values])
            groups = self.table.iter_groups([GroupQuery((name,))])
            empty_count = sum(int(frame.filter(is_empty)["count"].sum()) for _, frame in groups)
        if _exceeds_limit(empty_count, row_count, limit):
            fraction, allowed = map(format_percent, (empty_count / row_count, limit))
            yield "max_empty", f"{fraction} of the cells are empty; max_empty allows {allowed}"

    def _check_age(self, name: str, rule: Rule) -> Iterator[Difference]:
        if rule.max_age is None:
            return
        newest = _find_newest(self.measurements[name].cells, rule)
        if _is_stale(newest, rule.max_age):  # the sample may lack the newest date
            groups = self.whole_table.iter_groups([GroupQuery((name,))])
            positions = (_find_newest(frame["c0"], rule) for _, frame in groups)
            newest = max((item for item in positions if item is not None), default=None)
        if _is_stale(newest, rule.max_age):
            observed = "no date can be read"
            if newest is not None:
                text = f"{to_datetime(newest):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
                observed = f"the newest date is {text}"
            yield "max_age", f"{observed}; max_age is {format_duration(rule.max_age)}"


def _exceeds_limit(count: int, row_count: int, limit: float) -> bool:
    return count > limit * row_count and (count >= _MIN_FAILING_ROWS or not limit)


def _find_newest(cells: pl.Series, rule: Rule) -> float | None:
    values = cells.unique()
    values = values.filter(~values.is_in(list(rule.passing_values | rule.null_values)))
    return max(compute_positions(values, rule, "dates").drop_nulls().top_k(1), default=None)


def _is_stale(newest: float | None, max_age: timedelta) -> bool:
    """A date without a time counts from the end of its day."""
    if newest is None:
        return True
    end = newest + SECONDS_PER_DAY * (newest % SECONDS_PER_DAY == 0)
    return datetime.now(UTC).timestamp() - end > max_age.total_seconds()
