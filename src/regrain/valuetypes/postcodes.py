"""Postcodes, and fixed-width codes whose leading zeros were stripped, as spreadsheets do.

Stripped codes are indistinguishable from amounts, which must never be padded, so the column name
must identify them as postal or similar codes.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from regrain.errors import InputError
from regrain.valuetypes.base import InvalidValueError, Rejection, ValueType, accept_candidate
from regrain.valuetypes.column_sample import ColumnSample

POSTCODE_REGEXES = frozendict(
    US="[0-9]{5}([- ]?[0-9]{4})?",
    CA="[A-Z][0-9][A-Z] ?[0-9][A-Z][0-9]",
    GB="[A-Z]{1,2}[0-9][0-9A-Z]? ?[0-9][A-Z]{2}",
    NL="[1-9][0-9]{3} ?[A-Z]{2}",
)
_PARSERS = frozendict({country: re.compile(regex) for country, regex in POSTCODE_REGEXES.items()})
_CODE_NAME = re.compile(
    r"(?i)(zip|zip5|post(?=.?code)|postal|fips|plz|ssn|postleitzahl|code[ _-]?postal)"
    r"[ _-]?(code|cd)?[0-9]?$"
)
_PREPOSITION = re.compile(r"(?<![a-z])(by|per|of|in|for)(?![a-z])|(?:By|Per|Of)[A-Z]")
_MIN_SHORT_VALUES = 3
_MIN_FULL_WIDTH_FRACTION = 0.6  # of the cells


def _is_code_column(name: str) -> bool:
    """Return True for `billing_zip`, and False for `income_by_zip` and `zip_size`."""
    return bool(_CODE_NAME.search(name.strip())) and not _PREPOSITION.search(name)


def has_stripped_zeros(
    name: str, counts: Mapping[str, int], matches: Callable[[str], bool]
) -> bool:
    """Return whether the numbers in `counts` that fail `matches` lost zeros, in column `name`."""
    numbers = list(filter(str.isdecimal, counts))
    if any(number[0] == "0" for number in numbers):
        return False
    return _is_code_column(name) or sum(not matches(n) for n in numbers) >= _MIN_SHORT_VALUES


def infer_padded_width(name: str, counts: Mapping[str, int]) -> int | None:
    """Return the code width of column `name`, if `counts` has short codes and no leading zero."""
    if not _is_code_column(name):
        return None
    lengths: Counter[int] = Counter()
    for value, count in counts.items():
        if value.isascii() and value.isdecimal():
            if value[0] == "0":
                return None
            lengths[len(value)] += count
    if not lengths:
        return None
    width, full_count = lengths.most_common(1)[0]
    total = sum(count for value, count in counts.items() if value)
    code_count = sum(count for length, count in lengths.items() if length <= width)
    short_count = sum(length < width for length in map(len, filter(str.isdecimal, counts)))
    is_fixed_width = full_count >= _MIN_FULL_WIDTH_FRACTION * total and code_count >= 0.95 * total
    return width if width >= 4 and is_fixed_width and short_count >= _MIN_SHORT_VALUES else None


@dataclass(frozen=True, kw_only=True)
class PostcodeType(ValueType):
    """Postcodes of one `country`, or of `digit_count` digits. They stay text.

    Addresses abroad are common, so a postcode of another known country is valid too.
    """

    name: ClassVar[str] = "postcode"

    country: str = ""
    digit_count: int = 5

    def __post_init__(self) -> None:
        if self.country and self.country not in POSTCODE_REGEXES:
            raise InputError(f"country must be one of {', '.join(POSTCODE_REGEXES)}, or absent.")
        if not 3 <= self.digit_count <= 10:
            raise InputError("digit_count must be between 3 and 10.")

    @property
    def description(self) -> str:
        if self.country == "US":
            return "US ZIP code"
        return f"{self.country or f'{self.digit_count}-digit'} postcode"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        mask, is_named = sample.probe_masks[0], _is_postcode_column(sample.column_name)
        country = next((key for key, regex in _PARSERS.items() if regex.fullmatch(mask)), "")
        is_distinctive = mask == "99999-9999" or (country in ("CA", "GB") and " " in mask)
        if not (is_named or is_distinctive) or not (
            country or (mask.isdigit() and 4 <= len(mask) <= 7)
        ):
            return Rejection("neither the column name nor the layout suggests postcodes")
        is_zip = "zip" in sample.column_name.lower() or "99999-9999" in sample.mask_counts
        if country == "US" and not is_zip:
            country = ""
        if not country and len(mask) > 7:
            return Rejection("the values are too long for postcodes")
        candidate = cls(country=country) if country else cls(digit_count=len(mask))
        mismatches = sample.select_mismatches(candidate.parse_value)
        # Stripped zeros are one error in many cells, and no second format.
        short = {value for value in mismatches if value.isdigit() and len(value) == len(mask) - 1}
        if sum(map(sample.counts.__getitem__, short)) < 0.4 * sample.cell_count:
            mismatches = [value for value in mismatches if value not in short]
        return accept_candidate(candidate, sample, mismatches, allows_labels=False)

    def _build_regex(self) -> str:
        return POSTCODE_REGEXES.get(self.country, f"[0-9]{{{self.digit_count}}}")

    def _parse_text(self, text: str) -> str | None:
        code = text.upper()
        if self._syntax.fullmatch(code) and not self.country:
            return code
        for country, parser in _PARSERS.items():
            if parser.fullmatch(code) and (country != "US" or self.country):
                compact = code.replace(" ", "").replace("-", "")
                if country == "US":
                    return f"{compact[:5]}-{compact[5:]}".rstrip("-")
                index = -2 if country == "NL" else -3
                return f"{compact[:index]} {compact[index:]}"
        if code.isdecimal() and self.country in ("", "US"):
            reason = f"a {self.description} has {self.digit_count} digits, not {len(code)}"
            raise InvalidValueError(reason, min(len(code), self.digit_count))
        return None


def _is_postcode_column(name: str) -> bool:
    return _is_code_column(name) and not re.search("(?i)fips|ssn", name)
