"""Naive Bayes log-odds of each feature value for each role and slot.

The log-odds of a training document are leave-one-out: counted from the other documents, with its
unique values treated as unseen. Otherwise training would overweight them.
"""

from collections.abc import Iterator

import numpy as np

from regrain.extraction.crf.forward_backward import BEGINS, CONTINUES, ENDS, INSIDE
from regrain.extraction.features.feature_index import FeatureIndex
from regrain.extraction.features.tokenizer import Array, Tokens, mask_ranges
from regrain.extraction.spans import SpanArrays

# Witten-Bell smoothing: the pseudocount grows with a slot's number of distinct values.
_PSEUDOCOUNT_PER_VALUE, _MIN_PSEUDOCOUNT = 1.5, 8.0
_BLOCK_CELLS = 1 << 16  # bounds the size of temporary arrays


def encode_roles(spans: SpanArrays, token_count: int, size: int) -> Array:
    """Return the role indicators of `spans` (slots from 1), in the layout of the CRF scores."""
    targets = np.zeros((token_count, 4, size), np.int8)
    targets[spans.start, BEGINS, spans.slot] = targets[spans.end, ENDS, spans.slot] = 1
    for slot in range(1, size):
        slot_spans = spans.select_slot(slot)
        targets[:, INSIDE, slot] = mask_ranges(slot_spans.start, slot_spans.end, token_count)
    targets[:, CONTINUES] = targets[:, INSIDE] - targets[:, BEGINS]
    targets[:, :, 0] = targets.sum(axis=2)
    targets[:, INSIDE, 0] = 1 - targets[:, INSIDE, 0]
    return targets.reshape(token_count, -1)


class RoleCounter:
    """Counts the co-occurrences of feature values with the roles in `targets`."""

    def __init__(self, tokens: Tokens, targets: Array) -> None:
        self._width = targets.shape[1]
        self._tokens, self._roles = np.nonzero(targets[1:])  # token 0 is in no document
        by_document, sizes = self._count_roles(tokens.document[1:], len(tokens.texts))
        self._role_totals = by_document.sum(axis=0, keepdims=True)
        self._other_roles = self._role_totals - by_document
        self._other_tokens = sizes.sum() - sizes
        self._other_fraction = np.sqrt(self._other_roles / np.maximum(self._role_totals, 1))

    def _count_roles(self, groups: Array, size: int) -> tuple[Array, Array]:
        """Return the role counts and the token count of each of `size` groups."""
        roles = np.zeros((size, self._width), np.float32)
        return roles, self._count_into(roles, groups)

    def _count_into(self, roles: Array, groups: Array) -> Array:
        cells = groups[self._tokens].astype(np.int64, copy=False) * self._width + self._roles
        np.add.at(roles.reshape(-1), cells, np.float32(1))
        return np.bincount(groups, minlength=len(roles)).astype(np.float32)

    def compute_log_odds(self, features: FeatureIndex) -> tuple[list[Array], Array]:
        """Return the log-odds of each template's values, and leave-one-out ones by entry."""
        # This is the largest array of training, so it is filled in place.
        entry_odds = np.zeros((len(features.rows), self._width), np.float32)
        indices = range(len(features.templates))
        return [self._compute_odds(features, index, entry_odds) for index in indices], entry_odds

    def _compute_odds(self, features: FeatureIndex, index: int, all_entry_odds: Array) -> Array:
        template = features.templates[index]
        token_entry = features.token_entries[index, 1:] - template.entries.start
        entry_value = template.row_value_ids[features.rows[template.entries] - template.rows.start]
        token_value = entry_value[token_entry]
        token_value[token_value == 0] = template.rare_ids

        roles, totals = self._count_roles(token_value, len(template.keys.keys) + 1)
        distinct = np.count_nonzero(roles, axis=0).astype(np.float32)
        is_rare = np.bincount(template.rare_ids, minlength=len(roles)) > 0
        roles[0], totals[0] = roles[is_rare].sum(axis=0), totals[is_rare].sum()

        entry_odds = all_entry_odds[template.entries]  # holds role counts until overwritten
        entry_totals = self._count_into(entry_odds, token_entry)
        sizes = np.diff(features.first_entries[index])
        entry_document = np.repeat(np.arange(len(sizes)), sizes)
        other_distinct = distinct * self._other_fraction
        for block in _iter_blocks(entry_odds):
            value_ids, document = entry_value[block], entry_document[block]
            entry_odds[block] = _estimate_odds(
                roles[value_ids] - entry_odds[block],
                totals[value_ids] - entry_totals[block],
                self._other_roles[document],
                self._other_tokens[document],
                other_distinct[document],
            )
        return _estimate_odds(roles, totals, self._role_totals, totals[1:].sum(), distinct[None])


