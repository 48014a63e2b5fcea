"""The SQL conditions of rules: those on one row, and those that need the other rows.

A condition is never NULL, so a constraint and the negated query agree on every cell.
"""

import math
from collections.abc import Iterator

from regrain.quality.exports.comparisons import get_min_failing_rows, has_other_units
from regrain.quality.exports.context import ExportContext
from regrain.quality.exports.sql_cells import SqlColumn
from regrain.regular import NOTHING
lazy from regrain.quality.exports.sql_values import build_value

_AND = "\n    AND "


def build_row_condition(context: ExportContext, name: str, may_be_typed: bool = True) -> str:
    """Return the condition that a valid cell of column `name` satisfies, or "" if any cell does."""
    column = SqlColumn(context, name, may_be_typed)
    rule, tests = column.rule, []
    if rule.expression is not None:
        tests.append(column.build_format_test(rule.expression))
    if name in context.type_expressions:
        tests.append(_build_type_test(column))
    if rule.allowed_values:
        tests.append(column.build_membership(rule.allowed_values))
    tests += _iter_comparisons(column, may_be_typed)
    clauses = column.list_encoding_guards()
    if rejected := rule.failing_values | (set() if rule.allows_empty else {""}):
        clauses.append(column.build_membership(rejected, "NOT IN"))
    allowed = rule.passing_values | ({""} if rule.allows_empty else set())
    exemptions = [column.build_membership(allowed)] if allowed else []
    if context.build_padded_nulls(name) != NOTHING:
        if not rule.allows_empty:
            tests.insert(0, f"NOT ({column.build_padded_null_test()})")
        else:
            exemptions = [column.build_exemption_test()]
    if tests and exemptions:
        tests = [f"({exemptions[0]}\n    OR {_AND.join(tests)})"]
    return _AND.join(clauses + tests)


def _build_type_test(column: SqlColumn) -> str:
    value_type = column.rule.ordered_type
    match = column.build_match(column.context.type_expressions[column.name])
    is_date = value_type.name in ("date", "timestamp")
    is_typed = column.is_number if value_type.is_numeric else column.is_date if is_date else ""
    return f"({is_typed} OR {match})" if is_typed else match


def _iter_comparisons(column: SqlColumn, may_be_typed: bool) -> Iterator[str]:
    rule, context = column.rule, column.context
    low, high = rule.limits
    has_bounds = math.isfinite(low) or math.isfinite(high)
    if not (has_bounds or rule.not_before is not None) or not (value := build_value(column)):
        return
    if has_bounds:
        comparison = f">= {low!r}" if high == math.inf else f"<= {high!r}"
        if math.isfinite(low) and math.isfinite(high):
            comparison = f"BETWEEN {low!r} AND {high!r}"
        yield f"coalesce({value} {comparison}, {_build_incomparable_test(column)})"
    if rule.not_before is not None:
        other = SqlColumn(context, rule.not_before, may_be_typed)
        if other_value := build_value(other):
            exemptions = " OR ".join(map(_build_incomparable_test, (column, other)))
            is_absent = other.build_exemption_test()
            yield f"coalesce({value} >= {other_value}, {is_absent} OR {exemptions})"


def _build_incomparable_test(column: SqlColumn) -> str:
    """Return the condition under which a cell passes a comparison although it has no value."""
    if has_other_units(column.rule):
        return "1 = 1"
    return column.build_membership(column.rule.ordered_type.labels)


def list_cell_failures(context: ExportContext, name: str, table: str) -> list[str]:
    """Return disjoint conditions under which a cell of column `name` in `table` fails."""
    column, row_condition = SqlColumn(context, name), build_row_condition(context, name)
    conflicts = []
    if (key := context.table_rule.key)[:1] == (name,):
        conflicts.append(_build_repetition_test([SqlColumn(context, part) for part in key], table))
    if column.rule.unique:
        conflicts.append(_build_repetition_test([column], table))
    if column.rule.determined_by is not None:
        determinant = SqlColumn(context, column.rule.determined_by)
        conflicts.append(_build_minority_test(determinant, column, table))
    # A query for each is a semi-join, whereas PostgreSQL may rescan a subquery under OR per row.
    failures, passed = ([f"NOT ({row_condition})"], [row_condition]) if row_condition else ([], [])
    for conflict in conflicts:
        failures.append(_AND.join([*passed, conflict]))
        passed.append(f"NOT ({conflict})")
    return failures


