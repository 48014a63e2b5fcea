"""Interprets a workbook's numbers by their number format: dates, durations and zero padding."""

import datetime
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

lazy from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format

from regrain.storage.type_conversion import MAX_EXACT_INTEGER

type CellValue = str | int

_DAY_MILLISECONDS = 86_400_000
_MAX_SERIAL = 2_958_465  # 9999-12-31
_EAST_ASIAN_DATE_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")


class Duration(datetime.timedelta):
    """An elapsed time, which prints as a spreadsheet displays it: 30:30:00."""

    def __str__(self) -> str:
        hours, rest = divmod(abs(self), datetime.timedelta(hours=1))
        return f"{'-' if self.days < 0 else ''}{hours}{str(rest).removeprefix('0')}"


class _PaddedNumber(str):
    """An integer, formatted by the cell's `number_format`."""

    number_format: str


def get_number_format(format_id: int, custom_formats: Mapping[int, str]) -> str:
    """Return the format code of `format_id`: one of `custom_formats`, or a built-in one."""
    code = custom_formats.get(format_id) or _EAST_ASIAN_DATE_FORMATS.get(format_id)
    return code or (BUILTIN_FORMATS.get(format_id, "General") if format_id else "General")


def is_padding_format(number_format: str) -> bool:
    """Return whether `number_format` pads an integer with zeros, as 000-00-0000 does."""
    return _parse_padding_format(number_format) is not None


def apply_padding(number_format: str, value: Any) -> Any:
    """Return `value` as the padding `number_format` displays it, if it is an integer."""
    return convert_number(value, number_format, False) if type(value) is int else value


def to_duration(value: Any) -> Any:
    """Return `value` as a `Duration` if it is a timedelta, and otherwise unchanged."""
    is_timedelta = isinstance(value, datetime.timedelta)
    return Duration(value.days, value.seconds, value.microseconds) if is_timedelta else value


def narrow_number(number: float) -> float:
    """Return a whole `number` as an integer, as an xlsx workbook stores it."""
    return int(number) if number.is_integer() and abs(number) <= MAX_EXACT_INTEGER else number


def convert_number(number: float, number_format: str, uses_1904_epoch: bool) -> Any:
    """Return the value of a cell that stores `number`. An impossible date remains a number."""
    match _classify_format(number_format):
        case "padded" if number >= 0 and number % 1 == 0:
            padded = _PaddedNumber(_format_number(int(number), number_format))
            padded.number_format = number_format
            return padded
        case "duration" if abs(number) <= _MAX_SERIAL:
            return Duration(milliseconds=round(number * _DAY_MILLISECONDS))
        case "date" if 0 <= number < _MAX_SERIAL + 1 - 1462 * uses_1904_epoch:
            days, milliseconds = divmod(round(number * _DAY_MILLISECONDS), _DAY_MILLISECONDS)
            days += 1462 if uses_1904_epoch else days < 60  # Excel counts a leap day in 1900
            offset = datetime.timedelta(min(days, _MAX_SERIAL), milliseconds=milliseconds)
            timestamp = datetime.datetime(1899, 12, 30) + offset
            return timestamp.time() if number < 1 else timestamp
    return number


def convert_repair(text: str, old: Any) -> CellValue:
    """Return `text` as an integer if `old` is numeric and the cell would display `text`."""
    digits = re.sub(r"[^0-9]", "", text)
    if (isinstance(old, _PaddedNumber) or type(old) in (int, float)) and 0 < len(digits) <= 15:
        number = int(digits) * (-1 if text.startswith("-") else 1)
        if _format_number(number, getattr(old, "number_format", "0")) == text:
            return number
    return text


@cache
def _classify_format(number_format: str) -> Literal["padded", "duration", "date"] | None:
    if number_format == "General":
        return None
    if is_padding_format(number_format):
        return "padded"
    if is_timedelta_format(number_format):
        return "duration"
    return "date" if is_date_format(number_format) else None


@cache
def _parse_padding_format(number_format: str) -> str | None:
    """Return the section for positive numbers if it is zeros and punctuation: 000-00-0000."""
    section = number_format.partition(";")[0]
    pattern = re.sub(r'\[(\$-\w+|[A-Za-z]{3,}\d*)\]|[_*].|[\\"]', "", section)  # locale, colour
    return pattern if re.fullmatch(r"[-() ]*(0[-() ]*){2,}", pattern) else None


def _format_number(number: int, number_format: str) -> str:
    pattern = _parse_padding_format(number_format) or "0"
    digits = str(number).zfill(pattern.count("0"))
    split = len(digits) - pattern.count("0") + 1  # the first zero takes the excess digits
    return pattern.replace("0", "{}").format(digits[:split], *digits[split:])
