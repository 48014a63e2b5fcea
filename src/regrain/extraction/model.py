"""Decodes a batch: token scores, candidate spans, confidences, then greedy selection.

Selected spans of one CRF never overlap, and none violates a hard constraint.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regrain.extraction.confidence import SlotStatistics, compute_confidences
from regrain.extraction.constraints import SpanConstraints
from regrain.extraction.crf.linear_chain import LinearChainCrf
from regrain.extraction.expert_rules import ExpertRules
from regrain.extraction.features.lexicon import ClassifiedTokens, Lexicon
from regrain.extraction.features.token_features import iter_features
from regrain.extraction.features.tokenizer import JOINED, Array
from regrain.extraction.number_spans import widen_to_numbers
from regrain.extraction.spans import Span, SpanArrays, concatenate_spans
from regrain.extraction.tables.columns import mask_numeric_slots, mask_required_slots
from regrain.extraction.tables.table_model import TableModel
from regrain.inference import Automaton
from regrain.jit import select_kernel

_MIN_CONFIDENCE = 0.37  # the threshold that maximizes F is about half of that F
_GRAMMAR_MATCH_CONFIDENCE = 0.3
_MAX_DECODING_PASSES = 8  # spans that still violate a constraint afterwards are dropped


class DecodedBatch(NamedTuple):
    batch: ClassifiedTokens
    candidates: SpanArrays  # `probability` is the calibrated confidence
    features: Array  # [confidence feature, candidate]
    is_certain: Array
    selected: Array  # indices of candidates, in text order


@dataclass(frozen=True)
class Model:
    slots: tuple[str, ...]
    expert: ExpertRules
    lexicon: Lexicon
    crfs: tuple[LinearChainCrf, ...]
    statistics: SlotStatistics
    confidence_weights: Array
    structure: Automaton
    table: TableModel

    def decode_batch(self, texts: Sequence[str]) -> DecodedBatch:
        batch = ClassifiedTokens(texts, self.lexicon)
        scored_crfs = [(crf, crf.allocate_scores(batch.tokens)) for crf in self.crfs]
        for template, (_, values) in enumerate(iter_features(batch)):
            for crf, scores in scored_crfs:
                crf.add_scores(scores, template, values)
        slot_scores = {
            slot: scores[:, column :: len(crf.transitions)]
            for crf, scores in scored_crfs
            for column, slot in enumerate(crf.slots.tolist(), 1)
        }
        constraints = SpanConstraints(self.expert, self.slots, batch, slot_scores)
        tokens, is_required = batch.tokens, mask_required_slots(self.table.columns)
        for _ in range(_MAX_DECODING_PASSES):
            parts = [
                crf.find_candidates(scores, tokens, is_required) for crf, scores in scored_crfs
            ]
            spans = widen_to_numbers(
                tokens, concatenate_spans(parts), mask_numeric_slots(self.table.columns)
            )
            spans = constraints.filter_candidates(spans)
            features = self.statistics.compute_features(batch, spans)
            confidences = compute_confidences(features, self.confidence_weights)
            spans = spans._replace(probability=confidences)
            is_certain = constraints.match_certain_patterns(spans)
            selected = select_spans(spans, [crf.slots for crf in self.crfs], is_certain)
            violations = constraints.mask_violations(spans.select(selected))
            if not violations.any():
                break
        selected = selected[~violations]
        selected = selected[spans.select(selected).get_text_order()]
        return DecodedBatch(batch, spans, features, is_certain, selected)

    def search_grammar(self, slot: str, text: str, selected: Sequence[Span]) -> Span | None:
        """Return the only value in `text`, outside `selected`, that the grammar of `slot` accepts.

        This is the paper's last chance for an empty slot: its grammar is applied without context.
        """
        if self.expert.has_patterns(slot):
            return None
        batch = ClassifiedTokens([text], self.lexicon)
        tokens = batch.tokens
        start, end = self.statistics.grammars.find_matches(batch, self.slots.index(slot))
        is_outermost = np.diff(np.maximum.accumulate(end), prepend=0) > 0
        is_valid = is_outermost & (tokens.gap[start] != JOINED)
        is_claimed = np.zeros(len(text), bool)
        for span in selected:
            is_claimed[span.start : span.end] = True
        ranges = zip(
            tokens.start[start[is_valid]].tolist(),
            tokens.end[end[is_valid] - 1].tolist(),
            strict=True,
        )
        matches = {text[i:j]: (i, j) for i, j in ranges if not is_claimed[i:j].any()}
        if len(matches) != 1:
            return None
        [(value, (i, j))] = matches.items()
        return Span(i, j, slot, value, _GRAMMAR_MATCH_CONFIDENCE)


def select_spans(spans: SpanArrays, groups: list[Array], is_certain: Array | bool = False) -> Array:
    """Return indices of `spans`, best first, by non-maximum suppression within slot `groups`."""
    priority = spans.probability + is_certain
    ranked = np.flatnonzero(priority >= _MIN_CONFIDENCE)
    ranked = ranked[np.argsort(-priority[ranked], kind="stable")]
    # Each group has its own range of `is_occupied`, so spans of different groups may overlap.
    stride, slot_offsets = spans.end.max(initial=0), np.zeros(sum(map(len, groups)), np.int64)
    for index, slots in enumerate(groups):
        slot_offsets[slots] = index * stride
    offset = slot_offsets[spans.slot[ranked]]
    start, end = offset + spans.start[ranked], offset + spans.end[ranked]
    is_occupied, is_kept = np.zeros(stride * len(groups), bool), np.ones(len(ranked), bool)
    select_kernel(_drop_overlaps, 3 * int((end - start).sum()))(start, end, is_occupied, is_kept)
    return ranked[is_kept]


def _drop_overlaps(start: Array, end: Array, is_occupied: Array, is_kept: Array) -> None:
    for index in range(len(start)):
        for token in range(start[index], end[index]):
            if is_occupied[token]:
                is_kept[index] = False
        if is_kept[index]:
            for token in range(start[index], end[index]):
                is_occupied[token] = True
