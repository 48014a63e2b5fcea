"""Derives the steps that give a column its data type, and the proposals about that type."""

import re
from dataclasses import replace

import polars as pl

from regrain.quality.cleaning.conversion import PADDED_INTEGER, Converter, build_iso_type
from regrain.quality.rules.recipe import MAX_SCALE, ConvertStep, ConvertUnitsStep, SplitStep, Step
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.booleans import BooleanType
from regrain.valuetypes.delimited_lists import DelimitedListType
from regrain.valuetypes.numbers import AmountType, NumberType
from regrain.valuetypes.quantities import QuantityType, find_unit_factors
from regrain.valuetypes.temporal import DateType

MAX_UNPARSED_FRACTION = 0.15  # of the cells; a conversion that fails more is only proposed
_MIN_AMOUNT_SCALE = 2  # a later load may have cents where this one has none
_MAX_MINOR_VERSION = 49
_MAX_PLAUSIBLE_YEAR = 2045  # a later year of two digits probably belongs to the last century


def build_stored_type_step(column: str, dtype: pl.DataType) -> ConvertStep | None:
    """Return the step that fixes the type of a column that the source stores as `dtype`.

    None means that no value type holds every value of `dtype`, so the column is copied.
    """
    decimal_type = NumberType(has_decimals=True, signs="-")
    if dtype.is_float():
        return ConvertStep(column=column, type=decimal_type, is_float=True)
    if dtype.is_integer():
        scale = 0 if dtype in (pl.UInt64, pl.Int128, pl.UInt128) else None
        return ConvertStep(column=column, type=NumberType(signs="-"), scale=scale)
    if isinstance(dtype, pl.Decimal) and dtype.scale <= MAX_SCALE:
        return ConvertStep(column=column, type=decimal_type, scale=dtype.scale)
    for stored_type, value_type in (
        (pl.Boolean(), BooleanType()),
        (pl.Date(), build_iso_type("date")),
        (pl.Datetime("us"), build_iso_type("timestamp")),
        (pl.Datetime("us", "UTC"), build_iso_type("timestamp", has_offset=True)),
    ):
        if dtype == stored_type:
            return ConvertStep(column=column, type=value_type)
    return None


def build_type_steps(
    column: str,
    value_type: ValueType,
    counts: pl.DataFrame,
    unit_column: str,
    max_unparsed_fraction: float = MAX_UNPARSED_FRACTION,
) -> list[Step]:
    """Return the steps that convert `column` to `value_type`, or propose how to.

    `counts` has the column's clean texts in `value`, and their `count`. `unit_column` is a free
    name for mixed units. A conversion that fails `max_unparsed_fraction` of the cells is proposed.
    """
    if readings := _list_readings(value_type):
        return [
            replace(
                _fit_step(column, reading, counts["value"], unit_column), approved=False, reason=why
            )
            for reading, why in readings
        ]
    step = _fit_step(column, value_type, counts["value"], unit_column)
    if isinstance(value_type, DelimitedListType):
        reason = "the cells hold several items"
        return [
            step,
            SplitStep(column=column, delimiter=value_type.delimiter, approved=False, reason=reason),
        ]
    converter = Converter(step, is_canonical=False)
    if converter.dtype == pl.String:
        return [step]
    values, units = converter.convert_texts(counts["value"])
    unparsed_count, cell_count = (
        counts["count"].filter(values.is_null()).sum(),
        counts["count"].sum(),
    )
    if unparsed_count > max(max_unparsed_fraction * int(cell_count), bool(max_unparsed_fraction)):
        reason = f"{unparsed_count:,} of {cell_count:,} cells would move to _unparsed"
        return [replace(step, approved=False, reason=reason)]
    if max_unparsed_fraction < 1 and (reason := _find_risk(value_type, counts["value"], values)):
        return [replace(step, approved=False, reason=reason)]
    if units is not None and isinstance(value_type, QuantityType):
        unit_counts = counts.group_by(unit=units).agg(pl.sum("count")).drop_nulls()
        unit, *others = unit_counts.sort(-pl.col("count"), "unit")["unit"]
        if factors := frozendict(find_unit_factors(others, unit)):
            reason = f"most cells are in {unit}"
            return [
                step,
                ConvertUnitsStep(
                    column=column, unit=unit, factors=factors, approved=False, reason=reason
                ),
            ]
    return [step]


