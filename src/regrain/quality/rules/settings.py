"""Declares the settings of a rules file. A setting is one dataclass field made by `declare`.

The reader, the writer and the validation all work from these declarations.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, field, fields
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from regrain.errors import InputError
lazy from regrain.storage.table import build_not_found_error

type Converter = Callable[[str, Any], Any]  # validates and normalises a named setting's value
type Bound = int | float | date | time

_DURATION_SECONDS = {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


class RuleSettingError(InputError):
    """An invalid `setting` of a rule. The caller adds the column and file to the message."""

    def __init__(self, setting: str, message: str) -> None:
        super().__init__(message)
        self.setting = setting


def declare(default: Any, convert: Converter, *, version: int = 2) -> Any:
    """Return the dataclass field of a setting that rules files have had since `version`."""
    return field(default=default, metadata={"convert": convert, "version": version})


def convert_settings(instance: Any) -> None:
    """Validate and normalise each setting of the frozen dataclass `instance`, in place."""
    for name, value in get_changed_settings(instance).items():
        convert = instance.__dataclass_fields__[name].metadata["convert"]
        object.__setattr__(instance, name, convert(name, value))


def get_changed_settings(instance: Any) -> dict[str, Any]:
    """Return the settings of the dataclass `instance` that differ from their defaults."""
    values = ((setting, getattr(instance, setting.name)) for setting in fields(instance))
    return {setting.name: value for setting, value in values if not _is_default(setting, value)}


def get_required_version(instance: Any) -> int:
    """Return the lowest file version that can hold the settings of `instance`."""
    declarations = instance.__dataclass_fields__
    names = get_changed_settings(instance)
    return max((int(declarations[name].metadata["version"]) for name in names), default=1)


def _is_default(setting: Field[Any], value: object) -> bool:
    return type(value) is type(setting.default) and value == setting.default


def build_value_error(setting: str, expected: str, value: object) -> RuleSettingError:
    return RuleSettingError(setting, f"{setting} must be {expected}, got {value!r:.60}.")


def validate_names(owner: str, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Raise an error that suggests the nearest of `known` for the first unknown one of `names`."""
    known = list(known)
    for name in names:
        if name not in known:
            raise RuleSettingError(name, str(build_not_found_error(owner, kind, str(name), known)))


def to_boolean(setting: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise build_value_error(setting, "true or false, unquoted", value)
    return value


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def to_number(setting: str, value: Any) -> float:
    if not _is_number(value):
        raise build_value_error(setting, "a number", value)
    return float(value)


def to_count(setting: str, value: Any) -> int:
    if type(value) is not int or value < 0:
        raise build_value_error(setting, "a whole number", value)
    return value


def to_fraction(setting: str, value: Any) -> float:
    if not (_is_number(value) and 0 <= value <= 1):
        raise build_value_error(setting, "from 0 to 1 (0.02 for 2%)", value)
    return float(value)


def to_string(setting: str, value: Any) -> str:
    if not isinstance(value, str):
        raise build_value_error(setting, "a string in quotes", value)
    return to_string_tuple(setting, value)[0]


def to_string_tuple(setting: str, argument: Any) -> tuple[str, ...]:
    """Validate the string or strings of `setting`, and return them as a tuple."""
    is_list = isinstance(argument, Iterable) and not isinstance(argument, str | Mapping)
    values = tuple(argument) if is_list else (argument,)
    for value in values:
        if not isinstance(value, str):
            message = f"{setting} must contain strings, got {value!r:.60}. Put it in quotes."
            raise RuleSettingError(setting, message)
        if not value.isascii() and any("\ud800" <= char <= "\udfff" for char in value):
            raise RuleSettingError(setting, f"{setting} has a lone surrogate: {value!a:.60}.")
    return values


def to_bound(setting: str, value: Any) -> Bound:
    """Convert a number, date or time, or the ISO 8601 text of a date or time."""
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, str) and re.match("[0-9]+[-:]", value):
        for parse_text in (date.fromisoformat, datetime.fromisoformat, time.fromisoformat):
            try:
                return parse_text(value)
            except ValueError:
                continue
    if not (_is_number(value) or isinstance(value, date | time)):
        raise build_value_error(setting, "a number or a date such as 2025-01-31, unquoted", value)
    bound: Bound = value
    return bound


def to_duration(setting: str, value: Any) -> timedelta:
    """Convert a `timedelta`, or a text such as "2 days"."""
    pattern = f"([0-9]{{1,6}}) ?({'|'.join(_DURATION_SECONDS)})s?"
    if match := isinstance(value, str) and re.fullmatch(pattern, value):
        return timedelta(seconds=int(match[1]) * _DURATION_SECONDS[match[2]])
    if not isinstance(value, timedelta) or value < timedelta() or value % timedelta(minutes=1):
        raise build_value_error(setting, 'whole minutes, hours, days or weeks: "2 days"', value)
    return value


def format_duration(duration: timedelta) -> str:
    """Return the text from which `to_duration` reads `duration`."""
    seconds = int(duration.total_seconds())
    unit = next(unit for unit in ("day", "hour", "minute") if not seconds % _DURATION_SECONDS[unit])
    count = seconds // _DURATION_SECONDS[unit]
    return f"{count} {unit}{'s' * (count != 1)}"


def build_mapping_converter(convert_value: Converter, example: str) -> Converter:
    """Return a converter for a table with string keys, such as `example`."""

    def convert_mapping(setting: str, value: Any) -> Mapping[str, Any]:
        if not isinstance(value, Mapping):
            raise build_value_error(setting, f"a table like {example}", value)
        keys = to_string_tuple(setting, list(value))
        return frozendict({key: convert_value(setting, value[key]) for key in keys})

    return convert_mapping


def build_list_converter(convert_item: Converter) -> Converter:
    """Return a converter for a list whose items `convert_item` validates."""

    def convert_list(setting: str, value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple):
            raise build_value_error(setting, "a list", value)
        return tuple(convert_item(setting, item) for item in value)

    return convert_list


def build_record_converter(record_type: Any) -> Converter:
    """Return a converter for a table of the settings that the dataclass `record_type` declares."""

    def convert_record(setting: str, value: Any) -> Any:
        if isinstance(value, record_type):
            return value
        if not isinstance(value, Mapping):
            raise build_value_error(setting, "a table", value)
        try:
            validate_names(setting, "setting", value, record_type.__dataclass_fields__)
            return record_type(**value)
        except RuleSettingError as error:
            raise RuleSettingError(setting, str(error)) from None

    return convert_record
