"""Phone numbers, checked against the lengths of their country's numbering plan."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar, Self

lazy import phonenumbers

from regrain.errors import InputError
from regrain.valuetypes.base import (
    InvalidValueError,
    Rejection,
    ValueType,
    accept_candidate,
    build_mask_regex,
)
from regrain.valuetypes.column_sample import ColumnSample

_NAME_WORDS = frozenset(
    {"phone", "telephone", "tel", "fax", "mobile", "cell", "telefon", "telefono", "téléphone"}
)
_EXTENSION = "( ?(x|ext\\.?) ?[0-9]{1,6})?"
_PHONE = re.compile(
    r"(?P<number>\+?(?:[0-9]{1,4}[-. ]?)?(?:\(\+?[0-9]{1,5}\)[-. ]?)?"
    r"[0-9]+(?:(?: ?[-/] ?|[. ])[0-9]+)*)"
    r"(?:,? ?(?i:x|ext\.?|extension|#):? ?(?P<extension>[0-9]{1,6}))?"
)
_MASK = re.compile(r"(?P<number>\+?[-9 ()./]{6,24}9)(?:,? ?(?:[Aa]{1,9}\.?|#):? ?9{1,6})?")
_NANP_MASK = re.compile(r"(?:\+?9[-. ]?)?(?:\(999\)[- ]?999[- ]|999-999-|999\.999\.)9999")
_VANITY_NUMBER = re.compile(r"(1-)?\(?[0-9]{3}[-) ]{1,2}[0-9A-Z]{3}-?[A-Z]{4}")  # 800-555-TOOL
_PROBE_COUNT = 8
_MAX_LAYOUT_COUNT = 5
_MIN_DIGITS, _MAX_DIGITS = 7, 15  # the maximum is that of E.164


@dataclass(frozen=True, kw_only=True)
class PhoneNumberType(ValueType):
    """Phone numbers in any punctuation. The value is E.164 where the country is known."""

    name: ClassVar[str] = "phone"
    requires_python_validation: ClassVar[bool] = True
    is_sensitive: bool = True

    country: str = ""  # of the numbers without a country code
    layouts: tuple[str, ...] = ()  # masks such as "(999) 999-9999"; none if they vary

    def __post_init__(self) -> None:
        if self.country not in ("", "US") and self.country not in phonenumbers.SUPPORTED_REGIONS:
            raise InputError(f'country {self.country!r} is unknown. Use a code such as "GB".')

    @property
    def description(self) -> str:
        return f"{self.country} phone number".strip()

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        mask, is_named = sample.probe_masks[0], sample.has_name_word(_NAME_WORDS)
        is_nanp = bool(_NANP_MASK.fullmatch(mask))
        is_international = mask[0] == "+" and mask.count("9") >= 9 and mask.count(".") != 1
        if not (is_nanp or is_international or is_named) or not sample.has_frequent_mask(_MASK):
            return Rejection("neither the column name nor the punctuation suggests phone numbers")
        probes = [text for text in sample.select_probes(_PROBE_COUNT) if len(text) >= _MIN_DIGITS]
        national = [re.sub("[^0-9]", "", text) for text in probes if text[0] != "+"]
        if not (is_named or is_nanp) and 2 * sum(map(_is_possible, probes)) <= len(probes):
            return Rejection("the values have no known country code")
        # Ten bare digits are also a number in India or Mexico, so they must be assigned in the US.
        if is_nanp:
            is_us = sum(text[0] == "0" for text in national) <= len(national) / 3
        else:
            is_us = sum(map(_is_assigned_in_us, national)) > 0.8 * len(national)
        layouts: Counter[str] = Counter()
        for other, count in sample.mask_counts.items():
            if (match := _MASK.fullmatch(other)) and match["number"].count("9") >= _MIN_DIGITS:
                layouts[match["number"]] += count
        frequent = sorted(key for key, n in layouts.items() if n > 0.03 * sample.cell_count)
        is_regular = len(frequent) <= (_MAX_LAYOUT_COUNT if is_us else 1) and (
            sum(map(layouts.__getitem__, frequent)) >= 0.85 * layouts.total()
        )
        candidate = cls(country="US" * is_us, layouts=tuple(frequent) if is_regular else ())
        suspects = sample.select_mismatches(frequent.__contains__)
        mismatches = [text for text in suspects if not _has_phone_syntax(text)]
        return accept_candidate(candidate, sample, mismatches)

    def _build_regex(self) -> str:
        layouts = "|".join(map(build_mask_regex, self.layouts))
        return f"({layouts or r'[+(0-9][-0-9 ()./]{5,22}[0-9]'}){_EXTENSION}"

    def _parse_text(self, text: str) -> str | None:
        if self.country == "US" and _VANITY_NUMBER.fullmatch(text):
            text = phonenumbers.convert_alpha_characters_in_number(text)
        if len(text) > 50 or (match := _PHONE.fullmatch(text)) is None:
            return None
        number = match["number"]
        digits = "".join(filter(str.isdigit, number))
        extension = f" ext. {match['extension']}" if match["extension"] else ""
        if self.country == "US" and "+" not in number and len(digits) == 10:
            return f"+1{digits}{extension}"
        if not _MIN_DIGITS <= len(digits) <= _MAX_DIGITS + 3:  # with a prefix such as 011
            raise InvalidValueError(f"a phone number cannot have {len(digits)} digits", 0)
        if not self.country and "+" not in number:
            return number + extension
        try:
            parsed = phonenumbers.parse(number, self.country or None)
        except phonenumbers.NumberParseException:
            raise InvalidValueError("the country code does not exist", 0) from None
        result = phonenumbers.is_possible_number_with_reason(parsed)
        if result == phonenumbers.ValidationResult.IS_POSSIBLE_LOCAL_ONLY and "+" not in number:
            return number + extension
        if result != phonenumbers.ValidationResult.IS_POSSIBLE:
            country = phonenumbers.region_code_for_country_code(parsed.country_code or 0)
            raise InvalidValueError(f"a {country} phone number cannot have {len(digits)} digits", 0)
        return phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164) + extension


def _has_phone_syntax(text: str) -> bool:
    is_match = _PHONE.fullmatch(text[:50]) or _VANITY_NUMBER.fullmatch(text)
    return _MIN_DIGITS <= len(text) <= 50 and is_match is not None


def _is_possible(text: str) -> bool:
    return phonenumbers.is_possible_number_string(text, "US")


def _is_assigned_in_us(digits: str) -> bool:
    if len(digits.removeprefix("1")) != 10:
        return False
    return phonenumbers.is_valid_number(phonenumbers.PhoneNumber(1, int(digits[-10:])))
