"""Features for the more frequent values that a value resembles."""

import numpy as np
from rapidfuzz.distance import OSA, Postfix, Prefix
from rapidfuzz.process import cdist

from regrain.mining.detection.deletion_index import DeletionIndex
from regrain.mining.detection.encoding import EncodedValues, MaskedValues, hash_pairs
from regrain.valuetypes.cluster_keys import compute_spelling_keys

FEATURE_NAMES = tuple(
    f"{group}.{name}"
    for group in ("neighbours", "variants")
    for name in ("exists", "count_ratio", "same_mask", "same_length", "column_fraction")
)
_MAX_COMPARED_VALUES = 300  # the most frequent ones, which a suspect is compared with in full
_MAX_COMPARED_LENGTH = 300
_MIN_SIMILARITY = 0.65
_MIN_AFFIX_LENGTH = 3


def _hash_masks(masked: MaskedValues) -> np.ndarray:
    encoded = masked.encoded
    return np.add.reduceat(hash_pairs(masked.classes, encoded.offsets), encoded.starts)


class NeighbourIndex:
    """Finds similar entries of `values`, which are sorted by their descending `counts`."""

    def __init__(self, values: list[str], counts: np.ndarray, masked: MaskedValues) -> None:
        self._values, self._counts, self._masked = values, counts, masked
        self._repeated_count = int((counts > 1).sum())
        self._index = DeletionIndex(values[: self._repeated_count])
        self._mask_hashes = _hash_masks(masked)
        self._lengths = masked.encoded.ends - masked.encoded.starts
        keys = compute_spelling_keys(values)
        self._first_by_key = dict(zip(keys[::-1], range(len(keys) - 1, -1, -1), strict=True))
        variants = np.fromiter(map(self._first_by_key.__getitem__, keys), int, len(keys))
        is_later = variants != np.arange(len(values))
        # The first spelling is compared with the second, so that either wins if counts are equal.
        later = np.flatnonzero(is_later)[::-1]
        own_variants = np.where(is_later, variants, -1)
        own_variants[variants[later]] = later
        neighbours = self._find_neighbours(masked.encoded)
        self._own_matches = np.stack([neighbours, own_variants])
        self._own_matches[self._own_matches == np.arange(len(values))] = -1
        self._own_matches[counts[self._own_matches] < counts] = -1
        self._column_fractions = np.log(((self._own_matches >= 0).sum(axis=1) + 0.5) / len(values))

    def find_matches(self, values: list[str], masked: MaskedValues) -> np.ndarray:
        """Return each value's most frequent neighbour and variant spelling, or -1: (2, value)."""
        if masked is self._masked:
            return self._own_matches
        variants = [self._first_by_key.get(key, -1) for key in compute_spelling_keys(values)]
        return np.stack([self._find_neighbours(masked.encoded), variants])

    def compute_features(
        self, matches: np.ndarray, counts: np.ndarray, masked: MaskedValues
    ) -> np.ndarray:
        """Return `FEATURE_NAMES` for the values of `masked`, given their `find_matches`."""
        exists, encoded = matches >= 0, masked.encoded
        mask_hashes = self._mask_hashes if masked is self._masked else _hash_masks(masked)
        features = np.empty((2, len(FEATURE_NAMES) // 2, len(counts)), np.float32)
        features[:, 0] = exists
        features[:, 1] = exists * np.log(self._counts[matches] / counts)
        features[:, 2] = exists & (self._mask_hashes[matches] == mask_hashes)
        features[:, 3] = exists & (self._lengths[matches] == encoded.ends - encoded.starts)
        features[:, 4] = self._column_fractions[:, None]
        return features.reshape(len(FEATURE_NAMES), -1).T

    def find_similar_values(self, values: list[str], counts: np.ndarray) -> list[list[str]]:
        """Return for each value the more frequent ones that are similar, or an affix of it."""
        compared = self._values[: min(self._repeated_count, _MAX_COMPARED_VALUES)]
        similar: list[list[str]] = [[] for _ in values]
        if not compared:
            return similar
        queries, choices = ([v[:_MAX_COMPARED_LENGTH] for v in x] for x in (values, compared))
        log_counts = np.log(self._counts[: len(compared)])
        is_more_frequent = self._counts[: len(compared)] > counts[:, None]
        query_lengths, lengths = (np.array(list(map(len, x))) for x in (queries, choices))
        distances = cdist(queries, choices, scorer=OSA.distance)
        is_close = distances <= np.maximum(1, (1 - _MIN_SIMILARITY) * lengths + 0.3)
        shared = np.maximum(
            *(cdist(queries, choices, scorer=s.similarity) for s in (Prefix, Postfix))
        )
        is_affix = shared == np.maximum(
            np.minimum(lengths, query_lengths[:, None]), _MIN_AFFIX_LENGTH
        )
        for is_match, scores, limit in (
            (is_close, log_counts - 3.0 * distances, 3),
            (is_affix, log_counts + shared, 1),
        ):
            scores = np.where(is_match & is_more_frequent, scores, -np.inf)
            best = np.argsort(-scores, axis=1, kind="stable")[:, :limit]
            rows, ranks = np.nonzero(np.take_along_axis(scores, best, axis=1) > -np.inf)
            for row, index in zip(rows.tolist(), best[rows, ranks].tolist(), strict=True):
                similar[row].append(compared[index])
        return similar

    def _find_neighbours(self, encoded: EncodedValues) -> np.ndarray:
        neighbours = np.full(len(encoded.starts), len(self._values))
        np.minimum.at(neighbours, *self._index.find_neighbours(encoded))
        return np.where(neighbours < len(self._values), neighbours, -1)
