"""Calibrates the CRF probability of a candidate span by logistic regression on span features.

The weights are fitted on held-out documents, so that a fraction of about c of the spans with
confidence c is correct. They are shared by all slots and have a Gaussian prior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regrain.extraction.features.hash_index import KeyIndex, factorize_keys
from regrain.extraction.features.lexicon import ClassifiedTokens
from regrain.extraction.features.tokenizer import Array, Tokens, hash_arrays, sum_ranges
from regrain.extraction.grammars import SlotGrammars
from regrain.extraction.span_attributes import ATTRIBUTE_NAMES, compute_novelties, hash_attributes
from regrain.extraction.spans import SpanArrays


class ConfidenceFeature(NamedTuple):
    prior_mean: float
    prior_deviation: float
    reason: str = ""


CONFIDENCE_FEATURES = frozendict(  # the names are keys of the model file
    constant=ConfidenceFeature(0.23, 0.15),
    chain=ConfidenceFeature(0.95, 0.05),
    grammar=ConfidenceFeature(0.1, 0.2),
    repeat=ConfidenceFeature(1.6, 0.5, "the same words fill the slot elsewhere in the document"),
    rival=ConfidenceFeature(-1.3, 0.4, "the slot seldom has two fillers, and there is another"),
    needed=ConfidenceFeature(
        2.2, 0.3, "most documents fill the slot, and nothing here fits it better"
    ),
    length=ConfidenceFeature(-0.16, 0.08, "its length is unusual for the slot"),
    known=ConfidenceFeature(0.1, 0.3, "it is one of the labelled fillers"),
    unpaired=ConfidenceFeature(-1.8, 0.5, "it cuts through brackets or quotes"),
    scarce=ConfidenceFeature(-0.7, 0.3, "the slot has few examples"),
    order=ConfidenceFeature(0.0, 0.2, "the structure grammar rejects its neighbouring slots"),
    multiple_tokens=ConfidenceFeature(0.29, 0.1),
    excess_length=ConfidenceFeature(0.17, 0.05),
    previous_class=ConfidenceFeature(-0.3, 0.08, "no labelled filler follows such a token"),
    first_class=ConfidenceFeature(-0.28, 0.08, "no labelled filler starts with such a token"),
    size=ConfidenceFeature(-0.27, 0.08, "no labelled filler has about as many characters"),
    word_count=ConfidenceFeature(-0.18, 0.08, "no labelled filler has about as many words"),
    content=ConfidenceFeature(-0.43, 0.1, "no labelled filler has its mix of letters and digits"),
    start=ConfidenceFeature(-0.55, 0.15, "no labelled filler has such spacing before it"),
    end=ConfidenceFeature(-1.2, 0.2, "no labelled filler has such spacing after it"),
)
PRIOR_WEIGHTS = np.array([feature.prior_mean for feature in CONFIDENCE_FEATURES.values()])
PRIOR_DEVIATIONS = np.array([feature.prior_deviation for feature in CONFIDENCE_FEATURES.values()])
_FIXED_POINT_SCALE = 1 << 20  # integer sums are exact, so no result depends on the batch


class StatisticRows(NamedTuple):
    """The rows of `SlotStatistics.matrix`, in the order of the model file."""

    presence_rate: Array  # the fraction of documents that have the slot
    single_value_rate: Array  # the fraction of those with one distinct value
    repeat_rate: Array  # the fraction of those that repeat a value
    log_length_mean: Array  # lengths are token counts
    log_length_deviation: Array
    span_count: Array


@dataclass(frozen=True)
class SlotStatistics:
    """Statistics, value hashes and grammars of each slot's labelled spans."""

    matrix: Array  # [statistic, slot]
    value_hashes: KeyIndex  # of the labelled values and of their attributes
    grammars: SlotGrammars
    slot_bigrams: Array
    """Whether the structure grammar lets slot k follow slot j. Index -1 is a boundary."""
    novelties: Array  # [attribute, slot]

    @staticmethod
    def from_labels(
        batch: ClassifiedTokens, labels: SpanArrays, document_count: int, grammars: SlotGrammars
    ) -> SlotStatistics:
        tokens = batch.tokens
        slot_count, document = len(grammars.automata), tokens.document[labels.start]
        hashes = hash_arrays(tokens.hash_ranges(labels.start, labels.end), labels.slot)
        groups, group_starts = factorize_keys(hash_arrays(document, labels.slot))
        distinct_counts = np.bincount(groups[factorize_keys(hash_arrays(hashes, document))[1]])

        def sum_by_slot(values: Array | None, indices: Array | slice = np.s_[:]) -> Array:
            return np.bincount(labels.slot[indices], values, minlength=slot_count)

        document_counts, span_counts = sum_by_slot(None, group_starts), sum_by_slot(None)
        log_length = np.log(labels.end - labels.start)
        mean = sum_by_slot(log_length) / np.maximum(span_counts, 1)
        squared_deviations = sum_by_slot((log_length - mean[labels.slot]) ** 2)
        single_counts = sum_by_slot(distinct_counts == 1, group_starts)
        repeat_counts = sum_by_slot(np.bincount(groups) > distinct_counts, group_starts)
        rows = StatisticRows(
            presence_rate=document_counts / (document_count + 1),
            single_value_rate=(single_counts + 0.5) / (document_counts + 1),
            repeat_rate=repeat_counts / (document_counts + 1),
            log_length_mean=mean,
            log_length_deviation=np.sqrt((squared_deviations + 0.4) / (span_counts + 1)),
            span_count=span_counts,
        )
        bigrams = np.eye(slot_count + 1, dtype=bool)
        previous, following = _find_neighbour_slots(tokens, labels, labels)
        bigrams[previous, labels.slot] = bigrams[labels.slot, following] = True
        attributes = hash_attributes(batch, labels)
        known = KeyIndex(np.union1d(hashes, attributes))
        novelties = compute_novelties(attributes, labels.slot, slot_count)
        return SlotStatistics(np.array(rows), known, grammars, bigrams, novelties)

    def compute_features(self, batch: ClassifiedTokens, candidates: SpanArrays) -> Array:
        """Return the value of each of CONFIDENCE_FEATURES (rows) for `candidates` (columns)."""
        tokens, (start, end, slot, _) = batch.tokens, candidates
        presence_rate, single_rate, repeat_rate, mean, deviation, span_count = self.matrix[:, slot]
        probability = np.minimum(candidates.probability, 0.9995)
        hashes = hash_arrays(tokens.hash_ranges(start, end), slot)
        value_ids, _ = factorize_keys(hash_arrays(hashes, tokens.document[start]))
        repeats = np.bincount(value_ids, probability)[value_ids] - probability
        total, disjoint = _sum_slot_probabilities(tokens, candidates)
        brackets = tokens.is_any_of("([{“«").astype(int) - tokens.is_any_of(")]}”»")
        has_odd_quotes = sum_ranges(tokens.is_any_of('"'), start, end) % 2 == 1
        confident = candidates.select(probability > 0.5)
        previous, following = _find_neighbour_slots(tokens, candidates, confident)
        is_novel = self.value_hashes.find_keys(hash_attributes(batch, candidates).ravel()) == 0
        novelties = is_novel.reshape(len(ATTRIBUTE_NAMES), -1) * self.novelties[:, slot]
        relative_length = (np.log(end - start) - mean) / deviation
        features = {
            **dict(zip(ATTRIBUTE_NAMES, novelties, strict=True)),
            "multiple_tokens": end - start > 1,
            "excess_length": relative_length.clip(0, 4),
            "constant": np.ones(candidates.size),
            "chain": np.log(probability / (1 - probability)),
            "grammar": self.grammars.accepts_spans(batch, candidates),
            "repeat": np.minimum(repeats, 1) * repeat_rate,
            "rival": (disjoint - repeats).clip(0, 1) * single_rate**2 * np.maximum(1 - repeats, 0),
            "needed": presence_rate**2 * np.maximum(probability / total - probability, 0),
            "length": np.minimum(np.abs(relative_length), 4),
            "known": self.value_hashes.find_keys(hashes) > 0,
            "unpaired": (sum_ranges(brackets, start, end) != 0) | has_odd_quotes,
            "scarce": 1 / np.sqrt(np.maximum(span_count, 1)),
            "order": 2.0 - self.slot_bigrams[previous, slot] - self.slot_bigrams[slot, following],
        }
        return np.array([features[name] for name in CONFIDENCE_FEATURES])


