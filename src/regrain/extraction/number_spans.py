"""Widens the candidates of numeric slots to whole numbers, with their groups and their sign."""

import numpy as np

from regrain.extraction.features.hash_index import factorize_keys
from regrain.extraction.features.tokenizer import JOINED, NUMBER, Array, Tokens, hash_arrays
from regrain.extraction.spans import SpanArrays


def widen_to_numbers(tokens: Tokens, spans: SpanArrays, is_numeric_slot: Array) -> SpanArrays:
    """Widen `spans` in the slots of `is_numeric_slot`. Equal results sum their probabilities."""
    if not (is_numeric := is_numeric_slot[spans.slot]).any():
        return spans
    indices, is_digits = np.arange(len(tokens)), tokens.kind == NUMBER
    is_joined = tokens.gap == JOINED
    precedes_digits = np.roll(is_digits & is_joined, -1)
    follows_digits = np.roll(is_digits, 1) & is_joined
    is_separator = tokens.is_any_of(".,'") & follows_digits & precedes_digits
    follows_mark = np.roll(tokens.is_any_of(":=$€£¥"), 1)
    is_sign = tokens.is_any_of("-−") & precedes_digits & (~is_joined | follows_mark)
    is_inner = is_separator | np.roll(is_separator | is_sign, 1)  # no number starts at these
    first = np.maximum.accumulate(np.where(is_inner, 0, indices))
    following = np.minimum.accumulate(np.where(is_inner, len(tokens), indices)[::-1])[::-1]
    start = np.where(is_numeric, first[spans.start], spans.start)
    end = np.where(is_numeric, following[spans.end], spans.end)
    ids, distinct = factorize_keys(hash_arrays(start, end, spans.slot))
    probability = np.minimum(np.bincount(ids, spans.probability), 1)
    return SpanArrays(start[distinct], end[distinct], spans.slot[distinct], probability)
