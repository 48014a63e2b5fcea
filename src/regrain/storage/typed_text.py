"""The canonical text of typed cells, which is the same in every source.

A number is a plain decimal without trailing zeros. A date or time is ISO 8601 with a space, without
a midnight time or trailing zeros, and in UTC if it has a zone. A boolean is `true` or `false`, and
bytes are `\\x` and hexadecimal digits. `spark_types.compile_typed_text` is the Spark equivalent.
"""

from decimal import Decimal

import polars as pl

from regrain.storage.table import Native
from regrain.storage.type_conversion import format_losslessly


def format_typed_text(values: pl.Series, native: Native) -> pl.Series:
    """Return the canonical text of `values`, which are typed, or text as an engine prints it.

    `native` is the kind of the values. Text that is not of that kind is returned unchanged.
    """
    values = values.alias("")  # polars reads a name such as ^a$ as a regex
    if isinstance(values.dtype, pl.BaseExtension):
        values = values.ext.storage()
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(list(map(format_losslessly, values.to_list())), dtype=pl.String)
    texts = values.dt.to_string("%T%.f") if values.dtype == pl.Time else values.cast(pl.String)
    if native == "number":
        return _normalize_numbers(texts)
    if native == "date":
        return _normalize_dates(texts)
    return texts.str.to_lowercase() if native == "boolean" else texts


def _normalize_numbers(texts: pl.Series) -> pl.Series:
    indices = texts.str.contains(r"^-?[0-9]+(\.[0-9]+)?[eE][+-]?[0-9]{1,3}$").arg_true()
    if len(indices):
        texts = texts.clone().scatter(indices, [f"{Decimal(text):f}" for text in texts[indices]])
    texts = texts.str.strip_suffix(".0")
    if texts.str.ends_with("0").any():
        texts = texts.str.replace(r"(\.[0-9]*[1-9])0+$|\.0+$", "${1}")
    return texts.replace({"-0": "0", "Infinity": "inf", "-Infinity": "-inf"})


def _normalize_dates(texts: pl.Series) -> pl.Series:
    if not texts.str.contains(":", literal=True).any():
        return texts
    # Text that is already in UTC is not parsed, which would drop its nanoseconds.
    zoned = texts.str.strip_suffix("+00:00")
    instants = zoned.str.to_datetime("%F %T%.f%#z", time_unit="us", strict=False)
    texts = instants.dt.to_string("%F %T%.f+00:00").fill_null(texts)
    texts = texts.str.replace(r"(?:(\.[0-9]*[1-9])0*|\.0+)(\+00:00)?$", "${1}${2}")
    return texts.str.strip_suffix(" 00:00:00")
