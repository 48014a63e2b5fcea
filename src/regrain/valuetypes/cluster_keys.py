"""Key functions under which the variant spellings of one value are equal."""

import re
import unicodedata

from regrain.valuetypes.masks import TERMINATOR, join_values

_COMBINING_ACCENTS = re.compile("(?<=[a-z\u03b1-\u03c9])[\u0300-\u036f]+")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_SEPARATOR = r"""[\s.,;:'"‘’“”`()_/–—-]"""
# Separators carry meaning between digits, as a point or bracket before one, as the sign of a
# number, variable or grade, and as the symbol of feet or inches.
_INSIGNIFICANT_SEPARATORS = re.compile(
    rf"(?={_SEPARATOR})(?:"  # rejects most offsets before the slower lookbehinds
    rf"(?!(?<![^\0])-[^\W\d_])(?<![0-9])(?<!{_SEPARATOR}){_SEPARATOR}++(?![0-9])(?<!-(?=\0))"
    rf"|(?<=[0-9])(?!['\"’”]){_SEPARATOR}++(?![0-9])(?<!-(?=\0))"
    rf"|(?<=[^\W\d_])(?:-|{_SEPARATOR}*\s|[.,:/_])(?=[-.(]?[0-9]))"
)


def _fold_text(values: list[str]) -> str:
    text = join_values(list(map(str.strip, values))).casefold()
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFD", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", _COMBINING_ACCENTS.sub("", decomposed))


def fold_values(values: list[str]) -> list[str]:
    """Return each of `values` trimmed, and without letter case and accents."""
    return _fold_text(values).split(TERMINATOR)[:-1]


def compute_spelling_keys(values: list[str]) -> list[str]:
    """Return each of `values` without letter case, accents, spacing and punctuation.

    Values that differ in a digit, a sign or a symbol get different keys.
    """
    return _INSIGNIFICANT_SEPARATORS.sub("", _fold_text(values)).split(TERMINATOR)[:-1]