def iter_table_failures(context: ExportContext, table: str) -> Iterator[tuple[str, str]]:
    """Yield a label, and the condition that selects the rows at fault, for each aggregate rule."""
    columns = {name: SqlColumn(context, name) for name in context.columns}
    for name, column in columns.items():
        if (limit := column.rule.max_empty) is not None:
            is_empty = column.build_membership({"", *column.rule.null_values})
            if column.rule.value_type is not None:
                is_empty = column.build_padded_null_test()
            count = f"(SELECT count(*) FROM {table} WHERE {is_empty})"
            yield name, f"{is_empty}{_AND}{_build_limit_test(column, count, limit, table)}"
        if column.rule.max_age is not None and (value := build_value(column)):
            seconds = column.rule.max_age.total_seconds()
            newest = f"(SELECT max({value}) AS newest FROM {table}) AS dates"
            # A date without a time counts from the end of its day.
            is_midnight = "CAST(newest / 86400 AS BIGINT) * 86400 = newest"
            end = f"newest + CASE WHEN {is_midnight} THEN 86400 ELSE 0 END"
            is_stale = f"coalesce({end} < {column.dialect.now} - {seconds!r}, 1 = 1)"
            is_newest = f"coalesce({value}, 0) = coalesce((SELECT newest FROM {newest}), 0)"
            yield name, f"{is_newest}{_AND}(SELECT {is_stale} FROM {newest})"
    if (limit := context.table_rule.max_duplicates) is not None and columns:
        cells = list(columns.values())
        row = _concatenate_cells(cells)
        count = f"(SELECT count(*) - count(DISTINCT {row}) FROM {table})"
        is_exceeded = _build_limit_test(cells[0], count, limit, table)
        yield "*", f"{row} IN ({_select_repeated(row, table)}){_AND}{is_exceeded}"


def _build_limit_test(column: SqlColumn, count: str, limit: float, table: str) -> str:
    fraction = _divide_by_row_count(column, count, table)
    return f"{fraction} > {limit!r}{_AND}{count} >= {get_min_failing_rows(limit)}"


def build_fraction(column: SqlColumn, conditions: list[str], table: str) -> str:
    """Return the fraction of the rows of `table` that satisfy one of the disjoint `conditions`."""
    counts = " + ".join(f"(SELECT count(*) FROM {table} WHERE {item})" for item in conditions)
    return _divide_by_row_count(column, counts, table)


def _divide_by_row_count(column: SqlColumn, count: str, table: str) -> str:
    row_count = f"nullif((SELECT count(*) FROM {table}), 0)"
    return f"CAST({count} AS {column.dialect.float_type}) / {row_count}"


def _concatenate_cells(columns: list[SqlColumn]) -> str:
    """Return one text that differs whenever a cell differs. Row values are not portable in IN."""
    *leading, last = columns
    prefixed = [
        f"CAST(length({c.text}) AS {c.dialect.text_type}) || ':' || {c.text}" for c in leading
    ]
    return f"({' || '.join([*prefixed, last.text])})"


def _select_repeated(text: str, table: str) -> str:
    texts = f"(SELECT {text} AS cell FROM {table}) AS cells"
    return f"SELECT cell FROM {texts} GROUP BY cell HAVING count(*) > 1"


def _build_repetition_test(columns: list[SqlColumn], table: str) -> str:
    text = _concatenate_cells(columns)
    is_present = f"NOT ({columns[0].build_exemption_test()})"
    return f"{is_present}{_AND}{text} IN ({_select_repeated(text, table)})"


def _build_minority_test(determinant: SqlColumn, column: SqlColumn, table: str) -> str:
    """Return the condition that the cell is not the single most frequent for `determinant`."""
    pair = _concatenate_cells([determinant, column])
    is_present = f"NOT ({determinant.build_exemption_test()} OR {column.build_exemption_test()})"
    pairs = f"SELECT {determinant.text} AS head, {pair} AS pair FROM {table} WHERE {is_present}"
    rank = "count(*) OVER (PARTITION BY head ORDER BY count(*) DESC)"  # includes ties
    ranks = f"SELECT pair, {rank} AS pair_rank FROM ({pairs}) AS pairs GROUP BY head, pair"
    return f"{pair} IN (SELECT pair FROM ({ranks}) AS ranks WHERE pair_rank > 1)"