def _iter_blocks(array: Array) -> Iterator[slice]:
    step = max(_BLOCK_CELLS // array[0].size, 1)
    return (slice(start, start + step) for start in range(0, len(array), step))


def _estimate_odds(
    roles: Array, totals: Array, role_totals: Array, token_count: Array, distinct: Array
) -> Array:
    """Return log P(value | role, slot) / P(value), from per-value and overall counts.

    Except for INSIDE, a slot's odds are relative to those of any slot, which column 0 holds.
    """
    pseudocount = _PSEUDOCOUNT_PER_VALUE * distinct + _MIN_PSEUDOCOUNT
    odds = roles * (token_count / np.maximum(totals, 1))[:, None]
    denominator = role_totals + pseudocount
    size = odds.shape[1] // 4
    any_slot = np.s_[:, size::size]
    backoff = (odds[any_slot] + pseudocount[any_slot]) / denominator[any_slot]
    odds.reshape(len(odds), 4, size)[:, 1:, 1:] /= backoff[:, :, None]
    odds += pseudocount
    odds /= denominator
    np.log(odds, out=odds)
    odds[totals == 0] = 0
    return np.asarray(odds)


def count_transitions(spans: SpanArrays, tokens: Tokens, size: int) -> tuple[Array, Array]:
    """Return by document how often slot k directly follows slot j, and whether j precedes k."""
    count, document, slot = len(tokens.texts), tokens.document[spans.start], spans.slot
    bigrams = np.zeros((count, size, size), np.int32)
    previous = np.where(np.diff(document, prepend=-1) == 0, np.roll(slot, 1), 0)
    np.add.at(bigrams, (document, previous, slot), 1)
    earliest, latest = np.full((count, size), len(tokens)), np.zeros((count, size), np.int64)
    np.minimum.at(earliest, (document, slot), spans.start)
    np.maximum.at(latest, (document, slot), spans.start)
    bigrams[np.arange(count), latest.argmax(axis=1), 0] = 1
    return bigrams, earliest[:, :, None] < latest[:, None, :]


def compute_transition_odds(bigrams: Array, precedes: Array) -> tuple[Array, Array]:
    """Return the transition scores for new documents, and leave-one-out ones by document."""
    all_bigrams, all_precedes = bigrams.sum(axis=0, dtype=float), precedes.sum(axis=0, dtype=float)
    by_document = np.empty(bigrams.shape)
    for block in _iter_blocks(by_document):
        other_counts = all_bigrams - bigrams[block], all_precedes - precedes[block]
        by_document[block] = _score_transitions(*other_counts)
    return _score_transitions(all_bigrams, all_precedes), by_document


def _score_transitions(bigrams: Array, precedes: Array) -> Array:
    """Return transition scores from bigram and precedence counts summed over documents.

    Bigram counts are sparse in a small corpus. Precedence and repetition counts converge sooner.
    """
    totals = bigrams.sum(axis=-2, keepdims=True)
    unigram = (totals + 0.5) / (totals + 0.5).sum(axis=-1, keepdims=True)
    distinct = (bigrams > 0).sum(axis=-1, keepdims=True) + 0.5
    bigram = (bigrams + distinct * unigram) / (bigrams.sum(axis=-1, keepdims=True) + distinct)
    precedence = (2 * precedes + 1) / (precedes + precedes.swapaxes(-1, -2) + 1)
    repetition = (precedes + 0.2) / (np.minimum(totals, totals[..., :1]) + 1)
    precedence = np.where(np.eye(bigrams.shape[-1], dtype=bool), repetition, precedence)
    precedence[..., 0, :] = precedence[..., 0] = 1
    return np.asarray(0.5 * np.log(bigram) + np.log(precedence))
