"""Character classes for any script, and the masks of values.

A mask replaces each letter or digit by the symbol of its class and keeps every other character, so
an offset in a mask is the same offset in its value.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

from regrain.regular import Characters, character_ranges

DIGIT, UPPER, LOWER = "9", "A", "a"
TERMINATOR = "\0"  # ends each value in a batch; inside a value it is replaced by U+FFFD
_LATIN_ACCENTS = frozendict({UPPER: (("À", "Ö"), ("Ø", "Þ")), LOWER: (("ß", "ö"), ("ø", "ÿ"))})
# Beyond Latin-1, upper and lower case alternate, so a readable class includes both.
_LATIN_BLOCKS = (("Ā", "ɏ"), ("\u0300", "\u036f"), ("Ḁ", "ỿ"))
_MAX_SCRIPT_GAP = 12  # consecutive unassigned code points or symbols inside a script's range
_INTERLEAVED = re.compile("9[Aa]+9+[Aa]")
_LETTERS_TO_DIGIT = str.maketrans(UPPER + LOWER, DIGIT * 2)
_RUN = re.compile(r"([^\0])\1+")
_range_cache: dict[tuple[str, str] | None, list[tuple[int, int]]] = {}


class TranslationTable(dict[int, str]):
    """A table for `str.translate` that memoises `translate_character`."""

    def __init__(self, translate_character: Callable[[str], str]) -> None:
        self._translate_character = translate_character

    def __missing__(self, code_point: int) -> str:
        return self.setdefault(code_point, self._translate_character(chr(code_point)))


@cache
def _classify_character(char: str) -> tuple[str, str] | None:
    """Return the script and Unicode category of a letter, combining mark or digit."""
    category = unicodedata.category(char)
    if category[0] not in "LM" and category != "Nd":
        return None
    script = unicodedata.name(char, "?").replace("-", " ").split()[0]
    if script in ("COMBINING", "FEMININE", "MASCULINE"):
        return ("LATIN", "Ll") if script == "COMBINING" else None
    return script, category if category in ("Lu", "Ll", "Nd") else "Lo"


def _find_class_range(char: str) -> tuple[int, int]:
    """Return the code point range around `char` that its class occupies."""
    char_class = _classify_character(char)
    ranges = _range_cache.setdefault(char_class, [])
    for low, high in ranges:
        if low <= ord(char) <= high:
            return low, high
    bounds = []
    for step in (-1, 1):
        bound = code_point = ord(char)
        while abs(code_point - bound) <= _MAX_SCRIPT_GAP and 0x7F < code_point < 0x10FFFF:
            code_point += step
            if _classify_character.__wrapped__(chr(code_point)) == char_class:
                bound = code_point
        bounds.append(bound)
    ranges.append((bounds[0], bounds[1]))
    return ranges[-1]


@cache
def get_mask_symbol(char: str) -> str:
    """Return the symbol that represents `char` in a mask."""
    if "0" <= char <= "9":
        return DIGIT
    match _classify_character(char):
        case None:
            return char
        case "LATIN", category:
            return UPPER if category == "Lu" else LOWER
    return chr(_find_class_range(char)[0])


_MASK_SYMBOLS = TranslationTable(get_mask_symbol)


def is_word_character(char: str) -> bool:
    """Return whether `char` is a letter, combining mark or digit."""
    return char.isalnum() if char.isascii() else _classify_character(char) is not None


def compute_mask(text: str) -> str:
    return text.translate(_MASK_SYMBOLS)


def join_values(values: list[str]) -> str:
    """Concatenate `values`, each followed by `TERMINATOR`."""
    text = TERMINATOR.join([*values, ""])
    if text.count(TERMINATOR) == len(values):
        return text
    return TERMINATOR.join([*(value.replace(TERMINATOR, "\ufffd") for value in values), ""])


def compute_masks(values: list[str]) -> list[str]:
    return compute_mask(join_values(values)).split(TERMINATOR)[:-1]


def collapse_runs(value_masks: list[str]) -> list[str]:
    """Shorten each run of one symbol in `value_masks` to one character."""
    return _RUN.sub(lambda run: run[1], join_values(value_masks)).split(TERMINATOR)[:-1]


def are_interleaved(distinct_masks: list[str]) -> bool:
    """Return whether digits and letters alternate in most `distinct_masks`, as in hexadecimal."""
    return 2 * sum(map(bool, map(_INTERLEAVED.search, distinct_masks))) > len(distinct_masks) > 10


def merge_alphanumeric(value_masks: list[str]) -> list[str]:
    """Replace the Latin letter symbols in `value_masks` by the digit symbol."""
    return join_values(value_masks).translate(_LETTERS_TO_DIGIT).split(TERMINATOR)[:-1]


def expand_classes(chars: Iterable[str]) -> Characters:
    """Return the set of `chars`, with each letter and digit expanded to its whole class."""
    return character_ranges({*_get_class_ranges(char) for char in chars})


@cache
def _get_class_ranges(char: str) -> tuple[tuple[int, int], ...]:
    symbol = get_mask_symbol(char)
    if symbol not in (DIGIT, UPPER, LOWER):
        return (_find_class_range(char) if is_word_character(char) else (ord(char), ord(char)),)
    ranges = [{DIGIT: ("0", "9"), UPPER: ("A", "Z"), LOWER: ("a", "z")}[symbol]]
    if not char.isascii():
        ranges += _LATIN_ACCENTS[symbol]
        ranges += [(low, high) for low, high in _LATIN_BLOCKS if low <= char <= high]
    if not any(low <= char <= high for low, high in ranges):
        ranges.append((char, char))
    return tuple((ord(low), ord(high)) for low, high in ranges)
