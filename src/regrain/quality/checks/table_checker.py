"""Decides which cells of a table fail its rules. `check` and `profile` share this decision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import polars as pl

from regrain.progress import Progress, ignore_progress
from regrain.quality.checks.cell_checks import CellChecker
from regrain.quality.checks.constraints import Constraint, evaluate_constraints, iter_constraints
from regrain.quality.findings import FINDING_SCHEMA
from regrain.quality.rules.model import Rules
from regrain.quality.rules.required_values import expand_required_rule
from regrain.quality.rules.severity import ERROR_KINDS
from regrain.regular import NOTHING
from regrain.storage.table import CONTEXT_SEPARATOR, CellFilter, Table

FAILURE_SCHEMA = pl.Schema([*FINDING_SCHEMA.items(), ("check", pl.String), ("count", pl.Int64)])
"""Findings with the check that they fail, and the number of their cells."""

_MAX_LISTED_VALUES = 10_000  # a filter for more values selects all cells, to keep its SQL short


class TableChecker:
    """Evaluates the constraints of `rules` on `table`, then classifies the selected cells.

    Cells are distinguished by the columns `extra_context` too. Unless `reads_typed_cells`,
    constraints on typed columns are omitted.
    """

    def __init__(
        self,
        table: Table,
        rules: Rules,
        extra_context: Sequence[str] = (),
        reads_typed_cells: bool = True,
    ) -> None:
        self._rules = rules
        self.checkers = dict(_iter_checkers(table, rules))
        native_names = {column.name for column in table.columns if column.native}
        constraints = [
            constraint
            for constraint in iter_constraints(self.checkers, rules.table.key)
            if rules.get_severity(constraint.check, constraint.columns[0]) != "ignore"
            and (reads_typed_cells or native_names.isdisjoint(constraint.columns))
        ]
        self._failures: dict[str, list[tuple[Constraint, pl.DataFrame]]] = {}
        self._contexts = dict.fromkeys(self.checkers, tuple(extra_context))
        typed_names = {name for name, item in self.checkers.items() if item.requires_typed_text}
        results = evaluate_constraints(table, constraints)
        for constraint, failures in zip(constraints, results, strict=True):
            if failures.height:
                name, *others = constraint.columns
                self._failures.setdefault(name, []).append((constraint, failures))
                self._contexts[name] = tuple(dict.fromkeys([*self._contexts[name], *others]))
                typed_names.update(constraint.columns)
        self.typed_names = sorted(typed_names.union(extra_context) & native_names)
        """The columns that the filters expect as in `Table.with_typed_text`."""

    def build_filter(self, name: str, extra_filters: Iterable[CellFilter] = ()) -> CellFilter:
        """Return a filter for `extra_filters` and for the cells of column `name` that may fail."""
        filters = [*extra_filters, *self.checkers[name].iter_filters()]
        for _, failures in self._failures.get(name, ()):
            values = failures["c0"].unique()
            if len(values) > _MAX_LISTED_VALUES:
                filters.append(CellFilter(name, not_matching=NOTHING))
            else:
                filters.append(CellFilter(name, in_values=frozenset(values)))
        union = reduce(lambda rest, first: replace(first, alternative=rest), reversed(filters))
        return replace(union, context=self._contexts[name])

    def find_failures(
        self, cells: Mapping[str, pl.DataFrame], progress: Progress = ignore_progress
    ) -> pl.DataFrame:
        """Return the failing ones of `cells`, a result of `partition_cells`, in `FAILURE_SCHEMA`.

        A cell that fails only checks of the severity "warning" has the kind `suspect`.
        """
        frames = [pl.DataFrame(schema=FAILURE_SCHEMA)]
        for index, (name, column_cells) in enumerate(cells.items()):
            progress("Explaining failures", index, len(cells))
            if failures := [f for f in self._iter_failures(name, column_cells) if f.height]:
                frames.append(self._apply_severity(name, pl.concat(failures, how="diagonal")))
        return pl.concat(frames, how="diagonal")

    def _iter_failures(self, name: str, cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for failures in self.checkers[name].find_failures(cells["value"].unique()):
            yield cells.join(failures, on="value")
        parts = pl.col("determinant").str.split(CONTEXT_SEPARATOR)
        for constraint, failures in self._failures.get(name, ()):
            if constraint.check == "type":
                continue
            indices = [self._contexts[name].index(other) + 1 for other in constraint.columns[1:]]
            keys = {"c0": pl.col("value")}
            keys |= {f"c{n}": parts.list.get(index) for n, index in enumerate(indices, 1)}
            matches = cells.with_columns(**keys).join(failures, on=list(keys)).drop(keys)
            yield matches.with_columns(check=pl.lit(constraint.check), kind=pl.lit("invalid"))

    def _apply_severity(self, name: str, failures: pl.DataFrame) -> pl.DataFrame:
        """Keep the first failure of the highest severity for each cell, and add its repair."""
        severities = {check: self._rules.get_severity(check, name) for check in ERROR_KINDS}
        if set(severities.values()) != {"error"}:
            severity = pl.col("check").replace_strict(severities)
            is_warning = severity == "warning"
            kind = pl.when(is_warning).then(pl.lit("suspect")).otherwise("kind")
            failures = failures.filter(severity != "ignore").with_columns(kind=kind)
            failures = failures.sort(is_warning, maintain_order=True)
        failures = failures.unique(["value", "determinant"], keep="first")
        if repairs := dict(self._rules.columns[name].repairs):
            repair = pl.col("value").replace_strict(repairs, default=None)
            return failures.with_columns(suggestion=repair)
        return failures


def partition_cells(counts: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Split `counts`, a result of `Selection.count_distinct`, by column."""
    return {frame["column"][0]: frame for frame in counts.partition_by("column")}


def _iter_checkers(table: Table, rules: Rules) -> Iterator[tuple[str, CellChecker]]:
    for column in table.columns:
        if (rule := rules.columns.get(column.name)) is None:
            continue
        if column.name in rules.table.key and rules.get_severity("key", column.name) == "error":
            rule = replace(rule, may_be_empty=False)
        yield (
            column.name,
            CellChecker(column, rule if column.is_typed else expand_required_rule(rule)),
        )
