"""Summarises a column's value counts as a chart of categories, formats, numbers or dates."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Container, Mapping
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from regrain.display.view_models import ChartSeries, ChartView
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.masks import DIGIT, collapse_runs, compute_masks
from regrain.valuetypes.null_values import is_blank

_MAX_SAMPLE_CELLS = 1000
_MAX_VALUE_LENGTH = 100  # a longer value has no readable mask
_MAX_MASK_LENGTH = 19  # a longer label would be truncated
_MAX_BARS = 6
_MAX_BINS = 24
_MIN_FORMAT_COVERAGE = 0.7  # the fraction of the cells that the listed masks must cover
_TAIL_FRACTION = 0.02
_MAX_TAIL_RATIO = 2  # of a tail's length to the range between the tails
_EPOCH = datetime(1970, 1, 1)
_HOUR, _DAY = 3600, 86_400


class TypedValues(NamedTuple):
    """The number of cells of each value of a column or of its sample, and the column's type."""

    counts: Mapping[str, int]
    value_type: ValueType


def build_distribution(values: TypedValues, excluded: Container[str] = ()) -> ChartView | None:
    """Return a chart of `values` without `excluded`, or None if none is informative.

    At most `_MAX_SAMPLE_CELLS` values are parsed. A sensitive column gets only a chart of masks.
    """
    value_type = values.value_type
    counts = Counter(
        {
            value: n
            for value, n in values.counts.items()
            if not is_blank(value) and value not in excluded
        }
    )
    if len(counts) < 2:
        return None
    if not value_type.is_sensitive:
        if len(counts) > _MAX_BARS and (value_type.is_numeric or value_type.is_temporal):
            return _build_histogram(_sample_cells(counts), value_type)
        if 2 * len(counts) <= counts.total():
            return _build_bars("Values", counts)
    return _build_mask_bars(_sample_cells(counts))


def _sample_cells(counts: Counter[str]) -> Counter[str]:
    """Return the counts of a systematic sample of the cells in `counts`."""
    if len(counts) <= _MAX_SAMPLE_CELLS:
        return counts
    values, totals = list(counts), list(accumulate(counts.values()))
    indices = (totals[-1] * (index + 0.5) / _MAX_SAMPLE_CELLS for index in range(_MAX_SAMPLE_CELLS))
    return Counter(values[bisect_right(totals, index)] for index in indices)


def _build_bars(title: str, counts: Counter[str]) -> ChartView:
    bars = counts.most_common(_MAX_BARS if len(counts) <= _MAX_BARS else _MAX_BARS - 1)
    if other_count := counts.total() - sum(count for _, count in bars):
        bars.append((f"({len(counts) - len(bars):,} others)", other_count))
    fractions = tuple(count / counts.total() for _, count in bars)
    return ChartView(title, tuple(label for label, _ in bars), (ChartSeries(fractions),))


def _build_mask_bars(counts: Counter[str]) -> ChartView | None:
    """Return a chart of the masks of `counts`. Runs are collapsed if the masks are too diverse."""
    masks = compute_masks([value[:_MAX_VALUE_LENGTH] for value in counts])
    for title, labels in ("Formats", masks), ("Formats, of any length", collapse_runs(masks)):
        mask_counts: Counter[str] = Counter()
        for label, count in zip(labels, counts.values(), strict=True):
            mask_counts[label.replace(DIGIT, "#")] += count
        listed = mask_counts.most_common(_MAX_BARS - 1)
        listed_count = sum(count for mask, count in listed if len(mask) <= _MAX_MASK_LENGTH)
        if listed_count >= _MIN_FORMAT_COVERAGE * counts.total():
            return _build_bars(title, mask_counts) if len(mask_counts) > 1 else None
    return None


