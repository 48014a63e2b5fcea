"""One linear-chain CRF per group of slots whose spans never overlap, and its training.

Log-odds and weights are folded into one table per template, so scoring only sums table rows.
"""

from dataclasses import dataclass

import numpy as np

from regrain.extraction.crf import adagrad
from regrain.extraction.crf.forward_backward import find_probable_spans
from regrain.extraction.crf.initial_weights import build_initial_weights
from regrain.extraction.features import naive_bayes
from regrain.extraction.features.feature_index import FeatureIndex
from regrain.extraction.features.hash_index import KeyIndex
from regrain.extraction.features.tokenizer import Array, Tokens
from regrain.extraction.spans import SpanArrays, concatenate_spans
from regrain.jit import select_kernel

_TYPICAL_TOKEN_COUNT = 1300  # in ten documents
_SCORE_SCALE = 0.8  # temperature scaling: an overconfident CRF hides alternatives


@dataclass(frozen=True)
class LinearChainCrf:
    slots: Array  # the model's slot index for each column from 1
    keys: tuple[KeyIndex, ...]
    tables: tuple[Array, ...]  # by template: the scores of an unseen value, then of each key
    transitions: Array

    def allocate_scores(self, tokens: Tokens) -> Array:
        return np.zeros((len(tokens), 4 * len(self.transitions)), np.float32)

    def add_scores(self, scores: Array, template: int, values: Array) -> None:
        rows = self.keys[template].find_keys(values)
        select_kernel(_add_rows, scores.size)(scores, self.tables[template], rows)

    def find_candidates(self, scores: Array, tokens: Tokens, is_required: Array) -> SpanArrays:
        return _find_candidates(
            self.slots, scores, self.transitions, tokens.boundaries, is_required
        )


def _add_rows(scores: Array, table: Array, rows: Array) -> None:
    for token in range(len(rows)):
        row = rows[token]
        for k in range(scores.shape[1]):
            scores[token, k] += table[row, k]


def _find_candidates(
    slots: Array,
    scores: Array,
    transitions: Array,
    boundaries: Array,
    is_required: Array,
    offset: int = 0,
) -> SpanArrays:
    by_column = np.append(False, is_required[slots])
    rows, probability = find_probable_spans(scores, transitions, boundaries, by_column)
    return SpanArrays(rows[:, 0] + offset, rows[:, 1] + offset, slots[rows[:, 2] - 1], probability)


def partition_slots(labels: SpanArrays, slot_count: int) -> list[Array]:
    """Group the slots by greedy graph colouring, so that no `labels` overlap within a group."""
    overlaps = np.zeros((slot_count, slot_count), bool)
    overlap_ends = np.searchsorted(labels.start, labels.end)
    for index in np.flatnonzero(overlap_ends > np.arange(1, labels.size + 1)):
        overlaps[labels.slot[index], labels.slot[index + 1 : overlap_ends[index]]] = True
    overlaps |= overlaps.T
    groups: list[list[int]] = []
    for slot in np.argsort(overlaps.sum(axis=1), kind="stable").tolist():
        target = next((group for group in groups if not overlaps[slot, group].any()), [])
        if not target:
            groups.append(target)
        target.append(slot)
    return [np.array(sorted(group)) for group in groups]


class CrfTrainer:
    """Trains the CRF of `slots`. The log-odds are computed once and reused by every fit."""

    def __init__(
        self, tokens: Tokens, index: FeatureIndex, labels: SpanArrays, slots: Array, use_bayes: bool
    ) -> None:
        self.slots, self._templates, size = slots, index.templates, len(slots) + 1
        labels = labels.select(np.isin(labels.slot, slots))
        labels = labels._replace(slot=np.searchsorted(slots, labels.slot) + 1)
        targets = naive_bayes.encode_roles(labels, len(tokens), size)
        counter = naive_bayes.RoleCounter(tokens, targets)
        self._value_odds, entry_odds = counter.compute_log_odds(index)
        if not use_bayes:
            for odds in *self._value_odds, entry_odds:
                odds[:] = 0
        counts = naive_bayes.count_transitions(labels, tokens, size)
        self._transition_odds, odds_by_document = naive_bayes.compute_transition_odds(*counts)
        groups = [template.group for template in index.templates]
        # A small corpus overfits the value weights, so it takes smaller steps.
        rate = np.clip((len(tokens) / _TYPICAL_TOKEN_COUNT) ** 0.4, 0.6, 1.5)
        rate **= min(10 / len(tokens.texts), 1)  # beyond ten documents, the factor tends to 1
        self._data = adagrad.TrainingArrays(
            boundaries=tokens.boundaries,
            targets=targets,
            token_entries=index.token_entries,
            first_entries=index.first_entries,
            entry_rows=index.rows,
            entry_odds=entry_odds,
            learning_rate_factors=rate * np.array([group.learning_rate_factor for group in groups]),
            transition_odds=odds_by_document,
            transition_counts=counts[0],
        )
        self.initial_weights = adagrad.Weights(
            values=np.zeros((index.row_count, 4 * size), np.float32),
            bayes=build_initial_weights(len(groups)),
            transitions=np.zeros((size, size)),
        )

    def predict_held_out(self, is_held_out: Array, is_required: Array) -> SpanArrays:
        """Return the candidates in the documents of `is_held_out`, after fitting on the others."""
        data, spans = self._data, []
        weights = adagrad.fit_weights(data, self.initial_weights, np.flatnonzero(~is_held_out))
        for document in np.flatnonzero(is_held_out).tolist():
            scores = _SCORE_SCALE * adagrad.score_document(data, weights, document)
            transitions = _SCORE_SCALE * (weights.transitions + data.transition_odds[document])
            boundaries, offset = np.array([-1, len(scores) - 1]), data.boundaries[document] + 1
            spans.append(
                _find_candidates(self.slots, scores, transitions, boundaries, is_required, offset)
            )
        return concatenate_spans(spans)

    def fit_weights(self) -> adagrad.Weights:
        documents = np.arange(len(self._data.transition_counts))
        return adagrad.fit_weights(self._data, self.initial_weights, documents)

    def fit_crf(self) -> LinearChainCrf:
        weights, tables = self.fit_weights(), []
        parts = zip(self._templates, self._value_odds, weights.expand_bayes(), strict=True)
        for template, odds, bayes in parts:
            table = odds * bayes
            table[template.row_value_ids] += weights.values[template.rows]
            tables.append(_SCORE_SCALE * table)
        keys = tuple(template.keys for template in self._templates)
        transitions = _SCORE_SCALE * (weights.transitions + self._transition_odds)
        return LinearChainCrf(self.slots, keys, tuple(tables), transitions)
