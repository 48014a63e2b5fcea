"""Features for a value, or a part of one, that belongs in another column."""

import math
import re
from collections.abc import Mapping

import numpy as np

from regrain.mining.detection.misspellings import Vocabulary

FEATURE_NAMES = tuple(
    f"table.{name}"
    for name in (
        "has_value",
        "shared_fraction",
        "has_core",
        "core_ratio",
        "foreign_rest",
        "core_fraction",
    )
)
_WORD_BOUNDARY = re.compile(r"[ ,;/(-]+")
_MAX_SPLIT_LENGTH = 50
_MIN_CORE_COUNT = 3
_MIN_FOREIGN_RATIO = 3  # of a word's occurrences in other columns to those in its own


class MisplacementModel:
    """Compares values with the `counts` of their column and the `vocabulary` of their table."""

    def __init__(
        self, counts: Mapping[str, int], word_counts: Mapping[str, int], vocabulary: Vocabulary
    ) -> None:
        self._counts, self._word_counts, self._vocabulary = counts, word_counts, vocabulary
        is_shared = (vocabulary.value_counts[value] > 1 for value in counts)
        self._shared_fraction = sum(is_shared) / len(counts)
        self._cores = {v: n for v, n in counts.items() if n >= _MIN_CORE_COUNT and v[0].isalpha()}
        self._own_splits = (
            {v: split for v in counts if (split := self._split_core(v))} if self._cores else {}
        )

    def compute_features(self, values: list[str], counts: np.ndarray, is_new: bool) -> np.ndarray:
        """Return `FEATURE_NAMES` for `values`, which the column has unless `is_new`."""
        features = np.zeros((len(values), len(FEATURE_NAMES)), np.float32)
        column_counts = map(self._vocabulary.value_counts.__getitem__, values)
        features[:, 0] = np.fromiter(column_counts, int, len(values)) > (not is_new)
        features[:, 1] = self._shared_fraction
        features[:, 5] = (len(self._own_splits) / len(self._counts)) ** 0.5
        split_core = self._split_core if is_new else self._own_splits.get
        for index, split in enumerate(map(split_core, values) if self._cores else ()):
            if split:
                core_count, rest = split
                features[index, 2:5] = (
                    1,
                    math.log(core_count / counts[index]),
                    self.is_foreign(rest),
                )
        return features

    def is_foreign(self, text: str) -> bool:
        """Return whether `text` consists of values or words that are typical of other columns."""
        tokens = [token for token in _WORD_BOUNDARY.split(text) if len(token) > 1]
        return bool(tokens) and all(map(self._is_foreign_token, tokens))

    def _is_foreign_token(self, token: str) -> bool:
        if token not in self._counts and any(
            self._vocabulary.value_counts[t] for t in (token, token.upper())
        ):
            return True
        word = token.lower()
        return self._vocabulary.word_counts[word] > (
            1 + _MIN_FOREIGN_RATIO
        ) * self._word_counts.get(word, 1)

    def _split_core(self, value: str) -> tuple[int, str] | None:
        """Return the count of the most frequent value that starts or ends `value`, and the rest."""
        splits = []
        for boundary in _WORD_BOUNDARY.finditer(value if len(value) <= _MAX_SPLIT_LENGTH else ""):
            head, tail = value[: boundary.start()], value[boundary.end() :]
            splits += [
                (self._cores[core], rest)
                for core, rest in ((head, tail), (tail, head))
                if core in self._cores
            ]
        return max(splits, default=None)
