"""Converts clean texts to the data type that a `convert` step fixes."""

from dataclasses import replace
from decimal import Decimal
from functools import cached_property

import polars as pl

from regrain.quality.rules.recipe import MAX_SCALE, ConvertStep, ConvertUnitsStep
from regrain.valuetypes.base import ValueType
from regrain.valuetypes.numbers import NumberType, PercentageType
from regrain.valuetypes.temporal import TEMPORAL_TYPES, DateType

PADDED_INTEGER = r"^0[0-9]+\z"  # a number would lose its zeros
BARE_FRACTION = r"^[-+]?0?[.,]0*[1-9][0-9]*\z"  # among percentages, 0.5 may mean 50%
_LOWERCASE = (r"^([^\p{Lu}]*)\z", "$1")
_CODE = (r"^([A-Z]{2,3})\z", "$1")
# For each text type that has a canonical form: a regex of frequent values, and their replacement.
_TEXT_SHORTCUTS = frozendict(
    email=_LOWERCASE,
    domain=_LOWERCASE,
    uuid=_LOWERCASE,
    postcode=(r"^([0-9]{3,6})\z", "$1"),
    state_code=_CODE,
    country_code=_CODE,
    currency_code=_CODE,
    phone=(r"^(\+1[0-9]{10})\z", "$1"),
)
_US_PHONE = (r"^(?:\(([0-9]{3})\)|([0-9]{3}))[-. ]?([0-9]{3})[-. ]?([0-9]{4})\z", "+1$1$2$3$4")


def has_canonical_form(value_type: ValueType) -> bool:
    """Return whether converting to `value_type` gives all spellings of a value one form."""
    is_typed = value_type.is_numeric or value_type.is_temporal or value_type.name == "boolean"
    return is_typed or value_type.name in _TEXT_SHORTCUTS


def build_iso_type(type_name: str, has_offset: bool = False) -> DateType:
    """Return the temporal type `type_name` in the ISO 8601 formats of typed cells and outputs."""
    time_format = "%H:%M:%S%.f" + "%z" * has_offset
    formats = {
        "date": ("%Y-%m-%d",),
        "time": (time_format,),
        "timestamp": (f"%Y-%m-%d {time_format}", f"%Y-%m-%dT{time_format}", "%Y-%m-%d"),
    }
    return TEMPORAL_TYPES[type_name](date_formats=formats[type_name])


def select_where(values: pl.Series, condition: pl.Series) -> pl.Series:
    """Return `values` with null wherever `condition` is not true."""
    return values.zip_with(condition.fill_null(False), values.clear(1))


