"""Replays a recipe on Spark, with no Python on the executors.

Native expressions trim cells and parse plain numbers, timestamps and contacts. The distinct values
that those leave are cleaned on the driver by `ColumnCleaner`, and joined back.
"""

import re
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import and_
from typing import Any, cast

import polars as pl
from pyspark.sql import Window
from pyspark.sql import functions as sql

from regrain.quality.cleaning.column_cleaner import (
    INNER_SPACES,
    UNNORMALIZED_CHARACTER,
    UNPARSED_ACTION,
    ColumnCleaner,
)
from regrain.quality.cleaning.conversion import BARE_FRACTION, PADDED_INTEGER, Converter
from regrain.quality.cleaning.corrections import CORRECTION_REASON, FINGERPRINT_LENGTH
from regrain.quality.cleaning.plan import CleaningPlan
from regrain.quality.cleaning.replay import (
    CHANGE_FIELDS,
    DUPLICATE_REASON,
    JSON_OBJECT,
)
from regrain.quality.cleaning.source_batches import is_text_type
from regrain.quality.rules.recipe import UNPARSED_COLUMN, CorrectStep, DropDuplicatesStep
from regrain.storage.batched_table import KEY_SEPARATOR
from regrain.storage.output_types import format_column
from regrain.storage.sources.spark import SparkTable
from regrain.storage.sources.spark_types import collect_frame, compile_typed_text
from regrain.storage.table import Table
from regrain.valuetypes.numbers import NumberType, PercentageType
from regrain.valuetypes.temporal import TimestampType

_OUTCOME_FIELDS = ("old", "new", "value", "unit", "action", "reason")
_ISO_FIELDS = ("year", "month", "day", "hour", "minute", "second", "fraction", "offset")


def get_spark_types(table: Table) -> dict[str, pl.DataType]:
    """Return the polars data type of each column of the Spark `table`."""
    dtypes = collect_frame(cast(SparkTable, table).rows.limit(0)).dtypes
    return {
        column.name: pl.Datetime("us", "UTC") if getattr(dtype, "time_zone", None) else dtype
        for column, dtype in zip(table.columns, dtypes, strict=True)
    }


