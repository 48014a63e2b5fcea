"""Features for how far a number, date or geographic point lies outside its column's range."""

from itertools import islice

import numpy as np

from regrain.valuetypes.base import ValueType
from regrain.valuetypes.coordinates import parse_point

FEATURE_NAMES = tuple(
    f"range.{name}"
    for name in ("excess", "log_excess", "gap", "log_gap", "skew", "log_skew", "rank", "is_point")
)
_MIN_NUMBER_COUNT = 12
_TAIL_FRACTION = 0.04  # of the distinct values; an outlier's gap is measured beyond this many
# log(1 + gap / spread) on the linear and the logarithmic scale, beyond which no tail reaches.
_MIN_ISOLATING_GAP, _MIN_ISOLATING_LOG_GAP = 1.4, 0.75
_MAX_ISOLATED_COUNT = 6  # more values form a cluster of their own


def is_isolated(features: np.ndarray) -> bool:
    """Return whether the `FEATURE_NAMES` of a value show one of a few numbers beyond a wide gap."""
    _, _, gap, log_gap, _, _, reciprocal_rank, is_point = features.tolist()
    is_beyond_gap = gap > _MIN_ISOLATING_GAP and log_gap > _MIN_ISOLATING_LOG_GAP
    return is_beyond_gap and reciprocal_rank * _MAX_ISOLATED_COUNT >= 1 and not is_point


def _parse_numbers(values: list[str], value_type: ValueType, has_points: bool) -> np.ndarray:
    """Return the numbers of `values` with shape (dimension, value), and NaN where there is none."""
    if has_points:
        return np.array([parse_point(value) or (np.nan, np.nan) for value in values]).T
    numbers = np.array([list(map(value_type.to_number, values))], float)
    return np.clip(numbers, -1e30, 1e30)


class NumericRange:
    """The distribution of the numbers that the distinct `values` of `value_type` denote."""

    def __init__(self, values: list[str], value_type: ValueType) -> None:
        self._values, self._value_type = values, value_type
        first_points = [parse_point(value) for value in islice(values, 10)]
        self._has_points = 2 * first_points.count(None) < len(first_points)
        self._sorted: list[np.ndarray] = []
        if self._has_points or value_type.is_numeric or value_type.is_temporal:
            self._numbers = _parse_numbers(values, value_type, self._has_points)
            # `np.unique` without counts imports numpy.ma.
            self._sorted = [
                np.sort(np.unique_counts(row[~np.isnan(row)]).values) for row in self._numbers
            ]
        if any(len(numbers) < _MIN_NUMBER_COUNT for numbers in self._sorted):
            self._sorted = []

    def compute_features(self, values: list[str]) -> np.ndarray:
        """Return `FEATURE_NAMES` for each of `values`, in its most extreme dimension."""
        features = np.zeros((len(FEATURE_NAMES), len(values)), np.float32)
        if not self._sorted:
            return features.T
        is_new = values is not self._values
        rows = (
            _parse_numbers(values, self._value_type, self._has_points) if is_new else self._numbers
        )
        for numbers, reference in zip(rows, self._sorted, strict=True):
            numbers = np.where(np.isnan(numbers), reference[len(reference) // 2], numbers)
            # The logarithm is linear near 0, at the scale of the smaller numbers.
            scale = np.sort(np.abs(reference))[len(reference) // 10 + 1] or 1.0
            linear = _measure_excess(numbers, reference)
            logarithmic = _measure_excess(
                np.arcsinh(numbers / scale), np.arcsinh(reference / scale)
            )
            ranks = np.searchsorted(reference, numbers)
            outer_count = np.maximum(np.minimum(ranks + 1, len(reference) - ranks), 1)
            rows_by_name = [x for pair in zip(linear, logarithmic, strict=True) for x in pair]
            dimension = np.stack(
                [*rows_by_name, 1 / outer_count, np.full(len(ranks), self._has_points)]
            )
            features = np.where(dimension[0] >= features[0], dimension, features)
        return features.T


def _measure_excess(numbers: np.ndarray, reference: np.ndarray) -> list[np.ndarray]:
    """Return how far `numbers` exceed the bulk of `reference`, their gap, and the tail's length."""
    size = len(reference)
    tail_size = max(2, int(_TAIL_FRACTION * size))
    low, median, high = reference[[tail_size, size // 2, -1 - tail_size]]
    spread = high - low or 1.0
    is_high = numbers > median
    excess = np.maximum(np.maximum(numbers - high, low - numbers), 0) / spread
    # The widest gap between a number and the bulk: a cluster of outliers has one, a tail has none.
    upper, lower = reference[-1 - tail_size :], -reference[tail_size::-1]
    gaps = (
        np.maximum(_find_widest_gaps(numbers, upper), _find_widest_gaps(-numbers, lower)) / spread
    )
    skew = np.where(is_high, high - median, median - low) / spread
    return [np.log1p(np.minimum(excess, 1e6)), np.log1p(np.minimum(gaps, 1e6)), skew]


def _find_widest_gaps(numbers: np.ndarray, tail: np.ndarray) -> np.ndarray:
    widest = np.maximum.accumulate(np.diff(tail, prepend=tail[0]))
    previous = np.maximum(np.searchsorted(tail, numbers) - 1, 0)
    return np.maximum(widest[previous], numbers - tail[previous])
