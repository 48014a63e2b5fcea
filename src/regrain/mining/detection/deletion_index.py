"""Finds strings within one edit of a query by symmetric deletion, in linear time."""

import numpy as np

from regrain.mining.detection.encoding import EncodedValues, hash_pairs, sum_prefixes


def _hash_deletions(encoded: EncodedValues) -> np.ndarray:
    """Hash each value without each of its characters. The terminator stands for no deletion."""
    is_character = encoded.code_points != 0
    in_position = hash_pairs(encoded.code_points, encoded.offsets) * is_character
    shifted = hash_pairs(encoded.code_points, encoded.offsets - np.uint64(1)) * is_character
    prefixes = sum_prefixes(in_position, encoded.starts[encoded.owners]) - in_position
    shifted_sums = np.cumsum(shifted)
    hashes: np.ndarray = prefixes + shifted_sums[encoded.ends[encoded.owners]] - shifted_sums
    return hashes


class DeletionIndex:
    """An index of `entries`, most frequent first. Each deletion key keeps its first entry."""

    def __init__(self, entries: list[str]) -> None:
        encoded = EncodedValues.from_values(entries)
        # The low bits hold the entry, so that one plain sort orders by key and then by entry.
        self._entry_bits = np.uint64((1 << len(entries).bit_length()) - 1)
        keys = _hash_deletions(encoded) & ~self._entry_bits
        self._keys = np.sort(keys | encoded.owners.view(np.uint64))

    def find_neighbours(self, queries: EncodedValues) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of queries and of entries that share a deletion key, as pairs.

        A pair may repeat. A query that is an entry is its own neighbour.
        """
        if not len(self._keys):
            return np.zeros(0, int), np.zeros(0, int)
        keys = _hash_deletions(queries) & ~self._entry_bits
        entries = self._keys.take(np.searchsorted(self._keys, keys), mode="clip") ^ keys
        is_match = entries <= self._entry_bits
        return queries.owners[is_match], entries[is_match].view(np.int64)
