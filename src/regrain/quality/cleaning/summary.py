"""Builds the view of a cleaning run: what was done to each column, and what is proposed."""

from collections.abc import Iterable

import polars as pl

from regrain.display.cleaning_summary import ActionView, CleanColumnView, CleanView, ProposalView
from regrain.quality.cleaning.plan import CleaningPlan
from regrain.quality.rules.recipe import CorrectStep, DropDuplicatesStep, Recipe, RewriteStep
from regrain.storage.table import Table, format_names


def count_changes(changes: pl.DataFrame) -> pl.DataFrame:
    """Return column, action, count, and the old and new text of the first change."""
    groups = changes.group_by("column", "action", maintain_order=True)
    return groups.agg(pl.len().cast(pl.Int64).alias("count"), pl.first("old", "new"))


def sum_change_counts(counts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Combine results of `count_changes`."""
    groups = pl.concat(counts).group_by("column", "action", maintain_order=True)
    return groups.agg(pl.sum("count"), pl.first("old", "new"))


def build_view(table: Table, recipe: Recipe, plan: CleaningPlan, counts: pl.DataFrame) -> CleanView:
    """Describe the replay of `recipe` on `table`, whose changes are summed in `counts`."""
    actions: dict[str | None, list[ActionView]] = {}
    for name, *fields in counts.iter_rows():
        actions.setdefault(name, []).append(ActionView(*fields))
    programs = {step.column: step.describe() for step in recipe.get_approved(RewriteStep)}
    columns = []
    for name, cleaner in plan.cleaners.items():
        description = cleaner.converter.step.type.description if cleaner.converter else "text"
        if not cleaner.has_own_steps and table.columns[table.get_column_index(name)].is_typed:
            description = "as stored"
        columns.append(
            CleanColumnView(
                name,
                "list" if cleaner.delimiter else description,
                cleaner.unit_column,
                programs.get(name, ""),
                tuple(actions.get(name, ())),
            )
        )
    notes = [*table.notes, *table.problems]
    if plan.extra_columns:
        notes.append(
            f"Not in the recipe, so moved to _unparsed: {format_names(plan.extra_columns)}."
        )
    corrected_count = counts.filter(action=CorrectStep.action)["count"].sum()
    if corrected_count < len(plan.corrections) and not plan.is_cleaned:
        notes.append(
            f"{corrected_count:,} of the {len(plan.corrections):,} corrections found their row."
        )
    proposals = tuple(
        ProposalView(step.column, step.describe(), step.reason)
        for step in recipe.steps
        if not step.approved
    )
    dropped_count = int(counts.filter(action=DropDuplicatesStep.action)["count"].sum())
    return CleanView(
        table.name, table.count_rows(), dropped_count, tuple(notes), tuple(columns), proposals
    )
