"""The settings of a column and of a table, which define what fails in `check` and all exports."""
# ruff: noqa: RUF009 (`declare` returns a dataclass field)

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Any

from regrain.errors import InputError
from regrain.quality.rules.settings import (
    Bound,
    RuleSettingError,
    build_mapping_converter,
    build_record_converter,
    build_value_error,
    convert_settings,
    declare,
    to_boolean,
    to_bound,
    to_duration,
    to_fraction,
    to_string,
    to_string_tuple,
    validate_names,
)
from regrain.quality.rules.severity import SeveritySetting, to_severity
from regrain.quality.rules.statistics import ColumnStatistics, TableStatistics
from regrain.regular import Expression, choice, parse
lazy from regrain.valuetypes.base import ValueType
lazy from regrain.valuetypes.registry import VALUE_TYPES, load_value_type

# A fixed list, unlike the placeholders that a profile detects, so that saved rules keep their
# meaning. `NA` and `None` are absent because they may be a country code or an answer.
NULL_LITERALS = ("N/A", "n/a", "#N/A", "<NA>", "NULL", "Null", "null", "(null)", "NaN", "\\N")

_ISO_FORMATS: dict[str, dict[str, Any]] = {
    "number": {"has_decimals": True, "signs": "-+", "has_exponent": True},
    "time": {"date_format": ["%H:%M:%S", "%H:%M"]},
    "timestamp": {"date_format": ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"]},
}


def _to_value_type(setting: str, value: Any) -> ValueType:
    """Convert a `ValueType`, its settings or its name."""
    if isinstance(value, ValueType):
        return value
    settings = value if isinstance(value, Mapping) else {"type": value}
    try:
        validate_names("regrain", "type", [to_string("type", settings.get("type"))], VALUE_TYPES)
        return load_value_type(settings)
    except InputError as error:
        named = (key for key in settings if str(error).startswith(f"{key} "))
        raise RuleSettingError(next(named, "type"), str(error)) from None


def _to_allowed_values(setting: str, value: Any) -> tuple[str, ...]:
    """Convert a list of strings, in which an integer stands for its digits."""
    if isinstance(value, list | tuple | set | frozenset | range):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        value = [str(item) if type(item) is int else item for item in items]
    if not (values := to_string_tuple(setting, value)):
        raise build_value_error(setting, "a list of at least one value", value)
    return values


_to_repairs = build_mapping_converter(to_string, '{ "7l9" = "719" }')


@dataclass(frozen=True)
class Rule:
    """The rule of one column. With no settings, any text passes."""

    formats: tuple[str, ...] = declare((), to_string_tuple, version=1)
    """Regexes, of which one must match the whole cell."""
    examples: tuple[str, ...] = declare((), to_string_tuple, version=1)
    may_be_empty: bool = declare(True, to_boolean, version=1)
    placeholders: tuple[str, ...] = declare((), to_string_tuple, version=1)
    """Missing-value placeholders, such as N/A. They count as empty."""
    allowed_failures: float = declare(0.0, to_fraction, version=1)
    """The fraction of the column's cells that may fail, from 0 to 1."""
    accepted: tuple[str, ...] = declare((), to_string_tuple, version=1)
    """Values that pass regardless of the other settings."""
    rejected: tuple[str, ...] = declare((), to_string_tuple, version=1)
    """Values that fail regardless of the other settings."""
    repairs: Mapping[str, str] = declare(frozendict(), _to_repairs, version=1)
    kept: tuple[str, ...] = declare((), to_string_tuple, version=1)
    """Values whose suggested repair was rejected."""
    note: str = declare("", to_string, version=1)

    value_type: ValueType | None = declare(None, _to_value_type)
    """`type` and its settings in a file. The constructor also takes those settings, or a name."""
    max_empty: float | None = declare(None, to_fraction)
    """The fraction of the cells that may be empty or placeholders."""
    allowed_values: tuple[str, ...] = declare((), _to_allowed_values)
    """If not empty, the only values that pass."""
    min: Bound | None = declare(None, to_bound)
    max: Bound | None = declare(None, to_bound)
    """Inclusive. A date includes the whole of that day."""
    max_age: timedelta | None = declare(None, to_duration)
    """How old the newest date of the column may be."""
    unique: bool = declare(False, to_boolean)
    """Whether each non-empty value may occur only once."""
    determined_by: str | None = declare(None, to_string)
    """A column; the rows that agree in it must agree in this one."""
    not_before: str | None = declare(None, to_string)
    """A column whose date or number may not exceed this one's in the same row."""
    severity: SeveritySetting = declare(None, to_severity)
    statistics: ColumnStatistics | None = declare(None, build_record_converter(ColumnStatistics))

    def __post_init__(self) -> None:
        convert_settings(self)
        for name in ("accepted", "allowed_values"):
            if conflicts := set(getattr(self, name)) & set(self.rejected):
                state = name.removesuffix("_values")
                message = f"{min(conflicts)!r} is both {state} and rejected."
                raise RuleSettingError("rejected", f"{message} Remove it from one list.")
        self._validate_bounds()

    def _validate_bounds(self) -> None:
        bounds = {"min": self.min, "max": self.max, "max_age": self.max_age}
        for name, bound in bounds.items():
            if bound is not None and (scale := get_scale(bound)) != get_scale(self.ordered_type):
                message = f"{name} applies to {scale}, and the column has the type "
                raise RuleSettingError(name, f'{message}"{self.ordered_type.name}".')
        if self.min is not None and self.max is not None and self.limits[0] > self.limits[1]:
            message = f"min ({self.min}) is above max ({self.max}), so that no value can pass."
            raise RuleSettingError("min", message)

    @cached_property
    def expression(self) -> Expression | None:
        """The alternation of `formats`, or None if there are none."""
        try:
            alternatives = [parse(regex) for regex in self.formats]
        except InputError as error:
            raise RuleSettingError("formats", str(error)) from None
        return choice(*alternatives) if alternatives else None

    @cached_property
    def ordered_type(self) -> ValueType:
        """The type that parses cells for a comparison: `value_type`, or plain or ISO notation."""
        if self.value_type is not None and not self.value_type.is_open:
            return self.value_type
        scale = get_scale(self.max if self.min is None else self.min)
        name = {"numbers": "number", "times of day": "time"}.get(scale or "", "timestamp")
        return load_value_type({"type": name, **_ISO_FORMATS[name]})

    @property
    def limits(self) -> tuple[float, float]:
        """`min` and `max` on the scale of `ValueType.to_number`, infinite where absent."""
        high = datetime.combine(self.max, time.max) if type(self.max) is date else self.max
        return _to_position(self.min, "-inf"), _to_position(high, "inf")

    @property
    def allows_empty(self) -> bool:
        return "" in self.accepted or (self.may_be_empty and "" not in self.rejected)

    @cached_property
    def null_values(self) -> frozenset[str]:
        """The non-empty values that count as empty. With a type, `NULL_LITERALS` do."""
        return frozenset([*self.placeholders, *(NULL_LITERALS if self.value_type else ())]) - {""}

    @cached_property
    def failing_values(self) -> frozenset[str]:
        """The non-empty values that fail even if they match a format."""
        missing = () if self.allows_empty else self.null_values - set(self.accepted)
        return frozenset([*self.rejected, *missing]) - {""}

    @cached_property
    def passing_values(self) -> frozenset[str]:
        """The non-empty values that pass even if they match no format."""
        return frozenset([*self.accepted, *self.null_values]) - self.failing_values - {""}


@dataclass(frozen=True)
class TableRule:
    """The settings that concern a table as a whole."""

    key: tuple[str, ...] = declare((), to_string_tuple)
    """The columns that together identify a row: none is empty, and no two rows agree in all."""
    max_duplicates: float | None = declare(None, to_fraction)
    """The fraction of the rows that may repeat an earlier row."""
    severity: SeveritySetting = declare(None, to_severity)
    """For the table's checks, and the default for every column's."""
    statistics: TableStatistics | None = declare(None, build_record_converter(TableStatistics))

    def __post_init__(self) -> None:
        convert_settings(self)


def get_scale(item: Bound | timedelta | ValueType | None) -> str | None:
    """Return "numbers", "dates" or "times of day": what the bound or type `item` compares."""
    if isinstance(item, ValueType):
        temporal_scale = "times of day" if item.name == "time" else "dates"
        return "numbers" if item.is_numeric else temporal_scale if item.is_temporal else None
    if isinstance(item, date | timedelta):
        return "dates"
    return None if item is None else "times of day" if isinstance(item, time) else "numbers"


def _to_position(bound: Bound | None, default: str) -> float:
    if isinstance(bound, time):
        bound = datetime.combine(date(1970, 1, 1), bound)
    if isinstance(bound, date):
        instant = bound if isinstance(bound, datetime) else datetime.combine(bound, time())
        return instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()
    return float(default if bound is None else bound)
