"""Converts typed cells to text and back, by one rule for every source.

Integers, and whole floats in a column of them, become digits. Dates, other numbers and booleans
become NATIVE if they are the column's most frequent kind, and otherwise their Python `str`.
"""

import datetime
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any

import polars as pl

from regrain.errors import InputError
from regrain.storage.table import NATIVE, Column, Native

type Values = pl.Series | Sequence[Any]  # a typed column, or arbitrary Python values

MAX_EXACT_INTEGER = 2**53  # a larger float no longer has the digits that were entered

_DTYPES: dict[type, pl.DataType] = {
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    datetime.date: pl.Date(),
    datetime.datetime: pl.Datetime(),
}


class TypeCounter:
    """Counts the kinds of Python value in a column, to choose its text representation."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._types: set[type] = set()
        self._has_fractions = self._has_long_integers = False

    def add(self, values: Sequence[Any]) -> TypeCounter:
        types = Counter(map(type, values))
        for type_, count in types.items():
            self._counts[_classify_type(type_)] += count
        self._types |= types.keys() - {type(None)}
        if int in types and not self._has_long_integers:
            integers = (value for value in values if type(value) is int)
            self._has_long_integers = max(map(abs, integers)) > MAX_EXACT_INTEGER
        if str in types:
            self._counts["text"] -= sum(type(v) is str and not v for v in values)
        numeric_types = (type_ for type_ in types if _classify_type(type_) == "number")
        if inexact := tuple(type_ for type_ in numeric_types if not issubclass(type_, Integral)):
            numbers: list[Any] = [value for value in values if isinstance(value, inexact)]
            present = [number for number in numbers if not math.isnan(number)]
            self._counts["number"] -= len(numbers) - len(present)
            self._has_fractions = self._has_fractions or not all(map(_is_whole, present))
        return self

    def to_column(self, name: str) -> Column:
        counts = +self._counts
        del counts["empty"]
        if not self._has_fractions and "number" in counts:
            if len(counts) == 1:
                return Column(name, is_integer=True)
            counts["text"] += counts.pop("number")
        kind: Any = max(counts, key=lambda kind: (counts[kind], kind), default="text")
        return Column(name, None if kind == "text" else kind)

    def to_dtype(self) -> pl.DataType:
        """Return the type that stores every value exactly, or else String."""
        if self._types == {int, float} and not self._has_long_integers:
            return pl.Float64()
        sole_type = next(iter(self._types)) if len(self._types) == 1 else str
        return _DTYPES.get(sole_type, pl.String())


@cache
def _classify_type(type_: type) -> str:
    if type_.__name__ in ("NoneType", "NAType", "NaTType"):
        return "empty"
    if issubclass(type_, str):
        return "text"
    if type_.__name__ == "bool":  # NumPy's too
        return "boolean"
    if issubclass(type_, datetime.date | datetime.time | datetime.timedelta):
        return "date"
    if issubclass(type_, Real | Decimal):
        return "number"
    return "text" if type_.__name__ == "UUID" else "other"


def _is_whole(number: Any) -> bool:
    is_exact = isinstance(number, Integral)
    return is_exact or bool(abs(number) <= MAX_EXACT_INTEGER and number == int(number))


def is_text(values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {str, type(None)}


def format_cells(values: Sequence[Any], native: Native | None = None) -> pl.Series:
    """Convert Python `values` to text, for a column whose native kind is `native`."""
    if not is_text(values):
        values = [_format_cell(value, native) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeEncodeError, TypeError, ValueError:  # a lone surrogate is not UTF-8
        return pl.Series([v and v.encode(errors="backslashreplace").decode() for v in values])


def _format_cell(value: Any, native: Native | None) -> str | None:
    type_: type = type(value)
    kind = _classify_type(type_)
    if kind == "empty" or (kind == "number" and value != value):
        return None
    if kind == native:
        return NATIVE
    if kind == "number" and _is_whole(value):
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if kind == "date" else format_losslessly(value)


def infer_columns(frame: pl.DataFrame | pl.LazyFrame) -> tuple[Column, ...]:
    """Return the columns of `frame`. Float columns are scanned to see if they are all whole."""
    schema = frame.collect_schema()
    predicates = [
        _are_all_whole(pl.nth(index), dtype).alias(str(index))
        for index, dtype in enumerate(schema.dtypes())
        if dtype.is_float() or dtype.is_decimal()
    ]
    is_whole = frame.lazy().select(predicates).collect().row(0, named=True) if predicates else {}
    return tuple(
        Column(name, is_integer=True)
        if dtype.is_integer() or getattr(dtype, "scale", None) == 0 or is_whole.get(str(index))
        else Column(name, _get_native_kind(dtype))
        for index, (name, dtype) in enumerate(schema.items())
    )


def _are_all_whole(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    number = column.cast(pl.Float64).fill_nan(None)
    # A decimal may have a fraction that is too small for a float.
    is_whole = (
        column.cast(pl.String).str.contains(r"^-?[0-9]+(\.0*)?$")
        if dtype.is_decimal()
        else number == number.floor()
    )
    return (is_whole & (number.abs() <= MAX_EXACT_INTEGER)).all()


def _get_native_kind(dtype: pl.DataType) -> Native | None:
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return None
    if dtype.is_numeric():
        return "number"
    if dtype.is_temporal():
        return "date"
    return "boolean" if dtype == pl.Boolean else "other"


def format_series(series: pl.Series, column: Column) -> pl.Series:
    """Convert `series`, the values of `column`, to text."""
    if series.dtype == pl.String and column.native is None:
        return series
    series = series.alias("")  # polars reads a name such as ^a$ as a regex
    if series.dtype.is_float():
        series = series.fill_nan(None)
    if column.native is not None:
        return pl.Series([NATIVE, None])[series.is_null().cast(pl.UInt32)]
    if column.is_integer and not series.dtype.is_integer():
        series = series.cast(pl.Int128)
    return series.cast(pl.String)


def stack_columns(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Return a frame of `columns`, named by index."""
    return pl.DataFrame([series.alias(str(index)) for index, series in enumerate(columns)])


