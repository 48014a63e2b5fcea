"""The guards that make a correction a proposal for the user to approve, however probable it is.

A dependency never supplies a value by itself either: it is only one feature of a candidate.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rapidfuzz.distance import OSA

from regrain.mining.detection.error_types import Edit, ErrorType
from regrain.mining.detection.lexicon import Lexicon
from regrain.mining.repair.candidates import find_changed_token
from regrain.valuetypes.base import ValueType

_LOSSLESS_TYPES = frozenset(
    (
        ErrorType.SPACING,
        ErrorType.QUOTING,
        ErrorType.MOJIBAKE,
        ErrorType.UNICODE_FORM,
        ErrorType.HOMOGLYPH,
        ErrorType.LOST_ZEROS,
    )
)
_MISREAD_TYPES = frozenset((ErrorType.LOOK_ALIKE, ErrorType.MISREADING))
_NON_DIGITS, _LETTER_RUN = re.compile(r"\D+"), re.compile(r"[^\W\d_]+")
_MEANINGFUL_AFFIXES = frozenset("<>~≈±+−-()?*#%$£€¥₹")  # signs, units, grades and doubts
_MAX_EDIT_DISTANCE = 2
_MIN_REAL_WORD_ZIPF = 2.1
_MAX_PHRASE_WORDS = 5
_MIN_FREQUENT_COUNT = 10
_MIN_PHRASE_LENGTH = 8
_MIN_WORD_LENGTH = 4  # a shorter run of letters is a code or a unit, of which any may be real


@dataclass(frozen=True)
class RepairContext:
    value_type: ValueType
    lexicon: Lexicon
    counts: Mapping[str, int]  # of the column's values
    has_fixed_length: bool  # whether the column's valid values have one length


def requires_approval(value: str, corrected: str, edit: Edit, context: RepairContext) -> bool:
    """Return whether a guard withholds the repair of `value` to `corrected`, which is `edit`."""
    if edit.error_type in _LOSSLESS_TYPES:
        return False
    return _is_digit_edit(value, corrected, edit, context) or _is_valid_value(
        value, corrected, edit, context
    )


def _is_digit_edit(value: str, corrected: str, edit: Edit, context: RepairContext) -> bool:
    """Return whether a digit is replaced, added or dropped, other than by misreading."""
    if _NON_DIGITS.sub("", value) == _NON_DIGITS.sub("", corrected):
        return False
    if edit.error_type not in _MISREAD_TYPES:
        return True
    if not edit.written.isdecimal():
        return False
    start, _, end = find_changed_token(value, corrected, edit)
    is_attested = corrected in context.counts and end - start > 1
    return not (corrected[start:end].isalpha() and (end - start >= _MIN_WORD_LENGTH or is_attested))


def _is_valid_value(value: str, corrected: str, edit: Edit, context: RepairContext) -> bool:
    """Return whether `value` is a valid value of its type that differs from `corrected`."""
    value_type = context.value_type
    if not value_type.is_open and value_type.validate_value(value) is None:
        is_equal = value_type.parse_value(value) == value_type.parse_value(corrected)
        return not is_equal or bool(_MEANINGFUL_AFFIXES & set(edit.intended))
    if edit.error_type == ErrorType.ACCENT and edit.intended.isascii():
        return context.counts.get(corrected, 0) < _MIN_FREQUENT_COUNT  # the accent may be right
    around = (
        value[max(edit.offset - 1, 0) : edit.offset] + value[edit.offset + len(edit.written) :][:1]
    )
    if len(around) == 2 and around.isdecimal() and not (edit.intended or edit.written.isalpha()):
        return not context.has_fixed_length  # a range or a fraction, whose numbers would be joined
    is_at_end = edit.offset + len(edit.written) == len(value)
    if edit.error_type in (ErrorType.TRUNCATION, ErrorType.ADDED_TEXT) or "\ufffd" in edit.written:
        return True  # a part of a value, or a value with a remark
    if (
        edit.error_type == ErrorType.MULTIPLE_EDITS
        and OSA.distance(value, corrected) > _MAX_EDIT_DISTANCE
    ):
        return True  # another value, which only a dependency can have called for
    if (
        (is_at_end or not edit.offset)
        and not edit.intended
        and _MEANINGFUL_AFFIXES & set(edit.written)
    ):
        return True
    if (is_at_end or not edit.offset) and _is_number_affix(value, edit):
        # A unit or a letter of a house number, as in 5g and 221B. None looks like 0 or 1.
        is_misread = context.has_fixed_length and len(value) == len(corrected)
        return not (is_misread or edit.intended in ("0", "1"))
    words, new_words = _LETTER_RUN.findall(value), _LETTER_RUN.findall(corrected)
    if not value_type.is_open:
        return False  # the type rejects the value, so no word of it is another valid one
    if len(words) != len(new_words) or not (edit.written + edit.intended).isalpha():
        return False
    if edit.error_type == ErrorType.SUBSTITUTION and not edit.offset and len(words) == 1:
        return True  # typists seldom miss a first letter by far, and names often differ in it
    changed = [(word, new) for word, new in zip(words, new_words, strict=True) if word != new]
    if len(words) > _MAX_PHRASE_WORDS and not context.counts.get(corrected):
        return any(
            word.lower() != new_word.lower() for word, new_word in changed
        )  # any word is valid in prose
    # A word of a frequent phrase is known by its neighbours, however short it is.
    is_known_phrase = (
        len(value) > _MIN_PHRASE_LENGTH and context.counts.get(corrected, 0) >= _MIN_FREQUENT_COUNT
    )
    return any(_is_real_word(*pair, is_known_phrase, context) for pair in changed)


def _is_number_affix(value: str, edit: Edit) -> bool:
    neighbour = value[edit.offset - 1] if edit.offset else value[1:2]
    return (
        edit.written.isalpha()
        and neighbour.isdecimal()
        and (edit.intended.isdecimal() or not edit.intended)
    )


def _is_real_word(word: str, new_word: str, is_known_phrase: bool, context: RepairContext) -> bool:
    is_short = max(len(word), len(new_word)) < _MIN_WORD_LENGTH
    if word.lower() == new_word.lower():  # letter case matters in a unit such as mW
        return is_short and any(w[0].islower() and not w.islower() for w in (word, new_word))
    zipf = context.lexicon.zipfs.get(word.lower(), 0)
    return (
        (is_short and not is_known_phrase)
        or context.value_type.is_person_name
        or zipf >= _MIN_REAL_WORD_ZIPF
    )
