"""Strings as flat arrays, so that NumPy processes all values of a column in one call."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from regrain.valuetypes.masks import compute_mask, join_values

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ONE, _SHIFT = np.uint64(1), np.uint64(31)


def hash_pairs(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each pair of entries of the unsigned arrays `left` and `right`."""
    hashes: np.ndarray = left * _MULTIPLIER + right
    hashes += _ONE
    hashes *= _MULTIPLIER
    hashes ^= hashes >> _SHIFT
    return hashes


def compute_slots(hashes: np.ndarray, bit_count: int) -> np.ndarray:
    """Map `hashes` to slots of a table of `2 ** bit_count` entries (Fibonacci hashing)."""
    slots = hashes * _MULTIPLIER
    slots >>= np.uint64(64 - bit_count)
    return slots.view(np.int64)


def sum_prefixes(terms: np.ndarray, segment_starts: np.ndarray) -> np.ndarray:
    """Return at each index the sum of `terms` from its entry of `segment_starts` up to it."""
    sums = terms.cumsum()
    prefix_sums: np.ndarray = sums - (sums - terms).take(segment_starts)
    return prefix_sums


def to_code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)


@dataclass(frozen=True)
class EncodedValues:
    """Concatenated values, each followed by the code point 0."""

    text: str
    code_points: np.ndarray
    starts: np.ndarray  # per value: the index of its first character
    ends: np.ndarray  # per value: the index of its terminator
    owners: np.ndarray  # per character: the index of its value
    offsets: np.ndarray  # per character: its offset in its value

    @classmethod
    def from_values(cls, values: list[str]) -> Self:
        text = join_values(values)
        code_points = to_code_points(text)
        ends = (code_points == 0).nonzero()[0]
        sizes = ends + 1
        sizes[1:] -= ends[:-1] + 1
        starts = ends - sizes + 1
        owners = np.arange(len(values)).repeat(sizes)
        offsets = (np.arange(len(text)) - starts.repeat(sizes)).view(np.uint64)
        return cls(text, code_points, starts, ends, owners, offsets)


@dataclass(frozen=True)
class Runs:
    """The maximal runs of one character class. Each array has one entry per character."""

    starts: np.ndarray  # the index at which the character's run starts
    lengths: np.ndarray  # of the run up to the character
    templates: np.ndarray  # a hash of the classes of the value's runs up to the character

    @classmethod
    def from_classes(cls, encoded: EncodedValues, classes: np.ndarray) -> Self:
        is_start = np.ones(len(classes), bool)
        is_start[1:] = classes[1:] != classes[:-1]
        indices = np.arange(len(classes))
        starts = np.maximum.accumulate(indices * is_start)
        value_starts = encoded.starts[encoded.owners]
        ordinals = sum_prefixes(is_start.astype(np.uint64), value_starts)
        templates = sum_prefixes(hash_pairs(classes, ordinals) * is_start, value_starts)
        return cls(starts, (indices - starts + 1).view(np.uint64), templates)


@dataclass(frozen=True)
class MaskedValues:
    """Encoded values with the class of each character."""

    encoded: EncodedValues
    classes: np.ndarray  # the code points of the masks
    runs: Runs
    coarse_runs: Runs  # with ASCII letters and digits as one class

    @classmethod
    def from_values(cls, values: list[str]) -> Self:
        encoded = EncodedValues.from_values(values)
        classes = to_code_points(compute_mask(encoded.text))
        coarse_classes = np.where(classes | np.uint64(32) == ord("a"), ord("9"), classes)
        runs, coarse_runs = (Runs.from_classes(encoded, x) for x in (classes, coarse_classes))
        return cls(encoded, classes, runs, coarse_runs)
