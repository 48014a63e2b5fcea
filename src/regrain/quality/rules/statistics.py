"""The statistics of the load that rules were learned from, against which `check` detects drift."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from regrain.quality.rules.settings import (
    build_list_converter,
    build_mapping_converter,
    build_value_error,
    convert_settings,
    declare,
    to_count,
    to_fraction,
    to_number,
    to_string,
)

_to_fractions = build_mapping_converter(to_fraction, '{ "A" = 0.25 }')


def _to_date(setting: str, value: Any) -> date:
    if type(value) is not date:
        raise build_value_error(setting, "dates such as 2025-01-31, unquoted", value)
    return value


@dataclass(frozen=True)
class ColumnStatistics:
    """A summary of a column's sampled cells. Fractions but `empty` are of the non-empty cells."""

    count: int = declare(0, to_count)
    """The number of non-empty cells."""
    empty: float = declare(0.0, to_fraction)
    distinct: int = declare(0, to_count)
    """The number of distinct values."""
    most_frequent: float = declare(0.0, to_fraction)
    """The fraction of the most frequent value."""
    categories: Mapping[str, float] = declare(frozendict(), _to_fractions)
    masks: Mapping[str, float] = declare(frozendict(), _to_fractions)
    """The most frequent formats, in which `9`, `A` and `a` stand for digits and letters."""
    series: Mapping[str, float] = declare(frozendict(), _to_fractions)
    """The letters with which codes start."""
    magnitude: float | None = declare(None, to_number)
    """The mean base-10 logarithm of the absolute non-zero numbers."""
    numbers: tuple[float, ...] = declare((), build_list_converter(to_number))
    """Evenly spaced quantiles, from the minimum to the maximum."""
    dates: tuple[date, ...] = declare((), build_list_converter(_to_date))
    """Evenly spaced quantiles, from the first date to the last."""

    def __post_init__(self) -> None:
        convert_settings(self)


@dataclass(frozen=True)
class TableStatistics:
    """A summary of a table's rows."""

    rows: int = declare(0, to_count)
    duplicates: float = declare(0.0, to_fraction)
    """The fraction of the rows that repeat an earlier row."""
    unique_column: str | None = declare(None, to_string)
    """A column that looks like a key, and in which no value repeated."""

    def __post_init__(self) -> None:
        convert_settings(self)