class SparkReplay:
    """The clean table and the change log of `plan` on the Spark `table`, as lazy DataFrames."""

    def __init__(self, table: Table, plan: CleaningPlan) -> None:
        self._table, self._plan = cast(SparkTable, table), plan
        rows, stored_types = self._table.rows, get_spark_types(table)
        self._texts = {
            column.name: sql.nullif(
                sql.expr(compile_typed_text(field.name, field.dataType)), sql.lit("")
            )
            for column, field in zip(table.columns, rows.schema.fields, strict=True)
        }
        self._cleaners = {
            table.get_column_index(name): cleaner
            for name, cleaner in plan.cleaners.items()
            if is_text_type(stored_types[name]) or not cleaner.copies_type(stored_types[name])
        }
        occurrence = sql.lit(1)
        if plan.drops_duplicates:
            occurrence = sql.row_number().over(
                Window.partitionBy(*self._texts.values()).orderBy(sql.lit(1))
            )
        rows = rows.withColumn("occurrence", occurrence)
        # Each stage is one projection, so that later expressions refer to columns and stay small.
        cleaners = self._cleaners.items()
        rows = rows.withColumns({f"fix{i}": self._compile_corrections(c.name) for i, c in cleaners})
        rows = rows.withColumns(
            {f"raw{i}": sql.coalesce(f"fix{i}", self._texts[c.name]) for i, c in cleaners}
        )
        rows = rows.withColumns(
            {f"text{i}": _compile_trim(sql.col(f"raw{i}"), c) for i, c in cleaners}
        )
        rows = rows.withColumns(
            {f"fast{i}": _compile_value(sql.col(f"text{i}"), c) for i, c in cleaners}
        )
        rows = rows.withColumns({f"slow{i}": _compile_lookup_key(i, c) for i, c in cleaners})
        self._rows = self._join_outcomes(rows)

    def _compile_corrections(self, name: str) -> Any:
        new = sql.lit(None).cast("string")
        for step in self._plan.corrections:
            if step.column == name:
                cells = [(name, step.old), *step.key.items()]
                tests = [sql.coalesce(self._texts[n], sql.lit("")) == text for n, text in cells]
                if step.fingerprint:
                    tests.append(self._fingerprint == step.fingerprint)
                new = sql.coalesce(sql.when(reduce(and_, tests), step.new), new)
        return new

    @cached_property
    def _fingerprint(self) -> Any:
        """The equivalent of `compute_fingerprint`."""
        fields = (
            sql.concat(sql.lit(f"{len(name)}:{name}"), sql.length(text), sql.lit(":"), text)
            for name, text in sorted(self._texts.items(), key=lambda item: item[0])
        )
        return sql.substring(sql.sha2(sql.concat_ws("", *fields), 256), 1, FINGERPRINT_LENGTH)

    def _join_outcomes(self, rows: Any) -> Any:
        if not self._cleaners:
            return rows
        keys = (
            sql.struct(sql.lit(i).alias("index"), sql.col(f"slow{i}").alias("old"))
            for i in self._cleaners
        )
        distinct = collect_frame(rows.select(sql.inline(sql.array(*keys))).dropna().distinct())
        for index, cleaner in self._cleaners.items():
            outcomes = cleaner.clean_values(distinct.filter(index=index)["old"])
            outcomes = outcomes.with_columns(value=format_column(outcomes["value"]))
            outcomes = outcomes.rename({field: f"{field}{index}" for field in _OUTCOME_FIELDS})
            if outcomes.is_empty():
                rows = rows.withColumns(
                    dict.fromkeys(outcomes.columns, sql.lit(None).cast("string"))
                )
            else:
                lookup = sql.broadcast(rows.sparkSession.createDataFrame(outcomes.to_arrow()))
                rows = rows.join(lookup, sql.col(f"slow{index}") == sql.col(f"old{index}"), "left")
        return rows

    @cached_property
    def table(self) -> Any:
        """The clean rows."""
        columns, unparsed = {}, {}
        for name, cleaner in self._plan.cleaners.items():
            index = self._table.get_column_index(name)
            columns[name] = sql.col(f"c{index}")
            unit = sql.lit(None).cast("string")
            if index in self._cleaners:
                is_joined = sql.col(f"slow{index}").isNotNull()
                joined = sql.col(f"value{index}").cast(_get_spark_type(cleaner.dtype))
                value = sql.when(is_joined, joined).otherwise(sql.col(f"fast{index}"))
                columns[name] = (
                    _compile_split(value, cleaner.delimiter) if cleaner.delimiter else value
                )
                fast_unit = _compile_unit(sql.col(f"text{index}"), cleaner)
                unit = sql.when(is_joined, sql.col(f"unit{index}")).otherwise(fast_unit)
                unparsed[name] = sql.when(
                    sql.col(f"action{index}") == UNPARSED_ACTION, self._texts[name]
                )
            if cleaner.unit_column:
                is_stored = cleaner.unit_column in self._plan.stored_unit_columns
                columns[cleaner.unit_column] = (
                    self._texts[cleaner.unit_column] if is_stored else unit
                )
        unparsed |= {name: self._texts[name] for name in self._plan.extra_columns}
        columns[UNPARSED_COLUMN] = _compile_objects(unparsed, self._texts.get(UNPARSED_COLUMN))
        return self._rows.where("occurrence = 1").select(*columns.values()).toDF(*columns)

    @cached_property
    def changes(self) -> Any:
        """row (null), key if the table has one, `CHANGE_FIELDS` and action."""
        is_kept = sql.col("occurrence") == 1
        entries = [
            _build_entry(
                None, None, None, DUPLICATE_REASON, sql.when(~is_kept, DropDuplicatesStep.action)
            )
        ]
        for index, cleaner in self._cleaners.items():
            is_joined, is_corrected = (sql.col(f"{n}{index}").isNotNull() for n in ("slow", "fix"))
            text, reason, action = (sql.col(f"{n}{index}") for n in ("text", "reason", "action"))
            fast_text = sql.col(f"fast{index}") if cleaner.dtype == pl.String else text
            new = sql.when(is_joined, sql.col(f"new{index}")).otherwise(fast_text)
            if cleaner.converter:
                is_normalized = ~is_joined & (fast_text != text)
                action = sql.coalesce(action, sql.when(is_normalized, "convert"))
                reason = sql.coalesce(
                    reason, sql.when(is_normalized, cleaner.converter.normalization_reason)
                )
            reason = sql.concat_ws("; ", sql.when(is_corrected, CORRECTION_REASON), reason)
            action = sql.when(
                is_corrected & ~action.eqNullSafe(UNPARSED_ACTION), CorrectStep.action
            ).otherwise(action)
            entries.append(
                _build_entry(
                    cleaner.name, self._texts[cleaner.name], new, reason, sql.when(is_kept, action)
                )
            )
        locations = [sql.lit(None).cast("bigint").alias("row")]
        if self._table.key:
            parts = (sql.coalesce(self._texts[name], sql.lit("")) for name in self._table.key)
            locations.append(sql.concat_ws(KEY_SEPARATOR, *parts).alias("key"))
        return self._rows.select(*locations, sql.inline(sql.array(*entries))).dropna(
            subset="action"
        )

    def count_changes(self) -> pl.DataFrame:
        """Return column, action, count, and the old and new text of one change."""
        example = sql.min(sql.struct("old", "new")).alias("example")
        counts = self.changes.groupBy("column", "action").agg(
            sql.count("*").alias("count"), example
        )
        return collect_frame(counts.select("column", "action", "count", "example.*"))