def deduplicate_names(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return unique `names`, and notes on those that were blank or duplicated."""
    taken, result, notes = set(names), [], []
    seen: set[str] = set()
    for number, name in enumerate(names, 1):
        if not name.strip() or name in seen:
            stem, count = (name, 2) if name.strip() else ("column", number)
            while (new_name := f"{stem}_{count}") in taken:
                count += 1
            problem = f"repeats the name {name!r}" if name.strip() else "has no name"
            notes.append(f"Column {number} {problem}, so it is called {new_name!r}.")
            taken.add(name := new_name)
        seen.add(name)
        result.append(name)
    if len(notes) > 4:
        notes[3:] = [f"{len(notes) - 3} more columns were named in this way."]
    return result, notes


def to_arrow_array(series: pl.Series, arrow_type: Any) -> Any:
    """Convert `series` back to its original `arrow_type`."""
    if series.dtype in (pl.Categorical, pl.Enum):
        return series.cast(pl.String).to_arrow().cast(arrow_type.value_type).cast(arrow_type)
    return series.to_arrow().cast(arrow_type)


def format_losslessly(value: Any) -> str | None:
    """Convert any `value` to text losslessly."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=format_losslessly)
    if isinstance(value, bytes | memoryview):
        return "\\x" + value.hex()
    return None if value is None else str(value)


def restore_types(frame: pl.DataFrame, types: Sequence[pl.DataType], source: str) -> pl.DataFrame:
    """Parse the text columns of `frame` as `types`. An unrepresentable value is an error."""
    columns = frame.get_columns()
    for index, dtype in enumerate(types):
        texts = columns[index]
        columns[index] = values = _parse_series(texts.alias(""), dtype).alias(texts.name)
        if len(unparsed := texts.filter(values.is_null()).drop_nulls()):
            raise InputError(
                f"{source}: column {texts.name!r} holds {unparsed[0]!r}, which cannot be "
                f"written as {dtype.base_type()}. Write a .csv."
            )
    return pl.DataFrame(columns)


def _parse_series(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.Boolean:
        return texts.str.to_lowercase() == "true"
    if dtype == pl.Date:
        return texts.str.to_date("%Y-%m-%d", strict=False)
    if isinstance(dtype, pl.Datetime):
        date_format = "%Y-%m-%d %H:%M:%S%.f" + ("%#z" if dtype.time_zone else "")
        with_time = texts.str.replace(r"^[0-9-]+$", "$0 00:00:00")
        return with_time.str.to_datetime(date_format, time_unit="us", strict=False)
    return texts.cast(dtype, strict=False)
