"""Misspelt words inside values: a rare word that is one edit from a much more probable one."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from regrain.mining.detection.deletion_index import DeletionIndex
from regrain.mining.detection.encoding import EncodedValues
from regrain.mining.detection.error_types import Edit, ErrorType, find_edit
from regrain.mining.detection.lexicon import MIN_COVERAGE, NO_LEXICON, Lexicon, select_lexicon
from regrain.valuetypes.masks import TERMINATOR, join_values

WORD = re.compile(r"\b[^\W\d_]{3,30}\b")
_CHANGE_FEATURES = (
    *("exists", "score", "channel", "length", "at_start", "at_end", "plural", "vowel", "doubling"),
    *("zipf", "is_unknown", "column_count", "table_count"),
    *("new_zipf", "new_is_unknown", "new_column_count", "new_table_count"),
    "new_is_inflected",
)
_COLUMN_FEATURES = ("has_lexicon", "coverage", "unknown_fraction", "suspect_fraction", "per_value")
FEATURE_NAMES = tuple(f"words.{name}" for name in (*_CHANGE_FEATURES, *_COLUMN_FEATURES))
CHANGE_FEATURE_NAMES = tuple(f"word_change.{name}" for name in _CHANGE_FEATURES)
NO_CHANGE = (0.0,) * len(_CHANGE_FEATURES)
_MAX_SUSPECT_ZIPF = 4.6
_MIN_LOG_RATIO = 4.0  # of the probabilities of a correction and of the word
_MIN_SCORE = 0.5
_MAX_CORRECTIONS = 2
_LOG_10 = math.log(10)


class WordCorrection(NamedTuple):
    score: float  # the log odds by word frequencies and the channel
    word: str
    new_word: str


def count_words(values: list[str]) -> Counter[str]:
    """Count the lower-case words of the distinct `values`."""
    return Counter(WORD.findall(join_values(values).lower()))


@dataclass(frozen=True)
class Vocabulary:
    """The values and words of all columns of a table, and the lexicon of their language."""

    value_counts: Counter[str]  # the number of columns that have each value
    word_counts: Counter[str]
    lexicon: Lexicon

    @classmethod
    def from_columns(cls, columns: Iterable[list[str]]) -> Self:
        """Collect the vocabulary of `columns`, each of which lists its distinct values."""
        values = list(chain.from_iterable(columns))
        word_counts = count_words(values)
        return cls(Counter(values), word_counts, select_lexicon(word_counts))


class WordModel:
    """A unigram model of the words of one column, interpolated with the lexicon."""

    def __init__(
        self, values: list[str], repeated_values: list[str], vocabulary: Vocabulary
    ) -> None:
        """The distinct `values` count once, and those in `repeated_values` once more."""
        word_counts = count_words(values)
        self._vocabulary, self.distinct_counts = vocabulary, word_counts
        self._counts = word_counts + count_words(repeated_values)
        self._total = self._counts.total() + 100
        self._coverage = vocabulary.lexicon.compute_coverage(word_counts)
        self.lexicon = vocabulary.lexicon if self._coverage >= MIN_COVERAGE else NO_LEXICON
        self._recurring_words = [word for word, count in self._counts.most_common() if count > 1]
        self._own_corrections = self._find_corrections(list(word_counts))

    def find_value_corrections(self, values: list[str]) -> dict[int, list[WordCorrection]]:
        """Return the corrections of the words of each value that has any, best first."""
        if not self._counts:
            return {}
        lower_case = join_values(values).lower().split(TERMINATOR)[:-1]
        value_words = list(map(WORD.findall, lower_case))
        new_words = set(chain.from_iterable(value_words)) - self._counts.keys()
        corrections = self._own_corrections | self._find_corrections(sorted(new_words))
        suspects = corrections.keys()
        return {
            index: sorted((c for word in suspects & words for c in corrections[word]), reverse=True)
            for index, words in enumerate(value_words)
            if not suspects.isdisjoint(words)
        }

    def compute_features(
        self, corrections: dict[int, list[WordCorrection]], size: int
    ) -> np.ndarray:
        """Return `FEATURE_NAMES` for `size` values, from the best of their `corrections`."""
        features = np.zeros((size, len(FEATURE_NAMES)), np.float32)
        word_count = len(self._counts) + 1
        features[:, len(_CHANGE_FEATURES) :] = (
            self.lexicon is not NO_LEXICON,
            self._coverage,
            len(self._counts.keys() - (self._counts.keys() & self.lexicon.zipfs.keys()))
            / word_count,
            math.log((len(self._own_corrections) + 0.5) / word_count),
            math.log(self._total / word_count),
        )
        for index, ((_, word, new_word), *_) in corrections.items():
            features[index, : len(_CHANGE_FEATURES)] = self.describe_change(word, new_word)
        return features

    def describe_change(self, word: str, new_word: str) -> tuple[float, ...]:
        """Return `CHANGE_FEATURE_NAMES` for the correction of `word` to `new_word`."""
        edit = find_edit(word, new_word)
        characters, is_final = (
            edit.written + edit.intended,
            word.endswith(edit.written, edit.offset),
        )
        is_final &= edit.offset + len(edit.written) == len(word)
        return (
            1.0,
            self._score_correction(word, new_word, edit),
            edit.log_probability,
            math.log(len(new_word) + 1),
            edit.offset == 0,
            is_final,
            is_final and characters == "s",
            not characters.strip("aeiouy"),
            len(characters) == 1 and word[edit.offset - 1 : edit.offset] == characters,
            *self._describe_word(word),
            *self._describe_word(new_word),
            self.lexicon.is_inflected(new_word),
        )

    def _describe_word(self, word: str) -> tuple[float, ...]:
        zipf = self.lexicon.zipfs.get(word, 0)
        other_count = self._vocabulary.word_counts[word] - self.distinct_counts[word]
        return (
            max(zipf, 1.5),
            not zipf,
            math.log1p(self._counts[word]),
            math.log1p(max(other_count, 0)),
        )

    def _compute_log_probability(self, word: str, held_out_count: int) -> float:
        count = self._counts[word] - held_out_count
        zipf = self.lexicon.zipfs.get(word) or 3.0 - 0.35 * min(len(word), 12)
        return math.log(max(count, 0) / self._total + math.exp((zipf - 9) * _LOG_10))

    def _estimate_validity(self, word: str) -> float:
        """Return the log probability of `word` without its occurrences, which may be copies."""
        count = self._counts[word]
        return self._compute_log_probability(word, count) + 2 * math.log(count or 1)

    def _score_correction(self, word: str, new_word: str, edit: Edit) -> float:
        log_ratio = self._compute_log_probability(new_word, 0) - self._estimate_validity(word)
        return log_ratio + edit.log_probability

    def _find_corrections(self, words: list[str]) -> dict[str, list[WordCorrection]]:
        zipfs = self.lexicon.zipfs
        words = [word for word in words if zipfs.get(word, 0) < _MAX_SUSPECT_ZIPF]
        if not words:
            return {}
        encoded = EncodedValues.from_values(words)
        sources = [(self._recurring_words, DeletionIndex(self._recurring_words))]
        if self.lexicon is not NO_LEXICON:
            sources.append((self.lexicon.corrections, self.lexicon.index))
        pairs = {
            (words[query], entries[entry])
            for entries, index in sources
            for query, entry in zip(
                *map(np.ndarray.tolist, index.find_neighbours(encoded)), strict=True
            )
            if words[query] != entries[entry]
        }
        corrections: dict[str, list[WordCorrection]] = {}
        for word, new_word in pairs:
            log_ratio = self._compute_log_probability(new_word, 0) - self._estimate_validity(word)
            if log_ratio > _MIN_LOG_RATIO and self._counts[word] <= max(self._counts[new_word], 8):
                edit = find_edit(word, new_word)
                score = log_ratio + edit.log_probability
                if score > _MIN_SCORE and edit.error_type != ErrorType.TRUNCATION:
                    corrections.setdefault(word, []).append(WordCorrection(score, word, new_word))
        return {w: sorted(c, reverse=True)[:_MAX_CORRECTIONS] for w, c in corrections.items()}
