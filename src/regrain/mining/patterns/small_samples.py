"""Finds the values of a small sample whose mask departs from the consensus of the others.

Fifty values give the format network little evidence, yet one missed typo widens a whole pattern.
"""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from regrain.valuetypes.masks import are_interleaved, compute_masks, merge_alphanumeric

_MIN_CELLS, _MAX_CELLS = 8, 60
_MAX_MINORITY_FRACTION, _MAX_OUTLIER_FRACTION = 0.12, 0.15  # of the cells
_DIGIT_RUN = re.compile("9+")


def find_mask_outliers(counts: Mapping[str, int]) -> set[str]:
    """Return the singletons of `counts` with a minority mask, if it is a small, uniform sample."""
    total = sum(counts.values())
    if not _MIN_CELLS <= total <= _MAX_CELLS:
        return set()
    masks = compute_masks(list(counts))
    if are_interleaved(list(set(masks))):
        masks = merge_alphanumeric(masks)
    mask_counts: Counter[str] = Counter()
    for mask, count in zip(masks, counts.values(), strict=True):
        mask_counts[mask] += count
    rare = _find_minority_masks(mask_counts)
    outliers = {v for v, mask in zip(counts, masks, strict=True) if mask in rare and counts[v] == 1}
    return outliers if len(outliers) <= max(4, _MAX_OUTLIER_FRACTION * total) else set()


def _find_minority_masks(mask_counts: Counter[str]) -> set[str]:
    """Return the masks with a minority value of a feature: a bigram, or a digit run's length."""
    bigrams = {mask: set(pairwise(f"\0{mask}\0")) for mask in mask_counts}
    all_bigrams = set().union(*bigrams.values()) - {(symbol, symbol) for symbol in "9Aa"}
    features: dict[str, dict[object, int]] = {}
    support: Counter[tuple[object, int]] = Counter()
    totals: Counter[object] = Counter()
    for mask, count in mask_counts.items():
        features[mask] = {bigram: bigram in bigrams[mask] for bigram in all_bigrams}
        for index, run in enumerate(_DIGIT_RUN.finditer(mask)):
            # A leading number may be a quantity, so its lengths up to 3 count as one.
            features[mask][index] = max(len(run[0]), 0 if index else 3)
        for name, value in features[mask].items():
            support[name, value] += count
            totals[name] += count
    consensus = {
        name: value
        for (name, value), count in support.items()
        if count >= _MIN_CELLS - 1
        and totals[name] - count <= max(2, _MAX_MINORITY_FRACTION * totals[name])
    }
    return {
        mask
        for mask, values in features.items()
        if any(consensus.get(name, value) != value for name, value in values.items())
    }
