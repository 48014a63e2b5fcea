"""Compares a load with the learned statistics.

A difference warns if it is large, and also larger than sampling noise can explain.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, time

from regrain.display.text_formatting import format_count, format_percent, truncate_text
from regrain.quality.checks.measurement import (
    MAX_MEASURED_CELLS,
    ColumnMeasurement,
    compute_magnitude,
    to_fractions,
)
from regrain.quality.checks.positions import to_datetime
from regrain.quality.rules.statistics import ColumnStatistics, TableStatistics
lazy from regrain.valuetypes.registry import detect_value_type

type Difference = tuple[str, str]  # the kind of check, and the reason

_STANDARD_ERRORS = 3.5
_MIN_SAMPLE_SIZE = 5  # for the normal approximation
_MIN_EMPTY_CHANGE = 0.2
_MIN_DISTRIBUTION_CHANGE = 0.35  # total variation distance
_MIN_MAGNITUDE_CHANGE = 0.8  # a factor of about 6
_MIN_EARLY_FRACTION = 0.3
_MIN_NEW_SERIES_FRACTION = 0.02
_MIN_DUPLICATES_CHANGE = 0.1
_MIN_WORD_FRACTION, _MIN_TYPED_CELLS = 0.8, 10
_MIN_RIGID_FRACTION = 0.99
_MAX_ROW_COUNT_RATIO = 3
_MAX_LISTED_VALUES = 3


def iter_table_differences(
    learned: TableStatistics, row_count: int | None, duplicate_fraction: float
) -> Iterator[Difference]:
    """Compare `row_count`, unless it is None, and `duplicate_fraction` with `learned`."""
    if row_count and learned.rows:
        ratio = row_count / learned.rows
        if max(ratio, 1 / ratio) > _MAX_ROW_COUNT_RATIO:
            yield "row_count", f"The row count is {row_count:,}; learned: {learned.rows:,}."
    if duplicate_fraction > learned.duplicates + _MIN_DUPLICATES_CHANGE * (1 - learned.duplicates):
        figures = _format_fractions(duplicate_fraction, learned.duplicates)
        yield "duplicate_rows", f"The fraction of rows that repeat another {figures}."


def iter_column_differences(
    learned: ColumnStatistics, observed: ColumnMeasurement, new_values: Mapping[str, int]
) -> Iterator[Difference]:
    """Compare `observed` with `learned`. `new_values` counts unlearned categories in all rows."""
    empty, count = observed.empty_fraction, len(observed.cells)
    learned_rows = learned.count / (1 - learned.empty) if learned.empty < 1 else math.inf
    noise = _compute_noise(empty, observed.row_count, learned.empty, learned_rows)
    is_emptied = not count and learned.count >= 10
    if abs(empty - learned.empty) > max(noise, 0 if is_emptied else _MIN_EMPTY_CHANGE):
        yield (
            "empty_fraction",
            f"the fraction of empty cells {_format_fractions(empty, learned.empty)}",
        )
    if not (count and learned.count):
        return
    if reason := _describe_type_change(learned, observed):
        yield "type", reason
        return
    yield from _compare_categories(learned, observed, new_values)
    if not learned.categories:
        yield from _compare_diversity(learned, observed)
    if learned.masks:
        masks = observed.count_masks_like(learned.masks)
        if reason := _describe_truncation(learned.masks, masks):
            yield "format", reason
        elif change := _find_largest_change(learned.masks, learned.count, masks):
            yield "format_fractions", f"the fraction of the format {change}"
    if learned.series:
        yield from _compare_series(learned, observed.series_counts)
    if learned.magnitude is not None:
        yield from _compare_magnitude(learned.magnitude, observed.compute_positions("numbers"))
    if learned.dates:
        yield from _compare_dates(learned, observed.compute_positions("dates"))


def _describe_type_change(learned: ColumnStatistics, observed: ColumnMeasurement) -> str | None:
    """Describe a column of words that now holds numbers or dates, which no one cell can show."""
    labels = learned.categories or learned.masks
    word_fraction = sum(fraction for label, fraction in labels.items() if label[:1].isalpha())
    if word_fraction < _MIN_WORD_FRACTION or len(observed.texts) < _MIN_TYPED_CELLS:
        return None
    if sum(text[0].isalpha() for text in observed.texts if text) > len(observed.texts) / 10:
        return None
    value_type = detect_value_type(Counter(observed.texts))
    if not (value_type.is_numeric or value_type.is_temporal):
        return None
    return f"the values are now of the type {value_type.name}; learned: words"


def _describe_truncation(learned: Mapping[str, float], counts: Counter[str]) -> str | None:
    """Describe a column of one rigid layout in which every value now ends early."""
    (layout, fraction), (mask, count) = next(iter(learned.items())), counts.most_common(1)[0]
    is_rigid = fraction >= _MIN_RIGID_FRACTION and "9" * 2 in layout and not layout.isdigit()
    is_truncated = all(other != layout and layout.startswith(other) for other in counts)
    if is_rigid and is_truncated and count >= _MIN_TYPED_CELLS:
        return f"every value is cut short, as in the format “{mask}”; learned: “{layout}”"
    return None


def _compare_categories(
    learned: ColumnStatistics, observed: ColumnMeasurement, new_values: Mapping[str, int]
) -> Iterator[Difference]:
    if not learned.categories:
        return
    counts = Counter(observed.texts)
    # By Good-Turing, the categories that were seen once predict the fraction of new ones.
    rare_count = sum(0 < share * learned.count < 1.5 for share in learned.categories.values())
    expected = (rare_count + 1) / learned.count
    new_count = sum(count for value, count in counts.items() if value in new_values)
    noise = _compute_noise(new_count / counts.total(), counts.total(), expected, learned.count)
    is_closed = not rare_count and learned.count >= 50 * len(learned.categories)
    if new_values and (is_closed or new_count / counts.total() > expected + noise):
        cells = format_count(sum(new_values.values()), "cell")
        known = format_count(len(learned.categories), "other value")
        yield "new_category", f"{_list_values(new_values)} in {cells}; learned: {known}"
    elif change := _find_largest_change(learned.categories, learned.count, counts):
        yield "category_fractions", f"the fraction of {change}"


def _compare_diversity(
    learned: ColumnStatistics, observed: ColumnMeasurement
) -> Iterator[Difference]:
    fraction = observed.most_frequent_fraction
    noise = _compute_noise(fraction, len(observed.cells), learned.most_frequent, learned.count)
    is_constant = fraction == 1 and learned.distinct >= 10
    if fraction - learned.most_frequent > max(noise, 0.5 * (not is_constant)):
        figures = _format_fractions(fraction, learned.most_frequent)
        yield "distinct_values", f"the fraction of the most frequent value {figures}"


def _compare_series(learned: ColumnStatistics, counts: Counter[str]) -> Iterator[Difference]:
    new_series = {prefix: n for prefix, n in counts.items() if prefix not in ("", *learned.series)}
    new_count = sum(new_series.values())
    if new_count >= max(min(3, counts.total()), _MIN_NEW_SERIES_FRACTION * counts.total()):
        yield (
            "new_series",
            f"{format_percent(new_count / counts.total())} of the codes start with "
            f"{_list_values(new_series)}; learned: {_list_values(learned.series)}",
        )


def _compare_magnitude(learned: float, numbers: list[float]) -> Iterator[Difference]:
    magnitude, count = compute_magnitude(numbers)
    if count and abs(magnitude - learned) > _MIN_MAGNITUDE_CHANGE + 2 / math.sqrt(count):
        observed_size, learned_size = (float(f"{10**size:.2g}") for size in (magnitude, learned))
        yield (
            "scale",
            f"a typical number is about {observed_size:,.10g}; learned: {learned_size:,.10g}",
        )


def _compare_dates(learned: ColumnStatistics, positions: list[float]) -> Iterator[Difference]:
    first_date = learned.dates[0]
    early_count = bisect_left(positions, datetime.combine(first_date, time(), UTC).timestamp())
    if early_count > _MIN_EARLY_FRACTION * len(positions) and learned.count >= 10:
        yield (
            "early_dates",
            f"{format_percent(early_count / len(positions))} of the dates are before the first "
            f"learned date, {first_date}; the first is {to_datetime(positions[0]).date()}",
        )


def _find_largest_change(
    learned: Mapping[str, float], learned_count: int, counts: Counter[str]
) -> str | None:
    """Describe the label that changed most, if the distribution of `counts` is not `learned`."""
    observed = to_fractions(counts)
    changes = {label: observed.get(label, 0) - share for label, share in learned.items()}
    distance = (sum(map(abs, changes.values())) + abs(sum(changes.values()))) / 2
    variance = 1 / min(learned_count, MAX_MEASURED_CELLS) + 1 / counts.total()
    if distance <= _MIN_DISTRIBUTION_CHANGE + 0.5 * math.sqrt((len(learned) + 1) * variance):
        return None
    label = max(changes, key=lambda label: abs(changes[label]))
    return f"“{label}” {_format_fractions(observed.get(label, 0), learned[label])}"


def _compute_noise(first: float, first_count: float, second: float, second_count: float) -> float:
    """Return the difference of two sampled fractions that chance can explain."""
    if min(first_count, second_count) < _MIN_SAMPLE_SIZE:
        return math.inf
    weight = first_count / (first_count + second_count)
    pooled = min(max(weight * first + (1 - weight) * second, 1e-3), 1 - 1e-3)
    return _STANDARD_ERRORS * math.sqrt(
        pooled * (1 - pooled) * (1 / first_count + 1 / second_count)
    )


def _format_fractions(observed: float, learned: float) -> str:
    return f"is {format_percent(observed)}; learned: {format_percent(learned)}"


def _list_values(counts: Mapping[str, float]) -> str:
    values = sorted(counts, key=lambda value: (-counts[value], value))
    listed = ", ".join(f"“{truncate_text(value, 40)}”" for value in values[:_MAX_LISTED_VALUES])
    other_count = len(values) - _MAX_LISTED_VALUES
    return f"{listed} and {other_count:,} more" if other_count > 0 else listed
