"""Names the feature in which a value without a probable correction is most unusual."""

import numpy as np

from regrain.mining.detection.value_features import FEATURE_NAMES

_MASK_REASONS = {
    "class_set": "has a mix of characters that the column's other values lack",
    "last_class": "ends unlike the column's other values",
    "first_run": "starts unlike the column's other values",
    "template": "is laid out unlike the column's other values",
    "length": "has a length that is rare in the column",
    "mask": "has a shape that is rare in the column",
    "value": "is rare, while the column's other values keep recurring",
}
_TAIL_INDICES = [FEATURE_NAMES.index(f"masks.{level}.wide_tail") for level in _MASK_REASONS]
_GAP_INDEX, _POINT_INDEX = map(FEATURE_NAMES.index, ("range.gap", "range.is_point"))
_MIN_OUTLIER_GAP = 1.0  # log(1 + gap / spread)
_MAX_RARE_LOG_TAIL = -2.5


def is_range_outlier(features: np.ndarray) -> bool:
    return bool(features[_GAP_INDEX] > _MIN_OUTLIER_GAP)


def explain_outlier(features: np.ndarray) -> str:
    """Return the reason for the value with these `features`."""
    if is_range_outlier(features):
        return (
            "lies far from the column's other points"
            if features[_POINT_INDEX]
            else "lies far outside the range of the column's other values"
        )
    tails = features[_TAIL_INDICES]
    if tails.min() > _MAX_RARE_LOG_TAIL:
        return "has a sequence of characters that is improbable in the column"
    return list(_MASK_REASONS.values())[tails.argmin()]
