"""Computes the statistics of a column's sample, both when learning and when checking."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

import polars as pl

from regrain.quality.checks.positions import compute_positions
from regrain.quality.rules.rule import Rule, get_scale
from regrain.storage.row_locations import build_range
from regrain.storage.sampling import rank_evenly
from regrain.storage.table import NATIVE, Column
from regrain.valuetypes.masks import collapse_runs, compute_masks

MAX_MEASURED_CELLS = 1000
"""Fractions are measured on this many cells, which resolves the differences that warn."""

_MAX_PARSED_CELLS = 400
_MAX_MASK_LENGTH = 24
_SERIES = re.compile("[A-Za-z]{1,6}(?=[-_/ .]?[0-9])|[0-9]{2,4}(?=[-/])")


class ColumnMeasurement:
    """The distributions of `cells`, a sample of `column` as in `Table.sample_typed_rows`."""

    def __init__(self, column: Column, rule: Rule, cells: pl.Series) -> None:
        self.column, self._rule, self.row_count = column, rule, len(cells)
        cells = cells.alias("value")  # polars reads a name such as ^a$ as a regex
        trimmed = cells.str.strip_chars()
        self.cells = cells.filter(~trimmed.is_in(["", *rule.null_values]))
        """The cells that are not empty."""

    @property
    def empty_fraction(self) -> float:
        return 1 - len(self.cells) / self.row_count if self.row_count else 0.0

    @cached_property
    def value_counts(self) -> pl.DataFrame:
        """The columns `value` and `count`."""
        values = self.cells.unique(maintain_order=True).str.strip_prefix(NATIVE)
        return pl.DataFrame({"value": values, "count": self.cells.unique_counts()})

    @cached_property
    def most_frequent_fraction(self) -> float:
        return max(self.value_counts["count"].top_k(1), default=0) / max(1, len(self.cells))

    @cached_property
    def texts(self) -> list[str]:
        """Up to `MAX_MEASURED_CELLS` of the cells."""
        return _sample_cells(self.cells, MAX_MEASURED_CELLS).str.strip_prefix(NATIVE).to_list()

    @cached_property
    def masks(self) -> list[str]:
        return compute_masks([text[:_MAX_MASK_LENGTH] for text in self.texts])

    def count_masks(self, *, is_collapsed: bool) -> Counter[str]:
        """Count the masks of `texts`. With `is_collapsed`, a run of any length is `9+` or `a+`."""
        counts = Counter(self.masks)
        if not is_collapsed:
            return counts
        collapsed: Counter[str] = Counter()
        for mask, count in zip(collapse_runs(list(counts)), counts.values(), strict=True):
            collapsed[re.sub(r"\w", r"\g<0>+", mask[:6]) + "…" * (len(mask) > 6)] += count
        return collapsed

    def count_masks_like(self, learned_masks: Collection[str]) -> Counter[str]:
        """Count the masks in the notation of `learned_masks`."""
        is_collapsed = all(re.fullmatch(r"(\w\+|\W)*", mask) for mask in learned_masks)
        return self.count_masks(is_collapsed=is_collapsed)

    @cached_property
    def series_counts(self) -> Counter[str]:
        """The number of `texts` with each prefix that names a series of codes, or with none."""
        return Counter(match[0] if (match := _SERIES.match(text)) else "" for text in self.texts)

    @property
    def scale(self) -> str | None:
        """The scale of the rule's type, or else of the stored type."""
        if self._rule.value_type:
            return get_scale(self._rule.value_type)
        stored_type = self.column.native or ("number" if self.column.is_typed else "")
        return {"number": "numbers", "date": "dates"}.get(stored_type)

    def compute_positions(self, scale: str) -> list[float]:
        """Return the sorted, finite positions on `scale` of a sample of the cells."""
        cells = _sample_cells(self.cells, _MAX_PARSED_CELLS)
        positions = compute_positions(cells, self._rule, scale).drop_nulls().to_list()
        return sorted(filter(math.isfinite, positions))


def compute_magnitude(numbers: Iterable[float]) -> tuple[float, int]:
    """Return the mean base-10 logarithm of the absolute non-zero `numbers`, and their count."""
    logarithms = [math.log10(abs(number)) for number in numbers if number]
    return math.fsum(logarithms) / max(1, len(logarithms)), len(logarithms)


def to_fractions(counts: Mapping[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {label: count / total for label, count in counts.items()}


def _sample_cells(cells: pl.Series, size: int) -> pl.Series:
    if len(cells) <= size:
        return cells
    return cells[rank_evenly(build_range(0, len(cells))).arg_sort().head(size).sort()]
