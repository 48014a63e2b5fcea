"""Standard identifiers: UUIDs, and numbers whose check digits python-stdnum verifies."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar, Self

lazy from stdnum.exceptions import InvalidChecksum, InvalidLength, ValidationError

from regrain.valuetypes.base import (
    InvalidValueError,
    Rejection,
    ValueType,
    accept_candidate,
    accept_probed_candidate,
)
from regrain.valuetypes.column_sample import ColumnSample

_UUID_MASK = re.compile("[9Aa]{8}(-[9Aa]{4}){3}-[9Aa]{12}")
_PROBE_COUNT = 12
_MIN_UNNAMED_PROBES = 6  # one value in ten passes a check digit by chance


@dataclass(frozen=True, kw_only=True)
class UuidType(ValueType):
    """Hyphenated UUIDs. The canonical form is lowercase."""

    name: ClassVar[str] = "uuid"
    is_sensitive: bool = True

    @property
    def description(self) -> str:
        return "UUID"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if not sample.has_frequent_mask(_UUID_MASK):
            return Rejection("the most frequent values are not groups of 8, 4, 4, 4 and 12 digits")
        return accept_probed_candidate(cls(), sample)

    def _build_regex(self) -> str:
        return "[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"

    def format_value(self, value: str) -> str:
        return value.lower()


@dataclass(frozen=True, kw_only=True)
class CheckDigitType(ValueType):
    """A number with check digits. Its value is the compact form, without separators."""

    requires_python_validation: ClassVar[bool] = True
    title: ClassVar[str]
    module_name: ClassVar[str]  # in stdnum
    mask_regex: ClassVar[re.Pattern[str]]
    regex: ClassVar[str]
    is_sensitive: bool = True

    @property
    def description(self) -> str:
        return self.title

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if not sample.has_frequent_mask(cls.mask_regex):
            return Rejection(f"the most frequent values lack the layout of type {cls.name}")
        candidate = cls()
        probes = sample.select_probes(_PROBE_COUNT)
        if len(probes) < _MIN_UNNAMED_PROBES and cls.name not in sample.name_words:
            return Rejection("too few values to confirm a check digit")
        failure_count = 0
        for probe in probes:
            failure_count += candidate.parse_value(probe) is None
            if 3 * failure_count > len(probes):
                return Rejection("too many check digits are wrong")
        # One wrong letter is a typo, however often it occurs, and no second format.
        mismatches = sample.select_mismatches(
            lambda mask: any(cls.mask_regex.fullmatch(mask.replace("a", s, 1)) for s in "9A")
        )
        return accept_candidate(candidate, sample, mismatches)

    def _build_regex(self) -> str:
        return self.regex

    def _parse_text(self, text: str) -> str | None:
        if not self._syntax.fullmatch(text.upper()):
            return None
        compact = re.sub("[-. ]", "", text.upper())
        try:
            return str(import_module(f"stdnum.{self.module_name}").validate(compact))
        except InvalidChecksum:
            reason = f"the check digit of this {self.title} does not match"
        except InvalidLength:
            reason = f"this {self.title} has the wrong length"
        except ValidationError:
            reason = f"not a valid {self.title}"
        raise InvalidValueError(reason, 0)


@dataclass(frozen=True, kw_only=True)
class IbanType(CheckDigitType):
    """International bank account numbers (ISO 13616)."""

    name = "iban"
    title = "IBAN"
    module_name = "iban"
    mask_regex = re.compile("AA99( ?[A9]){11,30}")
    regex = "[A-Z]{2}[0-9]{2}( ?[0-9A-Z]){11,30}"


@dataclass(frozen=True, kw_only=True)
class CardNumberType(CheckDigitType):
    """Payment card numbers, with a Luhn check digit."""

    name = "card"
    title = "payment card number"
    module_name = "luhn"
    mask_regex = re.compile("9([- ]?9){12,18}")
    regex = "[2-6]([- ]?[0-9]){12,18}"


@dataclass(frozen=True, kw_only=True)
class IsbnType(CheckDigitType):
    """ISBN-10 and ISBN-13."""

    name = "isbn"
    title = "ISBN"
    module_name = "isbn"
    mask_regex = re.compile("(999[- ]?)?(9[- ]?){9}[9A]")
    regex = "(97[89][- ]?)?([0-9][- ]?){9}[0-9X]"


@dataclass(frozen=True, kw_only=True)
class EanType(CheckDigitType):
    """EAN-8, UPC-A, EAN-13 and GTIN-14."""

    name = "ean"
    title = "EAN barcode"
    module_name = "ean"
    mask_regex = re.compile("9{8}|9{12,14}")
    regex = "[0-9]{8}|[0-9]{12,14}"


@dataclass(frozen=True, kw_only=True)
class VatNumberType(CheckDigitType):
    """VAT numbers with a country prefix."""

    name = "vat"
    title = "VAT number"
    module_name = "vatin"
    mask_regex = re.compile("AA[ A9][-. A9]{0,2}9[-. A9]{4,14}")
    regex = "[A-Z]{2}[-. 0-9A-Z]{2,18}"


@dataclass(frozen=True, kw_only=True)
class IsinType(CheckDigitType):
    """International securities identification numbers (ISO 6166)."""

    name = "isin"
    title = "ISIN"
    module_name = "isin"
    mask_regex = re.compile("AA[A9]{9}9")
    regex = "[A-Z]{2}[0-9A-Z]{9}[0-9]"
