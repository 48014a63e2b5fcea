"""A character language model of one column, with Witten-Bell smoothing over hashed contexts.

Three back-off chains predict each character: from the fields of the value so far, from the offset
in an alphanumeric code, and from the preceding characters. They are mixed with weights that are
fitted per class of the preceding character.
"""

from copy import copy
from typing import Self

import numpy as np

from regrain.mining.detection.encoding import MaskedValues, compute_slots, hash_pairs, sum_prefixes

FEATURE_NAMES = tuple(
    f"characters.{name}"
    for name in (
        *("min_log_probability", "second_log_probability", "min_chain_optimism"),
        *("log_probability", "mean_log_probability", "digit", "letter", "end", "start"),
        *("column_mean", "column_median_min", "column_decile_min", "rank"),
    )
)
_SHARED_CONTEXTS = (0, 1)
_CHAINS = ((2, 3, 4), (5,), (6, 7, 8, 9))
_PARENT_CONTEXTS = {1: 0, 2: 1, 3: 2, 4: 3, 5: 0, 6: 1, 7: 6, 8: 7, 9: 8}  # which each one refines
_CONTEXT_COUNT = 10
_SALTS = hash_pairs(np.arange(_CONTEXT_COUNT, dtype=np.uint64), np.zeros(1, np.uint64))[:, None]
_BASE_PROBABILITY = 0.01
_ESCAPE_PRIOR = 0.5
_MIN_LOG_PROBABILITY = -20.0
_MAX_TABLE_BITS = 21
_MAX_ALPHABET_SIZE = 70
_EM_ITERATIONS = 3
_CLASS_GROUPS = np.full(128, 2)  # 0 for a digit, 1 for a letter, 2 for any other class
_CLASS_GROUPS[ord("9")] = 0
_CLASS_GROUPS[[ord("A"), ord("a"), 127]] = 1


def compute_contexts(masked: MaskedValues) -> np.ndarray:
    """Return the hashed contexts of each character, with shape (context, character)."""
    encoded, runs, coarse_runs = masked.encoded, masked.runs, masked.coarse_runs
    code_points = encoded.code_points
    contexts = np.zeros((_CONTEXT_COUNT, len(code_points) + 1), np.uint64)
    after = contexts[:, 1:]  # the context that each character leaves for the next
    after[1] = masked.classes
    after[2] = runs.templates
    after[3] = hash_pairs(runs.templates, runs.lengths)
    after[4] = runs.templates + sum_prefixes(hash_pairs(code_points, runs.lengths), runs.starts)
    after[5] = hash_pairs(coarse_runs.templates, coarse_runs.lengths)
    after[6] = code_points
    after[7] = hash_pairs(contexts[6, :-1], code_points)
    contexts[7, encoded.starts] = 0
    after[8] = hash_pairs(contexts[7, :-1], code_points)
    contexts[8, encoded.starts] = 0
    after[9] = hash_pairs(contexts[8, :-1], code_points)
    contexts[:, encoded.starts] = 0
    return contexts[:, :-1] ^ _SALTS


def _get_groups(classes: np.ndarray) -> np.ndarray:
    return _CLASS_GROUPS.take(classes.view(np.int64), mode="clip")


def _index_slots(slots: np.ndarray, bit_count: int) -> np.ndarray:
    """Return a table from each of `slots` to an entry up to `slots.size`, and from others to 0.

    Most slots are empty, so arrays of counts by entry are much smaller than arrays by slot.
    """
    table = np.zeros(1 << bit_count, np.int32)
    table[slots.ravel()] = np.arange(1, slots.size + 1, dtype=np.int32)
    return table


