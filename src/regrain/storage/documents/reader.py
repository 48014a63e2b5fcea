"""Iterates over the documents of several sources, and continues after an unreadable one.

Plain text is never normalised, line endings included, so offsets refer to the user's text.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from regrain.errors import InputError
from regrain.progress import Progress, ignore_progress
from regrain.storage.documents.file_text import (
    build_length_error,
    detect_document_format,
    has_document_extension,
    read_document_text,
)
from regrain.storage.documents.json_documents import open_json_source
from regrain.storage.documents.limits import MAX_DOCUMENT_LENGTH
from regrain.storage.documents.prefetching import iter_document_texts
from regrain.storage.documents.source import Document, DocumentSource
from regrain.storage.file_formats import is_json, is_table
from regrain.storage.json_records import ErrorHandler, raise_error
from regrain.storage.table import format_names
from regrain.storage.text_files import AnyPath, TextFile, get_display_name
lazy from regrain.storage.documents.table_documents import open_table_source


def _is_hidden(name: str) -> bool:
    """Return whether the file `name` is a dotfile, or one that Windows or Office hides."""
    return name.startswith((".", "~$")) or name.lower() in ("thumbs.db", "desktop.ini")


def list_files(directory: AnyPath) -> list[str]:
    """Return the sorted paths of the non-hidden files under `directory`, recursively."""

    def raise_read_error(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    files = []
    for parent, directories, names in os.walk(directory, onerror=raise_read_error):
        directories[:] = [name for name in directories if not name.startswith(".")]
        files += [f"{parent.rstrip(os.sep)}{os.sep}{n}" for n in names if not _is_hidden(n)]
    if not files:
        raise InputError(f"{directory} has no files. Name a directory of documents.")
    return sorted(files)


class DocumentReader:
    """An iterable over the `Document`s of `sources`.

    Args:
        column: the column or JSON field that holds the text.
        lines: whether each line of a text file is a document.
        on_error: called with the error of each unreadable document. By default it is raised.
        options: those of `open_table`.
    """

    def __init__(
        self,
        sources: Iterable[AnyPath],
        *,
        column: str | None = None,
        lines: bool = False,
        on_error: ErrorHandler | None = None,
        progress: Progress = ignore_progress,
        **options: Any,
    ) -> None:
        self._on_error, self._progress = on_error or raise_error, progress
        self._sources: list[DocumentSource] = []
        for is_file, group in groupby(sources, _is_document_file):
            if is_file and column is None:  # files of one source are converted in parallel
                self._sources.append(_open_file_source([*group], lines, options.get("encoding")))
            else:
                self._sources += (self._open_source(s, column, lines, options) for s in group)
        self.paths = [path for source in self._sources for path in source.paths]
        self.notes = [note for source in self._sources for note in source.notes]
        self.text_columns = {source.text_column for source in self._sources} - {None}
        self.columns: dict[str, Any] = {}
        for source in self._sources:
            for name, dtype in source.columns.items():
                self.columns[name] = dtype if self.columns.get(name, dtype) == dtype else str

    def __iter__(self) -> Iterator[Document]:
        counts = [source.document_count for source in self._sources]
        total, read_count = None if None in counts else sum(filter(None, counts)), 0
        for source in self._sources:
            for document in source.read(self._on_error):
                if len(document.text) > MAX_DOCUMENT_LENGTH:
                    self._on_error(build_length_error(document.name))
                    continue
                if read_count % 64 == 0 or not source.columns:  # one file may take seconds
                    self._progress("Extracting", read_count, total)
                read_count += 1
                yield document

    def _open_source(
        self, source: AnyPath, column: str | None, lines: bool, options: dict[str, Any]
    ) -> DocumentSource:
        encoding = options.get("encoding")
        try:
            if os.path.isdir(source):  # noqa: PTH112 (unlike Path, it takes a URL of any length)
                files = list_files(source)
                tables = [file for file in files if is_table(file) or is_json(file)]
                note = f"Skipped {format_names(tables, 3)}: a table is read only when it is named."
                texts = sorted(set(files).difference(tables))
                return _open_file_source(texts, lines, encoding, [note] if tables else [])
            if is_json(source):
                return open_json_source(source, column, options.get("key"), encoding)
            if is_table(source) or column is not None:
                return open_table_source(source, column, options)
        except InputError as error:
            self._on_error(error)
            return DocumentSource(lambda _: iter(()), [source], 0)
        return _open_file_source([source], lines, encoding)


def _is_document_file(source: AnyPath) -> bool:
    return os.path.isfile(source) and has_document_extension(source)  # noqa: PTH113 (any URL)


def _open_file_source(
    paths: Sequence[AnyPath], lines: bool, encoding: str | None, notes: Sequence[str] = ()
) -> DocumentSource:
    def read_lines(on_error: ErrorHandler) -> Iterator[Document]:
        for path in paths:
            try:
                name = get_display_name(path)
                for number, line in enumerate(_iter_lines(path, encoding), 1):
                    if (text := line.rstrip("\r\n")).strip():
                        yield Document(f"{name}:{number}", text, {"text": text})
            except InputError as error:
                on_error(error)

    def read_files(on_error: ErrorHandler) -> Iterator[Document]:
        for path, text in zip(paths, iter_document_texts(paths, encoding), strict=True):
            if isinstance(text, InputError):
                on_error(text)
            else:
                yield Document(get_display_name(path), text)

    if lines:
        return DocumentSource(read_lines, paths, None, {"text": str}, "text", notes)
    return DocumentSource(read_files, paths, len(paths), notes=notes)


def _iter_lines(path: AnyPath, encoding: str | None) -> Iterable[str]:
    if detect_document_format(path):
        return read_document_text(path, encoding).split("\n")
    return TextFile(path, encoding).iter_lines()
