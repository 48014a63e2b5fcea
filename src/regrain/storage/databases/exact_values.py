"""Converts columns for a database, and compares a stored value with the one that was sent."""

import datetime
import json
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import polars as pl

from regrain.storage.output_types import exceeds_standard_type, format_column

TEXT_TYPE = re.compile("char|text|clob|enum", re.IGNORECASE)
BINARY_TYPE = re.compile("blob|bytea|binary", re.IGNORECASE)

_INTEGER_TYPE = re.compile(r"int(?!erval)", re.IGNORECASE)
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,4})?")  # not 00501 or +44
_NANOSECONDS = re.compile(r":[0-9]{2}\.[0-9]{6}0*[1-9]")
_BOOLEANS = {"true": 1, "t": 1, "false": 0, "f": 0}


def convert_column(series: pl.Series, sql_type: str) -> pl.Series:
    """Return the values to send for `series` to a column of `sql_type`, which parses text."""
    if _INTEGER_TYPE.search(sql_type) and series.dtype not in (pl.Boolean, pl.Binary):
        if series.dtype.is_integer() and not exceeds_standard_type(series):
            return series.cast(pl.Int64)
        return format_column(series).str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    if series.dtype == pl.Binary and (BINARY_TYPE.search(sql_type) or not sql_type):
        return series
    if not TEXT_TYPE.search(sql_type):
        if series.dtype.is_float():
            return series.cast(pl.Float64)
        if series.dtype in (pl.Boolean, pl.Int8, pl.Int16, pl.Int32, pl.Int64):
            return series
    return format_column(series)


def is_same_value(sent: Any, stored: Any, sql_type: str) -> bool:
    """Return whether `stored`, read from a column of `sql_type`, has the value of `sent`."""
    if stored is None or isinstance(sent, bytes) or TEXT_TYPE.search(sql_type):
        return bool(sent == stored)
    return bool(_parse_value(str(sent)) == _parse_value(str(stored)))


def _parse_value(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    if not _NANOSECONDS.search(text):  # fromisoformat would truncate them
        with suppress(ValueError):
            if text[4:5] == "-":
                return datetime.datetime.fromisoformat(text)
            if text[2:3] == ":":
                return datetime.time.fromisoformat(text)
    if text.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(text, parse_float=Decimal)
    return _BOOLEANS.get(text.lower(), text.lower().replace("infinity", "inf"))
