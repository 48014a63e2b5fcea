"""Fits the CRF weights by AdaGrad, one document per step.

An entry (see `feature_index`) scores `values[row] + bayes[template, role] * log_odds`. The Bayes
weights are shared by all slots, so ten documents suffice to fit them.
"""

from typing import NamedTuple

import numpy as np

from regrain.extraction.crf.forward_backward import (
    MAX_SCORE,
    MIN_SCORE,
    allocate_workspace,
    run_forward_backward,
)
from regrain.extraction.features.tokenizer import Array
from regrain.jit import compile_kernel

_VALUE_RATE, _BAYES_RATE, _TRANSITION_RATE = 0.012, 0.01, 0.2
_GRADIENT_TOLERANCE = 0.003  # tokens with a smaller gradient are skipped
_TARGET_STEPS, _MIN_EPOCHS, _MAX_EPOCHS = 600, 5, 8


class TrainingArrays(NamedTuple):
    """The training documents, as arrays for the kernels."""

    boundaries: Array
    targets: Array
    token_entries: Array  # [template, token]
    first_entries: Array  # [template, document]
    entry_rows: Array
    entry_odds: Array
    learning_rate_factors: Array  # [template]
    transition_odds: Array  # [document, slot, slot]
    transition_counts: Array


class Weights(NamedTuple):
    values: Array  # [row, role and slot]
    bayes: Array  # [template, role, 1 for column 0]
    transitions: Array

    def expand_bayes(self) -> Array:
        """Return the Bayes weights as [template, role and slot]."""
        shared_first = self.bayes[..., ::-1].astype(np.float32)
        by_slot = shared_first.repeat((1, len(self.transitions) - 1), axis=2)
        return by_slot.reshape(len(by_slot), -1)


