"""Scans a Parquet file into polars. Types that polars misreads or rejects go through pyarrow."""

import base64
import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import polars as pl
from polars.io.plugins import register_io_source
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from regrain.errors import InputError
from regrain.storage.table import Native
from regrain.storage.type_conversion import format_losslessly

_MAX_NANOSECOND_TIMESTAMP = (2**63 - 1) // 1000  # in microseconds
_UTC_OFFSET = re.compile(rb"[+-][0-9]{2}:?(?:[0-9]{2})?\0")  # a string in a serialized Arrow schema


class ParquetScanner:
    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name
        self._int96_unit: Literal["ns", "us"] = "ns"
        self._needs_pyarrow = False
        self.serialized_kinds: dict[int, Native] = {}  # the typed columns that are scanned as text
        if not _has_only_plain_types(path):
            try:
                self._inspect_schema()
            except (pa.ArrowException, OSError) as error:
                raise build_read_error(name, error) from None

    def _inspect_schema(self) -> None:
        with self.open_file() as file:
            int96_paths = [column.path for column in file.schema if column.physical_type == "INT96"]
        if int96_paths:
            self._int96_unit = self._select_int96_unit(int96_paths)
        with self.open_file() as file:
            self._schema = file.schema_arrow
        self._needs_pyarrow = bool(int96_paths) or not all(map(_is_supported, self._schema.types))
        self.serialized_kinds = {
            index: "number" if pa.types.is_decimal(arrow_type) else "other"
            for index, arrow_type in enumerate(self._schema.types)
            if not _is_supported(arrow_type) and not pa.types.is_timestamp(arrow_type)
        }

    def open_file(self, int96_unit: str | None = None) -> Any:
        return pq.ParquetFile(
            self._path, coerce_int96_timestamp_unit=int96_unit or self._int96_unit
        )

    def scan(self) -> pl.LazyFrame:
        """Return the rows. An Enum becomes Categorical, since a repair may add a category."""
        if self._needs_pyarrow:
            schema = _convert_batch(pa.RecordBatch.from_pylist([], self._schema)).schema
            frame = register_io_source(self._iter_frames, schema=schema)
        else:
            frame = pl.scan_parquet(self._path.absolute(), glob=False)
        return frame.cast({pl.Enum: pl.Categorical})

    def _iter_frames(
        self, columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        with self.open_file() as file:
            for frame in map(_convert_batch, file.iter_batches()):
                if limit is not None:
                    frame, limit = frame.head(limit), max(0, limit - frame.height)
                if predicate is not None:
                    frame = frame.filter(predicate)
                yield frame if columns is None else frame[columns]

    def _select_int96_unit(self, paths: list[str]) -> Literal["ns", "us"]:
        """Return a unit that holds every value: 64-bit nanoseconds span only 1677 to 2262."""
        has_far_dates = has_nanoseconds = False
        with self.open_file("us") as coarse, self.open_file("ns") as fine:
            names = [n for n in fine.schema_arrow.names if any(p.startswith(n) for p in paths)]
            readers = (_iter_timestamps(file, names) for file in (coarse, fine))
            for microseconds, nanoseconds in zip(*readers, strict=True):
                is_far = microseconds.abs() > _MAX_NANOSECOND_TIMESTAMP
                has_far_dates |= is_far.any()
                has_nanoseconds |= (~is_far & (nanoseconds % 1000 != 0)).any()
        if has_far_dates and has_nanoseconds:
            raise InputError(
                f"{self._name} has INT96 timestamps with nanoseconds, and dates outside 1677 to "
                "2262. No 64-bit type holds both. Write it with microsecond timestamps."
            )
        return "us" if has_far_dates else "ns"


def build_read_error(name: str, error: Exception) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(f"{name} is not a valid Parquet file ({cause}). Copy or write it again.")


def _has_only_plain_types(path: Path) -> bool:
    """Return whether polars reads every column exactly, without importing pyarrow.

    Polars reports INT96 as Datetime and JSON or UUID as Binary, and panics on a UTC offset.
    """
    try:
        with path.open("rb") as file:
            arrow_schema = pl.read_parquet_metadata(file).get("ARROW:schema", "")
        if _UTC_OFFSET.search(base64.b64decode(arrow_schema)):
            return False
        schema = pl.scan_parquet(path.absolute(), glob=False).collect_schema()
    except pl.exceptions.PolarsError, OSError, ValueError:
        return False  # pyarrow reads the file, or names the cause
    return all(map(_is_plain, schema.dtypes()))


def _is_plain(dtype: pl.DataType) -> bool:
    if isinstance(dtype, pl.Decimal):
        return dtype.precision <= 38
    plain_types = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Date, pl.Null)
    return dtype.is_numeric() or dtype in plain_types


def _iter_timestamps(file: Any, names: list[str]) -> Iterator[pl.Series]:
    """Yield as integers the timestamps in the columns `names`, at any nesting depth."""
    for batch in file.iter_batches(columns=names):
        arrays = batch.columns
        while arrays:
            array = arrays.pop()
            if pa.types.is_timestamp(array.type):
                yield pl.Series(array.cast(pa.int64()))
            elif pa.types.is_struct(array.type):
                arrays += array.flatten()
            elif array.type.num_fields:
                arrays.append(array.values)


def _is_supported(arrow_type: Any) -> bool:
    """Return whether polars reads `arrow_type`, and writes it to every output format."""
    if pa.types.is_timestamp(arrow_type):
        return not (arrow_type.tz or "").startswith(("+", "-"))
    if isinstance(arrow_type, pa.BaseExtensionType):
        return False
    if pa.types.is_decimal256(arrow_type) or pa.types.is_map(arrow_type):
        return False
    return all(_is_supported(arrow_type.field(i).type) for i in range(arrow_type.num_fields))


def _convert_batch(batch: Any) -> pl.DataFrame:
    return pl.DataFrame(
        [
            _convert_array(array).alias(name)
            for name, array in zip(batch.schema.names, batch.columns, strict=True)
        ]
    )


def _convert_array(array: Any) -> pl.Series:
    if _is_supported(array.type):
        return pl.Series(array)
    if pa.types.is_timestamp(array.type):
        return pl.Series(array.cast(pa.timestamp(array.type.unit, datetime.UTC)))
    values = array.to_pylist()
    if pa.types.is_map(array.type):
        values = list(map(_convert_map, values))
    return pl.Series(list(map(format_losslessly, values)), dtype=pl.String)


def _convert_map(pairs: list[tuple[Any, Any]] | None) -> Any:
    """Return `pairs` as a JSON object, unless that would lose a duplicate key."""
    mapping = {format_losslessly(key): value for key, value in pairs or ()}
    return mapping if pairs is not None and len(mapping) == len(pairs) else pairs
