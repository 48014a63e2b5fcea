"""Unsupervised discovery of approximate functional dependencies, such as postcode → city.

Agreement is the probability that two rows with equal determinant values have equal dependent
values. It is estimated for all column pairs from a few hundred row pairs. Each column keeps only
its best determinant, because using all of them multiplies the false positives.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy import ndarray
from rapidfuzz.distance import Levenshtein

_MAX_SAMPLED_PAIRS = 400
_MIN_STRONG_AGREEMENT, _MIN_STRONG_KAPPA = 0.9, 0.8
_MIN_WEAK_AGREEMENT, _MIN_WEAK_LIFT = 0.25, 10
_SIMILARITY_TEST_THRESHOLD = 0.7  # lower agreement must also pass `_are_violations_similar`
_MIN_REFINEMENT_AGREEMENT = 0.95  # reverse agreement at which a column subdivides its determinant
_MIN_GROUP_SIZE, _MAX_GROUP_COUNT = 5, 30  # for groups of exceptions
_MAX_EXACT_VIOLATION_RATE, _MIN_EXACT_VALUE_COUNT = 0.02, 8
_MAX_KEYS_PER_VALUE = 2
_MIN_DECISIVE_RATIO = 10  # rows of a majority per exception
_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64((1 << _ROW_BITS) - 1)

type _ColumnPair = list[pl.Series]  # determinant, dependent


@dataclass(frozen=True)
class Majority:
    """The most frequent dependent value among the rows with one determinant value."""

    value: str
    row_count: int
    group_size: int


@dataclass(frozen=True)
class Dependency:
    determinant: str
    is_strong: bool
    majorities: Mapping[str, Majority]  # keyed by determinant value
    exceptions: frozenset[tuple[str, str]]  # violating value pairs that a third column explains
    violations: Mapping[tuple[str, str], int]  # the row count of each other violating value pair
    is_key_side: bool = False  # the column also determines its determinant, which follows it

    @property
    def description(self) -> str:
        """One line about the column, which stands for violations that are no findings."""
        if self.is_strong and self._is_exact:
            return f"determined by {self.determinant}"
        majorities = self.majorities.values()
        agreement = sum(m.row_count for m in majorities) / max(
            1, sum(m.group_size for m in majorities)
        )
        return f"mostly determined by {self.determinant} ({agreement:.0%} of the rows agree)"

    def is_decisive(self, key: str) -> bool:
        """Return whether the majority of `key` alone makes another value a probable error."""
        majority = self.majorities[key]
        exception_count = majority.group_size - majority.row_count
        return self._is_exact and majority.row_count >= _MIN_DECISIVE_RATIO * max(
            exception_count, 1
        )

    @cached_property
    def _is_exact(self) -> bool:
        """Whether this looks like a lookup table: many entries, and hardly an exception.

        A flag or a status that mostly follows another column has valid exceptions.
        """
        majorities = self.majorities.values()
        row_count = sum(majority.group_size for majority in majorities)
        value_count = len({majority.value for majority in majorities})
        return sum(
            self.violations.values()
        ) <= _MAX_EXACT_VIOLATION_RATE * row_count and value_count >= max(
            _MIN_EXACT_VALUE_COUNT, len(majorities) / _MAX_KEYS_PER_VALUE
        )

    def find_hints(
        self, pair_counts: Mapping[tuple[str, str], int], value_counts: Mapping[str, int]
    ) -> dict[str, tuple[str, int]]:
        """Return the majority, with its rows, that contradicts every cell of a value.

        `pair_counts` counts cells by determinant value and value, and `value_counts` by value.
        """
        contradicted: Counter[tuple[str, str]] = Counter()
        support: Counter[tuple[str, str]] = Counter()
        for (key, value), count in pair_counts.items() if self.is_strong else ():
            if (majority := self.majorities.get(key)) and majority.value != value:
                contradicted[value, majority.value] += count
                support[value, majority.value] += majority.row_count
        return {
            value: (expected, support[value, expected])
            for (value, expected), count in contradicted.items()
            if count >= value_counts.get(value, 0)
        }


class _Candidate(NamedTuple):
    determinant: int
    agreement: float
    is_strong: bool


def find_dependencies(
    sample: pl.DataFrame, null_values: Mapping[str, Collection[str]], targets: Collection[str]
) -> dict[str, Dependency]:
    """Return the best dependency in `sample` of each column in `targets` that has one.

    `null_values` maps every candidate column to its missing-value placeholders.
    """
    names = list(null_values)
    if len(names) < 2:
        return {}
    hashes = _hash_cells(sample, null_values)
    dependencies = {}
    candidates = _select_determinants(hashes)
    for dependent, (determinant, agreement, is_strong) in candidates.items():
        if names[dependent] not in targets:
            continue
        edge = determinant, dependent
        pair = [sample[names[index]].alias("") for index in edge]
        keys, values = hashes[:, determinant], hashes[:, dependent]
        majorities, violations = _find_majorities(keys, values, pair, is_strong)
        needs_similarity = agreement < _SIMILARITY_TEST_THRESHOLD
        if needs_similarity and not _are_violations_similar(pair, majorities, violations):
            continue
        rows = _find_exceptions(hashes, violations, list(edge)) if is_strong else violations[:0]
        exceptions = frozenset(_gather_pairs(pair, rows))
        unexplained = np.delete(violations, np.searchsorted(violations, rows))
        counts = Counter(_gather_pairs(pair, unexplained if is_strong else rows))
        is_mutual = determinant in candidates and candidates[determinant].determinant == dependent
        is_key_side = is_mutual and dependent < determinant
        dependencies[names[dependent]] = Dependency(
            names[determinant], is_strong, majorities, exceptions, counts, is_key_side
        )
    return dependencies


def _hash_cells(sample: pl.DataFrame, null_values: Mapping[str, Collection[str]]) -> ndarray:
    """Return a [row, column] array of cell hashes, with 0 for missing cells."""
    # One call hashes all columns, because each call to polars has a fixed cost.
    cells = pl.concat([sample[name].alias("") for name in null_values]).fill_null("").hash(0)
    full_hashes = cells.to_numpy().reshape(len(null_values), sample.height)
    texts = list({"", *chain.from_iterable(null_values.values())})
    placeholder_hashes = dict(zip(texts, pl.Series(texts).hash(0).to_numpy(), strict=True))
    hashes: ndarray = full_hashes >> _ROW_BITS | np.uint64(1)
    for index, placeholders in enumerate(null_values.values()):
        null_hashes = [placeholder_hashes[text] for text in {"", *placeholders}]
        hashes[index, np.isin(full_hashes[index], null_hashes)] = 0
    return hashes.T


def _select_determinants(hashes: ndarray) -> dict[int, _Candidate]:
    """Map each column index to its best determinant, in memory that is linear in the width."""
    row_pairs, coverage, baseline = _sample_row_pairs(hashes)
    short_hashes, best_scores, best = hashes.astype(np.uint32, "C"), np.zeros(len(baseline)), {}
    min_log_likelihood_ratio = 8 + 2 * math.log(len(baseline))
    for determinant, rows in row_pairs.items():
        agreement, pair_counts = _estimate_agreement(short_hashes[rows])
        with np.errstate(divide="ignore", invalid="ignore"):
            kappa = (agreement - baseline) / (1 - baseline)  # Cohen's kappa
            log_likelihood_ratio = pair_counts * _compute_kl_divergence(agreement, baseline)
        strong = (agreement >= _MIN_STRONG_AGREEMENT) & (kappa >= _MIN_STRONG_KAPPA)
        weak = (agreement >= _MIN_WEAK_AGREEMENT) & (agreement >= _MIN_WEAK_LIFT * baseline)
        significant = log_likelihood_ratio > min_log_likelihood_ratio
        scores = np.where((strong | weak) & significant, agreement * coverage[determinant], 0)
        scores[determinant] = 0
        if coverage[determinant] > 0.5:  # then a strong determinant outranks every weak one
            scores = np.where(strong & (scores > 0), 1 + scores * agreement**7, scores)
        for index in np.flatnonzero(scores > best_scores).tolist():
            # A refinement is no dependency: a city has several valid postcodes.
            reverse_rows = row_pairs.get(index, rows[:, :0])
            reverse, _ = _estimate_agreement(short_hashes[reverse_rows, determinant])
            if reverse < _MIN_REFINEMENT_AGREEMENT or agreement[index] + 0.05 >= reverse:
                best_scores[index] = scores[index]
                best[index] = _Candidate(determinant, agreement[index], bool(strong[index]))
    return dict(sorted(best.items()))


def _sample_row_pairs(hashes: ndarray) -> tuple[dict[int, ndarray], ndarray, ndarray]:
    """Return by column a [2, pair] array of rows with equal values, its coverage and baseline."""
    row_count, column_count = hashes.shape
    row_pairs, coverage, baseline = {}, np.zeros(column_count), np.ones(column_count)
    permutation = np.random.default_rng(0).permutation(row_count)  # adjacent rows are correlated
    row_indices = np.arange(row_count, dtype=np.uint64)
    for column in range(column_count):
        packed = np.sort(hashes[:, column].take(permutation) << _ROW_BITS | row_indices)
        packed = packed[packed >> _ROW_BITS > 0]
        order = permutation[packed & _ROW_MASK]
        equals_next = packed[1:] >> _ROW_BITS == packed[:-1] >> _ROW_BITS
        if not equals_next.any():
            continue
        group_sizes = np.diff(np.flatnonzero(np.concatenate(([True], ~equals_next, [True]))))
        baseline[column] = (group_sizes @ (group_sizes - 1)) / (len(packed) * (len(packed) - 1))
        coverage[column] = group_sizes[group_sizes > 2].sum() / row_count
        indices = np.flatnonzero(equals_next)
        indices = indices[:: 1 + len(indices) // _MAX_SAMPLED_PAIRS]
        row_pairs[column] = order[np.stack((indices, indices + 1))]
    return row_pairs, coverage, baseline


def _estimate_agreement(pair_hashes: ndarray) -> tuple[ndarray, ndarray]:
    """Return the agreement and the pair count of a [2, pair] or [2, pair, column] array."""
    left, right = pair_hashes
    both_present = np.minimum(left, right) > 0
    pair_counts = both_present.sum(axis=0)
    match_counts = ((left == right) & both_present).sum(axis=0)
    return (match_counts / np.maximum(pair_counts, 1)).astype(np.float32), pair_counts


def _compute_kl_divergence(p: ndarray, q: ndarray) -> ndarray:
    """Return the Kullback-Leibler divergence of Bernoulli(`p`) from Bernoulli(`q`), in nats."""
    p = np.clip(p, 1e-6, 1 - 1e-6)
    return np.asarray(p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)))


def _find_majorities(
    keys: ndarray, values: ndarray, pair: _ColumnPair, is_strong: bool
) -> tuple[dict[str, Majority], ndarray]:
    """Return the majority of each key with a clear mode, and the indices of violating rows."""
    rows = np.flatnonzero(np.minimum(keys, values))
    # Two sorts with the row index in the low bits equal `np.lexsort`, and are much faster.
    for hashes in (values, keys):
        packed = hashes[rows] << _ROW_BITS | np.arange(len(rows), dtype=np.uint64)
        rows = rows[np.sort(packed) & _ROW_MASK]
    is_new_key = np.diff(keys[rows], prepend=np.uint64(0)) != 0
    starts = np.flatnonzero(is_new_key | (np.diff(values[rows], prepend=np.uint64(0)) != 0))
    counts, group_ids = np.diff(starts, append=len(rows)), np.cumsum(is_new_key) - 1
    ranking, first_runs = np.lexsort((-counts, group_ids[starts])), is_new_key[starts].nonzero()[0]
    group_sizes, top_counts = np.bincount(group_ids), counts[ranking[first_runs]]
    second_runs = ranking[np.minimum(first_runs + 1, len(counts) - 1)]
    second_counts = np.where(group_sizes > top_counts, counts[second_runs], 0)
    min_counts = np.maximum(2, 2 * second_counts) if is_strong else np.maximum(3, second_counts + 1)
    is_clear, mode_rows = top_counts >= min_counts, rows[starts[ranking[first_runs]]]
    modes = _gather_pairs(pair, mode_rows[is_clear])
    entries = zip(modes, top_counts[is_clear].tolist(), group_sizes[is_clear].tolist(), strict=True)
    majorities = {key: Majority(value, count, size) for (key, value), count, size in entries}
    is_violation = is_clear[group_ids] & (values[rows] != values[mode_rows][group_ids])
    return majorities, np.sort(rows[is_violation])


def _gather_pairs(pair: _ColumnPair, rows: ndarray) -> list[tuple[str, str]]:
    if not len(rows):
        return []
    return list(zip(pair[0].gather(rows).to_list(), pair[1].gather(rows).to_list(), strict=True))


def _find_exceptions(hashes: ndarray, violations: ndarray, pair_columns: list[int]) -> ndarray:
    """Return the `violations` that share a third column's value, most of whose rows violate.

    Such rows are a subpopulation with its own mapping, whereas errors are scattered.
    """
    is_exception, window = np.zeros(len(violations), bool), _MIN_GROUP_SIZE
    if len(violations) < window:
        return violations[is_exception]
    violation_hashes = hashes[violations]
    ordered = np.sort(violation_hashes[:: 1 + len(violations) // 200], axis=0)
    is_run_start = (ordered[window - 1 :] == ordered[: 1 - window]) & (ordered[: 1 - window] > 0)
    is_run_start[:, pair_columns] = False
    is_run_start[1:] &= ordered[1 : 1 - window] != ordered[:-window]
    rows, columns = np.nonzero(is_run_start)
    candidates = ordered[rows, columns]
    in_group = violation_hashes[:, columns] == candidates
    frequencies = (hashes[:: 1 + len(hashes) // 100, columns] == candidates).mean(axis=0)
    is_rare = frequencies * len(hashes) < 3 * in_group.sum(axis=0) + 0.02 * len(hashes)
    for index in np.flatnonzero(is_rare)[:_MAX_GROUP_COUNT].tolist():
        if in_group[:, index].sum() >= 0.7 * (hashes[:, columns[index]] == candidates[index]).sum():
            is_exception |= in_group[:, index]
    return violations[is_exception]


def _are_violations_similar(
    pair: _ColumnPair, majorities: Mapping[str, Majority], violations: ndarray
) -> bool:
    """Return whether violating values are closer to their own majority than to a random one.

    Conflicting reports of one fact are. A customer's other purchases are not, and are valid.
    """
    pairs = _gather_pairs(pair, violations[:: 1 + len(violations) // 500])
    values = [value[:100] for _, value in pairs]
    modes = [majorities[key].value[:100] for key, _ in pairs]
    shuffled = [modes[index] for index in np.random.default_rng(0).permutation(len(modes))]
    distance = sum(map(Levenshtein.distance, values, modes, strict=True))
    return distance < 0.8 * sum(map(Levenshtein.distance, values, shuffled, strict=True))
