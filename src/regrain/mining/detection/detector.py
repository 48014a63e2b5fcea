"""Runs the detector on the columns of a table, which share a vocabulary and an error prior."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

from regrain.mining.detection.error_model import ErrorModel
from regrain.mining.detection.misspellings import Vocabulary
from regrain.mining.detection.posterior import Evidence, Posterior, Screener
from regrain.mining.detection.value_features import ColumnValues
from regrain.mining.parallel import map_chunks
from regrain.mining.repair.candidates import Hint
from regrain.progress import Progress, ignore_progress

_BATCH_SIZE = 1000  # new values; their features fit in the CPU cache
_SECONDS_PER_COLUMN, _SECONDS_PER_VALUE = 0.002, 15e-6  # approximate costs of screening


class DetectorInput(NamedTuple):
    column: ColumnValues
    known_errors: Collection[str]
    hints: Mapping[str, Hint]


@dataclass(frozen=True)
class ErrorDetector:
    """A detector that is fitted to one column. A value without a posterior is valid."""

    _input: DetectorInput
    vocabulary: Vocabulary
    _evidence: list[Evidence]
    _column_errors: ErrorModel
    _table_errors: ErrorModel

    def compute_posteriors(self) -> dict[str, Posterior]:
        """Return the posteriors of the suspects among the fitted values."""
        return self._decide(self._evidence)

    def compute_new_posteriors(
        self, counts: Mapping[str, int], known_errors: Collection[str], hints: Mapping[str, Hint]
    ) -> dict[str, Posterior]:
        """Return the posteriors of the suspects among `counts`, which were not fitted."""
        batches = list(map(dict, batched(counts.items(), _BATCH_SIZE, strict=False)))
        iter_posteriors = partial(self._iter_new_posteriors, known_errors, hints)
        return dict(map_chunks(iter_posteriors, batches, _SECONDS_PER_VALUE * len(counts)))

    def _iter_new_posteriors(
        self,
        known_errors: Collection[str],
        hints: Mapping[str, Hint],
        batches: Sequence[dict[str, int]],
    ) -> Iterator[tuple[str, Posterior]]:
        screener = Screener(self._input.column, self.vocabulary, self._input.known_errors)
        for batch in batches:
            yield from self._decide(screener.screen_new_values(batch, known_errors, hints)).items()

    def _decide(self, evidence: list[Evidence]) -> dict[str, Posterior]:
        batches = (e.compute_posteriors(self._column_errors, self._table_errors) for e in evidence)
        return {value: posterior for batch in batches for value, posterior in batch.items()}


def _screen_columns(
    vocabulary: Vocabulary, inputs: Sequence[DetectorInput]
) -> Iterator[tuple[list[Evidence], ErrorModel]]:
    for column, known_errors, hints in inputs:
        screener = Screener(column, vocabulary, known_errors)
        evidence = screener.screen_values(hints)
        yield evidence, screener.estimate_error_model(evidence)


def fit_detectors(
    inputs: Sequence[DetectorInput], progress: Progress = ignore_progress
) -> list[ErrorDetector]:
    """Fit a detector to each of the `inputs`, which are the columns of one table."""
    vocabulary = Vocabulary.from_columns(column.values for column, _, _ in inputs)
    screened = []
    seconds = sum(_SECONDS_PER_COLUMN + _SECONDS_PER_VALUE * len(i.column.values) for i in inputs)
    progress("Detecting errors", 0, len(inputs))
    for result in map_chunks(partial(_screen_columns, vocabulary), inputs, seconds):
        screened.append(result)
        progress("Detecting errors", len(screened), len(inputs))
    table_errors = ErrorModel.from_columns(error_model for _, error_model in screened)
    return [
        ErrorDetector(detector_input, vocabulary, *pair, table_errors)
        for detector_input, pair in zip(inputs, screened, strict=True)
    ]
