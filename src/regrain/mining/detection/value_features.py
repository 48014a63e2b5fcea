"""Collects the named features of a column's distinct values."""

from dataclasses import dataclass

import numpy as np

from regrain.mining.detection import (
    character_model,
    misplaced_values,
    misspellings,
    neighbours,
    numeric_outliers,
    rare_masks,
)
from regrain.mining.detection.encoding import MaskedValues
from regrain.mining.detection.misspellings import Vocabulary, WordCorrection, WordModel
from regrain.valuetypes.base import ValueType

_TYPE_FLAGS = ("is_open", "is_numeric", "is_temporal", "is_person_name")
FORMAT_FEATURE_NAMES = (
    *rare_masks.FEATURE_NAMES,
    *neighbours.FEATURE_NAMES,
    *(f"type.{name}" for name in (*_TYPE_FLAGS, "is_violation", "violation_fraction")),
)
"""The cheap features, which suffice to decide which values a format should describe."""
FEATURE_NAMES = (
    *FORMAT_FEATURE_NAMES,
    *character_model.FEATURE_NAMES,
    *misspellings.FEATURE_NAMES,
    *numeric_outliers.FEATURE_NAMES,
    *misplaced_values.FEATURE_NAMES,
)


@dataclass(frozen=True)
class ColumnValues:
    """The distinct values that a detector is fitted to, most frequent first."""

    values: list[str]
    counts: np.ndarray
    cell_counts: np.ndarray  # exceeds `counts` where a sampled value stands for others too
    value_type: ValueType
    violations: frozenset[str]  # the values that `value_type` rejects


@dataclass(frozen=True)
class ValueBatch:
    """Values with their `FEATURE_NAMES`, and the corrections that were found on the way."""

    values: list[str]
    counts: np.ndarray
    features: np.ndarray
    matches: np.ndarray  # see `NeighbourIndex.find_matches`
    word_corrections: dict[int, list[WordCorrection]]


class FeatureExtractor:
    """The statistics of `column`. They are large, and are discarded once it has been screened."""

    def __init__(self, column: ColumnValues, vocabulary: Vocabulary | None = None) -> None:
        """Without the `vocabulary` of its table, a column gets only `FORMAT_FEATURE_NAMES`."""
        self.column, self._vocabulary = column, vocabulary
        self._masked = MaskedValues.from_values(column.values)
        self.masks = rare_masks.MaskStatistics(self._masked, column.cell_counts)
        self.neighbours = neighbours.NeighbourIndex(column.values, column.counts, self._masked)
        if vocabulary:
            self.counts = dict(zip(column.values, column.counts.tolist(), strict=True))
            self.character_weights = 1 + np.log(column.counts)
            self.characters = character_model.CharacterModel(self._masked, self.character_weights)
            repeated_values = column.values[: (column.counts > 1).sum()]
            self.words = WordModel(column.values, repeated_values, vocabulary)
            self.misplacement = misplaced_values.MisplacementModel(
                self.counts, self.words.distinct_counts, vocabulary
            )
            self._range = numeric_outliers.NumericRange(column.values, column.value_type)

    def compute_batch(self, new_counts: dict[str, int] | None = None) -> ValueBatch:
        """Return the features of the column's values, or of the values of `new_counts`."""
        column, value_type = self.column, self.column.value_type
        values, counts, masked = column.values, column.counts, self._masked
        violations = column.violations
        if new_counts is not None:
            values, counts = list(new_counts), np.array(list(new_counts.values()))
            masked = MaskedValues.from_values(values)
            violations = frozenset(value_type.find_violations(values))
        matches = self.neighbours.find_matches(values, masked)
        type_features = np.zeros((len(values), len(_TYPE_FLAGS) + 2), np.float32)
        type_features[:, :-2] = [getattr(value_type, flag) for flag in _TYPE_FLAGS]
        if violations:
            type_features[:, -2] = list(map(violations.__contains__, values))
        type_features[:, -1] = (len(column.violations) / len(column.values)) ** 0.5
        blocks = [
            self.masks.compute_features(masked, counts, (column.cell_counts / column.counts).max()),
            self.neighbours.compute_features(matches, counts, masked),
            type_features,
        ]
        corrections = self.words.find_value_corrections(values) if self._vocabulary else {}
        if self._vocabulary:
            blocks += [
                self.characters.compute_features(masked),
                self.words.compute_features(corrections, len(values)),
                self._range.compute_features(values),
                self.misplacement.compute_features(values, counts, new_counts is not None),
            ]
        return ValueBatch(values, counts, np.hstack(blocks, dtype=np.float32), matches, corrections)
