"""Converts the columns that an output format cannot store to a type that keeps their values."""

from collections.abc import Callable, Iterator

import polars as pl

from regrain.storage.type_conversion import format_losslessly


def iter_columns(frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
    """Yield each name and its unnamed series: polars would read a name such as ^a$ as a regex."""
    return ((series.name, series.alias("")) for series in frame)


def format_columns(frame: pl.DataFrame, needs_text: Callable[[pl.Series], bool]) -> pl.DataFrame:
    """Unwrap the extension types of `frame`, and format each column that `needs_text` selects."""
    columns = {}
    for name, series in iter_columns(frame):
        values = series.ext.storage() if series.dtype.is_extension() else series
        columns[name] = format_column(values) if needs_text(values) else values
    return pl.DataFrame(columns)


def lacks_database_type(series: pl.Series) -> bool:
    return series.dtype.is_nested() or series.dtype in (pl.Categorical, pl.Enum, pl.Duration)


def lacks_csv_type(series: pl.Series) -> bool:
    return series.dtype == pl.Binary or lacks_database_type(series)


def lacks_workbook_type(series: pl.Series) -> bool:
    return lacks_csv_type(series) or (series.dtype.is_temporal() and exceeds_standard_type(series))


def lacks_json_type(series: pl.Series) -> bool:
    """Return whether `series` holds bytes, at any depth."""
    return pl.Binary in pl.datatypes.unpack_dtypes(series.dtype)


def exceeds_standard_type(series: pl.Series) -> bool:
    """Return whether `series` needs over 64 bits, nanoseconds or a year outside 1 to 9999."""
    if series.dtype.is_integer():
        return series.cast(pl.Int64, strict=False).null_count() > series.null_count()
    if series.dtype in (pl.Datetime, pl.Time) and (series.dt.nanosecond() % 1000 != 0).any():
        return True
    return series.dtype in (pl.Date, pl.Datetime) and not series.dt.year().is_between(1, 9999).all()


def format_column(series: pl.Series) -> pl.Series:
    """Return `series` as text without loss. Times are ISO 8601, and nested values JSON."""
    if series.dtype == pl.Duration("ns") and (series.dt.total_nanoseconds() % 1000).sum():
        return series.dt.to_string("iso")  # a timedelta has no nanoseconds
    if series.dtype in (pl.Binary, pl.Duration) or series.dtype.is_nested():
        return pl.Series(series.name, list(map(format_losslessly, series.to_list())), pl.String)
    if series.dtype == pl.Time:
        return series.dt.to_string("%H:%M:%S%.f")
    if isinstance(series.dtype, pl.Datetime):
        if series.dtype.time_zone is None:
            return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        if not series.dt.to_string("%::z").str.ends_with(":00").all():  # local mean time
            series = series.dt.convert_time_zone("UTC")
        return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f%:z")
    return (series.cast(pl.Float64) if series.dtype.is_float() else series).cast(pl.String)
