"""Builds the reason and offset of a finding."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from regrain.mining.detection.artifacts import ARTIFACT_PATTERNS, find_first_artifact
from regrain.mining.detection.error_types import Edit, ErrorType
from regrain.mining.value_counts import MAX_VALUE_LENGTH
from regrain.regular import (
    Choice,
    Expression,
    Matcher,
    Mismatch,
    describe_characters,
    get_literal_text,
)

_CORRUPTION_PREFILTER = re.compile(f"{ARTIFACT_PATTERNS['mojibake']}|#")
"""Matches every value for which `explain_artifact` returns a reason by default."""

_CONTROLS = {"\t": "tab", "\n": "line break", "\r": "line break"}
_has_digit = re.compile("[0-9]").search
_LATIN = re.compile("[A-Za-z]")
_ARTIFACT_REASONS = {
    "sheet error": "a spreadsheet's error message",
    "doubled space": "a doubled space",
    "quoted": "stray quotes",
    "mixed scripts": "{char} among letters of another script",
}
_EDIT_REASONS = {
    ErrorType.LOOK_ALIKE: "{written} for {intended}, which looks like it",
    ErrorType.ADJACENT_KEY: "{written} for {intended}, the key beside it",
    ErrorType.SUBSTITUTION: "{written} where {intended} is expected",
    ErrorType.OMISSION: "{intended} is missing",
    ErrorType.TRANSPOSITION: "{written} and {intended} are swapped",
    ErrorType.DOUBLING: "{written} is doubled",
    ErrorType.ADJACENT_INSERTION: "a stray {written}",
    ErrorType.INSERTION: "a stray {written}",
    ErrorType.REPEATED_SUBSTITUTION: "{written} in place of several characters",
    ErrorType.MULTIPLE_EDITS: "a misspelling of {whole}",
    ErrorType.TRUNCATION: "looks like {whole}, cut off",
    ErrorType.ADDED_TEXT: "looks like {whole} with something added",
    ErrorType.LETTER_CASE: "the letter case differs from the column's",
    ErrorType.ACCENT: "{written} for {intended}: the accent differs",
    ErrorType.UNICODE_FORM: "its accents are stored in another Unicode form",
    ErrorType.SPACING: "a stray {written}",
    ErrorType.QUOTING: "a stray {written}",
    ErrorType.MOJIBAKE: "garbled encoding: UTF-8 that was read as another encoding",
    ErrorType.HOMOGLYPH: "{written} for {intended}, which looks like it",
    ErrorType.MISREADING: "{written} was misread for {intended}, which looks like it",
    ErrorType.LOST_ZEROS: "leading zeros were lost",
}
_MAX_QUOTED_LENGTH = 40


class Explanation(NamedTuple):
    reason: str
    offset: int | None = None  # of the erroneous character


def _describe_character(char: str, context: str = "") -> str:
    """Quote `char`, and name it if it is invisible or a homoglyph within `context`."""
    if char == " ":
        return "space"
    name = unicodedata.name(char, _CONTROLS.get(char, "control character"))
    is_familiar = char.isascii() or name.startswith("LATIN") or unicodedata.category(char) == "Sc"
    if char.isprintable() and (
        is_familiar or (context and not _LATIN.search(context) and char.isalpha())
    ):
        return f"“{char}”"
    quoted = f"“{char}”, " if char.isprintable() else ""
    return f"{name.lower()} ({quoted}U+{ord(char):04X})"


def explain_edit(value: str, corrected: str, edit: Edit, corrected_count: int = 0) -> Explanation:
    """Explain `value` as `edit` of `corrected`, which `corrected_count` cells have."""
    written, intended = (
        _describe_character(text[0], value + corrected) if text else "nothing"
        for text in (edit.written, edit.intended)
    )
    is_quotable = len(corrected) <= _MAX_QUOTED_LENGTH
    whole = f"“{corrected}”" if is_quotable else "a more frequent value"
    reason = _EDIT_REASONS[edit.error_type].format(written=written, intended=intended, whole=whole)
    if edit.error_type == ErrorType.SPACING and len(value) == len(corrected):
        reason = f"{written} for a plain space"
    if corrected_count > 1 and is_quotable and whole not in reason:
        reason += f"; {whole} occurs {corrected_count:,} times"
    return Explanation(reason, edit.offset)


def explain_variant(corrected: str, edit: Edit, corrected_count: int) -> Explanation:
    """Explain a value as another spelling of `corrected`, which `corrected_count` cells have."""
    difference = {
        ErrorType.LETTER_CASE: "letter case",
        ErrorType.ACCENT: "accents",
        ErrorType.UNICODE_FORM: "Unicode form",
    }.get(edit.error_type, "spacing or punctuation")
    other = f"“{corrected}”" if len(corrected) <= _MAX_QUOTED_LENGTH else "another value"
    cells = "1 cell" if corrected_count == 1 else f"{corrected_count:,} cells"
    return Explanation(f"differs in {difference} from {other} ({cells})", edit.offset)


def explain_artifact(
    value: str, artifact_names: Iterable[str] = ("mojibake", "sheet error")
) -> Explanation | None:
    """Return the reason and offset of the first of `artifact_names` in `value`."""
    if not (match := find_first_artifact(value, artifact_names)):
        return None
    artifact, offset = match
    if artifact == "mojibake":
        lost = "a character was lost in a change of encoding"
        is_lost = value[offset] == "\ufffd"
        return Explanation(lost if is_lost else _EDIT_REASONS[ErrorType.MOJIBAKE], offset)
    char = _describe_character(value[offset], value)
    return Explanation(_ARTIFACT_REASONS.get(artifact, "a stray {char}").format(char=char), offset)


def explain_length(value: str) -> str:
    return f"is {len(value):,} characters long"


def explain_corruptions(values: Iterable[str]) -> dict[str, tuple[str, int | None]]:
    """Return the reason and offset for `values` that are too long, mojibake or formula errors."""
    return {
        value: explanation
        for value in values
        if len(value) > MAX_VALUE_LENGTH or _CORRUPTION_PREFILTER.search(value)
        if (
            explanation := (explain_length(value), None)
            if len(value) > MAX_VALUE_LENGTH
            else explain_artifact(value)
        )
    }


def explain_mismatches(
    values: list[str], matcher: Matcher
) -> tuple[list[str | None], list[int | None]]:
    """Return why and where each of `values` fails `matcher`, or None for one that matches."""
    mismatches, word_count = matcher.find_mismatches(values), _count_words(matcher.expression)
    # Equal mismatches share one object, so their reasons are cached by identity.
    distinct = dict(zip(map(id, mismatches), mismatches, strict=True))
    caches = {
        key: _ReasonCache(mismatch, word_count) for key, mismatch in distinct.items() if mismatch
    }
    messages = [
        caches[id(mismatch)][value[mismatch.at : mismatch.at + 1]] if mismatch else None
        for value, mismatch in zip(values, mismatches, strict=True)
    ]
    offsets = [mismatch.at if mismatch else None for mismatch in mismatches]
    if any("-" in reasons for reasons in caches.values()):
        for index, (value, offset) in enumerate(zip(values, offsets, strict=True)):
            if (
                offset == 0
                and value[0:1] == "-"
                and _has_digit(value[1:3])
                and matcher.matches(value[1:])
            ):
                messages[index] = "is negative, where the format is not"
    return messages, offsets


class _ReasonCache(dict[str, str]):
    """The reasons for one mismatch, keyed by the character at its offset."""

    def __init__(self, mismatch: Mismatch, word_count: int) -> None:
        self._mismatch, self._word_count = mismatch, word_count

    def __missing__(self, char: str) -> str:
        if self._word_count and char.isprintable():
            return self.setdefault(char, f"not one of the column's {self._word_count} values")
        return self.setdefault(char, _explain_mismatch(char, self._mismatch))


@lru_cache(maxsize=1024)
def _explain_mismatch(char: str, mismatch: Mismatch) -> str:
    expected, may_end = mismatch.expected, mismatch.may_end
    if not expected.ranges:
        return (
            f"goes on with {_describe_character(char)} where it should end"
            if char
            else "is not allowed"
        )
    description = describe_characters(expected)
    if not char:
        return f"ends where {description} should follow"
    return f"{_describe_character(char)} where {description}{' or the end' * may_end} belongs"


@lru_cache(maxsize=64)
def _count_words(expression: Expression) -> int:
    options = expression.options if isinstance(expression, Choice) else ()
    return len(options) if all(get_literal_text(option) is not None for option in options) else 0
