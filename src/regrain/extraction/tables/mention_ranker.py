"""Ranks all dates or amounts of a document as the value of a single-valued slot.

The model is a conditional logit over the mentions and "no value". A ledger does not say which
mention of its value is meant, so training maximizes the summed probability of all of them.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

from regrain.extraction.features.hash_index import KeyIndex
from regrain.extraction.features.tokenizer import Array
from regrain.extraction.tables.columns import Column, Value
lazy from regrain.valuetypes.mentions import Mention

type _Mentions = list[Mention]  # an alias is lazy, whereas a NamedTuple annotation imports

_CONTEXT_CHARACTERS, _NEIGHBOUR_COUNT = 120, 5
_WORD = re.compile(r"[^\W\d_]+|%")
_STEP_COUNT, _LEARNING_RATE, _PENALTY = 60, 0.4, 0.3
_NO_VALUE_FEATURES = ["no value"]
_NO_VALUE_PRIOR = -2.0


class MentionFeatures(NamedTuple):
    """The candidates of one document. The last one, which has no mention, is "no value"."""

    mentions: _Mentions
    values: list[Value | None]  # None if ambiguous
    keys: Array  # the hashed features of all candidates
    candidate: Array  # the candidate index of each key


def describe_mentions(text: str, mentions: Sequence[Mention], column: Column) -> MentionFeatures:
    """Return the features of those `mentions` in `text` that have the type of `column`."""
    kind = "date" if column.kind == "date" else "amount"
    mentions = [mention for mention in mentions if mention.kind == kind]
    values = [_get_value(text, mention, column) for mention in mentions]
    value_features = _describe_values(values)
    features = [
        [*_describe_context(text, mention), *value_features[index]]
        for index, mention in enumerate(mentions)
    ] + [_NO_VALUE_FEATURES]
    keys = [zlib.crc32(name.encode(errors="replace")) for names in features for name in names]
    candidate = np.repeat(np.arange(len(features)), list(map(len, features)))
    return MentionFeatures(mentions, values, np.array(keys, np.int64) << 31, candidate)


def _get_value(text: str, mention: Mention, column: Column) -> Value | None:
    value: Any = mention.value
    if value is None or column.kind == "date":
        return value or column.parse_value(text[mention.start : mention.end])
    return float(value.number)


def _describe_context(text: str, mention: Mention) -> Iterator[str]:
    start, end = mention[:2]
    *above, left = text[max(start - _CONTEXT_CHARACTERS, 0) : start].casefold().split("\n")
    right, *below = text[end : end + _CONTEXT_CHARACTERS].casefold().split("\n")
    left_words, right_words = _WORD.findall(left), _WORD.findall(right)
    above_words = _WORD.findall(above[-1]) if above else []
    below_words = _WORD.findall(below[0]) if below else []
    label = (left_words or above_words)[-6:]  # a label precedes its value, or is above it
    yield from (f"label {word}" for word in dict.fromkeys(label))
    yield from (f"label {first} {second}" for first, second in pairwise(["^", *label, "$"]))
    yield from (f"right {word}" for word in right_words[:2] or ["$"])
    yield from (f"above {word} {bool(left_words)}" for word in above_words[:3])
    yield from (f"below {word}" for word in below_words[:3])
    yield f"numbers {bool(re.search('[0-9]', left))} {bool(re.search('[0-9]', right))}"
    yield f"position {5 * start // len(text)}"
    shape = re.sub("[0-9]", "0", re.sub(r"[^\W\d]+", "a", text[start:end]))
    yield f"shape {re.sub('0+', '0', shape)}"
    yield from [f"ending {re.search('([.,]0*)?[^.,]*$', shape)[1]}"] * 2  # type: ignore[index]


def _describe_values(values: Sequence[Any]) -> list[list[str]]:
    """Describe each value's frequency, rank, and arithmetic relations to its neighbours."""
    counts, relations = Counter(values), {value: set[str]() for value in values}
    amounts = [value for value in values if isinstance(value, float) and value]
    for index, value in enumerate(amounts):
        before = amounts[max(index - _NEIGHBOUR_COUNT, 0) : index]
        after = amounts[index + 1 : index + 1 + _NEIGHBOUR_COUNT]
        if any(abs(a + b - value) < 0.005 for a, b in combinations(before, 2)):
            relations[value].add("sum")
        if any(abs(a - abs(b) - value) < 0.005 for a, b in combinations(after, 2)):
            relations[value].add("difference")
        if any(0 < abs(other - value) < 0.05 for other in after):
            relations[value].add("rounded later")
        if any(0 < abs(other - value) < 0.05 for other in before):
            relations[value].add("rounded")
    ranked = sorted(
        {v for v in values if v is not None and _is_comparable(v, counts)}, reverse=True
    )
    ranks = {value: min(rank, 3) for rank, value in enumerate(ranked)}
    seen, features = Counter[Any](), []
    for index, value in enumerate(values):
        seen[value] += 1
        features.append(
            [
                *sorted(relations[value]) * 2,
                f"count {min(counts[value], 4)}",
                f"occurrence {seen[value] == 1} {seen[value] == counts[value]}",
                f"rank {ranks.get(value)}",
                f"index {min(index, 2)}",
                *["zero"] * 2 * (value == 0),
            ]
        )
    return features


def _is_comparable(value: Any, counts: Counter[Any]) -> bool:
    """Exclude whole numbers that occur once, most of which are codes and not amounts."""
    return not isinstance(value, float) or value % 1 != 0 or counts[value] > 1


@dataclass(frozen=True)
class MentionRanker:
    keys: KeyIndex
    weights: Array  # of an unseen feature, then of each key

    def score_mentions(self, features: MentionFeatures) -> Array:
        """Return the unnormalized log-probability of each candidate of `features`."""
        scores = np.bincount(features.candidate, self.weights[self.keys.find_keys(features.keys)])
        scores[-1] += _NO_VALUE_PRIOR
        return scores


def fit_mention_ranker(documents: Sequence[tuple[MentionFeatures, Array]]) -> MentionRanker:
    """Fit by AdaGrad. Each of `documents` has features and a mask of its correct candidates."""
    if not documents:
        return MentionRanker(KeyIndex(np.zeros(0, np.int64)), np.zeros(1))
    sizes = np.array([len(is_correct) for _, is_correct in documents])
    starts, document = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    candidate = np.concatenate(
        [f.candidate + s for (f, _), s in zip(documents, starts, strict=True)]
    )
    keys, feature = np.unique(np.concatenate([f.keys for f, _ in documents]), return_inverse=True)
    is_correct = np.concatenate([mask for _, mask in documents])
    weights, squares = np.zeros(len(keys)), np.full(len(keys), 1.0)
    for _ in range(_STEP_COUNT):
        scores = np.bincount(candidate, weights[feature])
        scores[starts + sizes - 1] += _NO_VALUE_PRIOR
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[document]) + 1e-30
        correct_odds = odds * is_correct
        errors = odds / np.bincount(document, odds)[document]
        errors -= correct_odds / np.bincount(document, correct_odds)[document]
        gradient = np.bincount(feature, errors[candidate]) + _PENALTY * weights
        squares += gradient**2
        weights -= _LEARNING_RATE * gradient / np.sqrt(squares)
    return MentionRanker(KeyIndex(keys), np.concatenate(([0], weights)))
