"""Codes and names of US states, countries and currencies."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Self

lazy from babel import Locale
lazy from babel.core import get_global
lazy from babel.numbers import list_currencies

from regrain.errors import InputError
from regrain.valuetypes.base import InvalidValueError, Rejection, ValueType, accept_candidate
from regrain.valuetypes.column_sample import ColumnSample

_STATE_NAMES = (
    "AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,"
    "DE Delaware,DC District of Columbia,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,"
    "IN Indiana,IA Iowa,KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,"
    "MI Michigan,MN Minnesota,MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,"
    "NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,NC North Carolina,ND North Dakota,"
    "OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,SC South Carolina,"
    "SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,"
    "WV West Virginia,WI Wisconsin,WY Wyoming,AS American Samoa,GU Guam,PR Puerto Rico,"
    "MP Northern Mariana Islands,VI Virgin Islands"
)
US_STATE_NAMES = frozendict({entry[:2]: entry[3:] for entry in _STATE_NAMES.split(",")})
# With the territories and the armed forces, as in appendix B of USPS Publication 28.
_STATES = (
    "A[AEKLPRSZ]|C[AOT]|D[CE]|F[LM]|G[AU]|HI|I[ADLN]|K[SY]|LA|M[ADEHINOPST]|N[CDEHJMVY]|O[HKR]"
    "|P[ARW]|RI|S[CD]|T[NX]|UT|V[AIT]|W[AIVY]"
)
_PROVINCES = "AB|BC|MB|N[BLSTU]|ON|PE|QC|SK|YT"
_PROVINCE_NAMES = (
    "AB Alberta,BC British Columbia,MB Manitoba,NB New Brunswick,NL Newfoundland and Labrador,"
    "NS Nova Scotia,NT Northwest Territories,NU Nunavut,ON Ontario,PE Prince Edward Island,"
    "QC Quebec,SK Saskatchewan,YT Yukon"
)
CODES_BY_NAME = frozendict(
    {entry[3:].lower(): entry[:2] for entry in f"{_STATE_NAMES},{_PROVINCE_NAMES}".split(",")}
)
_STATE_OR_PROVINCE = re.compile(f"{_STATES}|{_PROVINCES}")
_STATE_WORDS = frozenset({"state", "province"})
_COUNTRY_WORDS = frozenset({"country", "nation", "nationality", "citizenship", "pays", "pais"})
_CURRENCY_WORDS = frozenset({"currency", "ccy", "curr", "devise", "moneda", "währung"})
_MIN_UNNAMED_CODES = 10  # distinct; so many codes of another list are seldom all in this one


@cache
def load_country_names() -> dict[str, str]:
    """Return the English name of each country, by its ISO 3166 alpha-2 code."""
    territories = Locale("en").territories.items()
    return {code: name for code, name in territories if code.isalpha() and code != "ZZ"}


@cache
def _load_lowercase_country_names() -> frozenset[str]:
    return frozenset(map(str.lower, load_country_names().values()))


@cache
def load_country_codes() -> frozenset[str]:
    """Return the alpha-2 and alpha-3 codes, with former ones and the EU's `UK` and `EL`."""
    aliases = filter(str.isalpha, get_global("territory_aliases"))
    return frozenset({*load_country_names(), *aliases, "UK", "EL"})


def _accept_codes[T: ValueType](
    candidate: T, sample: ColumnSample, is_named: bool
) -> T | Rejection:
    if not is_named and len(sample.values) < _MIN_UNNAMED_CODES:
        return Rejection("too few distinct codes to identify their list")
    unknown = [value for value in sample.values if candidate.parse_value(value) is None]
    known_count = len(sample.values) - len(unknown)
    other_codes = [text for text in unknown if re.fullmatch("[A-Z]{2,3}", text)]
    is_identified = is_named or known_count >= max(_MIN_UNNAMED_CODES, 2 * len(other_codes))
    if (
        not is_identified
        or sum(map(sample.counts.__getitem__, other_codes)) > 0.08 * sample.cell_count
    ):
        return Rejection("too many codes are not in the list")
    return accept_candidate(candidate, sample, unknown)


