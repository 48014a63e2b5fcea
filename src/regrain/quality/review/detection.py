"""Finds a column's erroneous cells, independently of the decisions on its values.

A decision therefore needs no new scan, and never changes the finding of another value.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import polars as pl

from regrain.display.view_models import ColumnView
from regrain.quality.profiling import Profile
from regrain.quality.review.column_values import ColumnValues, is_value_in
from regrain.quality.review.outcomes import find_unparsed_values
from regrain.quality.review.rows import RowStore
from regrain.quality.rules.model import Rules
from regrain.quality.rules.recipe import (
    ConvertStep,
    Recipe,
    RewriteStep,
    SplitStep,
    Step,
)

_SCHEMA = pl.Schema(
    dict.fromkeys(("row", "at"), pl.Int64)
    | dict.fromkeys(("value", "kind", "reason", "suggestion", "proposal"), pl.String)
    | {"probability": pl.Float64, "reason_group": pl.String, "is_rewritten": pl.Boolean}
)


@dataclass(frozen=True)
class Detection:
    """One column's `values` and findings. `cells` adds the recipe's effects to `profile_cells`."""

    view: ColumnView
    values: ColumnValues
    profile_cells: pl.DataFrame
    cells: pl.DataFrame

    def apply_recipe(self, rows: RowStore, recipe: Recipe) -> Detection:
        """Add the cells that the type in `recipe` cannot store, and mark the rewritten ones."""
        column, cells, unparsed = self.view.name, self.profile_cells, list[str]()
        steps = list_shaping_steps(recipe, column)
        convert_step = next((step for step in steps if isinstance(step, ConvertStep)), None)
        if convert_step and not convert_step.type.is_open:
            unparsed = find_unparsed_values(recipe, column, self.values.counts["value"]).to_list()
            reason = f"cannot be stored as {convert_step.type.description}"
            added = build_findings(rows, column, unparsed, "suspect", reason)
            cells = pl.concat([cells, added.join(cells, "row", "anti")])
        rewritten = {
            value
            for step in steps
            if isinstance(step, RewriteStep)
            for value in cells["value"].unique()
            if step.program(value.strip()) not in (None, value)
        }
        is_rewritten = is_value_in(rewritten.difference(unparsed))
        return replace(self, cells=cells.with_columns(is_rewritten=is_rewritten))

    def get_value_counts(self, other_values: Collection[str]) -> pl.DataFrame:
        """Return value and count of the values with a finding, and of `other_values`."""
        values = [*self.cells["value"].unique(), *other_values]
        return self.values.counts.filter(is_value_in(values)).select("value", "count")


def list_shaping_steps(recipe: Recipe, column: str) -> list[Step]:
    """Return the approved steps that rewrite or convert all of `column`."""
    return [
        step
        for step in recipe.steps
        if step.column == column
        and step.approved
        and isinstance(step, RewriteStep | ConvertStep | SplitStep)
    ]


def build_detections(rows: RowStore, result: Profile, rules: Rules) -> dict[str, Detection]:
    """Split the profile `result` of `rows` by column, the most severe first.

    A missing cell is a finding only if it has a suggestion, or `rules` forbid it.
    """
    required = [name for name, rule in rules.columns.items() if not rule.may_be_empty]
    is_finding = (
        (pl.col("kind") != "missing")
        | pl.col("suggestion").is_not_null()
        | is_value_in(required, "column")
    )
    cells = pl.concat(batch.filter(is_finding) for batch in result.cells.iter_batches())
    reason_group = (
        pl.col("reason")
        .str.replace_all("“[^”]*”", "“…”")
        .str.replace_all(r";.*| \([^()]*\)", "")
        .str.replace_all(r"[0-9]+([.,][0-9]+)*", "N")
    )
    cells = cells.with_columns(pl.col("value").fill_null(""), reason_group=reason_group)
    detections = {}
    for view in result.to_view(per_column=1).columns_by_severity:
        findings = _cast_to_schema(cells.filter(column=view.name))
        detection = Detection(view, ColumnValues(rows.texts[view.name]), findings, findings)
        detections[view.name] = detection.apply_recipe(rows, rules.recipe)
    return detections


def build_findings(
    rows: RowStore, column: str, values: Iterable[str], kind: str, reason: str
) -> pl.DataFrame:
    """Return a finding of `kind` for each cell of `column` that has one of `values`."""
    indices = rows.find_rows(column, values)
    cells = pl.DataFrame({"row": indices, "value": rows.texts[column][indices]})
    return _cast_to_schema(
        cells.with_columns(
            kind=pl.lit(kind), reason=pl.lit(reason), reason_group=pl.lit(reason), probability=1.0
        )
    )


def _cast_to_schema(cells: pl.DataFrame) -> pl.DataFrame:
    cells = cells.with_columns(is_rewritten=False)
    return cells.select(
        (pl.col(name) if name in cells.columns else pl.lit(None).alias(name)).cast(dtype)
        for name, dtype in _SCHEMA.items()
    )
