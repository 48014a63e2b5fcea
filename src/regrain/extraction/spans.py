"""`Span`, the public result, and `SpanArrays`, the columnar form that the model processes."""

from collections.abc import Sequence
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from regrain.extraction.features.tokenizer import Array, Tokens


class Span(NamedTuple):
    """A slot value. `text` is the document's text from `start` to `end`, in code points."""

    start: int
    end: int
    slot: str
    text: str
    confidence: float


class SpanArrays(NamedTuple):
    """Parallel arrays. `start` and `end` (exclusive) index tokens, and `slot` indexes slots."""

    start: Array
    end: Array
    slot: Array
    probability: Array

    @property
    def size(self) -> int:
        return len(self.start)

    def select(self, mask_or_indices: Array) -> SpanArrays:
        return SpanArrays(*(column[mask_or_indices] for column in self))

    def select_slot(self, slot: int) -> SpanArrays:
        return self.select(self.slot == slot)

    def get_text_order(self) -> Array:
        """Return the indices that sort by `start`, with enclosing spans first."""
        return np.lexsort((self.slot, -self.end, self.start))

    def split_by_document(self, tokens: Tokens, slots: Sequence[str]) -> list[list[Span]]:
        """Return the spans of each text of `tokens`. These spans must be in text order."""
        texts, document = tokens.texts, tokens.document[self.start]
        starts, ends = tokens.start[self.start].tolist(), tokens.end[self.end - 1].tolist()
        values = [texts[d][i:j] for d, i, j in zip(document.tolist(), starts, ends, strict=True)]
        names = map(slots.__getitem__, self.slot.tolist())
        rows = zip(starts, ends, names, values, self.probability.round(3).tolist(), strict=True)
        spans = list(map(tuple.__new__, repeat(Span), rows))  # twice as fast as calling Span
        bounds = np.searchsorted(document, np.arange(len(texts) + 1)).tolist()
        return [spans[start:end] for start, end in pairwise(bounds)]

    def sort_by_text(self) -> SpanArrays:
        return self.select(self.get_text_order())

    def contains_any(self, start: Array, end: Array) -> Array:
        """Return a mask of the spans that enclose one of the ranges from `start` to `end`."""
        by_start = np.argsort(start)
        ends = np.append(end[by_start], np.iinfo(np.int64).max)
        nearest_end = np.minimum.accumulate(ends[::-1])[::-1]
        return np.asarray(nearest_end[np.searchsorted(start[by_start], self.start)] <= self.end)

    def is_in(self, others: SpanArrays) -> Array:
        """Return a mask of the spans whose range and slot occur in `others`."""
        other_keys = set(zip(*(column.tolist() for column in others[:3]), strict=True))
        keys = zip(*(column.tolist() for column in self[:3]), strict=True)
        return np.array([key in other_keys for key in keys], bool)


def concatenate_spans(parts: Sequence[SpanArrays]) -> SpanArrays:
    return SpanArrays(*map(np.concatenate, zip(*parts, strict=True)))
