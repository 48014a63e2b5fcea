"""Dispatches each label file to the parser of its format.

A record is `{"text", "label": [[start, end, slot], ...], "reviewed", "source"}`. Offsets count code
points in `text`, and `source` names the file and line for messages.
"""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from regrain.storage.documents.file_text import detect_document_format, open_text
from regrain.storage.documents.reader import list_files
from regrain.storage.file_formats import is_json, is_table
from regrain.storage.json_records import ErrorHandler, iter_json_records
from regrain.storage.labels.inline_tags import parse_tagged_records
from regrain.storage.labels.offset_labels import LabelRecord, parse_offset_records
from regrain.storage.text_files import AnyPath
lazy from regrain.storage.labels.table_labels import read_table_labels


def read_labels(
    sources: Iterable[AnyPath],
    *,
    column: str | None = None,
    slots: Sequence[str] = (),
    lines: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    on_error: ErrorHandler | None = None,
    **options: Any,
) -> list[LabelRecord]:
    """Return the label records of `sources`, which are files or directories.

    Args:
        column: the column or JSON field that holds the text.
        slots: the columns of a table that are slots, when not all of them are.
        lines: whether each line of a tagged file is a document.
        warn: called about the columns and cells of a table whose values the texts lack.
        on_error: called for each unreadable file that a table names. By default, `warn` is.
        options: those of `open_table`.
    """
    records: list[LabelRecord] = []
    sources = list(sources)
    paths, directories = list_label_files(sources), list(filter(os.path.isdir, sources))
    for path in filter(is_table, paths):
        records += read_table_labels(path, column, slots, options, warn, on_error, directories)
    named_files = {os.path.realpath(record["path"]) for record in records if "path" in record}
    for path in paths:
        is_document = named_files and (
            os.path.realpath(path) in named_files or detect_document_format(path)
        )
        if is_table(path) or is_document:
            continue
        file = open_text(path, options.get("encoding"))
        content = b"".join(file.iter_chunks())
        if is_json(path) or re.match(rb'\s*(\[\s*)?\{\s*"', content):
            parsed = iter_json_records(iter([content]), file.name)
            records += parse_offset_records(
                [(location, data) for location, _, data in parsed], column
            )
        else:
            records += parse_tagged_records(content.decode(), file.name, lines)
    return records


def list_label_files(sources: Iterable[AnyPath]) -> list[AnyPath]:
    """Expand each directory in `sources` to its files."""
    is_directory = os.path.isdir  # unlike Path, it takes a URL of any length
    return [*(list_files(path) if is_directory(path) else [path]) for path in sources]