def fit_weights(data: TrainingArrays, initial: Weights, documents: Array) -> Weights:
    """Return the weights fitted to `documents` from `initial`, averaged over the later epochs."""
    weights = Weights(*(part.copy() for part in initial))
    # Sums of squared gradients. Starting above zero keeps the first steps small.
    squares = Weights(*map(np.full_like, initial, (0.5, 10, 0.5), strict=True))
    average = Weights(*map(np.zeros_like, initial))
    epochs = int(np.clip(_TARGET_STEPS // len(documents), _MIN_EPOCHS, _MAX_EPOCHS))
    rng = np.random.RandomState(0)  # its stream is stable across NumPy versions
    for epoch in range(epochs):
        _run_epoch(data, weights, squares, rng.permutation(documents))
        if epoch >= epochs // 3:
            for summed, part in zip(average, weights, strict=True):
                summed += part / (epochs - epochs // 3)
    return average


def score_document(data: TrainingArrays, weights: Weights, document: int) -> Array:
    """Return the scores of the tokens of `document` and of its closing boundary."""
    start = data.boundaries[document] + 1
    shape = data.boundaries[document + 1] + 1 - start, data.targets.shape[1]
    scores, by_entry = np.zeros(shape, np.float32), np.empty(shape, np.float32)
    bayes = weights.expand_bayes()
    entries = data.token_entries, data.first_entries, data.entry_rows, data.entry_odds
    compile_kernel(_add_scores)(*entries, document, start, weights.values, bayes, by_entry, scores)
    return scores


def _add_scores(
    token_entries: Array,
    first_entries: Array,
    entry_rows: Array,
    odds: Array,
    document: int,
    offset: int,
    values: Array,
    bayes: Array,
    by_entry: Array,
    scores: Array,
) -> None:
    length, width = scores.shape
    for template in range(len(token_entries)):
        first = first_entries[template, document]
        for entry in range(first, first_entries[template, document + 1]):
            row = entry_rows[entry]
            for k in range(width):
                by_entry[entry - first, k] = values[row, k] + bayes[template, k] * odds[entry, k]
        for token in range(length):
            entry = token_entries[template, offset + token] - first
            for k in range(width):
                scores[token, k] += by_entry[entry, k]


def _run_epoch(data: TrainingArrays, weights: Weights, squares: Weights, documents: Array) -> None:
    size, max_length = len(weights.transitions), np.diff(data.boundaries).max()
    workspace, marginals = allocate_workspace(max_length, size), np.zeros((max_length, 4 * size))
    errors, gradients = np.zeros((2, max_length, 4 * size), np.float32)
    active, is_touched = np.zeros(max_length, np.int64), np.zeros(max_length, bool)
    buffers = gradients, is_touched, np.zeros(4 * size, np.float32)
    entries = data.token_entries, data.first_entries, data.entry_rows, data.entry_odds
    parameters = weights.values, squares.values, weights.bayes, squares.bayes
    rates = (_VALUE_RATE * data.learning_rate_factors).astype(np.float32)
    for document in documents.tolist():
        factors = score_document(data, weights, document)
        np.exp(factors.clip(MIN_SCORE, MAX_SCORE, out=factors), out=factors)
        transitions = np.exp(weights.transitions + data.transition_odds[document])
        counts = np.zeros((size, size))
        compile_kernel(run_forward_backward)(factors, transitions, marginals, counts, workspace)
        counts -= data.transition_counts[document]
        squares.transitions[:] += counts * counts
        weights.transitions[:] -= _TRANSITION_RATE * counts / np.sqrt(squares.transitions)
        offset = data.boundaries[document] + 1
        count = compile_kernel(_find_errors)(
            marginals[: len(factors)], data.targets, offset, errors, active
        )
        compile_kernel(_update_feature_weights)(
            *entries, document, active[:count], errors, rates, *parameters, *buffers
        )


def _find_errors(
    marginals: Array, targets: Array, offset: int, errors: Array, tokens: Array
) -> int:
    """Fill `tokens` and `errors` for the tokens with a large gradient, and return their count."""
    count = 0
    for token in range(len(marginals)):
        is_large = False
        for k in range(marginals.shape[1]):
            errors[count, k] = error = marginals[token, k] - targets[offset + token, k]
            is_large |= abs(error) > _GRADIENT_TOLERANCE
        tokens[count] = offset + token
        count += is_large
    return count


def _update_feature_weights(
    token_entries: Array,
    first_entries: Array,
    entry_rows: Array,
    odds: Array,
    document: int,
    tokens: Array,
    errors: Array,
    rates: Array,
    values: Array,
    value_squares: Array,
    bayes: Array,
    bayes_squares: Array,
    gradients: Array,
    is_touched: Array,
    bayes_gradients: Array,
) -> None:
    """Take one step on `values` and `bayes`. The last three arrays start and end as zeros."""
    width, size = errors.shape[1], errors.shape[1] // 4
    for template in range(len(token_entries)):
        first, rate = first_entries[template, document], rates[template]
        for index in range(len(tokens)):
            entry = token_entries[template, tokens[index]] - first
            is_touched[entry] = True
            for k in range(width):
                gradients[entry, k] += errors[index, k]
        for entry in range(first_entries[template, document + 1] - first):
            if is_touched[entry]:
                row, is_touched[entry] = entry_rows[first + entry], False
                for k in range(width):
                    gradient, gradients[entry, k] = gradients[entry, k], 0
                    bayes_gradients[k] += gradient * odds[first + entry, k]
                    value_squares[row, k] += gradient * gradient
                    values[row, k] -= rate * gradient / np.sqrt(value_squares[row, k])
        for role in range(4):
            for shared in range(2):
                total = 0.0
                for k in range(1 - shared, 1 if shared else size):
                    total += bayes_gradients[role * size + k]
                    bayes_gradients[role * size + k] = 0
                bayes_squares[template, role, shared] += total * total
                step = _BAYES_RATE * total / np.sqrt(bayes_squares[template, role, shared])
                weight = bayes[template, role, shared] - step
                bayes[template, role, shared] = weight if weight > 0 else 0.0
