"""The names of months and weekdays. Those beyond English come from CLDR, through Babel."""

from collections.abc import Collection
from functools import cache
from typing import Literal, NamedTuple

lazy from babel import UnknownLocaleError
lazy from babel.dates import get_day_names, get_month_names

from regrain.errors import InputError
from regrain.regular import Expression, choice, literal

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
ENGLISH_MONTHS = tuple(_MONTHS.split())
ENGLISH_WEEKDAYS = tuple(_DAYS.split())
LANGUAGES = ("en", "fr", "de", "es", "it", "pt", "nl", "sv", "da", "pl", "cs", "tr", "ru", "id")
_LISTS = (
    ("month", [name[:3] for name in _MONTHS.split()]),
    ("month", _MONTHS.split()),
    ("weekday", [name[:3] for name in _DAYS.split()]),
    ("weekday", _DAYS.split()),
)
_ALL_NAMES = frozenset(name for _, names in _LISTS for name in names)
_CASES = (str.title, str.upper, str.lower)


class NameList(NamedTuple):
    names: Expression
    unit: str  # month or weekday


def find_name_list(words: Collection[str]) -> NameList | None:
    """Return the complete list that contains all `words`, in their letter cases."""
    if len(words) > 36:
        return None
    folded = {word.lower() for word in words}
    for unit, names in _LISTS:
        if folded.issubset(names):
            cases = [case for case in _CASES if any(case(word) == word for word in words)]
            if cases and (len(folded) > 1 or len(min(folded)) > 3):
                options = (literal(case(name)) for case in cases for name in names)
                return NameList(choice(*options), unit)
    return None


def are_calendar_names(words: Collection[str]) -> bool:
    return len(words) <= 72 and _ALL_NAMES.issuperset(map(str.lower, words))


def has_calendar_name(words: Collection[str]) -> bool:
    return not _ALL_NAMES.isdisjoint(map(str.lower, words))


@cache
def list_month_names(language: str, directive: str) -> dict[str, int]:
    """Return the number of each lowercase month name (`%B`) or abbreviation (`%b`)."""
    if language == "en":
        length = 3 if directive == "%b" else None
        names = {name[:length]: number for number, name in enumerate(ENGLISH_MONTHS, 1)}
        return names | ({"sept": 9} if length else {})
    width: Literal["abbreviated", "wide"] = "abbreviated" if directive == "%b" else "wide"
    try:
        lists = [
            get_month_names(width, "format", language),
            get_month_names(width, "stand-alone", language),
        ]
    except UnknownLocaleError, ValueError:
        raise InputError(f'language {language!r} is unknown. Use a code such as "fr".') from None
    return {name.lower().rstrip("."): number for names in lists for number, name in names.items()}


def list_weekday_names(language: str, directive: str) -> list[str]:
    """Return the lowercase weekday names (`%A`) or abbreviations (`%a`) of `language`."""
    if language == "en":
        return [name[: 3 if directive == "%a" else None] for name in ENGLISH_WEEKDAYS]
    names = get_day_names("abbreviated" if directive == "%a" else "wide", locale=language)
    return [name.lower().rstrip(".") for name in names.values()]


def detect_language(word_lists: list[list[str]]) -> str | None:
    """Return the language in which most of the `word_lists` contain a month name."""
    best_language, best_count = None, 0.6 * len(word_lists)
    for language in LANGUAGES:
        names = list_month_names(language, "%b").keys() | list_month_names(language, "%B").keys()
        count = sum(not names.isdisjoint(map(str.lower, words)) for words in word_lists)
        if count >= 0.85 * len(word_lists) and (language == "en" or count == len(word_lists)):
            return language
        if count > best_count:
            best_language, best_count = language, count
    return best_language
