"""The open types, which have no syntax to violate, and the test for sensitive columns."""

import re
from dataclasses import dataclass
from typing import ClassVar, Self

from regrain.valuetypes.base import Rejection, ValueType
from regrain.valuetypes.column_sample import ColumnSample


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDENTIFIER_WORDS = _split_words(
    "id ids identifier key uuid guid code cd no nbr nr number num # ref reference sku serial "
    "ssn ein npi fips geoid tract bbl bin pin zip zipcode postcode phone fax telephone account"
)
_COUNT_WORDS = _split_words("total count avg average mean sum percent pct rate amount")
_NAME_PARTS = _split_words(
    "surname forename firstname lastname fullname middlename fname lname givenname vorname "
    "nachname prenom prénom apellido apellidos"
)
_NAME_QUALIFIERS = _split_words("first last middle given family full maiden nick")
_ROLES = _split_words(
    "person people employee customer client patient student teacher owner author contact manager "
    "officer director applicant candidate member user driver doctor physician principal agent "
    "inspector supervisor recipient sender donor player artist actor attorney judge tenant buyer "
    "passenger guest staff child parent mother father spouse licensee holder assignee"
)
_SECRET_WORDS = _split_words(
    "password passwd pwd passphrase secret token apikey hash salt credential credentials ssn sin "
    "nino passport licence license iban card cvv account login username email mail phone mobile "
    "fax telephone tel address addr street dob birth birthday birthdate salary wage diagnosis mrn"
)
_GIVEN_NAMES = _split_words(
    "james john robert michael william david richard joseph thomas charles daniel matthew mark "
    "paul steven andrew kevin brian peter mary patricia jennifer linda elizabeth barbara susan "
    "jessica sarah karen lisa nancy emily laura anna ann anne maria marie jose juan carlos luis "
    "ana jean pierre hans mohammed ali ahmed wei alice bob emma olivia jane chris tom sam"
)
# Some exports join the words of a column name, as in `agentfirstname`.
_JOINED_IDENTIFIER = re.compile(
    r"(?i)[a-z]{3}(code|(?<![ao])(?<!val|sol|cov|flu|iqu|ybr|rap|hum)(?<!ac|gr)id)[0-9]?$"
)
_JOINED_NAME = re.compile(r"(?i)(first|last|middle|sur|given|family)name")
_JOINED_SECRET = re.compile(r"(?i)address|phone|email|passw|birth(date|day)|username")
_LOCATION_WORDS = _split_words("city town county district state country street school station")
_CAPITALIZED_WORDS = re.compile(r"Aa+,? (A\.? )?Aa+")
_NAME_MASK = re.compile(r"[^\W\d_]+(?:[-'’., ]+[^\W\d_]+){0,4}\.?")
_PROBE_COUNT = 32


def has_identifier_name(sample: ColumnSample) -> bool:
    """Return whether the column name denotes a code, as `order_id` does and `number_of_x` not."""
    is_code = sample.has_head_word(_IDENTIFIER_WORDS) or (
        len(sample.name_words) == 1 and _JOINED_IDENTIFIER.search(sample.column_name) is not None
    )
    return is_code and not sample.has_name_word(_COUNT_WORDS)


def has_sensitive_name(sample: ColumnSample) -> bool:
    """Return whether the column name refers to a person, a contact or a secret."""
    return (
        sample.has_name_word(_SECRET_WORDS)
        or sample.has_name_word(_NAME_PARTS)
        or sample.has_head_word(_ROLES)
        or sample.name_words[-1:] == ["by"]
        or sample.name_words == ["name"]
        or any(regex.search(sample.column_name) for regex in (_JOINED_NAME, _JOINED_SECRET))
    )


@dataclass(frozen=True, kw_only=True)
class FreeTextType(ValueType):
    """Any text. It may mention a person, so it is sensitive by default."""

    name: ClassVar[str] = "text"
    is_open: ClassVar[bool] = True
    is_sensitive: bool = True

    @property
    def description(self) -> str:
        return "free text"

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        return cls()


@dataclass(frozen=True, kw_only=True)
class PersonNameType(ValueType):
    """Names of people, whose rare spellings are valid."""

    name: ClassVar[str] = "person_name"
    is_open: ClassVar[bool] = True
    is_person_name: ClassVar[bool] = True
    is_sensitive: bool = True

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        if not _NAME_MASK.fullmatch(sample.probe_masks[0]):
            return Rejection("the most frequent values are not made of a few words")
        if _JOINED_NAME.search(sample.column_name) or sample.name_words in (["first"], ["last"]):
            return cls()
        words = sample.name_words
        qualifiers = set(words[-2:-1]) if words[-1:] == ["name"] else set()
        if sample.has_name_word(_NAME_PARTS) or qualifiers & (_NAME_QUALIFIERS | _ROLES):
            return cls()
        if sample.has_name_word(_LOCATION_WORDS) and not sample.has_name_word(_ROLES):
            return Rejection("the column holds locations, which are often named after people")
        probes = [re.findall(r"\w+", text.lower()) for text in sample.select_probes(_PROBE_COUNT)]
        known_count = sum(len(p) <= 4 and not _GIVEN_NAMES.isdisjoint(p) for p in probes)
        is_role = sample.has_head_word(_ROLES) or words[-1:] == ["by"]
        if known_count >= (1 if is_role else max(2, 0.15 * len(probes))):
            return cls()
        return Rejection("neither the column name nor the values suggest people")


@dataclass(frozen=True, kw_only=True)
class CategoryType(ValueType):
    """A set of recurring values, which a later load may extend."""

    name: ClassVar[str] = "category"
    is_open: ClassVar[bool] = True

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        singleton_count = list(sample.counts.values()).count(1)
        if 3 * len(sample.values) > sample.cell_count or singleton_count > 0.15 * sample.cell_count:
            return Rejection("too few values recur")
        # Two capitalised words may be a person, long digit runs a key, and an at sign a contact.
        name_count = sum(map(bool, map(_CAPITALIZED_WORDS.fullmatch, sample.masks)))
        may_be_people = name_count >= max(3, 0.8 * len(sample.values))
        is_key = re.search(r"(?<![.9])9{7}|999-99", sample.probe_masks[0]) is not None
        return cls(is_sensitive=may_be_people or is_key or "@" in sample.text)


@dataclass(frozen=True, kw_only=True)
class IdentifierType(ValueType):
    """Codes and keys. They stay text, and their format is mined."""

    name: ClassVar[str] = "identifier"
    is_open: ClassVar[bool] = True
    is_sensitive: bool = True

    @classmethod
    def fit_sample(cls, sample: ColumnSample) -> Self | Rejection:
        mask = sample.probe_masks[0]
        is_rigid = 2 * sample.mask_counts[mask] > sample.cell_count
        has_words = " " in mask and ("aaa" in mask or ("AA" in mask and not is_rigid))
        is_code = "9" in mask and not has_words
        if is_code or (has_identifier_name(sample) and " " not in mask):
            return cls()
        return Rejection("the most frequent values are words")


def are_numeric_codes(sample: ColumnSample) -> bool:
    """Return whether a column of digits holds codes, by its name or its long, fixed width."""
    mask = sample.probe_masks[0]
    if mask.strip("9"):
        has_letters = "9" in mask and "A" in mask.upper()
        return has_letters and has_identifier_name(sample)
    exponent_count = sample.text.count("E+")  # codes that a spreadsheet damaged
    is_fixed_width = sample.mask_counts[mask] + exponent_count >= 0.9 * sample.cell_count >= 9
    return has_identifier_name(sample) or (is_fixed_width and len(mask) >= 8)
