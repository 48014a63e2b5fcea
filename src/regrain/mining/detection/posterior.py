"""The calibrated decision: each value is valid, or an error with one of its candidate corrections.

A screening network scores every value. Those that it does not clear get candidate corrections, and
their scores estimate the column's and the table's error rates. The decision network then gives each
candidate its log odds against the value being valid.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, filterfalse, pairwise
from typing import NamedTuple

import numpy as np

from regrain.mining.detection import error_model, numeric_outliers, value_features
from regrain.mining.detection.error_model import ErrorModel
from regrain.mining.detection.error_types import Edit
from regrain.mining.detection.misspellings import Vocabulary
from regrain.mining.detection.network import Network, load_network
from regrain.mining.detection.value_features import ColumnValues, FeatureExtractor, ValueBatch
from regrain.mining.repair import candidates
from regrain.mining.repair.candidates import Candidate, CandidateGenerator, Hint

# The screening logit sums up the features that describe a column. Given them too, the decision
# network would recognise the columns that it was fitted on.
_COLUMN_FEATURE = re.compile(r"masks\..*\.(entropy|wide_tail)|.*\.column_(?!count)")
_DECISION_VALUE_FEATURES = tuple(filterfalse(_COLUMN_FEATURE.match, value_features.FEATURE_NAMES))
_DECISION_INDICES = list(map(value_features.FEATURE_NAMES.index, _DECISION_VALUE_FEATURES))
NETWORK_FEATURES = frozendict(
    format=value_features.FORMAT_FEATURE_NAMES,
    screening=value_features.FEATURE_NAMES,
    decision=(
        *_DECISION_VALUE_FEATURES,
        "screening.logit",
        *candidates.FEATURE_NAMES,
        *error_model.FEATURE_NAMES,
    ),
    # Real errors are not distributed over these kinds of correction as planted ones are.
    calibration=(
        *("candidate.exists", "candidate.occurs", "word_change.exists", "edit.keeps_spelling"),
        *("edit.letter_case", "edit.added_text", "edit.written_digit", "edit.intended_digit"),
    ),
)
CALIBRATION_INDICES = list(map(NETWORK_FEATURES["decision"].index, NETWORK_FEATURES["calibration"]))
_MIN_SCREENED_LOGIT = -4.0
_MIN_EXCLUDED_LOGIT = -2.0  # from which a value is left out of the model that corrects others
_VALUE_TAIL_INDEX = value_features.FEATURE_NAMES.index("masks.value.wide_tail")
_MAX_RARE_LOG_TAIL = -4.5
_RANGE_INDICES = list(map(value_features.FEATURE_NAMES.index, numeric_outliers.FEATURE_NAMES))
_ISOLATED_LOGIT = 2.0  # real tables have too few isolated numbers to fit this
_BATCH_SIZE = 500  # suspects; bounds the memory of their candidates


class Correction(NamedTuple):
    corrected: str
    edit: Edit
    probability: float  # given that the value is an error


class Posterior(NamedTuple):
    probability: float  # that the value is an error
    corrections: list[Correction]  # most probable first
    features: np.ndarray  # the value's `value_features.FEATURE_NAMES`

    @property
    def is_explained(self) -> bool:
        """Whether one correction is much more probable than all others."""
        return bool(self.corrections) and self.corrections[0].probability > 0.8


def get_network(name: str) -> Network:
    return load_network(name, NETWORK_FEATURES[name])


def compute_sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


@dataclass(frozen=True)
class Evidence:
    """The suspects of a column, with all features that do not depend on other columns."""

    values: list[str]
    features: np.ndarray
    logits: np.ndarray  # of the screening network
    candidates: list[Candidate]
    candidate_features: np.ndarray

    @cached_property
    def weights(self) -> list[float]:
        """How clear an error each suspect is."""
        return (compute_sigmoid(self.logits) ** 3).tolist()

    @cached_property
    def bounds(self) -> list[int]:
        """The index at which each suspect's candidates start, and then their count."""
        starts = [index for index, c in enumerate(self.candidates) if c.edit is None]
        return [*starts, len(self.candidates)]

    @cached_property
    def best_edits(self) -> list[Edit | None]:
        return [
            self.candidates[min(start + 1, end - 1)].edit for start, end in pairwise(self.bounds)
        ]

    def compute_decision_features(self, column: ErrorModel, table: ErrorModel) -> np.ndarray:
        """Return the decision network's input for each candidate, under the two priors."""
        priors = [
            column.compute_features(table, c.edit, self.best_edits[c.owner], self.weights[c.owner])
            for c in self.candidates
        ]
        owners = [candidate.owner for candidate in self.candidates]
        return np.hstack(
            [
                self.features[:, _DECISION_INDICES][owners],
                self.logits[owners, None],
                self.candidate_features,
                priors,
            ],
            dtype=np.float32,
        )

    def compute_posteriors(self, column: ErrorModel, table: ErrorModel) -> dict[str, Posterior]:
        """Return the posterior of each suspect."""
        features, starts = self.compute_decision_features(column, table), self.bounds[:-1]
        logits = get_network("decision").compute_logits(features)
        fractions = np.exp(
            logits - np.repeat(np.logaddexp.reduceat(logits, starts), np.diff(self.bounds))
        ).tolist()
        logits += get_network("calibration").compute_logits(features[:, CALIBRATION_INDICES])
        logits += [
            table.compute_systematic_logit(self.values[c.owner], c.edit) for c in self.candidates
        ]
        totals = np.logaddexp.reduceat(logits, starts)
        is_isolated = list(map(numeric_outliers.is_isolated, self.features[:, _RANGE_INDICES]))
        totals = np.where(is_isolated, np.maximum(totals, _ISOLATED_LOGIT), totals)
        corrections: list[list[Correction]] = [[] for _ in self.values]
        for (owner, corrected, edit, _), fraction in zip(self.candidates, fractions, strict=True):
            if corrected and edit:
                corrections[owner].append(Correction(corrected, edit, fraction))
        return {
            value: Posterior(probability, sorted(options, key=lambda c: -c.probability), features)
            for value, probability, options, features in zip(
                self.values,
                compute_sigmoid(totals).tolist(),
                corrections,
                self.features,
                strict=True,
            )
        }


