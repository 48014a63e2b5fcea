"""Chooses the value of one cell among the candidate spans of its slot."""

from collections import defaultdict
from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from regrain.extraction.spans import Span
from regrain.extraction.tables.columns import Column, Value
from regrain.extraction.tables.mention_ranker import MentionFeatures, MentionRanker

VALUE_SEPARATOR = " | "
_MIN_SUPPORT, _MIN_WEAK_SUPPORT = 0.37, 0.01
_CRF_WEIGHT, _CRF_FLOOR = 0.7, 0.02  # of the log of a mention's span confidence


class Cell(NamedTuple):
    """A slot's value, the spans that it was read from, and the probability that it is correct."""

    value: Value | None
    spans: tuple[Span, ...]
    confidence: float


def build_empty_cell(column: Column, candidates: Sequence[Span]) -> Cell:
    confidence = prod(1 - span.confidence for span in candidates)
    return Cell(None, (), confidence * (0.1 if column.is_required else 1))


def choose_best_span(
    column: Column, candidates: Sequence[Span], accepts_weak: bool = False
) -> Cell:
    """Return the value that has the most support over all its spans among `candidates`."""
    groups: dict[Value, list[Span]] = defaultdict(list)
    for span in sorted(candidates, key=lambda span: -span.confidence):
        groups[column.get_key(span.text)].append(span)
    support = {key: _combine_confidences(spans) for key, spans in groups.items()}
    threshold = _MIN_WEAK_SUPPORT if accepts_weak else _MIN_SUPPORT
    best = max(support, key=support.__getitem__, default=None)
    if best is None or support[best] < threshold:
        return build_empty_cell(column, candidates)
    span, value = groups[best][0], column.parse_value(groups[best][0].text)
    # The values exclude each other, so their odds are normalized together.
    odds = {key: p / (1.0001 - p) for key, p in support.items()}
    confidence = odds[best] / (sum(odds.values()) + (0.3 if column.is_required else 1))
    return Cell(value, (span,), 0.0 if value is None else confidence)


def _combine_confidences(spans: Sequence[Span]) -> float:
    """Add the confidences of overlapping `spans`, and take the maximum over separate mentions."""
    best = spans[0]
    return min(sum(s.confidence for s in spans if s.start < best.end and best.start < s.end), 0.999)


def choose_best_mention(
    slot: str,
    text: str,
    features: MentionFeatures,
    ranker: MentionRanker,
    candidates: Sequence[Span],
) -> Cell:
    """Return the best date or amount of `text`, by `ranker` and the confidence of `candidates`."""
    mentions = features.mentions
    starts, support = np.array([m.start for m in mentions]), np.zeros(len(mentions) + 1)
    for span in candidates:
        index = int(np.searchsorted(starts, span.end)) - 1
        if index >= 0 and span.start < mentions[index].end:
            support[index] += span.confidence
    support[-1] = max(1 - support.sum(), 0)
    scores = ranker.score_mentions(features)
    scores += _CRF_WEIGHT * np.log(np.minimum(support, 1) + _CRF_FLOOR)
    odds = np.exp(scores - scores.max())
    probabilities = (odds / odds.sum()).tolist()
    totals: dict[Value | None, float] = defaultdict(float)
    for value, probability in zip(features.values, probabilities, strict=False):
        totals[value] += probability
    best = max(totals, key=totals.__getitem__, default=None)
    if totals[best] < probabilities[-1]:
        return Cell(None, (), probabilities[-1])
    indices = (index for index, value in enumerate(features.values) if value == best)
    start, end, _, _ = mentions[max(indices, key=probabilities.__getitem__)]
    span = Span(start, end, slot, text[start:end], round(totals[best], 3))
    return Cell(best, (span,), 0.0 if best is None else totals[best])


def join_spans(
    groups: Sequence[Sequence[Span]], candidates: Sequence[Span], keeps_repeats: bool
) -> Cell:
    """Return the text of all values of a slot. Each of `groups` has the spans of one value."""
    spans = tuple(span for group in groups for span in group)
    values = [" ".join(word for span in group for word in span.text.split()) for group in groups]
    covered = {offset for span in spans for offset in range(span.start, span.end)}
    missed = [span for span in candidates if covered.isdisjoint(range(span.start, span.end))]
    confidence = prod(s.confidence for s in spans) * prod(1 - s.confidence for s in missed)
    text = VALUE_SEPARATOR.join(values if keeps_repeats else dict.fromkeys(values))
    return Cell(text or None, spans, confidence)
