"""Edits that concern a whole column: its type, and its rewrite by example."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import NamedTuple

import polars as pl

from regrain.errors import InputError
from regrain.quality.cleaning.learning import RecipeLearner
from regrain.quality.review.column_values import ColumnValues
from regrain.quality.review.decisions import replace_rule
from regrain.quality.review.outcomes import compute_value_changes
from regrain.quality.rules.model import Rules
from regrain.quality.rules.recipe import Recipe, RewriteStep
from regrain.rewriting.programs.program import compute_template
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.registry import VALUE_TYPES, load_value_type

_MAX_SAMPLE_VALUES = 2000
_MAX_SHOWN_VALUES = 40
_MAX_FITTED_MASKS = 5


class RewriteSample(NamedTuple):
    old: str
    new: str | None  # None if the value stays as it is
    cell_count: int


@dataclass(frozen=True)
class RewritePreview:
    """The effect of a rewrite on the `value_count` values of a sample. `samples` span masks."""

    description: str
    samples: list[RewriteSample]
    value_count: int
    changed_count: int


def get_rewrite(recipe: Recipe, column: str) -> RewriteStep | None:
    return next((s for s in recipe.get_approved(RewriteStep) if s.column == column), None)


def set_type(
    rules: Rules, learner: RecipeLearner, column: str, values: ColumnValues, type_name: str
) -> Rules:
    """Give `column` the type `type_name`, fitted to its `values` as the rewrite leaves them.

    The rule checks the source's text, so it keeps its type if the column has a rewrite.
    """
    if type_name not in VALUE_TYPES:
        raise InputError(f"type_name must be one of {', '.join(sorted(VALUE_TYPES))}.")
    rewrite, counts = get_rewrite(rules.recipe, column), dict[str, int]()
    for value, count in _sample_counts(values):
        text = (rewrite and rewrite.program(value.strip())) or value
        counts[text] = counts.get(text, 0) + count
    value_type, rule = _fit_type(type_name, counts, column), rules.columns[column]
    if rule.value_type and rule.value_type.is_sensitive:
        value_type = replace(value_type, is_sensitive=True)
    rules = rules.with_recipe(learner.set_type(rules.recipe, column, value_type))
    return rules if rewrite else replace_rule(rules, column, replace(rule, value_type=value_type))


def _fit_type(type_name: str, counts: dict[str, int], column: str) -> ValueType:
    """Fit the type to `counts`, or else to the values of its most frequent mask that fits."""
    type_class = VALUE_TYPES[type_name]
    result = type_class.detect_type(counts, column)
    if isinstance(result, ValueType):
        return result
    for subset in _group_by_mask(counts)[:_MAX_FITTED_MASKS]:
        if isinstance(fitted := type_class.detect_type(subset, column), ValueType):
            return fitted
    with suppress(InputError):  # a date has no default format
        default = load_value_type({"type": type_name})
        if default.is_open or any(default.parse_value(value) is not None for value in counts):
            return default
    raise InputError(f"Column {column!r} cannot have the type {type_name}: {result.reason}.")


def preview_rewrite(rules: Rules, column: str, values: ColumnValues) -> RewritePreview:
    """Return what `rules` make of the `values` of `column`. The same values are sampled."""
    counts = dict(_sample_counts(values))
    changes = compute_value_changes(rules, column, pl.Series(list(counts), dtype=pl.String))
    groups = [list(group) for group in _group_by_mask(counts)]
    interleaved = (value for values in zip_longest(*groups) for value in values if value)
    samples = [
        RewriteSample(old, (changes[old].new or "") if old in changes else None, counts[old])
        for old in islice(interleaved, _MAX_SHOWN_VALUES)
    ]
    rewrite = get_rewrite(rules.recipe, column)
    return RewritePreview(rewrite.describe() if rewrite else "", samples, len(counts), len(changes))


def _group_by_mask(counts: dict[str, int]) -> list[dict[str, int]]:
    """Split `counts` by the mask of the values, the group with the most cells first."""
    groups: dict[str, dict[str, int]] = {}
    for value, count in counts.items():
        groups.setdefault(compute_template(value), {})[value] = count
    return sorted(groups.values(), key=lambda group: -sum(group.values()))


def _sample_counts(values: ColumnValues) -> list[tuple[str, int]]:
    """Return the most frequent values with their counts, and evenly spaced others."""
    counts, size = values.counts.select("value", "count"), _MAX_SAMPLE_VALUES // 2
    others = counts.slice(size)
    return counts.head(size).rows() + others.gather_every(others.height // size + 1).rows()
