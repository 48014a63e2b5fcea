"""Applies the patterns and hard constraints of the expert rules to one batch of documents.

Patterns adjust the CRF scores. A selected span that violates a constraint is masked in the scores,
and the batch is decoded again. Precedence: `never` and `never_contains`, `once`, certain patterns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regrain.extraction.crf.forward_backward import BEGINS, ENDS, FORBIDDEN, INSIDE, MIN_PROBABILITY
from regrain.extraction.expert_rules import ExpertRules, SlotRules
from regrain.extraction.features.lexicon import ClassifiedTokens
from regrain.extraction.features.tokenizer import Array, mask_ranges, sum_ranges
from regrain.extraction.spans import SpanArrays, concatenate_spans

_LIKELY_BONUS, _CERTAIN_BONUS = 2.0, 45.0


@dataclass(frozen=True)
class _SlotMatches:
    index: int
    rules: SlotRules
    scores: Array  # [token, role]: a view of its CRF's scores
    excluded_slots: list[int]
    forbidden_spans: SpanArrays
    certain_spans: SpanArrays
    certain_starts: Array


class SpanConstraints:
    """Matches `expert` in `batch`, and modifies `scores` ([slot][token, role]) in place."""

    def __init__(
        self,
        expert: ExpertRules,
        slots: Sequence[str],
        batch: ClassifiedTokens,
        scores: dict[int, Array],
    ) -> None:
        self._batch, self._slots = batch, []
        for name, rules in expert.slots.items():
            index = slots.index(name)
            nested = {text: expert.resolve_slot(text, slots) for text in rules.never_contains}
            slot = _SlotMatches(
                index,
                rules,
                scores[index],
                [slots.index(other) for other in nested.values() if other and other != name],
                _build_fallback_spans(*batch.find_patterns(rules.never), index),
                _build_fallback_spans(*batch.find_patterns(rules.certain_keywords), index),
                batch.find_next_tokens(rules.certain_after),
            )
            self._slots.append(slot)
            self._adjust_scores(slot, [pattern for pattern, other in nested.items() if not other])

    def _mask_tokens(self, spans: Sequence[Array]) -> Array:
        return mask_ranges(spans[0], spans[1], len(self._batch.tokens))

    def _adjust_scores(self, slot: _SlotMatches, excluded_patterns: Sequence[str]) -> None:
        scores, certain, batch = slot.scores, slot.certain_spans, self._batch
        scores[self._mask_tokens(batch.find_patterns(slot.rules.keywords)), INSIDE] += _LIKELY_BONUS
        scores[batch.find_next_tokens(slot.rules.after), BEGINS] += _LIKELY_BONUS
        scores[self._mask_tokens(certain), INSIDE] += _CERTAIN_BONUS
        scores[self._mask_tokens((certain.start + 1, certain.end)), BEGINS] -= _CERTAIN_BONUS
        scores[slot.certain_starts, BEGINS] += _CERTAIN_BONUS
        scores[self._mask_tokens(batch.find_patterns(excluded_patterns)), INSIDE] = FORBIDDEN

    def filter_candidates(self, spans: SpanArrays) -> SpanArrays:
        """Add to `spans` a minimal span for each certain pattern, then drop forbidden spans."""
        for slot in self._slots:
            starts = _build_fallback_spans(slot.certain_starts, slot.certain_starts + 1, slot.index)
            required = concatenate_spans([starts, slot.certain_spans])
            if required.size:
                missing = required.select(~required.is_in(spans.select_slot(slot.index)))
                spans = concatenate_spans([spans, missing])
            forbidden = slot.scores < FORBIDDEN / 2
            is_forbidden = sum_ranges(forbidden[:, INSIDE], spans.start, spans.end) > 0
            is_forbidden |= forbidden[spans.start, BEGINS] | forbidden[spans.end, ENDS]
            spans = spans.select(~is_forbidden | (spans.slot != slot.index))
        return spans

    def match_certain_patterns(self, spans: SpanArrays) -> Array:
        """Return a mask of the `spans` that a certain pattern requires."""
        is_certain = np.zeros(spans.size, bool)
        for slot in self._slots:
            matches = spans.contains_any(*slot.certain_spans[:2])
            matches |= np.isin(spans.start, slot.certain_starts)
            is_certain |= matches & (spans.slot == slot.index)
        return is_certain

    def mask_violations(self, selected: SpanArrays) -> Array:
        """Forbid the spans of `selected` (best first) that violate a rule. Return their mask."""
        violations, document = np.zeros(selected.size, bool), self._batch.tokens.document
        for slot in self._slots:
            indices = np.flatnonzero(selected.slot == slot.index)
            spans, scores = selected.select(indices), slot.scores

            # A linear-chain CRF cannot forbid a single span, so forbid its lower-scoring end.
            is_forbidden = spans.is_in(slot.forbidden_spans)
            start_is_lower = scores[spans.start, BEGINS] < scores[spans.end, ENDS]
            scores[spans.start[is_forbidden & start_is_lower], BEGINS] = FORBIDDEN
            scores[spans.end[is_forbidden & ~start_is_lower], ENDS] = FORBIDDEN

            nested = selected.select(np.isin(selected.slot, slot.excluded_slots))
            has_nested = spans.contains_any(nested.start, nested.end)
            overlap = self._mask_tokens(nested) & self._mask_tokens(spans.select(has_nested))
            scores[overlap, INSIDE] = FORBIDDEN
            is_invalid = is_forbidden | has_nested

            if slot.rules.once:
                valid = np.flatnonzero(~is_invalid)
                _, best = np.unique(document[spans.start[valid]], return_index=True)
                extra = np.delete(valid, best)
                has_extra = np.isin(document, document[spans.start[extra]])
                is_kept = self._mask_tokens(spans.select(valid[best]))
                scores[has_extra & ~is_kept, INSIDE] = FORBIDDEN
                is_invalid[extra] = True
            violations[indices] = is_invalid
        return violations


def _build_fallback_spans(start: Array, end: Array, slot: int) -> SpanArrays:
    """Return spans with a lower probability than any CRF candidate."""
    probability = np.full(len(start), MIN_PROBABILITY / 2)
    return SpanArrays(start, end, np.full(len(start), slot), probability)
