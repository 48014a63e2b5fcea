"""Open-addressing hash tables over arrays of uniformly distributed 64-bit keys."""

import numpy as np

from regrain.extraction.features.tokenizer import Array
from regrain.jit import compile_kernel, is_compilation_due, select_kernel

_MIN_HASHED_KEYS = 8_000  # for fewer, sorting and bisection cost less than loading a kernel


def factorize_keys(keys: Array) -> tuple[Array, Array]:
    """Assign IDs to `keys` by first appearance. Return each key's ID and each ID's first index."""
    if len(keys) < _MIN_HASHED_KEYS:
        return _factorize_by_sorting(keys)
    buckets = _allocate_buckets(len(keys))
    ids, first_indices = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = select_kernel(_assign_ids, 4 * len(keys))(keys, buckets, ids, first_indices)
    return ids, first_indices[:count]


def _factorize_by_sorting(keys: Array) -> tuple[Array, Array]:
    order = np.argsort(keys)
    sorted_keys, is_new = keys[order], np.ones(len(keys), bool)
    is_new[1:] = sorted_keys[1:] != sorted_keys[:-1]
    first_indices = np.minimum.reduceat(order, np.flatnonzero(is_new))
    by_appearance, ids = np.sort(first_indices), np.empty(len(keys), np.int64)
    ids[by_appearance] = np.arange(len(by_appearance))
    ids[order] = ids[first_indices][is_new.cumsum() - 1]
    return ids, by_appearance


class KeyIndex:
    """Finds keys in a sorted array of distinct `keys`: by hashing, or bisection without Numba."""

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self._buckets: Array | None = None

    def find_keys(self, queries: Array) -> Array:
        """Return the 1-based index of each of `queries`, or 0 if it is absent."""
        if not len(self.keys):
            return np.zeros(len(queries), np.int64)
        if len(queries) < _MIN_HASHED_KEYS // 4 or not is_compilation_due(_find_keys):
            indices = np.minimum(np.searchsorted(self.keys, queries), len(self.keys) - 1)
            return np.where(self.keys[indices] == queries, indices + 1, 0)
        if self._buckets is None:
            self._buckets = _build_buckets(self.keys)
        indices = np.empty(len(queries), np.int64)
        compile_kernel(_find_keys)(queries, self.keys, self._buckets, indices)
        return indices


def _build_buckets(keys: Array) -> Array:
    buckets, unused = _allocate_buckets(2 * len(keys)), np.empty(len(keys), np.int64)
    compile_kernel(_assign_ids)(keys, buckets, unused, unused)
    return buckets


def _allocate_buckets(count: int) -> Array:
    return np.full(2 << count.bit_length(), -1, np.int32)


def _find_bucket(key: int, keys: Array, buckets: Array) -> int:
    mask = len(buckets) - 1
    bucket = (key >> 32) & mask
    while buckets[bucket] >= 0 and keys[buckets[bucket]] != key:
        bucket = (bucket + 1) & mask
    return bucket


def _assign_ids(keys: Array, buckets: Array, ids: Array, first_indices: Array) -> int:
    count = 0
    for index in range(len(keys)):
        bucket = _find_bucket(keys[index], keys, buckets)
        if buckets[bucket] < 0:
            buckets[bucket] = index
            ids[index] = count
            first_indices[count] = index
            count += 1
        else:
            ids[index] = ids[buckets[bucket]]
    return count


def _find_keys(queries: Array, keys: Array, buckets: Array, indices: Array) -> None:
    for index in range(len(queries)):
        indices[index] = buckets[_find_bucket(queries[index], keys, buckets)] + 1
