"""Spark's column types: their kinds, their canonical text, and their transfer to polars."""

import itertools
from collections.abc import Iterator
from typing import Any

import polars as pl

from regrain.storage.sql_filters import SPARK, ColumnKind

_DRIVER_ROWS = 50_000
_NESTED_TYPES = ("array", "map", "struct", "variant")


def classify_type(data_type: Any) -> ColumnKind:
    name = data_type.typeName()
    if name in ("string", "char", "varchar", "void"):
        return "text"
    if name in ("byte", "short", "integer", "long") or getattr(data_type, "scale", None) == 0:
        return "integer"
    if name in ("float", "double", "decimal"):
        return "float"
    if name.startswith(("date", "time")) or name.endswith("interval"):
        return "date"
    return "boolean" if name == "boolean" else "other"


def compile_typed_text(value: str, data_type: Any) -> str:
    """Return SQL for the text that `format_typed_text` gives `value`, a column of `data_type`."""
    name, text = data_type.typeName(), f"CAST({value} AS STRING)"
    if name in _NESTED_TYPES:
        return f"TO_JSON({value})"
    if name == "binary":
        return f"({SPARK.quote_text('\\x')} || LOWER(HEX({value})))"
    if name == "timestamp":  # a cast would use the session's time zone
        seconds = f"CAST(UNIX_MICROS({value}) AS DECIMAL(19, 0)) / 1000000"
        utc = f"TIMESTAMP_NTZ '1970-01-01 00:00:00' + MAKE_DT_INTERVAL(0, 0, 0, {seconds})"
        return f"(CAST({utc} AS STRING) || '+00:00')"
    if name == "timestamp_ntz":
        return f"REGEXP_REPLACE({text}, ' 00:00:00$', '')"
    if name not in ("float", "double", "decimal"):
        return text
    # Java prints an exponent below 1e-3 and from 1e7. One that no decimal can store is kept.
    decimal = f"TRY_CAST({text} AS DECIMAL(38, 19))"
    plain = f"TRIM(TO_CHAR(ABS({decimal}), '{'9' * 18}0.{'0' * 19}'))"
    signed = f"IF({value} < 0, '-', '') || {plain}"
    is_exact = f"CAST({decimal} AS {data_type.simpleString()}) = {value}"
    expanded = f"IF({is_exact}, {signed}, REPLACE({text}, 'Infinity', 'inf'))"
    return f"REGEXP_REPLACE({expanded}, '([.][0-9]*[1-9])0+$|[.]0+$', '$1')"


def collect_frame(frame: Any) -> pl.DataFrame:
    return pl.DataFrame(frame.toArrow())


def iter_frames(frame: Any) -> Iterator[pl.DataFrame]:
    """Stream the DataFrame `frame` through the driver, one partition at a time.

    Maps, variants, and arrays or structs that contain those or timestamps become JSON text.
    """
    names, types = frame.columns, [field.dataType for field in frame.schema.fields]
    aliases = [f"c{index}" for index in range(len(names))]
    frame = frame.toDF(*aliases).selectExpr(*map(_compile_transfer, aliases, types, strict=True))
    empty = collect_frame(frame.limit(0))
    timestamps = {
        alias: pl.Datetime("us", "UTC")
        for alias, data_type in zip(aliases, types, strict=True)
        if data_type.typeName() == "timestamp"
    }
    rows = (row.asDict(recursive=True) for row in frame.toLocalIterator())
    for batch in itertools.chain([()], itertools.batched(rows, _DRIVER_ROWS, strict=False)):
        result = pl.DataFrame(batch, schema=empty.schema).cast(timestamps)  # type: ignore[arg-type]
        result.columns = names
        yield result


def _compile_transfer(alias: str, data_type: Any) -> str:
    """PySpark converts a timestamp to the driver's local time, so transfer its microseconds."""
    if data_type.typeName() == "timestamp":
        return f"UNIX_MICROS({alias}) AS {alias}"
    return f"TO_JSON({alias}) AS {alias}" if _requires_json(data_type) else alias


def _requires_json(data_type: Any) -> bool:
    name = data_type.typeName()
    if name == "array":
        return _requires_json(data_type.elementType)
    if name == "struct":
        return any(_requires_json(field.dataType) for field in data_type.fields)
    return name in ("map", "variant", "timestamp")