class Converter:
    """Applies `step` to series of text.

    `is_canonical` says that the source spells typed values as an output does, whatever the
    notation of `step.type`. `unit_step` is the column's approved conversion of units, if any.
    """

    def __init__(
        self, step: ConvertStep, is_canonical: bool, unit_step: ConvertUnitsStep | None = None
    ) -> None:
        self.step, self._scale = step, step.scale
        if unit_step:
            digit_count = max(
                (len(f.partition(".")[2]) for f in unit_step.factors.values()), default=0
            )
            if digit_count:
                self._scale = min(MAX_SCALE, (step.scale or 0) + digit_count)
        self._factors = unit_step.factors if unit_step else {}
        self._target_unit = unit_step.unit if unit_step else None
        self.converts_units = bool(self._factors)
        self.normalization_reason = f"canonical form of {step.type.description}"
        value_type = step.type
        self.types: list[ValueType] = [value_type]  # the first that parses a text gives its value
        if isinstance(value_type, NumberType):
            has_decimals = self._scale is not None or step.is_float
            plain_type = NumberType(has_decimals=has_decimals, signs="-")
            self.types = [
                *[plain_type] * is_canonical,
                replace(value_type, has_decimals=has_decimals),
            ]
        elif isinstance(value_type, DateType):
            iso_type = build_iso_type(value_type.name, "%z" in "".join(value_type.date_formats))
            self.types.insert(0 if is_canonical else 1, iso_type)

    @cached_property
    def dtype(self) -> pl.DataType:
        """The data type of the output column."""
        value_type = self.step.type
        if value_type.is_numeric:
            exact_type = pl.Int64() if self._scale is None else pl.Decimal(38, self._scale)
            return pl.Float64() if self.step.is_float else exact_type
        if value_type.is_temporal or value_type.name == "boolean":
            return value_type.convert_series(pl.Series(dtype=pl.String)).dtype
        return pl.String()

    @cached_property
    def text_shortcut(self) -> tuple[str, str] | None:
        """A regex and its replacement that normalise most values, or None if text is unchanged."""
        value_type = self.step.type
        if value_type.name == "phone" and getattr(value_type, "country", "") == "US":
            return _US_PHONE
        return _TEXT_SHORTCUTS.get(value_type.name)

    def normalize_texts(self, texts: pl.Series) -> pl.Series:
        """Return `texts` in the canonical form of a text type. An invalid text is unchanged."""
        if self.text_shortcut is None:
            return texts
        regex, replacement = self.text_shortcut
        is_frequent = texts.str.contains(regex)
        others = self.step.type.convert_series(select_where(texts, ~is_frequent))
        return others.fill_null(texts.str.replace(regex, replacement))

    def convert_texts(self, texts: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """Return the values of `texts`, null where `dtype` cannot hold one, and their units."""
        values = pl.Series(dtype=self.dtype).extend_constant(None, len(texts))
        if self.step.type.is_numeric:
            texts = select_where(texts, ~texts.str.contains(PADDED_INTEGER))
        remainder = texts
        for value_type in self.types:
            if remainder.null_count() < len(remainder):
                values = values.fill_null(self._parse_texts(value_type, remainder))
                remainder = select_where(remainder, values.is_null())
        value_type = self.step.type
        if not isinstance(value_type, NumberType) or value_type.name == NumberType.name:
            return values, texts.clear(len(texts)) if self.step.unit_column else None
        units = select_where(value_type.extract_units(texts), values.is_not_null())
        if self._factors:
            values, units = self._convert_units(values, units)
        if self.step.unit_column:
            return values, units
        # Without a column for it, another unit or currency would be lost.
        allowed_units = [self._target_unit] if self._target_unit else list(value_type.units)
        is_allowed = units.is_null() | units.is_in(
            pl.Series(allowed_units, dtype=pl.String).implode()
        )
        return select_where(values, is_allowed | (value_type.name == "percentage")), None

    def _parse_texts(self, value_type: ValueType, texts: pl.Series) -> pl.Series:
        if not isinstance(value_type, NumberType):
            return value_type.convert_series(texts)
        if isinstance(value_type, PercentageType):
            texts = select_where(texts, ~texts.str.contains(BARE_FRACTION))
        if not self.step.is_float:
            return value_type.convert_series(texts, self._scale)
        if value_type.decimal_separator == "." and value_type.name == NumberType.name:
            values = texts.cast(pl.Float64, strict=False)
            texts = select_where(texts, values.is_null())
        else:
            values = pl.Series(dtype=pl.Float64).extend_constant(None, len(texts))
        exact = value_type.convert_series(texts).cast(pl.String)
        return values.fill_null(exact.cast(pl.Float64))

    def _convert_units(self, values: pl.Series, units: pl.Series) -> tuple[pl.Series, pl.Series]:
        is_converted = units.is_in(list(self._factors)).fill_null(False)
        indices = is_converted.arg_true()
        products = [
            f"{Decimal(str(number)) * Decimal(self._factors[unit]):f}"
            for number, unit in zip(values[indices], units[indices], strict=True)
        ]
        texts = units.clear(len(units)).scatter(indices, pl.Series(products, dtype=pl.String))
        plain_type = NumberType(has_decimals=self.dtype != pl.Int64, signs="-")
        values = self._parse_texts(plain_type, texts).zip_with(is_converted, values)
        return values, select_where(
            units.set(is_converted, self._target_unit), values.is_not_null()
        )

    def find_converted_units(self, texts: pl.Series) -> pl.Series | None:
        """Return whether the unit of each of `texts` is converted, or None if none can be."""
        if not (self._factors and isinstance(self.step.type, NumberType)):
            return None
        return self.step.type.extract_units(texts).is_in(list(self._factors)).fill_null(False)
