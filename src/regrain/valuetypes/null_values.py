"""Placeholders and sentinel values, which both represent a missing value."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

from regrain.valuetypes.masks import TERMINATOR, compute_mask, compute_masks, join_values

_UNAMBIGUOUS = (
    *("n/a", "n.a", "n.a.", "#n/a", "<na>", "null", "(null)", "<null>", "nan", "\\n", "(blank)"),
    *("--", "---", "----", "–", "—", "??", "???"),
)
# These may be a country, an answer or a grade, so they are nulls only if their mask is rare.
_AMBIGUOUS = ("na", "nil", "none", "nat", "unknown", "missing", "tbd", "-", "?", ".")
_IS_UNAMBIGUOUS = {
    variant: word in _UNAMBIGUOUS
    for word in (*_UNAMBIGUOUS, *_AMBIGUOUS)
    for variant in (word, word.upper(), word.title())
} | {"NaN": True, "NaT": True}
_MAX_SIMILAR_FRACTION = 0.02  # of the other cells
_DUMMY_CODE = re.compile(r"0+(?:\.0+)?|-9+|[-0 ()./:]{5,}|[-9 ()./]{9,}")
_ORIGIN = re.compile(r"\0((?:POINT ?)?[(\[]?0(?:\.0+)?(?:, ?| )0(?:\.0+)?[)\]]?)(?=\0)")
_REPEATED_DIGIT = re.compile(r"\0(-(?:1|9+|77+|88+|9+[78])|999+|9999+[78]|0)([.,]0+|[.,]9+)?(?=\0)")
_DUMMY_YEAR = re.compile(r"0001|1753|1800|1899|190[01]|1969|1970|2099|2999|9999")
_DUMMY_DAY = re.compile(
    "(0001|1753|1800|1900|1901|1970|2999|9999)-01-01|(1899|1969|2099|2999|9999)-12-31"
    "|1899-12-30|9999-09-09"
)
_CONTACT_NAME = re.compile(r"(?i)zip|postal|post.?code|phone|fax")
_NONZERO_NAME = re.compile(r"(?i)(?<![a-z])(lat|lon|lng|latitude|longitude|year)(?![a-z])")
_SECONDS_PER_YEAR = 31_557_600


class Sentinel(NamedTuple):
    """Why a value stands for a missing one. Unless it `is_evident`, it could be real."""

    reason: str
    is_evident: bool


class _TypedColumn(Protocol):
    """The part of `ValueType` that is needed here; `base` imports this module."""

    name: ClassVar[str]
    is_numeric: ClassVar[bool]
    is_temporal: ClassVar[bool]

    def parse_value(self, text: str) -> Any: ...

    def to_number(self, text: str) -> float | None: ...


def is_blank(value: str) -> bool:
    return not value or value.isspace()


def find_placeholders(counts: Mapping[str, int]) -> set[str]:
    """Return the values in `counts` that represent a null. `NA` among country codes does not."""
    present = _IS_UNAMBIGUOUS.keys() & set(map(str.strip, counts))
    nulls = {value for value in counts if value.strip() in present} if present else set()
    if ambiguous := {v: compute_mask(v.strip()) for v in nulls if not _IS_UNAMBIGUOUS[v.strip()]}:
        others = [value for value in counts if value not in nulls]
        mask_counts = list(zip(compute_masks(others), map(counts.__getitem__, others), strict=True))
        limit = _MAX_SIMILAR_FRACTION * sum(count for _, count in mask_counts)
        for value, null_mask in ambiguous.items():
            if sum(count for other, count in mask_counts if _is_similar(null_mask, other)) > limit:
                nulls.remove(value)
    return nulls | set(filter(str.isspace, counts)) | ({""} & counts.keys())


def _is_similar(null_mask: str, other_mask: str) -> bool:
    if len(null_mask) == 1:
        return len(other_mask) == 1 and not other_mask.isalnum()
    if null_mask == "AA":
        return other_mask == "AA"
    return other_mask.isalpha() and other_mask[:2] == null_mask[:2]


def is_dummy_code(value: str) -> bool:
    """Return whether `value` is all zeros or all nines, as `000-000-0000` and `0000-00-00` are."""
    return _DUMMY_CODE.fullmatch(value) is not None


def find_sentinels(
    value_counts: Mapping[str, int], value_type: _TypedColumn, column_name: str = ""
) -> dict[str, Sentinel]:
    """Return the dummy values among `value_counts`, a column of `value_type`.

    `column_name` tells where zero is impossible, as in a latitude or a fax number.
    """
    values = list(value_counts)
    text = TERMINATOR + join_values(values)
    if value_type.is_numeric:
        return _find_dummy_numbers(value_counts, text, value_type, column_name)
    sentinels = _find_dummy_dates(values, text, value_type) if value_type.is_temporal else {}
    is_contact = value_type.name in ("phone", "postcode") or _CONTACT_NAME.search(column_name)
    if is_contact or value_type.name in ("identifier", "date", "timestamp"):
        for value in filter(_DUMMY_CODE.fullmatch, values):
            digit_count = sum(map(str.isdigit, value))
            is_invalid = value_type.parse_value(value) is None
            if digit_count and (is_contact or (is_invalid and value_type.is_temporal)):
                sentinels[value] = Sentinel("a dummy value of one repeated digit", True)
            elif digit_count >= 8 and value_type.name == "identifier":
                sentinels[value] = Sentinel(
                    "a dummy code of one repeated digit", value_counts[value] > 1
                )
    if (origins := _ORIGIN.findall(text)) and text.count(".") > 2 * len(origins) + len(values):
        sentinels |= dict.fromkeys(origins, Sentinel("dummy coordinates at the origin", True))
    return sentinels


def build_sentinel_regex(value_type: _TypedColumn, column_name: str) -> str:
    """Return a regex that matches all evident sentinels of a numeric or temporal `value_type`."""
    if value_type.is_temporal:
        return rf"[^\n]*({_DUMMY_YEAR.pattern})[^\n]*|[-0 ./:]{{5,}}"
    zero = "|0" if _NONZERO_NAME.search(column_name) else ""
    return f"(-(99+|77+|88+|9+[78])|999+|9999+[78]{zero})([.,]0+|[.,]9+)?"


def _list_other_numbers(
    values: list[str], excluded: list[str], value_type: _TypedColumn
) -> list[float]:
    others = [value for value in values if value not in excluded]
    numbers = map(value_type.to_number, others[:: len(others) // 300 + 1])
    return sorted(number for number in numbers if number is not None)


def _find_dummy_numbers(
    counts: Mapping[str, int], text: str, value_type: _TypedColumn, column_name: str
) -> dict[str, Sentinel]:
    is_nonzero = _NONZERO_NAME.search(column_name)
    matches = ["".join(groups) for groups in _REPEATED_DIGIT.findall(text)]
    candidates = [value for value in matches if value[0] != "0" or is_nonzero]
    others = _list_other_numbers(list(counts), candidates, value_type) if candidates else []
    if len(others) < 2:
        return {}
    trimmed = len(others) // 100
    low, high = others[trimmed], others[-1 - trimmed]
    sentinels = {}
    for value in candidates:
        number, count = value_type.to_number(value), counts[value]
        if number == 0 and min(abs(low), abs(high)) > max(1, high - low):
            sentinels[value] = Sentinel(
                "0 is far from every other value, and stands for a missing one", True
            )
        elif number and number < 0 and low >= 0 and (number <= -99 or count > 2):
            sentinels[value] = Sentinel(
                "a dummy number among values that are never negative", number <= -99
            )
        elif number and abs(number) >= 99 and abs(number) > 3 * (high if number > 0 else abs(low)):
            is_evident = abs(number) >= 999 and (count > 1 or number < 0 or number >= 99_999)
            sentinels[value] = Sentinel("a dummy number, far from every other value", is_evident)
    return sentinels


def _find_dummy_dates(
    values: list[str], text: str, value_type: _TypedColumn
) -> dict[str, Sentinel]:
    suspects = filter(_DUMMY_YEAR.search, values) if _DUMMY_YEAR.search(text) else ()
    candidates = [
        value for value in suspects if _DUMMY_DAY.match(str(value_type.parse_value(value)))
    ]
    others = _list_other_numbers(values, candidates, value_type) if candidates else []
    sentinels = {}
    for value in candidates if others else ():
        seconds = value_type.to_number(value) or 0
        gap_years = min(abs(seconds - other) for other in others) / _SECONDS_PER_YEAR
        if gap_years > 5:
            sentinels[value] = Sentinel("a dummy date, far from every other date", gap_years > 20)
    return sentinels
