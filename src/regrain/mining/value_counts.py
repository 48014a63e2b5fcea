"""Counts a column's distinct values, and samples them when there are too many to model.

No result depends on the order of the cells. A short column does not import polars.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import polars as pl

from regrain.errors import InputError
from regrain.regular import Expression, to_regex

MAX_VALUE_LENGTH = 10_000  # characters; a longer value is a finding and is not modelled
_MAX_VALUES, _MAX_CHARACTERS = 3000, 150_000  # the capacity of the model
_SAMPLE_FRACTION = 0.5  # of that capacity, which the sample of a larger column fills
_BUCKET_COUNT = _CHUNK_SIZE = 1 << 16
_POLARS_THRESHOLD_CELLS = 20_000

type _LazyFrame = pl.LazyFrame  # dataclass evaluates annotations, which would import polars


@dataclass(frozen=True)
class ValueCounts:
    """Counts of the most frequent values and of a hash sample, plus the uncounted remainder."""

    counts: dict[str, int]
    sampled_values: frozenset[str] = frozenset()
    sample_weight: float = 1.0  # column cells represented by each cell of a sampled value
    remainder: _LazyFrame | None = None  # the cells of all other values, in the column `value`
    remainder_size: int = 0

    @cached_property
    def cell_count(self) -> int:
        return sum(self.counts.values()) + self.remainder_size

    def search_values(self, *regexes: str) -> list[str]:
        """Return the values that contain one of `regexes`, and overlong remainder values."""
        regex = "|".join(regexes) or r"[^\s\S]"
        hits = self.filter_remainder(
            lambda s: s.contains(regex) | (s.len_bytes() > MAX_VALUE_LENGTH)
        )
        return [*filter(re.compile(regex).search, self.counts), *hits]

    def count_remainder_matches(self, expression: Expression) -> int:
        """Return the number of remainder cells that match `expression`."""
        return self.remainder_size - sum(self.find_remainder_mismatches(expression).values())

    def find_remainder_mismatches(self, expression: Expression) -> dict[str, int]:
        """Count the remainder values that do not match `expression`, most frequent first."""
        return self.filter_remainder(lambda text: ~text.contains(to_regex(expression, "re2", True)))

    def list_short_remainder(self, max_bytes: int) -> list[str]:
        """Return the non-empty remainder values of at most `max_bytes`."""
        return list(self.filter_remainder(lambda text: text.len_bytes().is_between(1, max_bytes)))

    def filter_remainder(self, predicate: Callable[[Any], pl.Expr]) -> dict[str, int]:
        """Count the remainder values that satisfy `predicate`, which gets polars' `Expr.str`."""
        if self.remainder is None:
            return {}
        # The streaming engine splits one long column across the cores without copying it.
        selected = self.remainder.filter(predicate(pl.col("value").str)).collect(engine="streaming")
        counts = selected["value"].value_counts()
        return dict(counts.sort("count", "value", descending=[True, False]).iter_rows())


def count_values(cells: Iterable[object]) -> ValueCounts:
    """Count the distinct values of `cell_count`, each converted by `convert_to_text`."""
    if isinstance(cells, str | bytes):
        raise InputError(f"`values` must be a list of values, got one {type(cells).__name__}.")
    if type(cells).__module__.startswith("polars") and str(cells.dtype) == "String":  # type: ignore[attr-defined]
        return _count_series(cells)  # type: ignore[arg-type]
    cell_list = cells if isinstance(cells, list) else list(cells)
    if len(cell_list) > _POLARS_THRESHOLD_CELLS:
        with suppress(TypeError, UnicodeError):  # raised unless every cell is valid text
            return _count_series(pl.Series(cell_list, dtype=pl.String))
    counts: Counter[Any] = Counter(cell_list)
    if set(map(type, counts)) - {str}:
        counts = Counter(map(convert_to_text, cell_list))
    if len(counts) <= _MAX_VALUES and sum(map(len, counts)) <= _MAX_CHARACTERS:
        return ValueCounts(counts)
    texts = [value.encode(errors="replace").decode() for value in counts.elements()]
    return _sample_by_hash(pl.Series("value", texts))


def convert_to_text(cell: object) -> str:
    """Return the text of `cell`: "" for a null, and the digits of an integer."""
    if isinstance(cell, str):
        return str(cell)
    if cell is None or str(cell) in ("nan", "<NA>", "NaT"):
        return ""
    if hasattr(cell, "as_py"):
        return convert_to_text(cell.as_py())
    if hasattr(cell, "__index__") and not isinstance(cell, bool):
        return str(cell)
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    raise InputError(
        f"Expected a string or an integer, got the {type(cell).__name__} {cell!r:.40}. "
        "Read the column as text."
    )


def _count_series(cells: pl.Series) -> ValueCounts:
    cells = (cells.fill_null("") if cells.null_count() else cells).alias("value")
    return count_values(cells.to_list()) if len(cells) <= _MAX_VALUES else _sample_by_hash(cells)


def _hash_chunks(cells: pl.Series) -> list[np.ndarray]:
    """Return the hash bucket of each cell, in chunks that fit in the CPU cache."""
    chunks = (cells.slice(start, _CHUNK_SIZE) for start in range(0, len(cells), _CHUNK_SIZE))
    return [chunk.hash(0).to_numpy().astype(np.uint16) for chunk in chunks]


def _sample_by_hash(cells: pl.Series) -> ValueCounts:
    """Count values in selected hash buckets only: a full count would dominate the run time."""
    chunks, sizes = _hash_chunks(cells), np.zeros(_BUCKET_COUNT, int)
    for chunk in chunks:
        sizes += np.bincount(chunk, minlength=_BUCKET_COUNT)
    occupied = np.flatnonzero(sizes)
    mean_length = max(
        1.0, float(cells.str.len_bytes().clip(0, MAX_VALUE_LENGTH).sum()) / len(cells)
    )
    capacity = int(max(100, min(_MAX_VALUES, _MAX_CHARACTERS / mean_length)))
    if len(occupied) <= capacity:
        return ValueCounts(dict(cells.value_counts().sort("value").iter_rows()))

    # Heavy hitters are always counted, because the sample would probably miss them.
    threshold = len(cells) / (10 * capacity) + 3 * len(cells) / _BUCKET_COUNT + 1
    heavy = occupied[sizes[occupied] > threshold]
    heavy = heavy[np.argsort(-sizes[heavy], kind="stable")[: capacity // 6]]
    is_selected = np.zeros(_BUCKET_COUNT, bool)
    is_selected[heavy] = True
    light = occupied[~is_selected[occupied]]
    # Linear counting estimates the values per bucket. With no empty bucket, cells bound them.
    empty = 1 - len(occupied) / _BUCKET_COUNT
    load_factor = -math.log(empty) / (1 - empty) if empty > 0.001 else sizes[light].mean()
    sampled = light[: max(1, int((capacity - len(heavy)) / load_factor * _SAMPLE_FRACTION))]
    is_selected[sampled] = True
    keep = pl.Series(np.concatenate([is_selected.take(chunk) for chunk in chunks]))
    # The order of `value_counts` differs between runs, and charts sample the counts in order.
    counts = cells.filter(keep).value_counts().sort("value")
    is_sampled = np.isin(np.concatenate(_hash_chunks(counts["value"])), sampled)
    return ValueCounts(
        dict(counts.iter_rows()),
        frozenset(counts["value"].filter(is_sampled)),
        float(sizes[light].sum() / sizes[sampled].sum()),
        pl.LazyFrame({"value": cells, "keep": keep}).filter(~pl.col("keep")).drop("keep"),
        int(sizes[~is_selected].sum()),
    )
