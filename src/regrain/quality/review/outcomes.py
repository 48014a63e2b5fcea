"""Computes what `clean` makes of a few rows or values, by replaying the recipe on only those."""

from typing import NamedTuple

import polars as pl

from regrain.quality.cleaning.result import CleanResult
from regrain.quality.rules.model import Rule, Rules
from regrain.quality.rules.recipe import (
    UNPARSED_COLUMN,
    CorrectStep,
    DropDuplicatesStep,
    Recipe,
    SelectStep,
)
from regrain.storage.sources import open_table


class Change(NamedTuple):
    """A change by more than trimming and typing. `new` is None for a null."""

    new: str | None
    reason: str


def compute_cell_changes(rules: Rules, rows: pl.DataFrame) -> dict[tuple[int, str], Change]:
    """Return the changes that `rules` make to the texts `rows`, by row index and column."""
    steps = [step for step in rules.recipe.steps if not isinstance(step, DropDuplicatesStep)]
    changes = CleanResult(open_table(rows), Recipe(tuple(steps)), rules, None).changes
    fields = changes.select("row", "column", "new", "reason")
    return {(row, column): Change(new, reason) for row, column, new, reason in fields.rows()}


def compute_value_changes(rules: Rules, column: str, values: pl.Series) -> dict[str, Change]:
    """Return the changes that `rules` make to the `values` of `column`."""
    changes = _clean_values(rules.recipe, rules.columns[column], column, values).changes
    return {old: Change(new, why) for old, new, why in changes["old", "new", "reason"].rows()}


def find_unparsed_values(recipe: Recipe, column: str, values: pl.Series) -> pl.Series:
    """Return the `values` of `column` that `recipe` moves to `_unparsed`."""
    if values.is_empty() or column == UNPARSED_COLUMN:
        return values.clear()
    table = _clean_values(recipe, Rule(), column, values).table
    return values.filter(table[UNPARSED_COLUMN].is_not_null())


def _clean_values(recipe: Recipe, rule: Rule, column: str, values: pl.Series) -> CleanResult:
    steps = tuple(
        step
        for step in recipe.steps
        if step.column in (None, column)
        and not isinstance(step, SelectStep | DropDuplicatesStep | CorrectStep)
    )
    rules = Rules({column: Rule(repairs=rule.repairs)})
    return CleanResult(open_table(values.to_frame(column)), Recipe(steps), rules, None)
