"""Learns rules that the next valid load passes, and the statistics that detect its drift.

No valid cell of a sensitive column enters a rule, not even as a minimum or a category.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from regrain.mining import ColumnModel
from regrain.quality.checks.measurement import ColumnMeasurement, compute_magnitude, to_fractions
from regrain.quality.checks.positions import to_datetime
from regrain.quality.fit_inputs import MIN_FORMAT_CELLS
from regrain.quality.rules.code_formats import learn_code_formats
from regrain.quality.rules.rule import Rule, TableRule
from regrain.quality.rules.statistics import ColumnStatistics, TableStatistics
from regrain.regular import parse
from regrain.regular.examples import generate_examples
from regrain.storage.table import Column, Table
from regrain.valuetypes.column_sample import ColumnSample
from regrain.valuetypes.free_text import has_identifier_name, has_sensitive_name

_MAX_EMPTY = 0.5
_MAX_FILLED_EMPTY = 0.02  # a column with no more empty cells counts as filled
_MAX_DUPLICATES = 0.25  # a doubled load has 0.5
_MAX_LEARNED_DUPLICATES = 0.01
_MIN_ROWS = 20  # fewer rows justify no limit
_MIN_KEY_ROWS = 50
_MAX_CATEGORIES = 60
_MAX_CATEGORY_LENGTH = 80
_MAX_LISTED_MASKS = 4
_MIN_MASK_COVERAGE = 0.6
_MIN_SERIES_COVERAGE = 0.95
_MIN_LISTED_FRACTION = 0.02
_MIN_RIGID_MASK_FRACTION = 0.9
_QUANTILE_COUNT = 9
_EXAMPLE_COUNT = 2
_KEY_TYPES = ("identifier", "uuid", "number")


def learn_cell_rule(column: Column, model: ColumnModel) -> Rule:
    """Return the type and formats of `column` by its `model`: all that can fail a cell."""
    if column.native or model.analyzed_cell_count < MIN_FORMAT_CELLS:
        return Rule()
    value_type = model.value_type
    if not value_type.is_open:
        return Rule(value_type=value_type)
    if model.has_fixed_patterns:  # codes that have lost leading zeros
        return Rule(tuple(variant.regex for variant in model.variants), value_type=value_type)
    is_code = value_type.name == "identifier"
    return Rule(
        learn_code_formats(list(model.valid_counts)) if is_code else (), value_type=value_type
    )


def complete_rule(rule: Rule, model: ColumnModel, measurement: ColumnMeasurement) -> Rule:
    """Return the result `rule` of `learn_cell_rule` with examples, `max_empty` and statistics."""
    is_sensitive = model.value_type.is_sensitive
    if measurement.column.native:  # the model has seen no typed cell
        named = ColumnSample({}, measurement.column.name)
        is_sensitive = has_sensitive_name(named) or has_identifier_name(named)
    is_filled = measurement.empty_fraction <= _MAX_FILLED_EMPTY
    statistics = _learn_statistics(rule, model.valid_counts, measurement, is_sensitive)
    return replace(
        rule,
        examples=() if statistics.categories else _select_examples(rule, model, is_sensitive),
        max_empty=_MAX_EMPTY if is_filled and measurement.row_count >= _MIN_ROWS else None,
        statistics=statistics,
    )


def _select_examples(rule: Rule, model: ColumnModel, is_sensitive: bool) -> tuple[str, ...]:
    if not is_sensitive:
        return tuple(model.valid_counts)[:_EXAMPLE_COUNT] if rule.value_type else ()
    if rule.expression is None:
        return ()
    shortest = parse("|".join(rule.formats).replace(",}", "}"))  # without the growth of counters
    return generate_examples(shortest, _EXAMPLE_COUNT, model.value_counts.counts)


def _learn_statistics(
    rule: Rule, valid_values: Collection[str], measurement: ColumnMeasurement, is_sensitive: bool
) -> ColumnStatistics:
    count, scale = len(measurement.cells), measurement.scale
    fields: dict[str, Any] = {"count": count, "empty": _round(measurement.empty_fraction)}
    if not count:
        return ColumnStatistics(**fields)
    fields["distinct"] = measurement.value_counts.height
    if not (is_sensitive or scale or measurement.column.native):
        fields["categories"] = _learn_categories(valid_values, measurement)
    if not fields.get("categories"):
        fields["most_frequent"] = _round(measurement.most_frequent_fraction)
        fields["masks"] = {} if measurement.column.native else _learn_masks(measurement)
    if rule.formats and fields["distinct"] >= _MIN_ROWS:
        series = _select_frequent(measurement.series_counts)
        fields["series"] = series if sum(series.values()) >= _MIN_SERIES_COVERAGE else {}
    positions = measurement.compute_positions(scale) if scale in ("numbers", "dates") else []
    if scale == "numbers" and any(positions):
        # The magnitude of a sensitive column is coarse, since it could equal a cell.
        fields["magnitude"] = round(compute_magnitude(positions)[0], 1 if is_sensitive else 2)
    if positions and not is_sensitive:
        indices = (
            i * (len(positions) - 1) // (_QUANTILE_COUNT - 1) for i in range(_QUANTILE_COUNT)
        )
        quantiles = [positions[index] for index in indices]
        if scale == "numbers":
            fields["numbers"] = [float(f"{number:.4g}") for number in quantiles]
        else:
            fields["dates"] = [to_datetime(position).date() for position in quantiles]
    return ColumnStatistics(**fields)


def _learn_categories(
    valid_values: Collection[str], measurement: ColumnMeasurement
) -> dict[str, float]:
    value_counts, count = measurement.value_counts, len(measurement.cells)
    if value_counts.height > min(20 * _MAX_CATEGORIES, count / 3):
        return {}
    counts = Counter({value: n for value, n in value_counts.iter_rows() if value in valid_values})
    if len(counts) > _MAX_CATEGORIES or max(map(len, counts), default=0) > _MAX_CATEGORY_LENGTH:
        return {}
    return {value: _round(n / count) for value, n in counts.most_common()}


def _learn_masks(measurement: ColumnMeasurement) -> dict[str, float]:
    """Return the frequent masks, with their run lengths if a code or date fixes those."""
    exact_masks = _select_frequent(measurement.count_masks(is_collapsed=False))
    mask, fraction = next(iter(exact_masks.items()), ("", 0))
    if fraction >= _MIN_RIGID_MASK_FRACTION and mask.count("9") >= 5:
        return {mask: fraction}
    masks = _select_frequent(measurement.count_masks(is_collapsed=True))
    return masks if sum(masks.values()) >= _MIN_MASK_COVERAGE else {}


def _select_frequent(counts: Counter[str]) -> dict[str, float]:
    fractions = to_fractions(counts)
    return {
        label: _round(fractions[label])
        for label, _ in counts.most_common(_MAX_LISTED_MASKS)
        if label and fractions[label] >= _MIN_LISTED_FRACTION
    }


def _round(fraction: float) -> float:
    """Round to two significant digits, but never up to 1."""
    return 1.0 if fraction == 1 else min(float(f"{fraction:.2g}"), 0.999)


def learn_table_rule(table: Table, rules: Mapping[str, Rule]) -> TableRule:
    """Return the statistics and the duplicate limit of `table`, whose columns have `rules`."""
    row_count = table.count_rows()
    if not row_count:
        return TableRule()
    statistics = {name: rule.statistics for name, rule in rules.items() if rule.statistics}
    key = next((name for name in statistics if _may_be_key(rules[name], statistics[name])), None)
    if key is not None and table.count_duplicates([key]):
        key = None
    names = [column.name for column in table.columns]
    duplicates = table.count_duplicates(names) / row_count if key is None else 0.0
    # In a table of a few categorical columns, a larger load repeats rows by chance.
    has_diverse_column = any(
        2 * item.distinct > item.count >= _MIN_ROWS for item in statistics.values()
    )
    has_limit = has_diverse_column and duplicates <= _MAX_LEARNED_DUPLICATES
    return TableRule(
        max_duplicates=_MAX_DUPLICATES if has_limit and (key or len(names) > 1) else None,
        statistics=TableStatistics(row_count, _round(duplicates), key),
    )


def _may_be_key(rule: Rule, statistics: ColumnStatistics) -> bool:
    """Measurements are often all distinct too, so a number must be an integer."""
    value_type = rule.value_type
    return (
        statistics.distinct == statistics.count >= _MIN_KEY_ROWS
        and not statistics.empty
        and value_type is not None
        and value_type.name in _KEY_TYPES
        and not getattr(value_type, "has_decimals", False)
    )
