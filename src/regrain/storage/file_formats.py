"""Detects a file's format from its extension, ignoring a final .gz."""

import os

from regrain.errors import InputError
from regrain.storage.text_files import AnyPath, is_url

_FORMAT_BY_EXTENSION = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_READ_ONLY_WORKBOOK_EXTENSIONS = (".xlsm", ".xls", ".xlsb", ".ods")  # never a conversion target


def is_gzipped(path: AnyPath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def get_extension(path: AnyPath) -> str:
    name = os.fspath(path).lower().removesuffix(".gz")
    return os.path.splitext(name)[1]  # noqa: PTH122 (pathlib is slow to import)


def get_table_format(path: AnyPath) -> str | None:
    """Return the output format of `path`: csv, tsv, xlsx, jsonl, parquet or None."""
    return _FORMAT_BY_EXTENSION.get(get_extension(path))


def is_json(path: AnyPath) -> bool:
    return get_table_format(path) == "jsonl" or get_extension(path) == ".json"


def is_table(source: AnyPath) -> bool:
    """Return whether `source` is a database URL or a tabular file other than JSON."""
    is_workbook = get_extension(source) in _READ_ONLY_WORKBOOK_EXTENSIONS
    return is_url(source) or is_workbook or get_table_format(source) not in (None, "jsonl")


def validate_output_format(destination: AnyPath) -> None:
    """Raise InputError if no table can be written to `destination` under its extension."""
    if destination == "-" or is_url(destination):
        return
    if get_table_format(destination) is None:
        raise InputError(
            f"{destination}: unsupported extension. "
            "End the name in .csv, .tsv, .xlsx, .jsonl or .parquet."
        )
    if is_gzipped(destination) and get_table_format(destination) in ("xlsx", "parquet"):
        raise InputError(f"{destination}: this format is compressed already. Remove .gz.")
