"""Estimates the fraction of correct cells in new documents, with an interval."""

from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from regrain.extraction.tables.table_model import Row

_Z_SCORE = 1.645  # of a 90% interval
_CONFIDENCE_CELL_COUNT = 12  # the mean confidence of a slot weighs as much as these held-out cells
_ACTIVE_CONFIDENCE_CELL_COUNT = 60  # the same, if the held-out documents were selected as hard
_MAX_ACTIVE_CELL_COUNT = 40  # more would narrow the interval below the bias of the confidences


class Estimate(NamedTuple):
    """A fraction with its 90% interval."""

    value: float
    lower: float
    upper: float


class AccuracyEstimate(NamedTuple):
    """The expected fraction of correct cells, `overall` and in each of `slots`."""

    overall: Estimate
    slots: dict[str, Estimate]


def estimate_accuracy(
    held_out_counts: Mapping[str, Sequence[int]], rows: Iterable[Row], is_active: bool = False
) -> AccuracyEstimate | None:
    """Combine `held_out_counts` (correct and all cells) with the confidences of unlabelled `rows`.

    Ten held-out cells alone have a standard error of 10 points. Calibrated confidences on many
    documents have little variance but some bias, so they count as a fixed number of cells.
    After active learning (`is_active`), held-out accuracy is 10 to 20 points too low.
    """
    if not any(count for _, count in held_out_counts.values()):
        return None
    cells = [row.cells for row in rows]
    max_weight = _ACTIVE_CONFIDENCE_CELL_COUNT if is_active else _CONFIDENCE_CELL_COUNT
    weight, slots = min(len(cells), max_weight), {}
    for slot, (correct_count, count) in held_out_counts.items():
        expected = fmean(row[slot].confidence for row in cells) if cells else 0
        value = (correct_count + weight * expected) / max(count + weight, 1)
        slots[slot] = _build_estimate(value, count)
    cell_count = sum(count for _, count in held_out_counts.values())
    cell_count = min(cell_count, _MAX_ACTIVE_CELL_COUNT) if is_active else cell_count
    overall = _build_estimate(fmean(estimate.value for estimate in slots.values()), cell_count)
    return AccuracyEstimate(overall, slots)


def _build_estimate(value: float, count: int) -> Estimate:
    """Return the Wilson score interval of the fraction `value` of `count` cells."""
    ratio = _Z_SCORE**2 / max(count, 1)
    centre = (value + ratio / 2) / (1 + ratio)
    margin = sqrt(ratio * value * (1 - value) + ratio**2 / 4) / (1 + ratio)
    return Estimate(value, max(min(centre - margin, value), 0), min(max(centre + margin, value), 1))