def _build_entry(*values: Any) -> Any:
    fields = zip((*CHANGE_FIELDS, "action"), values, strict=True)
    return sql.struct(*(sql.lit(value).cast("string").alias(name) for name, value in fields))


def _get_spark_type(dtype: pl.DataType) -> str:
    """Return the SQL type for `dtype`. A time of day is text, which every version of Spark has."""
    if isinstance(dtype, pl.Decimal):
        return f"decimal({dtype.precision}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "timestamp" if dtype.time_zone else "timestamp_ntz"
    names = {pl.Int64: "bigint", pl.Float64: "double", pl.Boolean: "boolean", pl.Date: "date"}
    return names.get(dtype.base_type(), "string")


def _strip_spaces(text: Any) -> Any:
    return sql.regexp_replace(text, r"(?U)^\s+|(?<!\s)\s+\z", "")


def _compile_trim(raw: Any, cleaner: ColumnCleaner) -> Any:
    return sql.nullif(_strip_spaces(raw) if cleaner.is_trimmed else raw, sql.lit(""))


def _compile_lookup_key(index: int, cleaner: ColumnCleaner) -> Any:
    """Return the raw text of the cells that the native expressions do not clean, or else null."""
    text = sql.col(f"text{index}")
    regexes = [cleaner.trigger_regex] if cleaner.trigger_regex else []
    regexes += [UNNORMALIZED_CHARACTER] * cleaner.is_trimmed + [
        INNER_SPACES
    ] * cleaner.collapses_spaces
    is_special = sql.col(f"fast{index}").isNull() | text.isin(cleaner.listed_values)
    if regexes:
        is_special |= text.rlike("(?U)" + "|".join(regexes))
    return sql.when(text.isNotNull() & is_special, sql.col(f"raw{index}"))


def _compile_value(text: Any, cleaner: ColumnCleaner) -> Any:
    """Return the value of `text` if it has a frequent, simple spelling, or else null."""
    converter, spark_type = cleaner.converter, _get_spark_type(cleaner.dtype)
    if converter is None or (cleaner.dtype == pl.String and not converter.text_shortcut):
        return text
    if converter.text_shortcut:
        regex, replacement = converter.text_shortcut
        return sql.when(text.rlike(regex), sql.regexp_replace(text, regex, replacement))
    value_type, plain = converter.types[0], None
    if isinstance(value_type, NumberType) and not converter.converts_units:
        plain = _compile_number(text, value_type, converter)
    elif isinstance(value_type, TimestampType):
        plain = _compile_timestamp(text, value_type)
    return sql.lit(plain).cast("string").try_cast(spark_type)


