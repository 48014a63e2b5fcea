"""Turns a table's sample into what each column's model is fitted on."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from regrain.mining import FitOptions, ValueCounts, count_values
from regrain.quality.dependencies import Dependency, find_dependencies
from regrain.quality.rules.model import Rule
from regrain.regular import NOTHING, Matcher
from regrain.storage.table import NATIVE, Column
from regrain.valuetypes.null_values import find_placeholders
from regrain.valuetypes.postcodes import has_stripped_zeros, infer_padded_width

MIN_FORMAT_CELLS = 8  # a format learned from fewer non-null cells does not generalise
_MIN_DISTINCT_ROWS = 8  # fewer rows can have a common multiple by coincidence
_MAX_RANDOM_DUPLICATES = 0.05  # per row, if the columns were independent


def remove_duplicate_rows(sample: pl.DataFrame) -> pl.DataFrame:
    """Return `sample` without rows that are copies, and so no further evidence.

    Equal rows of a few categorical columns are expected, and are kept.
    """
    if not sample.width or (hashes := sample.hash_rows()).n_unique() == sample.height:
        return sample
    rows = hashes.to_frame("hash").with_row_index().group_by("hash", maintain_order=True)
    groups = rows.agg("index", size=pl.len())
    distinct = sample[groups["index"].list.first()]
    frequencies = (
        column.alias("").unique_counts().to_numpy() / distinct.height for column in distinct
    )
    collision_probability = math.prod(float(fractions @ fractions) for fractions in frequencies)
    if sample.width > 2 and distinct.height * collision_probability < _MAX_RANDOM_DUPLICATES:
        return distinct
    copy_count = math.gcd(*groups["size"].unique()) if distinct.height >= _MIN_DISTINCT_ROWS else 1
    if copy_count == 1:
        return sample
    return sample[groups["index"].list.gather_every(copy_count).explode().sort()]


def build_fit_inputs(
    sample: pl.DataFrame,
    columns: Sequence[Column],
    selected: Sequence[Column],
    rules: Mapping[str, Rule],
) -> tuple[list[tuple[ValueCounts, FitOptions]], dict[str, Dependency]]:
    """Return the inputs of the `selected` ones of `columns`, and their dependencies."""
    sample = remove_duplicate_rows(sample)
    value_counts = {}
    for column in selected:
        cells = sample[column.name].alias("value")
        value_counts[column.name] = count_values(
            cells.filter(cells.ne_missing(NATIVE)) if column.native else cells
        )
    null_values = {
        column.name: {
            "",
            *find_placeholders(
                value_counts[column.name].counts if column.name in value_counts else {}
            ),
        }
        for column in columns
        if not column.native
    }
    dependencies = find_dependencies(sample, null_values, value_counts.keys())
    inputs = []
    for column in selected:
        counts = value_counts[column.name]
        options = _build_fit_options(column, counts.counts, rules.get(column.name))
        if dependency := dependencies.get(column.name):
            hints = dependency.find_hints(dependency.violations, Counter(counts.counts))
            options = replace(options, hints=hints)
        inputs.append((counts, replace(options, column_name=column.name)))
    return inputs, dependencies


def _build_fit_options(column: Column, counts: dict[str, int], rule: Rule | None) -> FitOptions:
    if column.native:
        return FitOptions(regexes=())
    options = FitOptions(min_cell_count=MIN_FORMAT_CELLS)
    if rule is not None:
        accepted, rejected = frozenset(rule.accepted), frozenset(rule.rejected)
        options = replace(options, accepted=accepted, rejected=rejected, value_type=rule.value_type)
        if (
            rule.formats or rule.value_type is None
        ):  # a type alone leaves the patterns to be learned
            matches = Matcher(rule.expression or NOTHING).matches
            pad_zeros = has_stripped_zeros(column.name, counts, matches)
            return replace(options, regexes=rule.formats, pad_zeros=pad_zeros)
    if width := infer_padded_width(column.name, counts):
        return replace(options, regexes=(f"[0-9]{{{width}}}",), pad_zeros=True)
    return options
