"""Vectorised conversion of text series. Texts outside the fast path are parsed once each."""

import re
from collections.abc import Callable
from datetime import datetime, time
from typing import Any

import polars as pl

_MAX_PRECISION = 38
_MAX_SCALE = 20
_BELOW_MICROSECOND = r"[.][0-9]{6}0*[1-9]"


def map_distinct(texts: pl.Series, convert: Callable[[str], Any], dtype: Any) -> pl.Series:
    """Return `convert` of each text in `texts` as `dtype`, calling it once per distinct text."""
    distinct = texts.drop_nulls().unique()
    if distinct.is_empty():
        return pl.Series(texts.name, dtype=dtype).extend_constant(None, len(texts))
    values = pl.Series([convert(text) for text in distinct], dtype=dtype)
    return texts.replace_strict(distinct, values, default=None, return_dtype=dtype)


def _select_where(series: pl.Series, condition: pl.Series) -> pl.Series:
    return pl.select(pl.when(condition).then(series)).to_series().alias(series.name)


def _fill_remainder(
    converted: pl.Series, texts: pl.Series, convert: Callable[[str], Any]
) -> pl.Series:
    remainder = _select_where(texts, converted.is_null())
    return converted.fill_null(map_distinct(remainder, convert, converted.dtype))


def normalize_numbers(
    texts: pl.Series, regex: str, decimal_separator: str, normalize: Callable[[str], str | None]
) -> pl.Series:
    """Return `texts` as plain decimal texts. Those that do not match `regex` use `normalize`."""
    plain = _select_where(texts, texts.str.contains(f"^(?:{regex})$"))
    plain = plain.str.replace_all(f"[^-0-9{decimal_separator}]", "")
    if decimal_separator == ",":
        plain = plain.str.replace(",", ".", literal=True)
    return _fill_remainder(plain, texts, normalize)


def cast_numbers(plain: pl.Series, scale: int | None, is_integer: bool) -> pl.Series:
    """Cast decimal texts to Int64, or to a Decimal of `scale`. An inexact result is null."""
    lengths = (plain.str.len_bytes() - plain.str.find(".", literal=True) - 1).fill_null(0)
    if is_integer:
        scale = 0
    elif scale is None:
        scale = min(_MAX_SCALE, int(lengths.max() or 0))  # type: ignore[arg-type]
    if (lengths > scale).any():
        plain = plain.str.replace(rf"(\.[0-9]{{{scale}}})0+$", "${1}").str.strip_suffix(".")
        plain = _select_where(plain, ~plain.str.contains(rf"\.[0-9]{{{scale + 1}}}"))
    return plain.cast(pl.Int64 if is_integer else pl.Decimal(_MAX_PRECISION, scale), strict=False)


def convert_temporal(
    texts: pl.Series, type_name: str, regexes: dict[str, str], parse: Callable[[str], Any]
) -> pl.Series:
    """Convert `texts` to Date, Time or Datetime, in UTC if a format has an offset.

    `regexes` has the syntax of each format, and `parse` converts what polars does not read.
    """
    has_offset = any("%z" in date_format for date_format in regexes)
    dtypes = {"date": pl.Date, "time": pl.Time}
    dtype: Any = dtypes.get(type_name, pl.Datetime("us", "UTC" if has_offset else None))

    def parse_exactly(text: str) -> Any:
        value = parse(text)
        if isinstance(value, datetime | time) and (value.tzinfo is None) == has_offset:
            return None
        return value

    texts = _select_where(texts, ~texts.str.contains(f":[0-9]{{2}}{_BELOW_MICROSECOND}"))
    converted = pl.Series(texts.name, dtype=dtype).extend_constant(None, len(texts))
    # Only timestamps have so many distinct values that the Python parser is too slow.
    for date_format, regex in regexes.items() if type_name == "timestamp" else ():
        is_supported = "%M" in date_format and not re.search("%[oaAy]", date_format)
        if is_supported and has_offset == ("%z" in date_format):
            matching = _select_where(texts, texts.str.contains(f"^(?:{regex})$"))
            parsed = matching.str.strptime(dtype, date_format.replace("%z", "%#z"), strict=False)
            parsed = _select_where(parsed, parsed.dt.year() > 0)
            is_ambiguous = (parsed != converted).fill_null(False)
            converted = _select_where(converted.fill_null(parsed), ~is_ambiguous)
    return _fill_remainder(converted, texts, parse_exactly)
