"""Infers the expression of one run of a template.

`texts` holds the run's text in each distinct value. `multiplicity` is the mean number of cells per
distinct value.
"""

from collections import Counter
from itertools import groupby

from regrain.regular import Expression, characters, choice, literal, parse, repeat, sequence
from regrain.valuetypes.calendar_names import are_calendar_names, find_name_list
from regrain.valuetypes.masks import compute_mask, compute_masks, expand_classes, get_mask_symbol

DIGIT, BASE_60 = expand_classes("0"), parse("[0-5][0-9]")
_DELETE_DIGITS = str.maketrans("", "", "0123456789")
_MIN_CODE_LENGTH = 9  # a digit run that is always this long is a code, not a number
_MIN_SEQUENCE_LENGTH = 20  # a letter run that is always this long is not a word
_FIXED_LENGTH_SUPPORT, _BOUND_SUPPORT = 5, 12  # distinct values; the latter also for a constant
_BOUND_FRACTION = 0.15  # of the values, that must have an extreme length to make it a bound


def infer_length_range(lengths: Counter[int]) -> tuple[int, int | None]:
    """Return the bounds for a digit run. An extreme of `lengths` is a bound only if frequent."""
    low, high, total = min(lengths), max(lengths), lengths.total()
    if len(lengths) == 1:
        return (high, high) if total >= _FIXED_LENGTH_SUPPORT or high > 3 else (1, None)
    if total < _BOUND_SUPPORT:
        return 1, None
    if (len(lengths) == 2 and high - low > 1 and high > 3) or low >= _MIN_CODE_LENGTH:
        return low, high
    quorum = _BOUND_FRACTION * total
    min_length = low if low > 3 and lengths[low] >= quorum else 1
    return min_length, high if lengths[high] >= quorum else None


def infer_year_regex(texts: list[str]) -> str | None:
    """Return a regex for the decades or centuries around `texts`, if nearly all are years."""
    years = [text for text in texts if "1700" <= text < "2100"]
    if not years or len(years) < 0.98 * len(texts):
        return None
    if min(years) >= "2005" and max(years) <= "2035":
        return "20[0-4][0-9]"
    return "(19|20)[0-9]{2}" if min(years) >= "1900" else "(1[6-9]|20)[0-9]{2}"


def infer_digits(texts: list[str], multiplicity: float) -> Expression:
    distinct = set(texts)
    lowest, highest = min(distinct), max(distinct)
    min_length, max_length = infer_length_range(Counter(map(len, texts)))
    if min_length == max_length == 4 and lowest >= "1900" and highest < "2060":
        return parse(infer_year_regex(texts) or "")
    has_support = len(texts) * multiplicity >= 2 * _FIXED_LENGTH_SUPPORT
    is_zeros = len(lowest) > 1 and not lowest.strip("0") and has_support
    # A constant of one or two digits is often a year or a batch, which a later load changes.
    if lowest == highest and (is_zeros or (len(texts) >= _BOUND_SUPPORT and len(lowest) > 2)):
        return literal(lowest)
    covers_minutes = len(distinct) >= 12 and lowest < "03" and highest[0] == "5"
    if min_length == max_length == 2 and covers_minutes:
        return BASE_60
    return repeat(DIGIT, min_length, max_length)


def infer_decimals(texts: list[str], multiplicity: float) -> Expression:
    """Allow shorter fractions if trailing zeros are stripped: none of `texts` ends in one."""
    lengths = Counter(map(len, texts))
    if len(lengths) > 1 or (len(set(texts)) >= 15 and not any(text[-1] == "0" for text in texts)):
        return repeat(DIGIT, 1, infer_length_range(lengths)[1])
    return infer_digits(texts, multiplicity)


def infer_letters(texts: list[str], multiplicity: float) -> Expression:
    counts = Counter(texts)
    if name_list := find_name_list(counts):
        return name_list.names
    if _is_enumeration(counts, multiplicity):
        return choice(*map(literal, sorted(counts)))
    shortest, *longer = sorted(set(map(len, counts)))
    is_fixed = not longer and (shortest <= 3 or len(counts) >= _FIXED_LENGTH_SUPPORT - 1)
    if is_fixed and shortest <= 8 and len(set(compute_masks(list(counts)))) == 1:
        return sequence(*(expand_classes(set(chars)) for chars in zip(*counts, strict=True)))
    low, high = (shortest, shortest) if is_fixed else (1, None)
    if shortest >= _MIN_SEQUENCE_LENGTH:  # such as DNA, which has a small alphabet
        alphabet = Counter("".join(counts))
        if alphabet.total() >= 100 * len(alphabet) and list(alphabet.values()).count(1) <= 1:
            return repeat(characters(alphabet), low, high)
    head, tail = {text[0] for text in counts}, set("".join(text[1:] for text in counts))
    if tail and {*map(get_mask_symbol, head)}.isdisjoint(map(get_mask_symbol, tail)):  # title case
        low = low - 1 if is_fixed else min(shortest - 1, 1)
        return sequence(expand_classes(head), repeat(expand_classes(tail), low, high and high - 1))
    return repeat(expand_classes(head | tail), low, high)


def infer_alphanumeric(texts: list[str]) -> Expression:
    """Infer a run whose digits and letters have no fixed order."""
    text, (length, *other_lengths) = "".join(texts), set(map(len, texts))
    hexadecimal = _infer_hexadecimal(text)
    alphabet = hexadecimal or expand_classes(set(text))
    if other_lengths or len(texts) < 3:
        return repeat(alphabet, 1, None)
    if len(texts) >= 30 and length > 4 and not hexadecimal:
        symbols = compute_mask(text)
        digit_flags = (set(symbols[offset::length]) == {"9"} for offset in range(length))
        runs = [(DIGIT if flag else alphabet, len(list(run))) for flag, run in groupby(digit_flags)]
        if len(runs) <= 3:
            return sequence(*(repeat(chars, count, count) for chars, count in runs))
    return repeat(alphabet, length, length)


def _infer_hexadecimal(text: str) -> Expression | None:
    """Return the hexadecimal digits if nearly all letters are A to F. The others are errors."""
    letters = text.translate(_DELETE_DIGITS)
    for alphabet in ("ABCDEF", "abcdef"):
        if len(letters) >= 15 and sum(map(letters.count, alphabet)) >= 0.98 * len(letters):
            return characters(alphabet + "0123456789")
    return None


def _is_enumeration(counts: Counter[str], multiplicity: float) -> bool:
    return (
        len(counts) <= 12
        and counts.total() * multiplicity >= 3 * len(counts)
        and (len(counts) == 1 or min(counts.values()) > 1)
        and sum(map(len, counts)) <= (120 if len(counts) in (7, 12) else 40)  # days or months
        and not are_calendar_names(counts)
    )
