"""Selects the next document to label, at a cost independent of the corpus size."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from regrain.extraction.extractor import Extractor
from regrain.extraction.features.tokenizer import Array

MAX_CANDIDATES = 200  # unlabelled documents compared per step
_PREFIX_LENGTH = 4000  # characters compared per document
_TOKEN = re.compile(r"[^\W\d_]+|\d+|\S|\n")


def select_next_document(
    texts: Sequence[str], labelled: Iterable[str], model: Extractor | None
) -> int:
    """Return the index in `texts` that maximises uncertainty times novelty.

    The product outperforms either factor and random order in benchmarks/teach_order.py.
    """
    return int((compute_uncertainty(texts, model) * compute_novelty(texts, labelled)).argmax())


def compute_uncertainty(texts: Sequence[str], extractor: Extractor | None) -> Array:
    """Return the expected number of `extractor` errors in each of `texts`."""
    if extractor is None:
        return np.ones(len(texts))
    prefixes = (text[:_PREFIX_LENGTH] for text in texts)
    return np.array([spans.uncertainty for spans in extractor.stream(prefixes)])


def compute_novelty(texts: Sequence[str], labelled: Iterable[str]) -> Array:
    """Score each of `texts` by its features that are frequent in `texts` and rare in `labelled`."""
    feature_sets = [_extract_features(text[:_PREFIX_LENGTH]) for text in texts]
    labelled_counts = Counter([*_extract_features(text[:_PREFIX_LENGTH]) for text in labelled])
    counts = Counter(chain.from_iterable(feature_sets))
    # Each labelled text halves a feature's weight. Integer sums are independent of the order.
    weights = {name: (count - 1) * 1024 >> labelled_counts[name] for name, count in counts.items()}
    return np.array([1 + sum(map(weights.__getitem__, names)) for names in feature_sets], float)


@lru_cache(maxsize=4 * MAX_CANDIDATES)
def _extract_features(text: str) -> frozenset[str]:
    """Return the lowercase words of `text` and the bigrams of its token masks."""
    tokens = _TOKEN.findall(text)
    masks = map(_get_mask, tokens)
    words = (token.lower() for token in tokens if token.isalpha())
    return frozenset(chain(words, map(" ".join, pairwise(masks))))


def _get_mask(token: str) -> str:
    if token.isdigit():
        return "9" * min(len(token), 6)
    if not token.isalpha():
        return token
    return "a" if token.islower() else "AA"[: len(token)] if token.isupper() else "Aa"
