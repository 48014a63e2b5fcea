"""The types of error that turn an intended value into a written one: the noisy channel."""

import math
import unicodedata
from enum import IntEnum, auto
from itertools import filterfalse, pairwise
from typing import NamedTuple

from rapidfuzz.distance import OSA, Postfix, Prefix


class ErrorType(IntEnum):
    LOOK_ALIKE = 0
    ADJACENT_KEY = auto()
    SUBSTITUTION = auto()
    OMISSION = auto()
    TRANSPOSITION = auto()
    DOUBLING = auto()
    ADJACENT_INSERTION = auto()
    INSERTION = auto()
    REPEATED_SUBSTITUTION = auto()  # one stray character in several positions
    MULTIPLE_EDITS = auto()
    TRUNCATION = auto()
    ADDED_TEXT = auto()
    LETTER_CASE = auto()
    ACCENT = auto()
    UNICODE_FORM = auto()
    SPACING = auto()
    QUOTING = auto()
    MOJIBAKE = auto()
    HOMOGLYPH = auto()
    MISREADING = auto()  # several look-alikes, or one of several characters
    LOST_ZEROS = auto()


class Edit(NamedTuple):
    """The difference between two values: `written` stands at `offset` instead of `intended`."""

    error_type: ErrorType
    offset: int
    written: str
    intended: str
    log_probability: float  # of this error, given that the intended value has an error here


# Characters that are alike in print. The first pairs are confused far more often.
_CLOSE_PAIRS = "0O 0o 1l 1I lI 2Z 5S 6G 8B 9g ce ., :; -_"
_DISTANT_PAIRS = "0D 0Q 1i 1| 1! 1/ 2z 4A 5s 5$ 6b 7T 9q OQ OD CG UV uv il hb nh l/ '` -~ :."
_KEYBOARD_ROWS = ("1234567890-", "qwertyuiop", "asdfghjkl", "zxcvbnm,.")


def _build_symmetric_table(pairs: list[str], probability: float) -> dict[str, float]:
    return {key: probability for pair in pairs for key in (pair, pair[::-1])}


_LOOK_ALIKES = _build_symmetric_table(_DISTANT_PAIRS.split(), 0.02) | _build_symmetric_table(
    _CLOSE_PAIRS.split(), 0.25
)
_ADJACENT_KEYS = _build_symmetric_table(
    [a + b for row in _KEYBOARD_ROWS for keys in (row, row.upper()) for a, b in pairwise(keys)],
    0.06,
)
SUBSTITUTION_PROBABILITIES = frozendict(_ADJACENT_KEYS | _LOOK_ALIKES)
"""The probability of a substitution, by the intended and the written character."""
LOOK_ALIKES = frozendict(
    (char, [pair.replace(char, "") for pair in _CLOSE_PAIRS.split() if char in pair])
    for char in _CLOSE_PAIRS.replace(" ", "")
)
"""The characters that each character is commonly misread for."""
ARBITRARY_CHARACTER_PROBABILITY = 0.001
_PROBABILITIES = {
    ErrorType.SUBSTITUTION: ARBITRARY_CHARACTER_PROBABILITY,
    ErrorType.OMISSION: 0.13,
    ErrorType.TRANSPOSITION: 0.12,
    ErrorType.DOUBLING: 0.05,
    ErrorType.ADJACENT_INSERTION: 0.04,
    ErrorType.INSERTION: ARBITRARY_CHARACTER_PROBABILITY,
    ErrorType.REPEATED_SUBSTITUTION: ARBITRARY_CHARACTER_PROBABILITY / 3,
    ErrorType.ADDED_TEXT: ARBITRARY_CHARACTER_PROBABILITY,
}
_DEFAULT_PROBABILITY = 0.02
_EDIT_PROBABILITY = 0.01  # of each edit among several


def strip_accents(text: str) -> str:
    return "".join(filterfalse(unicodedata.combining, unicodedata.normalize("NFKD", text)))


def find_edit(value: str, intended_value: str, error_type: ErrorType | None = None) -> Edit:
    """Return the edit that turns `intended_value` into `value`. `error_type` overrides its type."""
    offset = Prefix.similarity(value, intended_value)
    written, intended = value[offset:], intended_value[offset:]
    if suffix_length := Postfix.similarity(written, intended):
        written, intended = written[:-suffix_length], intended[:-suffix_length]
    if error_type is None:
        error_type = _classify_edit(value, intended_value, offset, written, intended)
    if error_type <= ErrorType.ADJACENT_KEY:
        probability = SUBSTITUTION_PROBABILITIES[intended + written]
    elif error_type == ErrorType.MULTIPLE_EDITS:
        probability = _EDIT_PROBABILITY ** min(OSA.distance(written, intended), 5)
    else:
        probability = _PROBABILITIES.get(error_type, _DEFAULT_PROBABILITY)
    return Edit(error_type, offset, written, intended, math.log(probability))


def _classify_edit(
    value: str, intended_value: str, offset: int, written: str, intended: str
) -> ErrorType:
    if written.lower() == intended.lower():
        return ErrorType.LETTER_CASE
    if not (written.isascii() and intended.isascii()):
        if unicodedata.normalize("NFC", value) == unicodedata.normalize("NFC", intended_value):
            return ErrorType.UNICODE_FORM
        if strip_accents(written).lower() == strip_accents(intended).lower():
            return ErrorType.ACCENT
    match len(written), len(intended):
        case 1, 1:
            if intended + written in _LOOK_ALIKES:
                return ErrorType.LOOK_ALIKE
            is_adjacent = intended + written in _ADJACENT_KEYS
            return ErrorType.ADJACENT_KEY if is_adjacent else ErrorType.SUBSTITUTION
        case 0, 1:
            return ErrorType.OMISSION
        case 1, 0:
            neighbours = value[max(offset - 1, 0) : offset] + value[offset + 1 : offset + 2]
            if written in neighbours:
                return ErrorType.DOUBLING
            is_adjacent = any(written + key in _ADJACENT_KEYS for key in neighbours)
            return ErrorType.ADJACENT_INSERTION if is_adjacent else ErrorType.INSERTION
        case 2, 2 if written == intended[::-1]:
            return ErrorType.TRANSPOSITION
    if intended_value.startswith(value) or intended_value.endswith(value):
        return ErrorType.TRUNCATION
    if value.startswith(intended_value) or value.endswith(intended_value):
        return ErrorType.ADDED_TEXT
    if len(written) == len(intended):
        differing = {a for a, b in zip(written, intended, strict=True) if a != b}
        if len(differing) == 1:
            return ErrorType.REPEATED_SUBSTITUTION
    return ErrorType.MULTIPLE_EDITS