class CharacterModel:
    """Counts of the characters of `masked`, in which each value has its entry of `weights`."""

    def __init__(self, masked: MaskedValues, weights: np.ndarray) -> None:
        self._masked = masked
        code_points = masked.encoded.code_points
        self._bit_count = min((3 * _CONTEXT_COUNT * len(code_points)).bit_length(), _MAX_TABLE_BITS)
        slots = self._compute_slots(compute_contexts(masked), code_points)
        self._slot_tables = [_index_slots(occupied, self._bit_count) for occupied in slots]
        self._entries = self._find_entries(slots)
        self._count_characters(weights)
        own_weights = weights[masked.encoded.owners].astype(np.float32)
        chains = self._predict_by_chain(self._entries, own_weights)
        groups = np.roll(_get_groups(masked.classes), 1)
        self._mixture = np.full((len(_CHAINS), 3), 1 / len(_CHAINS), np.float32)
        memberships = (groups[:, None] == np.arange(3)).astype(np.float32)
        for _ in range(_EM_ITERATIONS):
            responsibilities = chains * self._mixture.take(groups, axis=1)
            responsibilities /= responsibilities.sum(axis=0)
            totals = responsibilities @ memberships + 0.3
            self._mixture = totals**2 / (totals**2).sum(axis=0)
        self._held_out_chains = chains
        log_probabilities = self._mix(chains, groups)
        self._sorted_minima = np.sort(np.minimum.reduceat(log_probabilities, masked.encoded.starts))
        self._mean_log_probability = log_probabilities.mean()

    def reweight(self, weights: np.ndarray) -> Self:
        """Return a model of the same values with other `weights`. The weight 0 omits a value."""
        model = copy(self)
        model._count_characters(weights)
        return model

    def _count_characters(self, weights: np.ndarray) -> None:
        contexts, pairs = (entries.ravel() for entries in self._entries)
        character_weights = np.tile(weights[self._masked.encoded.owners], _CONTEXT_COUNT)
        size = len(pairs) + 1
        self._pair_counts = np.bincount(pairs, character_weights, size).astype(np.float32)
        fractions = character_weights / (self._pair_counts.take(pairs) + 1e-9)
        self._totals = np.bincount(contexts, character_weights, size).astype(np.float32)
        self._follower_counts = np.bincount(contexts, fractions, size).astype(np.float32)

    def compute_features(self, masked: MaskedValues) -> np.ndarray:
        """Return `FEATURE_NAMES` for each value. The model's own values are left out in turn."""
        encoded = masked.encoded
        chains = self._held_out_chains if masked is self._masked else self._predict_values(masked)
        groups = _get_groups(masked.classes)
        scores = self._mix(chains, np.roll(groups, 1))
        minima = np.minimum.reduceat(scores, encoded.starts)
        is_minimum = scores == minima[encoded.owners]
        worst = np.maximum.reduceat(np.arange(len(scores)) * is_minimum, encoded.starts)
        sums = np.add.reduceat(scores, encoded.starts)
        sizes = encoded.ends - encoded.starts + 1
        reference = self._sorted_minima
        columns = [
            minima,
            np.minimum.reduceat(scores * ~is_minimum, encoded.starts),
            np.maximum(np.log(np.minimum.reduceat(chains.max(axis=0), encoded.starts)), -20),
            np.arcsinh(sums - sizes * self._mean_log_probability),
            sums / sizes,
            groups[worst] == 0,
            groups[worst] == 1,
            worst == encoded.ends,
            worst == encoded.starts,
            self._mean_log_probability,
            reference[len(reference) // 2],
            reference[len(reference) // 10],
            np.log((np.searchsorted(reference, minima + 1) + 1) / (len(reference) + 1)),
        ]
        return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float32)

    def score_characters(self, masked: MaskedValues) -> np.ndarray:
        """Return the log probability of each character and terminator of `masked`."""
        return self._mix(self._predict_values(masked), np.roll(_get_groups(masked.classes), 1))

    def predict_characters(
        self, masked: MaskedValues, indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the column's alphabet, and its log probabilities at each of `indices`."""
        characters, counts = np.unique(self._masked.encoded.code_points, return_counts=True)
        alphabet = characters[1:][np.argsort(-counts[1:], kind="stable")[:_MAX_ALPHABET_SIZE]]
        slots = self._compute_slots(compute_contexts(masked)[:, indices, None], alphabet)
        groups = _get_groups(masked.classes[indices - 1])[:, None]
        return alphabet, self._mix(self._predict_by_chain(self._find_entries(slots)), groups)

    def _compute_slots(
        self, contexts: np.ndarray, code_points: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        pairs = contexts ^ hash_pairs(code_points, code_points)
        return compute_slots(contexts, self._bit_count), compute_slots(pairs, self._bit_count)

    def _predict_values(self, masked: MaskedValues) -> np.ndarray:
        slots = self._compute_slots(compute_contexts(masked), masked.encoded.code_points)
        return self._predict_by_chain(self._find_entries(slots))

    def _find_entries(self, slots: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
        tables = zip(self._slot_tables, slots, strict=True)
        return [table.take(indices).astype(np.intp) for table, indices in tables]

    def _predict_by_chain(
        self, entries: list[np.ndarray], held_out_weights: np.ndarray | None = None
    ) -> np.ndarray:
        contexts, pairs = entries
        pair_counts, totals = self._pair_counts.take(pairs), self._totals.take(contexts)
        escapes = self._follower_counts.take(contexts)
        # The minimum with the parent's count undoes hash collisions, as count-min does.
        for context, parent in _PARENT_CONTEXTS.items():
            np.minimum(pair_counts[context], pair_counts[parent], out=pair_counts[context])
        if held_out_weights is not None:
            for counts in (pair_counts, totals):
                counts -= held_out_weights
                np.maximum(counts, 0, out=counts)
            escapes -= pair_counts < 0.01
            np.maximum(escapes, 0, out=escapes)
        escapes += _ESCAPE_PRIOR
        np.minimum(pair_counts, totals, out=pair_counts)  # a hash collision can exceed the total
        totals += escapes

        def interpolate(levels: tuple[int, ...], probability: np.ndarray) -> np.ndarray:
            for level in levels:
                probability = (pair_counts[level] + escapes[level] * probability) / totals[level]
            return probability

        base = interpolate(_SHARED_CONTEXTS, np.full(1, _BASE_PROBABILITY, np.float32))
        return np.stack([interpolate(chain, base) for chain in _CHAINS]) + np.float32(1e-30)

    def _mix(self, chains: np.ndarray, groups: np.ndarray) -> np.ndarray:
        probabilities = (chains * self._mixture.take(groups, axis=1)).sum(axis=0)
        return np.maximum(np.log(probabilities), _MIN_LOG_PROBABILITY)
