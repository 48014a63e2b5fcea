"""Checks the cells of `Table.with_typed_text` against a rule, by value."""

from collections.abc import Iterable

import polars as pl

from regrain.quality.rules.rule import Rule
from regrain.storage.table import NATIVE, Column
from regrain.storage.typed_text import format_typed_text
lazy from regrain.quality.checks.typed_spellings import find_spellable

REQUIRED_REASON = "stands for a missing value, where one is required"
REJECTED_REASON = "is rejected in the rules"


def list_typed_cells(column: Column, values: Iterable[str]) -> set[str]:
    """Return the cells of `column` that equal `values`: the number 1.5 equals "1.50"."""
    if not column.native:
        return set(values)
    texts = format_typed_text(pl.Series(list(values), dtype=pl.String), column.native)
    return {NATIVE + text for text in texts}


def classify_typed_cells(
    column: Column, rule: Rule, values: pl.Series
) -> tuple[pl.DataFrame, pl.Series]:
    """Classify the typed cells among `values` by value. Return their failures, and the others.

    An integer that fails is among the others, since its digits are explained like any text.
    """
    is_typed = values.str.contains(f"^{NATIVE}" if column.native else "^-?(0|[1-9][0-9]*)$")
    typed = values.filter(is_typed)
    is_rejected = typed.is_in(list(list_typed_cells(column, rule.failing_values)))
    is_passing = typed.is_in(list(list_typed_cells(column, rule.passing_values)))
    if rule.expression is None:
        is_passing = typed.is_not_null()
    else:
        texts = typed.str.strip_prefix(NATIVE)
        is_passing |= find_spellable(texts, column.native or "number", rule.expression)
    cells = pl.DataFrame({"value": typed, "passes": is_passing & ~is_rejected})
    classified = cells["value"] if column.native else cells.filter("passes")["value"]
    placeholders = list_typed_cells(column, rule.failing_values - set(rule.rejected))
    is_missing = pl.col("value").is_in(list(placeholders))
    kind = pl.when(is_missing).then(pl.lit("missing")).otherwise(pl.lit("invalid"))
    reason = (
        pl.when(is_missing)
        .then(pl.lit(REQUIRED_REASON))
        .when(pl.col("value").is_in(list(list_typed_cells(column, rule.rejected))))
        .then(pl.lit(REJECTED_REASON))
        .otherwise(pl.lit("is a typed value that the column's format cannot spell"))
    )
    check = (
        pl.when(is_missing)
        .then(pl.lit("may_be_empty"))
        .when(reason == REJECTED_REASON)
        .then(pl.lit("rejected"))
        .otherwise(pl.lit("format"))
    )
    failures = cells.filter(~pl.col("passes") & pl.lit(bool(column.native)))
    others = values.filter(~values.is_in(classified.implode()))
    return failures.select("value", check=check, kind=kind, reason=reason), others
