"""Converts the time column of an event table to sort keys.

A date such as 01/02/2024 gets a key under both the day-first and the month-first order. A value
that only one order can parse decides between them.
"""

import re
from itertools import product

import polars as pl

from regrain.errors import InputError

DAY_FIRST, MONTH_FIRST = "day_first", "month_first"

_UNAMBIGUOUS_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d")
_NAMED_MONTH_DATES = ("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%d/%B/%Y", "%a, %d %B %Y")
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
_ZONES = ("", "%#z", " %#z", " UTC", " GMT")
_SUFFIXES = ("", *map("".join, product(("T", " ", ", "), _CLOCKS, _ZONES)))
_LOG_FORMATS = (
    "%Y-%m-%d %H:%M:%S,%3f",  # Python's logging and Log4j
    "%d/%b/%Y:%H:%M:%S %z",  # Common Log Format
    *(f"%Y%m%dT%H%M%S%.f{zone}" for zone in _ZONES[:2]),  # ISO 8601 basic format
)
_MAX_FORMATS = 12
_KEY_TYPE = pl.Decimal(38, 12)  # Float64 cannot tell the nanoseconds of an epoch time apart


def compute_time_keys(times: pl.Series, time_format: str | None) -> dict[str, pl.Series]:
    """Return the keys of `times` under each date order, with null where it cannot be parsed."""
    if times.dtype.is_temporal() or times.dtype.is_numeric():
        numbers = times.to_physical() if times.dtype.is_temporal() else times
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), numbers.cast(_KEY_TYPE, strict=False))
    texts = times.cast(pl.String)
    if time_format:
        keys = _add_nanoseconds(_parse_times(texts, time_format), texts)
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), keys)
    if texts.drop_nulls().head(1).cast(_KEY_TYPE, strict=False).is_not_null().all():
        return compute_time_keys(texts.cast(_KEY_TYPE, strict=False), None)
    day_first = month_first = _parse_mixed_formats(texts, "%d{0}%m{0}")
    if texts.str.contains(r"^[0-9]{1,2}[-/.][0-9]").any():
        month_first = _parse_mixed_formats(texts, "%m{0}%d{0}")
    return {DAY_FIRST: day_first, MONTH_FIRST: month_first}


def _add_nanoseconds(microseconds: pl.Series, texts: pl.Series) -> pl.Series:
    """Return `microseconds` as keys, plus the digits of `texts` beyond the sixth decimal."""
    keys = microseconds.cast(_KEY_TYPE)
    if not texts.str.contains(r"\.[0-9]{7}").any():
        return keys
    digits = texts.str.extract(r"\.[0-9]{6}([0-9]{1,3})").fill_null("0")
    return keys + ("0." + digits).cast(_KEY_TYPE)


def _parse_mixed_formats(texts: pl.Series, day_and_month: str) -> pl.Series:
    """Repeatedly detect the format of the first unparsed value, and apply it to all of them."""
    keys = pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)
    for _ in range(_MAX_FORMATS):
        indices = (keys.is_null() & texts.is_not_null()).arg_true()
        if not len(indices) or not (found := _detect_format(texts[indices[0]], day_and_month)):
            break
        keys.scatter(indices, _parse_times(texts[indices], found))
    return _add_nanoseconds(keys, texts)


def _detect_format(text: str, day_and_month: str) -> str | None:
    dates: tuple[str, ...] = _NAMED_MONTH_DATES
    if re.match("[0-9]{4}", text):
        dates = _UNAMBIGUOUS_DATES
    elif match := re.match(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1([0-9]+)", text):
        dates = (day_and_month.format(match[1]) + ("%y" if len(match[2]) == 2 else "%Y"),)
    formats = [*map("".join, product(dates, _SUFFIXES)), *_CLOCKS, *_LOG_FORMATS]
    value = pl.Series([text])
    return next((f for f in formats if not _parse_times(value, f).has_nulls()), None)


def _parse_times(texts: pl.Series, time_format: str) -> pl.Series:
    try:
        if time_format in _CLOCKS:
            return texts.str.to_time(time_format, strict=False).to_physical() // 1000
        times = texts.str.to_datetime(time_format, time_unit="us", strict=False)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"--time-format {time_format!r} is not a valid format. Try '%d/%m/%Y %H:%M'."
        ) from None
    return times.dt.epoch("us")
