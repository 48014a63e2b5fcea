"""Streams words from every input format: word files, event tables and XES logs."""

import os
from itertools import chain, islice
from typing import Any

from regrain.errors import InputError
from regrain.inference.formats.source import EventColumns, WordSource
from regrain.inference.formats.word_file import DETECTION_LINE_COUNT, WordFile, detect_format
from regrain.storage.file_formats import get_extension, is_table
from regrain.storage.sources.read_options import ReadOptions
from regrain.storage.text_files import TextFile, get_display_name
lazy from regrain.inference.formats.event_table import EventTable
lazy from regrain.inference.formats.xes import XesLog

FORMATS = ("lines", "abbadingo", "pautomac", "jsonl", "rules", "events", "xes")

_DELIMITED_EXTENSIONS = (".csv", ".tsv")
_XES_EXTENSIONS = (".xes", ".xml")


def open_words(
    source: Any, format: str | None, columns: EventColumns, options: ReadOptions
) -> WordSource:
    """Open `source` in `format`, which is detected if None.

    `columns` names the fields of an event log, and `options` are those of `open_table`.
    """
    if format not in (None, *FORMATS):
        raise InputError(f"`format` must be one of {', '.join(FORMATS)}, got {format!r}.")
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if format == "events" or not isinstance(source, str | os.PathLike):
        return EventTable(source, columns, options)
    table_options = [
        key for key, value in options.items() if value is not None and key != "encoding"
    ]
    needs_events, extension = any(columns) or bool(table_options), get_extension(source)
    # A delimited file may hold one word per line, so its content decides. A glob is a table.
    is_delimited_file = extension in _DELIMITED_EXTENSIONS and os.path.lexists(source)
    needs_table = needs_events or (is_table(source) and not is_delimited_file)
    if format is None and needs_table and extension not in _XES_EXTENSIONS:
        return EventTable(source, columns, options)

    name, lines = get_display_name(source), TextFile(source, options.get("encoding")).iter_lines()
    first_lines = list(islice(lines, DETECTION_LINE_COUNT))
    format = format or detect_format(extension, first_lines)
    if format == "events":
        return EventTable(source, columns, options)
    if format == "xes":
        return XesLog(name, chain(first_lines, lines), columns)
    if needs_events:
        raise InputError(
            f"{name} is read as {format}, so it has no columns. "
            "Omit --case, --activity, --time and the table options, or give --format events."
        )
    return WordFile(name, format, (line.rstrip("\r\n") for line in chain(first_lines, lines)))
