"""Before-and-after charts of a column: its learned statistics beside the checked load."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, time
from itertools import pairwise

from regrain.display.view_models import ChartSeries, ChartView
from regrain.quality.checks.measurement import ColumnMeasurement, to_fractions
from regrain.quality.checks.positions import to_datetime
from regrain.quality.rules.statistics import ColumnStatistics

_MAX_BARS = 7
_BIN_COUNT = 16


def iter_change_charts(
    learned: ColumnStatistics, observed: ColumnMeasurement
) -> Iterator[ChartView]:
    """Yield a chart for each distribution in `learned`, which has none of sensitive values."""
    if observed.texts and learned.categories:
        yield _build_bars("Values", learned.categories, Counter(observed.texts))
    if len(learned.numbers) > 1 and (numbers := observed.compute_positions("numbers")):
        yield _build_histogram("Numbers", learned.numbers, numbers, "{:,.4g}".format)
    if len(learned.dates) > 1 and (positions := observed.compute_positions("dates")):
        quantiles = [datetime.combine(day, time(), UTC).timestamp() for day in learned.dates]
        yield _build_histogram("Dates", quantiles, positions, lambda x: str(to_datetime(x).date()))
    if observed.texts and learned.masks:
        counts = observed.count_masks_like(learned.masks)
        if len({*counts, *learned.masks}) > 1:
            yield _build_bars("Formats", learned.masks, counts)
    if abs(observed.empty_fraction - learned.empty) >= 0.01:
        before, after = ((1 - empty, empty) for empty in (learned.empty, observed.empty_fraction))
        yield _build_chart("Cells", ("filled", "empty"), before, after)


def _build_chart(
    title: str,
    labels: Sequence[str],
    before: Sequence[float],
    after: Sequence[float],
    is_histogram: bool = False,
) -> ChartView:
    series = ChartSeries(tuple(before), "learned"), ChartSeries(tuple(after), "now")
    return ChartView(title, tuple(labels), series, is_histogram)


def _build_bars(title: str, learned: Mapping[str, float], counts: Counter[str]) -> ChartView:
    distributions = learned, to_fractions(counts)
    labels = sorted(
        {*learned, *counts}, key=lambda x: (-max(d.get(x, 0) for d in distributions), x)
    )
    listed = labels[:_MAX_BARS]
    before, after = ([shares.get(label, 0.0) for label in listed] for shares in distributions)
    if len(labels) > _MAX_BARS:
        listed.append("(others)")
        before, after = ([*shares, max(0.0, 1 - sum(shares))] for shares in (before, after))
    return _build_chart(title, listed, before, after)


def _build_histogram(
    title: str,
    quantiles: Sequence[float],
    points: list[float],
    format_label: Callable[[float], str],
) -> ChartView:
    """Bin the sorted `points`, and the distribution that is uniform between `quantiles`."""
    tail = len(points) // 50  # the outer bins take the outliers
    low, high = min(quantiles[0], points[tail]), max(quantiles[-1], points[-1 - tail])
    edges = [low + (high - low) * index / _BIN_COUNT for index in range(_BIN_COUNT)]
    cumulative_fractions = (
        [_interpolate_rank(quantiles, edge) for edge in edges[1:]],
        [bisect_right(points, edge) / len(points) for edge in edges[1:]],
    )
    before, after = ([b - a for a, b in pairwise([0, *ranks, 1])] for ranks in cumulative_fractions)
    return _build_chart(title, list(map(format_label, edges)), before, after, is_histogram=True)


def _interpolate_rank(quantiles: Sequence[float], position: float) -> float:
    if not quantiles[0] < position < quantiles[-1]:
        return float(position >= quantiles[-1])
    index = bisect_left(quantiles, position)
    offset = (position - quantiles[index - 1]) / (quantiles[index] - quantiles[index - 1])
    return (index - 1 + offset) / (len(quantiles) - 1)
