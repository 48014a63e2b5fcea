"""Opens a file, a glob or standard input. A file's signature takes priority over its extension."""

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import FileTable
from regrain.storage.compression import ZIP_MAGIC, get_member_name
from regrain.storage.file_formats import get_table_format, is_json
from regrain.storage.sources.read_options import ReadOptions
from regrain.storage.table import Table
from regrain.storage.text_files import AnyPath, TextFile, get_display_name, open_bytes
lazy from regrain.storage.formats.csv_table import CsvFile
lazy from regrain.storage.formats.json_lines import JsonArrayFile, JsonLinesFile
lazy from regrain.storage.formats.parquet import ParquetFile
lazy from regrain.storage.formats.workbooks.workbook_file import WorkbookFile
lazy from regrain.storage.sources.multi_file import MultiFileTable, list_parquet_files

_UNSUPPORTED_SIGNATURES = {
    rb"SQLite format 3\0": "is a SQLite database. Give sqlite:///{name} with --table",
    rb".{8}DUCK[^ -~]": "is a DuckDB database. Give duckdb:///{name} with --table",
    rb"BZh[1-9]1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd": "is compressed, but not by gzip. Unpack it",
    rb"ARROW1\0": "is an Arrow (Feather) file. Save it as Parquet",
    rb"%PDF-": "is a PDF document, not a table. Export the table as CSV or .xlsx",
}
_COMPOUND_FILE_MAGIC = b"\xd0\xcf\x11\xe0"  # .xls, or any workbook with a password
_JSON_OBJECT = re.compile(rb'\s*\{\s*"[^"\n]*"\s*:')
_JSON_ARRAY = re.compile(rb'\s*\[\s*(\{\s*["}]|\]\s*\Z)')


def open_files(
    source: AnyPath, options: ReadOptions, key: tuple[str, ...], progress: Progress
) -> Table:
    pattern = os.fspath(source)
    if pattern not in ("", "-") and Path(pattern).is_dir():
        matches = list_parquet_files(pattern)
    elif not re.search(r"[*?\[]", pattern) or os.path.lexists(pattern):
        return _open_file(source, options, key, progress)
    else:
        matches = glob.glob(pattern, recursive=True)  # noqa: PTH207 (the pattern may be absolute)
    paths = sorted(path for path in matches if Path(path).is_file())
    if not paths:
        raise InputError(f"{pattern}: no file matches. Check the pattern and the directory.")
    return MultiFileTable(pattern, [_open_file(path, options, key, progress) for path in paths])


def _open_file(
    source: AnyPath, options: ReadOptions, key: tuple[str, ...], progress: Progress
) -> FileTable:
    name, path = get_display_name(source), Path(source)
    with ExitStack() as cleanup:
        if source == "-" or not path.is_file():
            with open_bytes(source) as stream:
                path = cleanup.enter_context(_copy_to_temporary_file(stream, name))
        table = _create_reader(path, name, options, key, progress)
        weakref.finalize(table, cleanup.pop_all().close)
    table.key, table.paths = key, () if source == "-" else (source,)
    return table


@contextmanager
def _copy_to_temporary_file(stream: IO[bytes], name: str) -> Iterator[Path]:
    """Copy `stream` to a temporary file, since a pipe can be read only once.

    On Linux the file has no directory entry, so not even a killed process leaves it behind.
    Other systems cannot reopen such a file with an independent offset.
    """
    is_anonymous = sys.platform == "linux"
    with (
        tempfile.TemporaryFile()
        if is_anonymous
        else tempfile.NamedTemporaryFile(prefix="regrain-", delete_on_close=False)
    ) as file:
        try:
            shutil.copyfileobj(stream, file)
            file.flush()
        except OSError as error:
            file.raw.close()  # discards the buffer, whose flush would fail again
            raise InputError(
                f"{name} could not be copied to {tempfile.gettempdir()}: {error.strerror}. "
                "Give a file, or set TMPDIR to a directory with more free space."
            ) from None
        if not is_anonymous:
            file.close()
        yield Path(f"/proc/self/fd/{file.fileno()}" if is_anonymous else file.name)


def _create_reader(
    path: Path, name: str, options: ReadOptions, key: tuple[str, ...], progress: Progress
) -> FileTable:
    with open_bytes(path) as file:
        header_bytes = file.read(4096)
        is_zip = header_bytes.startswith(ZIP_MAGIC)
        member_name = get_member_name(file, name) if is_zip else None
    if not header_bytes:
        raise InputError(f"{name} is empty. Give a file with at least one row.")
    for signature, message in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, header_bytes, re.DOTALL):
            raise InputError(f"{name} {message.format(name=name)}.")
    if (is_zip and member_name is None) or header_bytes.startswith(_COMPOUND_FILE_MAGIC):
        return WorkbookFile(path, name, options, progress)
    if options.get("sheet") is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Omit --sheet.")
    if re.match(rb"PAR1[^ -~\t\r\n]", header_bytes) or get_table_format(name) == "parquet":
        return ParquetFile(path, name, key, progress)
    text = TextFile(path, options.get("encoding"), name)
    return _create_text_reader(text, member_name or name, options, progress)


def _create_text_reader(
    file: TextFile, content_name: str, options: ReadOptions, progress: Progress
) -> FileTable:
    """Select JSON or CSV by the extension of `content_name` and the first decoded text."""
    if get_table_format(content_name) not in ("csv", "tsv"):
        head = next(file.iter_chunks(), b"")
        if _JSON_ARRAY.match(head):
            return JsonArrayFile(file, progress)
        if is_json(content_name) or _JSON_OBJECT.match(head):
            return JsonLinesFile(file, progress)
    delimiter, header = options.get("delimiter"), options.get("header")
    return CsvFile(file, delimiter, header, options.get("header_row"), progress)
