"""Whole-span attributes that a linear-chain CRF cannot see, and how novel an unseen one is."""

import numpy as np

from regrain.extraction.features.hash_index import factorize_keys
from regrain.extraction.features.lexicon import ClassifiedTokens
from regrain.extraction.features.tokenizer import (
    JOINED,
    NUMBER,
    Array,
    hash_arrays,
    sum_ranges,
)
from regrain.extraction.spans import SpanArrays

ATTRIBUTE_NAMES = ("previous_class", "first_class", "size", "word_count", "content", "start", "end")
_SHARED_COUNT = 2  # the last attributes are compared with the labels of all slots


def hash_attributes(batch: ClassifiedTokens, spans: SpanArrays) -> Array:
    """Return the hash of each of ATTRIBUTE_NAMES (rows) for `spans` (columns)."""
    tokens, (start, end, slot, _) = batch.tokens, spans
    has_letters = sum_ranges(tokens.kind < NUMBER, start, end) > 0
    has_digits = sum_ranges(tokens.kind == NUMBER, start, end) > 0
    values = np.array(
        [
            batch.classes[start - 1],
            batch.classes[start],
            np.frexp(sum_ranges(tokens.length, start, end))[1],
            np.frexp(sum_ranges(tokens.gap != JOINED, start + 1, end))[1],
            has_letters + 2 * has_digits,
            tokens.gap[start] == JOINED,
            tokens.gap[end] == JOINED,
        ]
    )
    attribute = np.arange(len(values))[:, None]
    return hash_arrays(values, attribute, slot * (attribute < len(values) - _SHARED_COUNT))


def compute_novelties(hashes: Array, slot: Array, slot_count: int) -> Array:
    """Return the Witten-Bell surprisal of an unseen value as [attribute, slot], from labels."""
    novelties = np.zeros((len(hashes), slot_count))
    for index, values in enumerate(hashes):
        distinct = factorize_keys(values)[1]
        if index < len(hashes) - _SHARED_COUNT:
            counts, distinct_counts = (
                np.bincount(s, None, slot_count) for s in (slot, slot[distinct])
            )
            novelties[index] = np.log1p(counts / (distinct_counts + 1))
        else:
            novelties[index] = np.log1p(len(values) / (len(distinct) + 1))
    return novelties