@dataclass(frozen=True, kw_only=True)
class StateCodeType(ValueType):
    """USPS state codes. Canadian provinces, lowercase codes and full names are valid too."""

    name: ClassVar[str] = "state_code"

    has_provinces: bool = False

    @property
    def description(self) -> str:
        return "US state code"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if sample.mask_counts.get("AA", 0) < 0.85 * sample.cell_count:
            return Rejection("too many values are not two uppercase letters")
        state_count = len(US_STATE_NAMES.keys() & sample.counts.keys())
        if state_count < 3:  # WA is also in Australia, and PA and SC are in Brazil
            return Rejection("too few distinct state codes")
        has_provinces = re.search(f"\0({_PROVINCES})\0", sample.text) is not None
        is_named = sample.has_name_word(_STATE_WORDS)
        return _accept_codes(cls(has_provinces=has_provinces), sample, is_named)

    def _build_regex(self) -> str:
        return _STATE_OR_PROVINCE.pattern if self.has_provinces else _STATES

    def _parse_text(self, text: str) -> str | None:
        if _STATE_OR_PROVINCE.fullmatch(text.upper()):
            return text.upper()
        return CODES_BY_NAME.get(text.lower())


@dataclass(frozen=True, kw_only=True)
class CountryCodeType(ValueType):
    """ISO 3166 alpha-2 or alpha-3 codes."""

    name: ClassVar[str] = "country_code"
    requires_python_validation: ClassVar[bool] = True

    code_length: int = 2

    def __post_init__(self) -> None:
        if self.code_length not in (2, 3):
            raise InputError("code_length must be 2 or 3.")

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        is_named = sample.has_name_word(_COUNTRY_WORDS)
        if sample.probe_masks[0] not in ("AA", "AAA") or len(sample.values) < 3:
            return Rejection("the values are not several codes of two or three uppercase letters")
        if not is_named and sample.counts.keys().isdisjoint(
            {"US", "GB", "FR", "USA", "GBR", "FRA"}
        ):
            return Rejection("neither the column name nor the codes suggest countries")
        return _accept_codes(cls(code_length=len(sample.probe_masks[0])), sample, is_named)

    def _build_regex(self) -> str:
        return f"[A-Z]{{{self.code_length}}}"

    def _parse_text(self, text: str) -> str | None:
        return _parse_code(text, load_country_codes(), "country")


@dataclass(frozen=True, kw_only=True)
class CurrencyCodeType(ValueType):
    """ISO 4217 codes, current and former."""

    name: ClassVar[str] = "currency_code"
    requires_python_validation: ClassVar[bool] = True

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        major_count = len(sample.counts.keys() & {"USD", "EUR", "GBP", "JPY", "CHF", "CAD", "CNY"})
        if (
            sample.probe_masks[0] != "AAA"
            or major_count + sample.has_name_word(_CURRENCY_WORDS) < 2
        ):
            return Rejection("neither the column name nor the codes suggest currencies")
        return _accept_codes(cls(), sample, is_named=True)

    def _build_regex(self) -> str:
        return "[A-Z]{3}"

    def _parse_text(self, text: str) -> str | None:
        return _parse_code(text, list_currencies(), "currency")


def _parse_code(text: str, codes: Collection[str], noun: str) -> str | None:
    if text.upper() in codes:
        return text.upper()
    if re.fullmatch("[A-Z]{2,3}", text):
        raise InvalidValueError(f"no {noun} has this code", 0)
    return None


def _are_mostly_in(sample: ColumnSample, lowercase_names: Collection[str]) -> bool:
    probes = sample.select_probes(16)
    return sum(probe.lower() in lowercase_names for probe in probes) >= max(2, 0.6 * len(probes))


@dataclass(frozen=True, kw_only=True)
class StateNameType(ValueType):
    """Names of US states. The type is open, because such columns also list regions and totals."""

    name: ClassVar[str] = "state_name"
    is_open: ClassVar[bool] = True

    @property
    def description(self) -> str:
        return "US state name"

    def is_listed_name(self, value: str) -> bool:
        return value.lower() in CODES_BY_NAME

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if _are_mostly_in(sample, CODES_BY_NAME):
            return cls()
        return Rejection("few values are names of US states")


@dataclass(frozen=True, kw_only=True)
class CountryNameType(ValueType):
    """English names of countries. The type is open, because a country has many valid names."""

    name: ClassVar[str] = "country_name"
    is_open: ClassVar[bool] = True

    def is_listed_name(self, value: str) -> bool:
        return value.lower() in _load_lowercase_country_names()

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        is_suggested = sample.has_name_word(_COUNTRY_WORDS) or not sample.counts.keys().isdisjoint(
            {"France", "Germany", "Brazil", "India", "Japan", "Canada"}
        )
        if is_suggested and _are_mostly_in(sample, _load_lowercase_country_names()):
            return cls()
        return Rejection("few values are names of countries")
