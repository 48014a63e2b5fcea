"""Opens any supported source as a `Table`. Each kind of source is imported on first use."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

from regrain.errors import InputError
from regrain.progress import Progress, ignore_progress
from regrain.storage.sources.read_options import ReadOptions
from regrain.storage.table import Table
from regrain.storage.text_files import is_url
lazy from regrain.storage.sources.database import open_database
lazy from regrain.storage.sources.dataframes import ArrowTable, DictTable, PandasTable, PolarsTable
lazy from regrain.storage.sources.files import open_files
lazy from regrain.storage.sources.lazy_frame import LazyTable
lazy from regrain.storage.sources.spark import SparkTable

__all__ = ["ReadOptions", "open_table"]


def open_table(
    source: Any, *, progress: Progress = ignore_progress, **options: Unpack[ReadOptions]
) -> Table:
    """Open `source`: a path, "-", a glob, a database URL, a dict of lists or a DataFrame.

    `progress` receives the reading progress, and `options` are the keys of `ReadOptions`.
    """
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if isinstance(source, Table):
        return source
    if (header_row := options.get("header_row")) is not None:
        if type(header_row) is not int or header_row < 1:
            raise InputError(f"--header-row must be an integer from 1, got {header_row!r}.")
        if options.get("header") is False:
            raise InputError("--header-row contradicts --no-header. Omit one of them.")
    key = options.get("key")
    keys = (key,) if isinstance(key, str) else tuple(key or ())
    if is_url(source):
        table = open_database(source, options.get("table"), options.get("query"), keys, progress)
    elif options.get("table") or options.get("query"):
        raise InputError(
            "--table and --query are for a database. Give its URL, such as sqlite:///data.db."
        )
    elif isinstance(source, str | os.PathLike):
        table = open_files(source, options, keys, progress)
    else:
        table = _open_frame(source, keys, progress)
    for name in keys:
        table.get_column_index(name)
    return table


def _open_frame(source: Any, key: tuple[str, ...], progress: Progress) -> Table:
    if isinstance(source, Mapping):
        return DictTable(source, key)
    for base in type(source).__mro__:
        match base.__module__.partition(".")[0], base.__name__:
            case "polars", "DataFrame":
                return PolarsTable(source, key)
            case "polars", "LazyFrame":
                return LazyTable(source, key, progress)
            case "pyspark", "DataFrame":
                return SparkTable(source, key)
            case "pandas", "DataFrame":
                return PandasTable(source, key)
            case "pyarrow", "Table" | "RecordBatch":
                return ArrowTable(source, key)
    raise InputError(
        f"A {type(source).__name__} is not a table. Give a path, a database URL, a dict of lists, "
        "or a pandas, polars, pyarrow or PySpark table."
    )
