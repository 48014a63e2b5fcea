"""Finds dates and times of any known format inside a text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import NamedTuple

from regrain.errors import InputError
from regrain.valuetypes.base import InvalidValueError
from regrain.valuetypes.calendar_names import LANGUAGES, has_calendar_name, list_month_names
from regrain.valuetypes.date_formats import compile_layout
from regrain.valuetypes.date_inference import infer_format, swap_day_and_month
from regrain.valuetypes.masks import compute_mask

ORDERS = ("mdy", "dmy", "ymd")
TIME_ORDER = "hms"  # reads digits without separators as a time of day
_DATE_FIELDS = frozenset(("year", "month", "day"))
_TOKEN = re.compile(r"[^\W_]+")
_MAX_TOKEN_COUNT = 12  # in one timestamp
_LEAP_DAY = date(2000, 2, 29)  # supplies the fields that a text lacks
_PLAUSIBLE_YEARS = range(1400, 2500)  # in a date without separators
_COMPACT_FORMATS = frozendict(
    {
        6: {"mdy": "%m%d%y", "dmy": "%d%m%y", "ymd": "%y%m%d"},
        8: {"mdy": "%m%d%Y", "dmy": "%d%m%Y", "ymd": "%Y%m%d"},
        12: {"ymd": "%Y%m%d%H%M"},
        14: {"ymd": "%Y%m%d%H%M%S"},
    }
)
_SHORT_YEAR_DATE = re.compile(r"^%-?m(\W+)%-?d\1%y")
_NORMALIZATIONS = (  # to the notations that `infer_format` knows
    (re.compile(r"(?<![0-9:.])([0-9]{1,2})(?= ?[AaPp]\.?[Mm]\b)"), r"\1:00"),
    (re.compile(r"^([0-9]{1,4})[ _]([0-9]{1,2})[ _]([0-9]{1,4})\b(?!:)"), r"\1/\2/\3"),
    (re.compile(r" ['’](?=[0-9]{2}\b)"), " "),
)
_NUMERIC_DATE = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{4}|[0-9]{4}(?:-[0-9]{2}){2}")
_COMPACT_TIME = re.compile("([0-9]{1,2}?)([0-9]{2})([0-9]{2})?")


class Moment(NamedTuple):
    """A timestamp, of which the text gave only `fields`."""

    timestamp: datetime
    fields: frozenset[str]


@lru_cache(maxsize=4096)
def find_moments(text: str, order: str) -> tuple[Moment | None, ...]:
    """Return the dates and times in `text`, with None for each invalid or ambiguous one."""
    text = " ".join(text.split())
    if order == TIME_ORDER:
        match = _COMPACT_TIME.fullmatch(text)
        return find_moments(":".join(filter(None, match.groups())), "") if match else ()
    for regex, replacement in _NORMALIZATIONS:
        text = regex.sub(replacement, text)
    tokens, mask = list(_TOKEN.finditer(text)), compute_mask(text)
    moments, index = [], 0
    while index < len(tokens):
        start, first_token = tokens[index].start(), tokens[index][0]
        index += 1
        if not (first_token[0].isdigit() or has_calendar_name([first_token])):
            continue
        for last in reversed(range(index - 1, min(index + _MAX_TOKEN_COUNT, len(tokens)))):
            end = tokens[last].end()
            if readings := _parse_readings(text[start:end], mask[start:end]):
                moments.append(_select_reading(readings, order))
                index = last + 1
                break
    if not moments and _NUMERIC_DATE.fullmatch(text):
        return (None,)
    return tuple(moments) or _parse_partial_date(text)


def _select_reading(readings: dict[str, Moment], order: str) -> Moment | None:
    if order:
        return readings.get(order) or readings.get("")
    return next(iter(readings.values())) if len(set(readings.values())) == 1 else None


def _list_formats(text: str, mask: str) -> Iterator[tuple[str, str]]:
    """Yield each possible format of `text` with its field order, or "" if the order is evident."""
    if text.isdigit():
        for order, compact_format in _COMPACT_FORMATS.get(len(text), {}).items():
            yield "" if compact_format.startswith("%Y") else order, compact_format
    elif date_format := infer_format(text, mask):
        day_first = swap_day_and_month(date_format)
        if day_first == date_format:
            yield "", date_format
        else:
            yield from (("mdy", date_format), ("dmy", day_first))
            if _SHORT_YEAR_DATE.match(date_format):
                yield "ymd", _SHORT_YEAR_DATE.sub(r"%y\1%m\1%d", date_format)


def _select_language(text: str, date_format: str) -> str:
    """Return the first language that has a month name of `text`, or else the default one."""
    if directive := re.search("%[bB]", date_format):
        words = _TOKEN.findall(text.lower())
        for language in () if has_calendar_name(words) else LANGUAGES:
            if not list_month_names(language, directive[0]).keys().isdisjoint(words):
                return language
    return LANGUAGES[0]


def _parse_readings(text: str, mask: str) -> dict[str, Moment]:
    readings = {}
    for order, date_format in _list_formats(text, mask):
        try:
            layout = compile_layout(date_format, _select_language(text, date_format))
            parsed = layout.parse_text(text)
        except InvalidValueError, InputError:
            continue
        if isinstance(parsed, time):
            parsed = datetime.combine(_LEAP_DAY, parsed)
        elif parsed and not isinstance(parsed, datetime):
            parsed = datetime.combine(parsed, time())
        if isinstance(parsed, datetime) and (parsed.year in _PLAUSIBLE_YEARS or not text.isdigit()):
            readings[order] = Moment(parsed, frozenset(layout.fields))
    return readings


def _parse_partial_date(text: str) -> tuple[Moment, ...]:
    """Parse a whole text that is a month, a month name with a day, an ordinal or a week date."""
    if has_calendar_name(text.split()) or (len(text) <= 2 and text.isdigit()):
        completed = f"{_LEAP_DAY.year}-{text:0>2}" if text.isdigit() else f"{text} {_LEAP_DAY.year}"
        moments = _parse_readings(completed, compute_mask(completed)).values()
        return tuple(Moment(timestamp, fields - {"year"}) for timestamp, fields in moments)
    for iso_format in ("%Y-%j", "%G-W%V-%u", "%GW%V%u") if text[:4].isdigit() else ():
        with suppress(ValueError):
            return (Moment(datetime.strptime(text, iso_format), _DATE_FIELDS),)
    return ()
