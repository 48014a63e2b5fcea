"""Corrections that follow from a format alone, without evidence from other values."""

from collections.abc import Callable

from regrain.mining.detection.error_types import LOOK_ALIKES, ErrorType, find_edit
from regrain.mining.detection.posterior import Correction
from regrain.mining.repair.rewrites import generate_rewrites

_MAX_PADDED_WIDTH = 20
_MAX_SEARCHED_LENGTH = 60


def correct_by_format(value: str, matches: Callable[[str], bool]) -> Correction | None:
    """Return the rewrite or look-alike of `value` that `matches` accepts, if it is unique."""
    error_types = generate_rewrites(value)
    for offset, char in enumerate(value if len(value) <= _MAX_SEARCHED_LENGTH else ""):
        for intended in LOOK_ALIKES.get(char, ""):
            error_types.setdefault(
                value[:offset] + intended + value[offset + 1 :], ErrorType.LOOK_ALIKE
            )
    corrected = list(filter(matches, error_types))
    if len(corrected) != 1:
        return None
    return Correction(corrected[0], find_edit(value, corrected[0], error_types[corrected[0]]), 1.0)


def pad_with_zeros(value: str, matches: Callable[[str], bool]) -> Correction | None:
    """Return `value` with the leading zeros that make `matches` accept it."""
    if value.isascii() and value.isdecimal():
        for padded in map(value.zfill, range(len(value) + 1, _MAX_PADDED_WIDTH)):
            if matches(padded):
                return Correction(padded, find_edit(value, padded, ErrorType.LOST_ZEROS), 1.0)
    return None