class Screener:
    """Gathers the evidence on the values of `column`, and on values that it was not fitted to."""

    def __init__(
        self,
        column: ColumnValues,
        vocabulary: Vocabulary,
        known_errors: Collection[str] = (),
        network: Network | None = None,
    ) -> None:
        """`known_errors` are suspects in any case. `network` replaces the screening network."""
        self._network = network or get_network("screening")
        self._extractor, self._known_errors = FeatureExtractor(column, vocabulary), known_errors
        self.batch = self._extractor.compute_batch()
        self.logits = self._network.compute_logits(self.batch.features)

    def screen_values(self, hints: Mapping[str, Hint]) -> list[Evidence]:
        """Return the evidence on the column's suspects, which include the values of `hints`."""
        return self._gather_evidence(self.batch, self.logits, self._known_errors, hints)

    def screen_new_values(
        self, counts: dict[str, int], known_errors: Collection[str], hints: Mapping[str, Hint]
    ) -> list[Evidence]:
        """Return the evidence on the suspects among `counts`, which the column does not have."""
        batch = self._extractor.compute_batch(counts)
        logits = self._network.compute_logits(batch.features)
        return self._gather_evidence(batch, logits, known_errors, hints)

    def estimate_error_model(self, evidence: list[Evidence]) -> ErrorModel:
        """Count the clear errors in the column's own `evidence`."""
        errors = (pair for e in evidence for pair in zip(e.best_edits, e.weights, strict=True))
        return ErrorModel.from_errors(float(self.batch.counts.sum()), errors)

    @cached_property
    def _generator(self) -> CandidateGenerator:
        is_known_error = _mark_values(self.batch.values, self._known_errors)
        is_suspect = (self.logits > _MIN_EXCLUDED_LOGIT) | is_known_error
        return CandidateGenerator(self._extractor, is_suspect)

    def _gather_evidence(
        self,
        batch: ValueBatch,
        logits: np.ndarray,
        known_errors: Collection[str],
        hints: Mapping[str, Hint],
    ) -> list[Evidence]:
        # A rare value among few frequent ones is cheap to search, and may be several edits away.
        is_rare = batch.features[:, _VALUE_TAIL_INDEX] < _MAX_RARE_LOG_TAIL
        is_suspect = (
            is_rare
            | (logits > _MIN_SCREENED_LOGIT)
            | _mark_values(batch.values, {*known_errors, *hints})
        )
        return [
            Evidence(
                [batch.values[index] for index in indices],
                batch.features[indices],
                np.clip(logits[indices], -8, 8),
                *self._generator.generate_candidates(batch, indices, hints),
            )
            for indices in map(
                list, batched(np.flatnonzero(is_suspect).tolist(), _BATCH_SIZE, strict=False)
            )
        ]


def _mark_values(values: list[str], subset: Collection[str]) -> np.ndarray:
    if not subset:
        return np.zeros(len(values), bool)
    return np.fromiter(map(subset.__contains__, values), bool, len(values))


class FormatFilter:
    """Estimates error probabilities by the cheap features of `column` alone."""

    def __init__(self, column: ColumnValues) -> None:
        self._extractor = FeatureExtractor(column)

    def compute_probabilities(self, new_counts: dict[str, int] | None = None) -> list[float]:
        """Return the probability of each of the column's values, or of those of `new_counts`."""
        features = self._extractor.compute_batch(new_counts).features
        return compute_sigmoid(get_network("format").compute_logits(features)).tolist()