def _list_readings(value_type: ValueType) -> list[tuple[ValueType, str]]:
    """Return the unambiguous types that an ambiguous `value_type` may be, each with a reason."""
    if isinstance(value_type, NumberType) and value_type.is_ambiguous:
        reason = 'the values do not show the decimal separator; this sets decimal_separator = "{}"'
        return [
            (
                replace(value_type, decimal_separator=point, group_separator=group),
                reason.format(point),
            )
            for point, group in (".,", ",.")
        ]
    if not (isinstance(value_type, DateType) and value_type.is_ambiguous):
        return []
    readings: list[tuple[ValueType, str]] = []
    for excluded_field in ("month", "day"):
        formats = tuple(
            date_format
            for date_format, layout in zip(value_type.date_formats, value_type.layouts, strict=True)
            if re.search("%[bB]", date_format)
            or next(f for f in layout.fields if f in ("year", "month", "day")) != excluded_field
        )
        if formats:
            reason = f'the values do not show the order; this sets date_format = "{formats[0]}"'
            readings.append((replace(value_type, date_formats=formats, is_ambiguous=False), reason))
    return readings


def _fit_step(
    column: str, value_type: ValueType, texts: pl.Series, unit_column: str
) -> ConvertStep:
    """Return the step whose data type holds every valid one of `texts` exactly."""
    if not isinstance(value_type, NumberType):
        return ConvertStep(column=column, type=value_type)
    texts = texts.filter(~texts.str.contains(PADDED_INTEGER))
    if texts.cast(pl.Int64, strict=False).null_count() == 0 and not value_type.units:
        return ConvertStep(column=column, type=replace(value_type, has_decimals=False))
    numbers = replace(value_type, has_decimals=True).convert_series(texts)
    assert isinstance(numbers.dtype, pl.Decimal)
    scale: int | None = numbers.dtype.scale
    if isinstance(value_type, AmountType):
        scale = max(numbers.dtype.scale, _MIN_AMOUNT_SCALE)
    elif (
        numbers.dtype.scale <= 1
        and (numbers == numbers.cast(pl.Int64, strict=False)).fill_null(numbers.is_null()).all()
    ):
        scale = None
    # Numbers that no decimal can hold, such as 1e-40, were floats before they were printed.
    is_float = value_type.has_exponent and any(
        value_type.parse_value(text) is not None for text in texts.filter(numbers.is_null())
    )
    units = set(value_type.units)
    if units:
        units |= set(value_type.extract_units(texts.filter(numbers.is_not_null())).drop_nulls())
    return ConvertStep(
        column=column,
        type=replace(value_type, has_decimals=scale is not None),
        scale=None if is_float else scale,
        is_float=is_float,
        unit_column=unit_column if len(units) > 1 else "",
    )


def _find_risk(value_type: ValueType, texts: pl.Series, values: pl.Series) -> str:
    """Return why `values` may not be what `texts` mean, or an empty string."""
    has_short_years = isinstance(value_type, DateType) and "%y" in "".join(value_type.date_formats)
    if has_short_years and values.dt.year().is_between(_MAX_PLAUSIBLE_YEAR + 1, 2068).any():
        return f"two-digit years would mean 1969 to 2068, as in {values.max()!s:.10}"
    if type(value_type) is NumberType and _has_minor_versions(texts):
        return "the values may be versions or sections, where 1.10 is not 1.1"
    return ""


def _has_minor_versions(texts: pl.Series) -> bool:
    """Return whether the digits after the point are small integers that count beyond 9."""
    fractions = set(texts.str.extract(r"^[0-9]+\.([0-9]+)\z").drop_nulls().unique())
    return (
        not fractions.isdisjoint(("10", "20"))
        and not fractions.isdisjoint("123456789")
        and fractions <= set(map(str, range(_MAX_MINOR_VERSION + 1)))
    )
