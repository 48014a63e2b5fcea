"""Converts cells to positions on their type's scale: numbers, or seconds since 1970."""

from datetime import datetime, timedelta

import polars as pl

from regrain.quality.rules.rule import Rule
from regrain.storage.table import NATIVE
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.series_conversion import map_distinct

SECONDS_PER_DAY = 86_400

_EPOCH = datetime(1970, 1, 1)
_MIN_VECTORIZED_CELLS = 2000  # polars takes longer to compile a type's regexes than to parse these


def compute_positions(cells: pl.Series, rule: Rule, scale: str | None) -> pl.Series:
    """Return the positions of `cells`, null where there is none.

    Typed cells, and those of a `rule` without a closed type, are read in plain or ISO notation on
    `scale`, a result of `get_scale`.
    """
    value_type = rule.value_type
    if value_type is None or value_type.is_open:
        return _parse_canonical(cells.str.strip_prefix(NATIVE).str.strip_chars(), scale)
    is_typed = cells.str.starts_with(NATIVE)
    if not is_typed.any():
        return _parse_with_type(cells, value_type)
    positions = _parse_with_type(cells.set(is_typed, None), value_type)
    return _parse_canonical(cells.str.strip_prefix(NATIVE), scale).zip_with(is_typed, positions)


def to_datetime(position: float) -> datetime:
    """Return the date and time of `position`, clamped to the years that Python supports."""
    low, high = ((limit - _EPOCH).total_seconds() for limit in (datetime.min, datetime.max))
    return _EPOCH + timedelta(seconds=min(max(position, low), high - 1))


def _parse_with_type(texts: pl.Series, value_type: ValueType) -> pl.Series:
    positions = pl.Series(dtype=pl.Float64).extend_constant(None, len(texts))
    if value_type.is_numeric:
        has_point = getattr(value_type, "decimal_separator", "") == "."
        is_plain = texts.str.contains(r"^-?[0-9]+(\.[0-9]+)?$" if has_point else "^-?[0-9]+$")
        positions = texts.cast(pl.Float64, strict=False).zip_with(is_plain, positions)
    elif value_type.name == "timestamp" and len(texts) >= _MIN_VECTORIZED_CELLS:
        positions = value_type.convert_series(texts).dt.epoch("us") / 1e6
    indices = positions.is_null().arg_true()
    return positions.scatter(
        indices, map_distinct(texts[indices], value_type.to_number, pl.Float64)
    )


def _parse_canonical(texts: pl.Series, scale: str | None) -> pl.Series:
    if scale == "numbers":
        return texts.cast(pl.Float64, strict=False).fill_nan(None)
    if scale == "times of day":
        texts = "1970-01-01 " + texts
    text = pl.first().str.replace("T", " ", literal=True).str.replace("^[0-9-]+$", "${0} 00:00")
    text = text.str.replace("( [0-9]{2}:[0-9]{2})($|[-+Z])", "${1}:00${2}")
    instants = (
        text.str.to_datetime(layout, time_unit="us", strict=False).dt.epoch("us")
        for layout in ("%F %T%.f", "%F %T%.f%#z")
    )
    return texts.to_frame("text").select(pl.coalesce(instants) / 1e6).to_series()
