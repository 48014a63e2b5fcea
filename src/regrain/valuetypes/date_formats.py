"""Compiles a date format, in the directives of `strftime`, to a regex and a parser."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cached_property, lru_cache

from regrain.errors import InputError
from regrain.valuetypes.base import InvalidValueError, escape_text, join_alternatives
from regrain.valuetypes.calendar_names import ENGLISH_MONTHS, list_month_names, list_weekday_names

type Temporal = date | datetime | time

DIRECTIVE = re.compile(r"(%[-.]?.)")
NAME_DOT = re.compile(r"(?<=%[aAbB])\.")
# For each directive: the field, the regex of its valid texts, and that of its well-formed texts.
_DIRECTIVES = frozendict(
    {
        "%Y": ("year", "[0-9]{4}", "[0-9]{4}"),
        "%y": ("year", "[0-9]{2}", "[0-9]{2}"),
        "%m": ("month", "(0[1-9]|1[0-2])", "[0-9]{2}"),
        "%-m": ("month", "(0?[1-9]|1[0-2])", "[0-9]{1,2}"),
        "%d": ("day", "(0[1-9]|[12][0-9]|3[01])", "[0-9]{2}"),
        "%-d": ("day", "(0?[1-9]|[12][0-9]|3[01])", "[0-9]{1,2}"),
        "%o": ("ordinal", "(st|nd|rd|th)", "st|nd|rd|th"),
        "%H": ("hour", "([01][0-9]|2[0-3])", "[0-9]{2}"),
        "%-H": ("hour", "([01]?[0-9]|2[0-3])", "[0-9]{1,2}"),
        "%I": ("hour", "(0[1-9]|1[0-2])", "[0-9]{2}"),
        "%-I": ("hour", "(0?[1-9]|1[0-2])", "[0-9]{1,2}"),
        "%M": ("minute", "[0-5][0-9]", "[0-9]{2}"),
        "%S": ("second", "[0-5][0-9]", "[0-9]{2}"),
        "%.f": ("fraction", r"(\.[0-9]{1,9})?", r"(?:\.[0-9]{1,9})?"),
        "%p": ("meridiem", "[APap][Mm]", r"[APap]\.?[Mm]\.?"),
        "%z": (
            "offset",
            "(Z|[-+][01][0-9](:?[0-5][0-9])?)",
            "Z|UTC|GMT|[-+][01][0-9](?::?[0-5][0-9])?",
        ),
    }
)
_NAME_FIELDS = frozendict({"%b": "month", "%B": "month", "%a": "weekday", "%A": "weekday"})
_SUSPECT_REGEXES = frozendict({"%d": "(29|3[01])", "%-d": "(29|3[01])", "%Y": "0000"})
CENTURY_PIVOT = 69  # as in POSIX, two-digit years lie between 1969 and 2068


class DateLayout:
    """One `date_format`, with month and weekday names in `language`."""

    def __init__(self, date_format: str, language: str) -> None:
        self.tokens = [token for token in DIRECTIVE.split(NAME_DOT.sub("", date_format)) if token]
        self.has_dots = NAME_DOT.search(date_format) is not None  # optional, as May has none
        self.language = language
        directives = [token for token in self.tokens if token[0] == "%"]
        if unknown := set(directives) - _DIRECTIVES.keys() - _NAME_FIELDS.keys():
            raise InputError(
                f"date_format {date_format!r} has the unknown directive {min(unknown)}."
            )
        self.fields = [_NAME_FIELDS.get(token) or _DIRECTIVES[token][0] for token in directives]
        self.has_date, self.has_time = "year" in self.fields, "hour" in self.fields
        has_month = "month" in self.fields
        if len(set(self.fields)) < len(self.fields) or not (
            self.has_date == has_month and (self.has_date or self.has_time)
        ):
            raise InputError(
                f"date_format {date_format!r} needs a year and a month, or an hour, each once."
            )

    @cached_property
    def month_numbers(self) -> dict[str, int]:
        """The number of each lowercase month name and abbreviation."""
        return list_month_names(self.language, "%b") | list_month_names(self.language, "%B")

    def list_names(self, directive: str) -> list[str]:
        if directive in ("%a", "%A"):
            directives = [directive] if self.language == "en" else ["%a", "%A"]
            return [name for key in directives for name in list_weekday_names(self.language, key)]
        # Beyond English, the length of a name does not tell whether it is abbreviated.
        is_english = self.language == "en"
        return list(list_month_names("en", directive) if is_english else self.month_numbers)

    def build_regex(self, letter_case: str, overrides: Mapping[str, str] = frozendict()) -> str:
        """Return the regex, with names in `letter_case` and the directive regexes `overrides`."""
        parts = []
        for token in self.tokens:
            if token in overrides:
                parts.append(overrides[token] + r"\.?" * (self.has_dots and token in _NAME_FIELDS))
            elif token in _NAME_FIELDS:
                parts.append(
                    join_alternatives(map(getattr(str, letter_case), self.list_names(token)))
                )
                parts.append(r"\.?" * self.has_dots)
            else:
                parts.append(_DIRECTIVES[token][1] if token in _DIRECTIVES else escape_text(token))
        return "".join(parts)

    def list_suspect_regexes(self, letter_case: str) -> list[str]:
        """Return regexes for a superset of the matches of `build_regex` that are no date."""
        return [
            self.build_regex(letter_case, {token: _SUSPECT_REGEXES[token]})
            for token in self.tokens
            if token in _SUSPECT_REGEXES
        ]

    @cached_property
    def value_regex(self) -> str:
        """The well-formed texts, with a named group for each field, for `re` and polars."""
        parts = []
        for token in self.tokens:
            if token in _NAME_FIELDS:
                is_month = _NAME_FIELDS[token] == "month"
                names = list(self.month_numbers) if is_month else self.list_names(token)
                parts.append(rf"(?P<{_NAME_FIELDS[token]}>(?i:{join_alternatives(names)}))\.?")
            elif token in _DIRECTIVES:
                parts.append(f"(?P<{_DIRECTIVES[token][0]}>{_DIRECTIVES[token][2]})")
            else:
                parts.append(escape_text(token))
        return "".join(parts)

    @cached_property
    def parser(self) -> re.Pattern[str]:
        """The compiled `value_regex`."""
        return re.compile(self.value_regex)

    def parse_text(self, text: str) -> Temporal | None:
        """Return the value of `text`, None if it has another layout, or raise InvalidValueError."""
        if (match := self.parser.fullmatch(text)) is None:
            return None
        if not self.has_time:
            return self._build_date(match)
        clock = _build_time(match)
        return datetime.combine(self._build_date(match), clock) if self.has_date else clock

    def _build_date(self, match: re.Match[str]) -> date:
        year, name = int(match["year"]), match["month"]
        if len(match["year"]) == 2:
            year += 1900 if year >= CENTURY_PIVOT else 2000
        month = int(name) if name.isdigit() else self.month_numbers.get(name.lower(), 0)
        day = int(match["day"]) if "day" in self.fields else 1
        if not year:
            raise InvalidValueError("there is no year 0", match.start("year"))
        if not 1 <= month <= 12:
            raise InvalidValueError(f"there is no month {month}", match.start("month"))
        try:
            return date(year, month, day)
        except ValueError:
            period = ENGLISH_MONTHS[month - 1].title() + f" {year}" * (day == 29)
            raise InvalidValueError(f"{period} has no day {day}", match.start("day")) from None


def _build_time(match: re.Match[str]) -> time:
    texts = match.groupdict()
    hour, minute, second = (int(texts.get(name, 0)) for name in ("hour", "minute", "second"))
    meridiem = texts.get("meridiem")
    if hour > (12 if meridiem else 23):
        clock = "a 12-hour clock" if meridiem else "a day"
        raise InvalidValueError(f"{clock} has no hour {hour}", match.start("hour"))
    if minute > 59:
        raise InvalidValueError(f"an hour has no minute {minute}", match.start("minute"))
    if second > 59:
        raise InvalidValueError(f"a minute has no second {second}", match.start("second"))
    if meridiem:
        hour = hour % 12 + 12 * (meridiem[0] in "Pp")
    zone = None
    if offset := texts.get("offset", "").replace(":", ""):
        zone = UTC
        if offset[0] in "+-":
            shift = timedelta(hours=int(offset[1:3]), minutes=int(offset[3:] or 0))
            zone = timezone(-shift if offset[0] == "-" else shift)
    return time(hour, minute, second, int(texts.get("fraction", "")[1:7].ljust(6, "0")), zone)


@lru_cache(maxsize=256)
def compile_layout(date_format: str, language: str = "en") -> DateLayout:
    """Return the cached layout of `date_format`. Raises InputError for a malformed format."""
    return DateLayout(date_format, language)