def _find_neighbour_slots(
    tokens: Tokens, spans: SpanArrays, others: SpanArrays
) -> tuple[Array, Array]:
    """Return the slots of the nearest of `others` before and after each of `spans`, or -1."""
    stride = int(others.slot.max(initial=0)) + 2  # a code is a token index and a slot
    before, after = np.zeros(len(tokens), np.int64), np.full(len(tokens), len(tokens) * stride)
    before[tokens.boundaries] = after[tokens.boundaries] = tokens.boundaries * stride
    before[others.end - 1] = (others.end - 1) * stride + others.slot + 1
    after[others.start] = others.start * stride + others.slot + 1
    before, after = np.maximum.accumulate(before), np.minimum.accumulate(after[::-1])[::-1]
    return before[spans.start - 1] % stride - 1, after[spans.end] % stride - 1


def _sum_slot_probabilities(tokens: Tokens, spans: SpanArrays) -> tuple[Array, Array]:
    """Sum over the spans with each span's slot and document: all, and those disjoint from it."""
    stride, document = len(tokens) + 1, tokens.document[spans.start]
    offset, size = spans.slot * stride, stride * (spans.slot.max(initial=0) + 1)
    scaled = np.ceil(spans.probability * _FIXED_POINT_SCALE)
    started, ended = (np.bincount(offset + index, scaled, size).cumsum() for index in spans[:2])
    lower, upper = offset + tokens.boundaries[document], offset + tokens.boundaries[document + 1]
    earlier = ended[offset + spans.start] - ended[lower]
    later = started[upper] - started[offset + spans.end - 1]
    total = started[upper] - started[lower]
    return total / _FIXED_POINT_SCALE, (earlier + later) / _FIXED_POINT_SCALE


def compute_confidences(features: Array, weights: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-(features * weights[:, None]).sum(axis=0))))


def fit_logistic_weights(
    features: Array, is_correct: Array, prior_means: Array, prior_deviations: Array
) -> Array:
    """Return the MAP weights by Newton's method. einsum avoids BLAS and its threads."""
    weights, precision = prior_means.copy(), prior_deviations**-2
    for _ in range(8):
        predicted = compute_confidences(features, weights)
        gradient = np.einsum("sc,c->s", features, predicted - is_correct)
        gradient += precision * (weights - prior_means)
        hessian = np.einsum("sc,tc->st", features * predicted * (1 - predicted), features)
        step = np.linalg.solve(hessian + np.diag(precision), gradient)
        weights -= step / max(1, 2 * np.abs(step).max())
    return weights