def _compile_number(text: Any, value_type: NumberType, converter: Converter) -> Any:
    point = value_type.decimal_separator
    is_plain = text.rlike(rf"^(?:{value_type.build_plain_regex()})\z") & ~text.rlike(PADDED_INTEGER)
    if isinstance(value_type, PercentageType):
        is_plain &= ~text.rlike(BARE_FRACTION)
    if not converter.step.is_float:  # a cast would round
        is_plain &= ~text.rlike(f"[{point}][0-9]{{{getattr(converter.dtype, 'scale', 0) + 1}}}")
    digits = sql.translate(sql.regexp_replace(text, f"[^-0-9{point}]", ""), ",", ".")
    return sql.when(is_plain & (sql.length(text) < 60), digits)


def _compile_unit(text: Any, cleaner: ColumnCleaner) -> Any:
    """Return the unit of a number that `_compile_number` accepts."""
    value_type, unit = (
        cleaner.converter and cleaner.converter.step.type,
        sql.lit(None).cast("string"),
    )
    if cleaner.unit_column and isinstance(value_type, NumberType):
        affix = sql.regexp_replace(text, r"(?U)[-0-9.,'’\s]", "")
        for spelling in (*value_type.prefixes, *value_type.suffixes):
            if spelling.strip():
                is_match = affix == re.sub(r"\s", "", spelling)
                unit = sql.when(is_match, value_type.resolve_unit(spelling)).otherwise(unit)
    return unit


def _compile_timestamp(text: Any, value_type: TimestampType) -> Any:
    """Return the ISO 8601 text of a timestamp in a numeric format with a four-digit year."""
    formats = value_type.date_formats
    has_offset = "%z" in "".join(formats)
    results = []
    for date_format, layout in zip(formats, value_type.layouts, strict=True):
        if (
            re.search("%[aAbBoy]", date_format)
            or "%M" not in date_format
            or has_offset != ("%z" in date_format)
        ):
            continue
        regex, groups = (
            layout.value_regex.replace("(?P<", "(?<"),
            re.compile(layout.value_regex).groupindex,
        )
        fields = {name: sql.regexp_extract(text, rf"^{regex}\z", i) for name, i in groups.items()}
        if "meridiem" in fields:
            is_afternoon = sql.lower(fields["meridiem"]).startswith("p")
            fields["hour"] = (
                fields["hour"].try_cast("int") % 12 + is_afternoon.cast("int") * 12
            ).cast("string")
        defaults = {"second": sql.lit("0"), "fraction": sql.lit(""), "offset": sql.lit("")}
        parts: Sequence[Any] = [fields.get(name, defaults.get(name)) for name in _ISO_FIELDS]
        is_plain = text.rlike(rf"^(?:{layout.build_regex(value_type.letter_case)})\z")
        is_plain &= ~text.rlike(r":[0-9]{2}\.[0-9]{7}") & (fields["year"] > "1582")
        results.append(sql.when(is_plain, sql.format_string("%s-%s-%s %s:%s:%s%s%s", *parts)))
    if not results:
        return None
    readings = sql.array_distinct(sql.array_compact(sql.array(*results)))
    return sql.when(sql.size(readings) == 1, readings[0])


def _compile_split(text: Any, delimiter: str) -> Any:
    regex = "".join(f"\\x{{{ord(character):X}}}" for character in delimiter)
    return sql.array_remove(sql.transform(sql.split(text, regex), _strip_spaces), "")


def _compile_objects(cells: dict[str, Any], earlier: Any) -> Any:
    """The equivalent of `replay._encode_objects`."""
    members = []
    if earlier is not None:
        members.append(sql.nullif(sql.regexp_extract(earlier, JSON_OBJECT, 1), sql.lit("")))
        cells = cells | {UNPARSED_COLUMN: sql.when(members[0].isNull(), earlier)}
    if cells:
        encoded = sql.to_json(
            sql.struct(*(text.alias(name) for name, text in cells.items())),
            {"ignoreNullFields": "true"},
        )
        members.append(sql.nullif(sql.substring(encoded, 2, sql.length(encoded) - 2), sql.lit("")))
    return sql.concat(
        sql.lit("{"), sql.nullif(sql.concat_ws(",", *members), sql.lit("")), sql.lit("}")
    )
