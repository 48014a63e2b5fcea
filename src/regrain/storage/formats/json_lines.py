"""Reads and copies JSON Lines and arrays. Keys are columns, and numbers keep their source text."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, count
from typing import IO, Any

import polars as pl

from regrain.errors import InputError
from regrain.progress import Progress
from regrain.storage.batched_table import Batch, build_typed_batch
from regrain.storage.cell_updates import CellUpdates
from regrain.storage.file_formats import get_table_format
from regrain.storage.formats.text_table import TextTable
from regrain.storage.json_records import (
    VERBATIM_DECODER,
    find_value_spans,
    iter_array_objects,
    iter_json_lines,
)
from regrain.storage.row_locations import build_locations
from regrain.storage.text_files import AnyPath, TextFile
from regrain.storage.type_conversion import TypeCounter, deduplicate_names, format_cells

_MAX_COLUMNS = 20_000

_BATCH_CELLS = 300_000
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class _JsonFile(TextTable):
    """A sequence of JSON objects. Each has a 1-based number, which is its row's `line`."""

    def __init__(self, file: TextFile, progress: Progress) -> None:
        super().__init__(file, progress)
        type_counters: dict[str, TypeCounter] = {}
        self._keys: dict[str, None] = {}
        for _, _, records in self._iter_record_groups():
            for key in dict.fromkeys(chain.from_iterable(records)):
                type_counters.setdefault(key, TypeCounter()).add(
                    [record.get(key) for record in records]
                )
        if not type_counters:
            raise InputError(f"{self.name} is empty. Give a file with at least one record.")
        names, self._notes = deduplicate_names(format_cells(list(type_counters)).to_list())
        self.columns = tuple(map(TypeCounter.to_column, type_counters.values(), names, strict=True))

    @abstractmethod
    def _iter_records(self) -> Iterator[tuple[int, str, Any]]:
        """Yield the number, the source text and the value of each record."""

    def _iter_record_groups(self) -> Iterator[tuple[list[int], list[str], list[dict[str, Any]]]]:
        """Yield bounded groups of line numbers, lines and records, and collect the keys."""
        lines, texts, records, keys = [], [], [], self._keys
        for line, text, record in self._iter_records():
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.name}, line {line} is not a JSON object. "
                    'Put one object on each line, such as {"code": "A1"}.'
                )
            if not record.keys() <= keys.keys():
                keys.update(dict.fromkeys(record))
                if len(keys) > _MAX_COLUMNS:
                    raise InputError(
                        f"{self.name}, line {line}: the records have over {_MAX_COLUMNS:,} "
                        "different keys. Each key is a column, so use the same ones on every line."
                    )
            lines.append(line)
            texts.append(text)
            records.append(record)
            if len(records) * len(keys) >= _BATCH_CELLS:
                yield lines, texts, records
                lines, texts, records = [], [], []
        yield lines, texts, records

    def read(self) -> Iterator[Batch]:
        row_count, keys = 0, list(self._keys)
        for lines, texts, records in self._iter_record_groups():
            columns = [[record.get(key) for record in records] for key in keys]
            locations = build_locations(row_count, len(lines), pl.Series(lines, dtype=pl.Int64))
            yield build_typed_batch(
                self, columns, locations, partial(_restore_json_text, keys, columns, texts)
            )
            row_count += len(lines)

    def _build_updater(self, changes: CellUpdates) -> Callable[[int, str], str]:
        """Return a function that applies `changes` to a record, given its number and text."""
        updates, keys = changes.group_by_line(), list(self._keys)

        def update_record(number: int, text: str) -> str:
            for index, (old, new) in updates.get(number, {}).items():
                value = VERBATIM_DECODER.decode(text).get(keys[index])
                changes.verify_unchanged(number, old, format_cells([value])[0])
                text = _replace_value(text, keys[index], new)
            return text

        return update_record


class JsonLinesFile(_JsonFile):
    format = "jsonl"

    def _iter_records(self) -> Iterator[tuple[int, str, Any]]:
        lines = self._file.iter_lines(self._progress)
        return iter_json_lines(lines, self.name, VERBATIM_DECODER.decode)

    def copy(self, changes: CellUpdates, output: IO[bytes]) -> None:
        self._file.write_encoded(self.iter_updated_lines(changes), output)

    def iter_updated_lines(self, changes: CellUpdates) -> Iterator[bytes]:
        """Yield each line as UTF-8, with `changes` applied."""
        lines = self._file.iter_lines(self._progress)
        return map(str.encode, map(self._build_updater(changes), count(1), lines))


class JsonArrayFile(_JsonFile):
    format = "json"

    def _iter_records(self) -> Iterator[tuple[int, str, Any]]:
        items = iter_array_objects(self._file.iter_chunks(self._progress), self.name)
        return ((number, text, value) for number, (_, text, value) in enumerate(items, 1) if text)

    def can_copy_to(self, output: AnyPath) -> bool:
        return get_table_format(output) is None and super().can_copy_to(output)

    def copy(self, changes: CellUpdates, output: IO[bytes]) -> None:
        update_record = self._build_updater(changes)
        items = iter_array_objects(self._file.iter_chunks(self._progress), self.name)
        texts = (prefix + update_record(n, text) for n, (prefix, text, _) in enumerate(items, 1))
        self._file.write_encoded(map(str.encode, texts), output)


def _restore_json_text(
    keys: list[str], columns: list[list[Any]], texts: list[str]
) -> list[list[Any]]:
    """Replace booleans, arrays and objects by their source text, so numbers stay unquoted."""
    find_spans = cache(find_value_spans)
    return [
        [
            text[find_spans(text)[key]] if isinstance(value, bool | list | dict) else value
            for value, text in zip(values, texts, strict=True)
        ]
        for key, values in zip(keys, columns, strict=True)
    ]


def _replace_value(line: str, key: str, new: str) -> str:
    """Set `key` to `new` in `line`. A number stays unquoted if `new` is a number too."""
    encoded, spans = json.dumps(new, ensure_ascii=line.isascii()), find_value_spans(line)
    if (span := spans.get(key)) is None:
        end = line.rindex("}")
        return f"{line[:end]}{', ' * bool(spans)}{json.dumps(key)}: {encoded}{line[end:]}"
    is_number = _NUMBER.fullmatch(line[span]) and _NUMBER.fullmatch(new)
    return line[: span.start] + (new if is_number else encoded) + line[span.stop :]
