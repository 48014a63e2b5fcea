"""Numbers that label things: padded codes, lettered house numbers and Roman numerals."""

import re
from collections import Counter
from collections.abc import Collection

_LETTERED_NUMBER = re.compile("[0-9]+[A-Za-z]")
_ROMAN_NUMERAL = re.compile("X{0,3}(?:I[XV]|V?I{0,3})")
_MIN_LETTERED_COUNT = 4
_MIN_PADDED_FRACTION, _MIN_WIDTH_FRACTION = 0.5, 0.9


def is_roman_numeral(text: str) -> bool:
    return bool(text and _ROMAN_NUMERAL.fullmatch(text))


def find_lettered_numbers(values: Collection[str]) -> set[str]:
    """Return the `values` such as `221B`, if several have the first letter of such a series."""
    lettered = set(filter(_LETTERED_NUMBER.fullmatch, values))
    return (
        lettered if sum(value[-1] in "Aa" for value in lettered) >= _MIN_LETTERED_COUNT else set()
    )


def find_padded_width(values: Collection[str]) -> int:
    """Return the width to which most of the distinct `values` are padded with zeros, or 0."""
    widths = Counter(len(value) for value in values if value[0] == "0" and value.isdecimal())
    [(width, count)] = widths.most_common(1) or [(0, 0)]
    if count < max(2, _MIN_PADDED_FRACTION * len(values)):
        return 0
    return width if sum(len(v) == width for v in values) >= _MIN_WIDTH_FRACTION * len(values) else 0
