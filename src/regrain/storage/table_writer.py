"""Streams frames to a file, standard output or a database. Files and tables are atomic.

Text is never a formula in spreadsheet formats, and is exact in JSON Lines, Parquet and pipes.
"""

import errno
import gzip
import io
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

import polars as pl
lazy import pyarrow.parquet

from regrain.errors import InputError
from regrain.storage import formulas
from regrain.storage.atomic_write import get_descriptor, translate_write_errors, write_atomically
from regrain.storage.file_formats import get_table_format, is_gzipped, validate_output_format
from regrain.storage.output_types import (
    format_columns,
    iter_columns,
    lacks_csv_type,
    lacks_json_type,
    lacks_workbook_type,
)
from regrain.storage.text_files import BYTE_ORDER_MARK, AnyPath, is_url
lazy from regrain.storage.databases.writer import IfExists, open_database_writer
lazy from regrain.storage.formats.workbooks.xlsx_writer import write_workbook
lazy from regrain.storage.frame_spool import open_spool

type FrameWriter = Callable[[pl.DataFrame], object]


def is_spreadsheet_format(path: AnyPath) -> bool:
    """Return whether `path` names a format that is opened in a spreadsheet."""
    return not is_url(path) and get_table_format(path) in ("csv", "tsv", "xlsx")


@contextmanager
def open_table_output(path: AnyPath, inputs: Iterable[AnyPath]) -> Iterator[IO[bytes]]:
    """Open `path` with `write_atomically`, gzip-compressed if its name ends in .gz."""
    with write_atomically(path, inputs) as file:
        if not is_gzipped(path):
            yield file
            return
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as compressed:
            yield cast(IO[bytes], compressed)


def write_records(
    batches: pl.DataFrame | Iterable[pl.DataFrame],
    destination: AnyPath,
    inputs: Iterable[AnyPath] = (),
    **options: Any,
) -> None:
    """Write `batches` of one schema. The other parameters are those of `open_table_writer`."""
    with open_table_writer(destination, inputs, **options) as write_frame:
        for frame in [batches] if isinstance(batches, pl.DataFrame) else batches:
            write_frame(frame)


@contextmanager
def open_table_writer(
    destination: AnyPath,
    inputs: Iterable[AnyPath] = (),
    *,
    table: str | None = None,
    if_exists: IfExists = "fail",
    escape_formulas: bool = True,
    byte_order_mark: bool = True,
) -> Iterator[FrameWriter]:
    """Yield a function that writes frames of one schema. The output appears when the block ends.

    `destination` is a file, whose extension selects the format, "-" for CSV on standard output,
    or a database URL, to which `table` and `if_exists` apply. No file in `inputs` is replaced.
    `escape_formulas` applies to CSV and TSV, except on a pipe. `byte_order_mark` lets an escaped
    file start with one. Inside `commit_together`, several outputs appear together.
    """
    if is_url(destination):
        with open_database_writer(str(destination), table, if_exists, inputs) as write_frame:
            yield write_frame
    elif destination == "-":
        escape = escape_formulas and _is_regular_file(sys.stdout)
        yield _CsvWriter(sys.stdout.write, ",", escape, byte_order_mark=False).write_frame
    else:
        if get_descriptor(destination) is None:
            validate_output_format(destination)
        with (
            open_table_output(destination, inputs) as file,
            _open_format_writer(
                file, os.fspath(destination), escape_formulas, byte_order_mark
            ) as write,
        ):
            # As a decorator, so that an error names this output and not another open one.
            yield translate_write_errors(destination)(write)


def _is_regular_file(file: IO[Any]) -> bool:
    try:
        return stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except io.UnsupportedOperation:
        return False


@contextmanager
def _open_format_writer(
    file: IO[bytes], name: str, escape: bool, byte_order_mark: bool
) -> Iterator[FrameWriter]:
    match file_format := get_table_format(name):
        case "xlsx":
            with open_spool() as spool, _translate_lxml_errors():
                yield lambda frame: spool.append(format_columns(frame, lacks_workbook_type))
                write_workbook(spool, file, name)
        case "parquet":
            with _open_parquet_writer(file) as write_frame:
                yield write_frame
        case "jsonl":
            yield lambda frame: file.write(_format_json_lines(frame, name).encode())
        case _:
            yield _CsvWriter(
                lambda text: file.write(text.encode()),
                "\t" if file_format == "tsv" else ",",
                escape and _is_regular_file(file),
                byte_order_mark and file_format is not None,
            ).write_frame


@contextmanager
def _translate_lxml_errors() -> Iterator[None]:
    """Raise `OSError` for the I/O errors of openpyxl's optional lxml backend, such as IO_ENOSPC."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "SerialisationError":
            raise
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from error


def _format_json_lines(frame: pl.DataFrame, name: str) -> str:
    for column, series in iter_columns(frame):
        if series.dtype.is_float() and series.is_infinite().any():  # polars would write null
            raise InputError(
                f"{name}: column {column!r} holds infinity, which JSON cannot represent. "
                "Use .csv or .parquet."
            )
    return format_columns(frame, lacks_json_type).write_ndjson()


class _CsvWriter:
    def __init__(
        self, write: Callable[[str], object], separator: str, escape: bool, byte_order_mark: bool
    ) -> None:
        self._write, self._separator, self._escape = write, separator, escape
        self._byte_order_mark = byte_order_mark and escape
        self._has_header = False

    def write_frame(self, frame: pl.DataFrame) -> None:
        text = self._format_rows(format_columns(frame, lacks_csv_type))
        if not self._has_header and frame.width:
            self._has_header = True
            text = self._format_rows(pl.DataFrame([frame.columns], orient="row")) + text
            if self._byte_order_mark and not text.isascii():
                text = BYTE_ORDER_MARK.decode() + text  # or Excel shows é as Ã©
        self._write(text)

    def _format_rows(self, frame: pl.DataFrame) -> str:
        if self._escape:
            escape = formulas.escape_formulas
            frame = pl.DataFrame(
                {n: escape(s) if s.dtype == pl.String else s for n, s in iter_columns(frame)}
            )
        return frame.write_csv(separator=self._separator, include_header=False)


@contextmanager
def _open_parquet_writer(file: IO[bytes]) -> Iterator[FrameWriter]:
    writer = None

    def write_frame(frame: pl.DataFrame) -> None:
        nonlocal writer
        frame = frame.cast({pl.Int128: pl.String, pl.UInt128: pl.String})  # not Arrow types
        if writer is None:
            schema = frame.cast({pl.Null: pl.String}).to_arrow().schema
            writer = pyarrow.parquet.ParquetWriter(file, schema, compression="zstd")
            resources.enter_context(writer)
        writer.write_table(frame.to_arrow().cast(writer.schema))

    with ExitStack() as resources:
        yield write_frame
        if writer is None:
            write_frame(pl.DataFrame())
