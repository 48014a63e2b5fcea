"""Finds the column of file names in a ledger, and the files that it names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from regrain.errors import InputError
from regrain.storage.documents.file_text import has_document_extension
from regrain.storage.text_files import AnyPath

_SAMPLE_SIZE, _MAX_NAME_LENGTH = 20, 255


class FileLocator:
    """Looks names up beside `table`, in `directories` and in the current directory."""

    def __init__(self, table: Any, directories: Sequence[AnyPath], column: str | None) -> None:
        self._table_directory = Path(table).parent if isinstance(table, str | os.PathLike) else None
        self._directories = [self._table_directory or Path(), *map(Path, directories), Path()]
        self._column, self.has_file_names = column, False
        self._accepts_stems = False
        self._indexes: dict[Path, dict[str, list[Path]]] = {}

    def select_column(self, frame: pl.DataFrame) -> str | None:
        """Return the requested column, else `text`, else the first one of file names, or None."""
        texts = [name for name in frame.columns if name.strip().lower() == "text"]
        names = [self._column] if self._column else texts or frame.columns
        columns = [frame[name] for name in names if name in frame.columns]
        has_long_text = any((c.str.len_chars() > _MAX_NAME_LENGTH).any() for c in columns)
        for accepts_stems in False, not has_long_text:
            self._accepts_stems = accepts_stems
            if (column := next(filter(self._is_file_column, columns), None)) is not None:
                self.has_file_names = True
                return column.name
        return self._column

    def is_slot_candidate(self, column: str) -> bool:
        """Return whether the selected `column` has values, such as numbers that name the files."""
        return self.has_file_names and self._accepts_stems and not _is_file_header(column)

    def require_file(self, name: str, location: str) -> str:
        """Return the path of the file `name`. Errors cite `location`."""
        if len(paths := self._find_files(name)) == 1:
            return str(paths[0])
        problem = "matches several files" if paths else "does not exist"
        raise InputError(
            f"{location}: the file {name[:200]!r} {problem}. Write its path relative to the table."
        )

    def _is_file_column(self, column: pl.Series) -> bool:
        names = column.filter(column.str.strip_chars() != "").head(_SAMPLE_SIZE).to_list()
        is_document = list(map(_is_document_name, names))
        if names and all(is_document) and column.name == self._column:
            return True
        found_count = sum(len(name) < 1000 and bool(self._find_files(name)) for name in names)
        return 2 * found_count > len(names) or (_is_file_header(column.name) and any(is_document))

    @cached_property
    def _subdirectories(self) -> list[Path]:
        return sorted(self._table_directory.glob("[!.]*/")) if self._table_directory else []

    def _find_files(self, name: str) -> list[Path]:
        """Match `name` exactly, else as Windows does: ignoring case, and with backslashes."""
        relative_path = name.strip().replace("\\", "/")
        for directory in self._directories:
            if paths := self._match_name(directory / relative_path):
                return paths
        return [*self._match_name(directory / relative_path) for directory in self._subdirectories]

    def _match_name(self, path: Path) -> list[Path]:
        if os.path.isfile(path):  # noqa: PTH113 (unlike Path, it accepts any string)
            return [path]
        if path.parent not in self._indexes:
            self._indexes[path.parent] = _index_documents(_list_entries(path.parent))
        name = path.name.casefold()
        matches = self._indexes[path.parent].get(name, [])
        return [match for match in matches if self._accepts_stems or match.name.casefold() == name]


def _list_entries(directory: Path) -> list[Path]:
    try:
        return list(directory.iterdir())
    except OSError, ValueError:  # a cell with a slash need not be a path
        return []


def _index_documents(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group the documents among `paths` by case-folded name and stem."""
    index = defaultdict(list)
    for path in paths:
        for key in (path.name, path.stem) if _is_document_name(path.name) else ():
            index[key.casefold()].append(path)
    return index


def _is_document_name(name: str) -> bool:
    return "\n" not in name and (has_document_extension(name) or name.lower().endswith(".txt"))


def _is_file_header(header: str) -> bool:
    return header.strip().lower().startswith(("file", "path"))
