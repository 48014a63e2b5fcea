"""Reads documents from JSON Lines or a JSON array. The other fields keep their values."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from regrain.errors import InputError
from regrain.storage.documents.file_text import open_text
from regrain.storage.documents.source import Document, DocumentSource, select_text_column
from regrain.storage.json_records import ErrorHandler, iter_json_records, raise_error
from regrain.storage.table import build_not_found_error
from regrain.storage.text_files import AnyPath, TextFile


def open_json_source(
    path: AnyPath, column: str | None, key: str | None, encoding: str | None
) -> DocumentSource:
    """Scan `path` for its fields. The field `column` holds the text, and `key` its name."""
    file, count = open_text(path, encoding), 0
    types: dict[str, set[type]] = defaultdict(set)
    lengths: dict[str, int] = defaultdict(int)
    for _, _, record in _iter_objects(file, lambda _: None):
        count += 1
        for name, value in record.items():
            types[name].add(str if type(value) is int and abs(value) >= 2**63 else type(value))
            lengths[name] += len(value) if isinstance(value, str) else 0
    if not count:
        next(_iter_objects(TextFile(path, encoding), raise_error), None)  # first invalid line
        raise InputError(f'{file.name} has no records. Write one per line: {{"text": "..."}}.')
    text_column = select_text_column(file.name, column, lengths)
    columns = {name: _find_common_type(types[name] - {type(None)}) for name in types}
    if key is not None and key not in columns:
        raise build_not_found_error(file.name, "field", key, columns)
    mixed_fields = [name for name in types if columns[name] is str and types[name] & {bool, float}]

    def read(on_error: ErrorHandler) -> Iterator[Document]:
        for location, number, record in _iter_objects(TextFile(path, encoding), on_error):
            text = record.get(text_column, 0)
            if text is not None and not isinstance(text, str):
                on_error(InputError(f"{location} has no text in {text_column!r}."))
                continue
            for field in mixed_fields:
                if isinstance(record.get(field), bool | float):
                    record[field] = json.dumps(record[field])
            name = record.get(key) if key else None
            name = f"{file.name}:{number}" if name is None else str(name)
            yield Document(name, text or "", record)

    return DocumentSource(read, [path], count, columns, text_column)


def _find_common_type(types: set[type]) -> type:
    return next((candidate for candidate in (int, float, bool) if types <= {candidate}), str)


def _parse_exact_float(text: str) -> float | str:
    """Return a float only if it round-trips: 1.5 does, and 1.10 stays text."""
    return number if repr(number := float(text)) == text else text


def _iter_objects(file: TextFile, on_error: ErrorHandler) -> Iterator[tuple[str, int, Any]]:
    decode = json.JSONDecoder(parse_float=_parse_exact_float).decode
    for location, number, record in iter_json_records(
        file.iter_chunks(), file.name, decode, on_error
    ):
        if isinstance(record, dict):
            yield location, number, record
        else:
            on_error(InputError(f'{location} is not a JSON record. Expected {{"text": "..."}}.'))
