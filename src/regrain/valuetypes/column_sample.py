"""A bounded, deterministic sample of a column, shared by the detectors of all value types."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import accumulate, compress, islice

from regrain.valuetypes.masks import TERMINATOR, compute_mask, join_values
from regrain.valuetypes.null_values import find_placeholders

_MAX_DISTINCT_VALUES = 4000
_MAX_CHARACTERS = 30_000  # masks cost time in proportion to the length of the text
_MIN_DISTINCT_VALUES = 100
_MIN_POOL_SIZE = 12
_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|#")
_PREPOSITIONS = frozenset({"by", "per", "of", "in", "for", "with"})


def split_column_name(column_name: str) -> list[str]:
    """Return the lowercase words of `column_name`, in snake case, camel case or prose."""
    return [word.lower() for word in _NAME_WORD.findall(column_name)]


class ColumnSample:
    """The trimmed, non-null values of `value_counts` with their masks, and the column's name."""

    def __init__(self, value_counts: Mapping[str, int], column_name: str = "") -> None:
        head_length = sum(map(len, islice(value_counts, _MAX_DISTINCT_VALUES)))
        limit = min(len(value_counts), _MAX_DISTINCT_VALUES) * _MAX_CHARACTERS // (head_length + 1)
        stride = (
            len(value_counts) // max(_MIN_DISTINCT_VALUES, min(limit, _MAX_DISTINCT_VALUES)) + 1
        )
        counts = dict(
            value_counts if stride == 1 else islice(value_counts.items(), 0, None, stride)
        )
        for placeholder in find_placeholders(counts):
            del counts[placeholder]
        if list(counts) != list(map(str.strip, counts)):
            for value in [value for value in counts if value != value.strip()]:
                counts[value.strip()] = counts.get(value.strip(), 0) + counts.pop(value)
        self.counts = counts
        self.values = list(counts)
        self.cell_count = sum(counts.values())
        self.text = TERMINATOR + join_values(self.values)  # each value between two terminators
        self.masks = compute_mask(self.text).split(TERMINATOR)[1:-1]
        self.column_name = column_name
        self.name_words = split_column_name(column_name)

    @cached_property
    def mask_counts(self) -> dict[str, int]:
        """The number of cells of each mask."""
        if self.cell_count == len(self.values):
            return Counter(self.masks)
        totals = dict.fromkeys(self.masks, 0)
        for mask, count in zip(self.masks, self.counts.values(), strict=True):
            totals[mask] += count
        return totals

    @cached_property
    def probe_masks(self) -> list[str]:
        """The five most frequent masks, for rejecting a type in constant time."""
        return sorted(self.mask_counts, key=self.mask_counts.__getitem__, reverse=True)[:5]

    @cached_property
    def _sorted_values(self) -> list[str]:
        return sorted(self.values)

    @cached_property
    def _probe_pool(self) -> list[str]:
        """The sorted values, without the rare ones if many others fill most cells."""
        if self.cell_count < 3 * len(self.values):
            return self._sorted_values
        recurring = [value for value in self._sorted_values if self.counts[value] > 2]
        return recurring if len(recurring) >= _MIN_POOL_SIZE else self._sorted_values

    def select_probes(self, limit: int) -> list[str]:
        """Return at most `limit` distinct, typical values, evenly spaced in sort order."""
        stride = len(self._probe_pool) // limit + 1
        return self._probe_pool[stride // 2 :: stride]

    def select_cells(self, count: int) -> list[str]:
        """Return the values of up to `count` evenly spaced cells, so typos keep their share."""
        totals = list(accumulate(map(self.counts.__getitem__, self._sorted_values)))
        stride = self.cell_count // count + 1
        ranks = range(stride // 2, self.cell_count, stride)
        return [self._sorted_values[bisect(totals, rank)] for rank in ranks]

    def has_frequent_mask(self, mask_regex: re.Pattern[str]) -> bool:
        """Return whether one of the most frequent masks matches `mask_regex`."""
        return any(map(mask_regex.fullmatch, self.probe_masks))

    def select_mismatches(self, accepts_mask: Callable[[str], object]) -> list[str]:
        """Return the values whose mask fails `accepts_mask`."""
        rejected = {mask for mask in self.mask_counts if not accepts_mask(mask)}
        return (
            list(compress(self.values, map(rejected.__contains__, self.masks))) if rejected else []
        )

    def has_name_word(self, words: frozenset[str]) -> bool:
        """Return whether the column name contains one of `words`."""
        return not words.isdisjoint(self.name_words)

    def has_head_word(self, words: frozenset[str]) -> bool:
        """Return whether the name ends in one of `words`: `zip` does, `income_by_zip` does not."""
        is_phrase = not _PREPOSITIONS.isdisjoint(self.name_words[1:-1])
        return not is_phrase and not words.isdisjoint(self.name_words[-1:])
