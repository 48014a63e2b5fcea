"""Features for how rare a value's mask is, at several levels of abstraction.

A level such as the length splits a column into groups. Valid variation gives groups of every size,
whereas errors are small groups beside a few large ones. So each level reports the size of the
value's group, and the fraction of the column in groups of a similar size.
"""

import numpy as np

from regrain.mining.detection.encoding import MaskedValues, compute_slots, hash_pairs

LEVELS = (
    *("value", "mask", "template", "coarse_mask", "coarse_template", "length"),
    *("class_set", "first_run", "last_run", "last_class"),
)
_STATISTICS = ("fraction", "distinct", "tail", "wide_tail", "entropy")
FEATURE_NAMES = (
    *(f"masks.{level}.{statistic}" for statistic in _STATISTICS for level in LEVELS),
    *("masks.rarest_class", "masks.rarest_character"),
    *(f"masks.{name}" for name in ("count", "cell_count", "value_count", "length", "is_longest")),
    *(f"masks.{name}" for name in ("relative_length", "starts_with_one", "starts_with_zero")),
    *(f"masks.{name}_fraction" for name in ("digit", "upper", "lower", "space")),
    *(f"masks.column_{name}_fraction" for name in ("digit", "upper", "lower", "space")),
)
_SALTS = hash_pairs(np.arange(len(LEVELS), dtype=np.uint64), np.zeros(1, np.uint64))[:, None]
_BUCKET_COUNT = 48  # groups are bucketed by the binary logarithm of their cell count
_CLASS_SYMBOLS = np.array([ord(symbol) for symbol in "9Aa "], np.uint64)[:, None]
_SYMBOL_BITS = 12


def _hash_levels(masked: MaskedValues) -> np.ndarray:
    """Return each value's group at each of `LEVELS`, with shape (level, value)."""
    encoded, classes, runs, coarse = masked.encoded, masked.classes, masked.runs, masked.coarse_runs
    starts, ends, last = encoded.starts, encoded.ends, encoded.ends - 1
    is_in_first_run = runs.starts == starts[encoded.owners]
    class_bits = np.uint64(1) << compute_slots(classes, 6).view(np.uint64)
    levels = [
        np.add.reduceat(hash_pairs(encoded.code_points, encoded.offsets), starts),
        np.add.reduceat(hash_pairs(classes, encoded.offsets), starts),
        runs.templates[ends],
        np.add.reduceat(hash_pairs(coarse.templates, coarse.lengths), starts),
        coarse.templates[ends],
        encoded.offsets[ends],
        np.bitwise_or.reduceat(class_bits, starts),
        hash_pairs(classes[starts], np.add.reduceat(is_in_first_run, starts, dtype=np.uint64)),
        hash_pairs(classes[last], runs.lengths[last]),
        classes[last],
    ]
    return hash_pairs(np.stack(levels), _SALTS)


class MaskStatistics:
    """The groups of `masked`, whose values stand for `cell_counts` cells each."""

    def __init__(self, masked: MaskedValues, cell_counts: np.ndarray) -> None:
        self._masked, self._cell_count = masked, float(cell_counts.sum())
        self._value_count = len(cell_counts)
        hashes = _hash_levels(masked)
        self._groups, indices = np.unique(hashes, return_inverse=True)
        self._own_indices = indices = indices.reshape(hashes.shape)
        weights = np.tile(cell_counts, len(LEVELS))
        # The last entry, 0, serves every group that the column does not have.
        self._group_cells = np.bincount(indices.ravel(), weights, len(self._groups) + 1)
        self._group_values = np.bincount(indices.ravel(), minlength=len(self._groups) + 1)
        sizes = np.log2(self._group_cells[indices])
        buckets = sizes.astype(int) + _BUCKET_COUNT * np.arange(len(LEVELS))[:, None]
        histogram = np.bincount(buckets.ravel(), weights, _BUCKET_COUNT * len(LEVELS))
        self._tails = histogram.reshape(len(LEVELS), -1).cumsum(axis=1)
        self._entropies = (
            np.log2(self._cell_count) - np.vecdot(sizes, cell_counts) / self._cell_count
        )
        encoded = masked.encoded
        character_weights = cell_counts[encoded.owners]
        self._symbol_counts = [
            np.bincount(compute_slots(symbols, _SYMBOL_BITS), character_weights, 1 << _SYMBOL_BITS)
            for symbols in (masked.classes, encoded.code_points)
        ]
        lengths = encoded.ends - encoded.starts
        self._max_length, self._mean_length = lengths.max(), lengths.mean()
        self._class_fractions = (masked.classes == _CLASS_SYMBOLS).sum(axis=1) / lengths.sum()

    def compute_features(
        self, masked: MaskedValues, counts: np.ndarray, sample_weight: float
    ) -> np.ndarray:
        """Return `FEATURE_NAMES` for each value, as if it were one of the column's values.

        Each cell of a sampled value stands for `sample_weight` cells. The value level weights a new
        value alike, because it would otherwise be rarer than every sampled one.
        """
        is_new = masked is not self._masked
        indices = self._find_groups(masked) if is_new else self._own_indices
        added_counts = counts * is_new
        cells = self._group_cells[indices] + added_counts
        if is_new:
            cells[LEVELS.index("value")] += counts * (sample_weight - 1)
        levels, buckets = np.arange(len(LEVELS))[:, None], np.log2(cells).astype(int)
        encoded, total = masked.encoded, self._cell_count
        lengths = encoded.ends - encoded.starts
        features = np.empty((len(FEATURE_NAMES), len(counts)), np.float32)
        rows = [
            np.log(cells / total),
            np.log(self._group_values[indices] + is_new),
            np.log((self._tails[levels, buckets + 1] + added_counts) / total),
            np.log((self._tails[levels, buckets + 4] + added_counts) / total),
            np.log(self._entropies + 0.02)[:, None],
            *(
                np.log((np.minimum.reduceat(occurrences, encoded.starts) + added_counts) / total)
                for occurrences in self._count_symbols(masked)
            ),
            np.log(counts),
            np.log([min(total, 5000)]),
            np.log([self._value_count]),
            np.log(lengths),
            lengths == self._max_length,
            np.log(lengths / self._mean_length),
            encoded.code_points[encoded.starts] == ord("1"),
            encoded.code_points[encoded.starts] == ord("0"),
            np.add.reduceat(masked.classes == _CLASS_SYMBOLS, encoded.starts, 1, int) / lengths,
            self._class_fractions[:, None],
        ]
        start = 0
        for row in rows:
            end = start + (len(row) if row.ndim == 2 else 1)
            features[start:end], start = row, end
        return features.T

    def compute_log_fractions(self, masked: MaskedValues) -> np.ndarray:
        """Return the log fraction of the column in each value's groups: (level, value)."""
        fractions = (self._group_cells[self._find_groups(masked)] + 0.5) / self._cell_count
        return np.log(fractions)

    def _find_groups(self, masked: MaskedValues) -> np.ndarray:
        hashes = _hash_levels(masked)
        indices = np.searchsorted(self._groups, hashes)
        return np.where(self._groups.take(indices, mode="clip") == hashes, indices, -1)

    def _count_symbols(self, masked: MaskedValues) -> list[np.ndarray]:
        symbols = (masked.classes, masked.encoded.code_points)
        return [
            counts[compute_slots(code_points, _SYMBOL_BITS)]
            for counts, code_points in zip(self._symbol_counts, symbols, strict=True)
        ]
