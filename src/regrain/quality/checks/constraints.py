"""The checks that no cell filter can express. They are decided on counts of distinct values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from regrain.quality.checks.cell_checks import CellChecker
from regrain.quality.checks.positions import compute_positions
from regrain.quality.rules.rule import get_scale
from regrain.storage.table import NATIVE, GroupQuery, Table

_COUNT = pl.col("count")


@dataclass(frozen=True)
class Constraint:
    """A check of the cells of `columns[0]`, which the other `columns` of their rows may decide."""

    check: str
    columns: tuple[str, ...]
    find_failures: Callable[[pl.DataFrame], pl.DataFrame]
    """Filters a frame of `Table.iter_groups`, and adds `reason`, and possibly `proposal`."""
    min_count: int | None = None  # of a failing group; None if each row is decided by itself


def iter_constraints(
    checkers: Mapping[str, CellChecker], key: Sequence[str]
) -> Iterator[Constraint]:
    """Yield the constraints of the rules of `checkers` and of the table's `key`.

    One that names an absent column is omitted, since that column fails the table anyway.
    """
    if key and checkers.keys() >= set(key):
        reason = f"the key ({', '.join(key)}) is the same in "
        yield Constraint("key", tuple(key), partial(_find_repeats, reason, checkers[key[0]]), 2)
    for name, checker in checkers.items():
        rule, value_type = checker.rule, checker.closed_type
        if value_type and value_type.requires_python_validation and not checker.column.native:
            yield Constraint("type", (name,), partial(_find_type_violations, checker))
        for check, bound in ("min", rule.min), ("max", rule.max):
            if bound is not None:
                yield Constraint(check, (name,), partial(_find_out_of_range, check, checker))
        if rule.unique:
            reason = "must be unique, and occurs in "
            yield Constraint("unique", (name,), partial(_find_repeats, reason, checker), 2)
        if other := checkers.get(rule.determined_by or ""):
            find_failures = partial(_find_minorities, checker, other)
            yield Constraint("determined_by", (name, other.column.name), find_failures, 1)
        if other := checkers.get(rule.not_before or ""):
            find_failures = partial(_find_inversions, checker, other)
            yield Constraint("not_before", (name, other.column.name), find_failures)


def evaluate_constraints(table: Table, constraints: Sequence[Constraint]) -> list[pl.DataFrame]:
    """Return the distinct failures of each of `constraints`, from one pass over `table`."""
    frames: list[list[pl.DataFrame]] = [[] for _ in constraints]
    queries = [GroupQuery(item.columns, item.min_count or 1) for item in constraints]
    for index, groups in table.iter_groups(queries):
        if constraints[index].min_count is None:
            groups = constraints[index].find_failures(groups).drop("count").unique()
        frames[index].append(groups)
    results = []
    for constraint, parts in zip(constraints, frames, strict=True):
        groups = pl.concat(parts)
        if constraint.min_count is None:
            results.append(groups.unique())
        else:
            totals = groups.group_by(groups.columns[:-1]).agg(_COUNT.sum())
            results.append(constraint.find_failures(totals).drop("count"))
    return results


def _find_repeats(reason: str, checker: CellChecker, groups: pl.DataFrame) -> pl.DataFrame:
    repeats = checker.remove_exempt_cells(groups.filter(_COUNT > 1), "c0")
    return repeats.with_columns(reason=pl.lit(reason) + _COUNT.cast(pl.String) + " rows")


def _find_type_violations(checker: CellChecker, groups: pl.DataFrame) -> pl.DataFrame:
    """Only selects the cells; `CellChecker` explains them."""
    groups = groups.unique("c0")
    violations = checker.rule.ordered_type.find_violations(groups["c0"].to_list())
    return groups.filter(pl.col("c0").is_in(list(violations))).with_columns(reason=None)


def _find_out_of_range(check: str, checker: CellChecker, groups: pl.DataFrame) -> pl.DataFrame:
    rule = checker.rule
    scale, (low, high) = get_scale(rule.ordered_type), rule.limits
    positions = compute_positions(groups["c0"], rule, scale)
    is_outside = positions < low if check == "min" else positions > high
    comparison = ("below", "above") if scale == "numbers" else ("before", "after")
    reason = f"is {comparison[check == 'max']} the {check}imum, {getattr(rule, check)}"
    return _select_failures(checker, groups, is_outside, pl.lit(reason), check)


def _find_inversions(
    checker: CellChecker, other: CellChecker, groups: pl.DataFrame
) -> pl.DataFrame:
    scale = get_scale(checker.rule.ordered_type)
    groups = other.remove_exempt_cells(groups, "c1")
    if labels := other.rule.ordered_type.labels:
        groups = groups.filter(~pl.col("c1").is_in(list(labels)))
    positions = compute_positions(groups["c0"], checker.rule, scale)
    is_inverted = positions < compute_positions(groups["c1"], other.rule, scale)
    comparison = "below" if scale == "numbers" else "before"
    reason = pl.lit(f"is {comparison} {other.column.name} ") + _quote_cell("c1")
    return _select_failures(checker, groups, is_inverted, reason, other.column.name)


def _select_failures(
    checker: CellChecker, groups: pl.DataFrame, fails: pl.Series, reason: pl.Expr, operand: str
) -> pl.DataFrame:
    """Return the `groups` where `fails` is true, or null because a cell could not be read."""
    unreadable = f"cannot be compared with {operand}: a cell is invalid, or its type is ambiguous"
    failures = groups.with_columns(fails=fails).filter(pl.col("fails").fill_null(True))
    failures = failures.filter(~pl.col("c0").is_in(list(checker.rule.ordered_type.labels)))
    reason = pl.when("fails").then(reason).otherwise(pl.lit(unreadable))
    return checker.remove_exempt_cells(failures, "c0").with_columns(reason=reason).drop("fails")


def _find_minorities(
    checker: CellChecker, other: CellChecker, groups: pl.DataFrame
) -> pl.DataFrame:
    """Return the values that are not the single most frequent one for their determinant."""
    groups = other.remove_exempt_cells(checker.remove_exempt_cells(groups, "c0"), "c1")
    is_top = _COUNT.eq(_COUNT.max())
    modes = groups.filter(pl.len().over("c1") > 1).group_by("c1")
    majorities = modes.agg(
        mode=pl.when(is_top.sum() == 1).then(pl.col("c0").filter(is_top).first()),
        tally=_COUNT.max().cast(pl.String) + " of " + _COUNT.sum().cast(pl.String),
    )
    rows = pl.lit(f" rows with {other.column.name} ") + _quote_cell("c1")
    return (
        groups.join(majorities, on="c1")
        .filter(pl.col("c0").ne_missing(pl.col("mode")))
        .with_columns(
            reason=(pl.col("tally") + rows + " have " + _quote_cell("mode")).fill_null(
                "the" + rows + " disagree"
            ),
            proposal=pl.col("mode").str.strip_prefix(NATIVE),
        )
        .drop("mode", "tally")
    )


def _quote_cell(name: str) -> pl.Expr:
    return "“" + pl.col(name).str.strip_prefix(NATIVE).str.head(40) + "”"