def _build_histogram(counts: Counter[str], value_type: ValueType) -> ChartView | None:
    points = sorted(
        (number, count)
        for value, count in counts.items()
        if (number := value_type.to_number(value)) is not None and math.isfinite(number)
    )
    if not points or not 0 < points[-1][0] - points[0][0] < math.inf:
        return None
    low, high = _compute_axis_range(points)
    get_bin, format_bin = (
        _select_calendar_bins(low, high, value_type.name == "time")
        if value_type.is_temporal
        else _select_number_bins(low, high, all(number.is_integer() for number, _ in points))
    )
    first, last = get_bin(low), get_bin(high)
    bins: Counter[int] = Counter()
    for number, count in points:
        bins[first - 1 if number < low else last + 1 if number > high else get_bin(number)] += count
    indices = range(min(bins), max(bins) + 1)
    tails = {first - 1: f"< {format_bin(first)}", last + 1: f"> {format_bin(last)}"}
    return ChartView(
        "Over time" if value_type.is_temporal else "Numbers",
        tuple(tails.get(index) or format_bin(index) for index in indices),
        (ChartSeries(tuple(bins[index] / bins.total() for index in indices)),),
        is_histogram=True,
    )


def _compute_axis_range(points: list[tuple[float, int]]) -> tuple[float, float]:
    """Return the range of the sorted (number, count) `points` without long, sparse tails."""
    totals = list(accumulate(count for _, count in points))
    low, high = (
        points[bisect_right(totals, totals[-1] * fraction)][0]
        for fraction in (_TAIL_FRACTION, 1 - _TAIL_FRACTION)
    )
    margin = _MAX_TAIL_RATIO * (high - low) or math.inf
    numbers = [number for number, _ in points if low - margin <= number <= high + margin]
    return numbers[0], numbers[-1]


type _Bins = tuple[Callable[[float], int], Callable[[int], str]]  # number to index, index to label


def _compute_bin_width(length: float) -> float:
    """Return the least of 1, 2 or 5 times a power of 10 that divides `length` into few bins."""
    minimum = max(length / _MAX_BINS, 1e-300)
    power: float = 10.0 ** math.floor(math.log10(minimum))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= minimum)


def _select_number_bins(low: float, high: float, are_integers: bool) -> _Bins:
    width = max(_compute_bin_width(high - low), 1.0 if are_integers else 0.0)
    # A thousands separator would misspell a year.
    number_format = ",.12g" if max(-low, high) >= 10_000 else ".12g"
    return (
        lambda number: math.floor(round(number / width, 6)),
        lambda index: format(index * width, number_format),
    )


def _select_calendar_bins(low: float, high: float, is_time_of_day: bool) -> _Bins:
    """Return bins of hours, days, months or years for seconds since `_EPOCH`."""

    def to_datetime(seconds: float) -> datetime:
        limits = ((limit - _EPOCH).total_seconds() for limit in (datetime.min, datetime.max))
        return _EPOCH + timedelta(seconds=min(max(seconds, next(limits)), next(limits) - 1))

    def count_months(seconds: float) -> int:
        return (moment := to_datetime(seconds)).year * 12 + moment.month - 1

    if high - low <= 4 * _MAX_BINS * _DAY:
        is_hourly = is_time_of_day or high - low < 2 * _DAY
        unit, pattern = (_HOUR, "%Y-%m-%d %H:%M") if is_hourly else (_DAY, "%Y-%m-%d")
        width = unit * max(1, math.ceil((high - low) / unit / _MAX_BINS))
        return (
            lambda seconds: int(seconds // width),
            lambda index: to_datetime(index * width).strftime(
                "%H:%M" if is_time_of_day else pattern
            ),
        )
    month_count = count_months(high) - count_months(low)
    if month_count <= 6 * _MAX_BINS:
        months = next(step for step in (1, 3, 6) if month_count <= step * _MAX_BINS)
        return (
            lambda seconds: count_months(seconds) // months,
            lambda index: f"{index * months // 12}-{index * months % 12 + 1:02}",
        )
    years = max(1, int(_compute_bin_width(month_count / 12)))
    return lambda seconds: to_datetime(seconds).year // years, lambda index: str(index * years)
