"""Reads a ledger: a table with a column of texts or of file names, and a column for each slot.

Rows that share a document are its line items, and form one record.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from regrain.errors import InputError
from regrain.storage.documents.prefetching import iter_document_texts
from regrain.storage.documents.source import Document
from regrain.storage.documents.table_documents import open_table_source
from regrain.storage.json_records import ErrorHandler, raise_error
from regrain.storage.labels.file_locator import FileLocator
from regrain.storage.labels.row_alignment import align_row, has_fraction
from regrain.storage.table import build_not_found_error
from regrain.storage.text_files import AnyPath

_RESERVED_COLUMNS = ("id", "document", "confidence", "unusual", "reviewed")
_TRUE_VALUES = {"true", "yes", "y", "x", "1"}
_SAMPLE_ROWS, _MIN_ABSENT_COUNT, _MIN_ABSENT_FRACTION = 200, 3, 0.7

type _Record = dict[str, Any]


def read_table_labels(
    table: Any,
    column: str | None,
    slots: Sequence[str],
    options: Mapping[str, Any],
    warn: Callable[[str], None],
    on_error: ErrorHandler | None = None,
    directories: Sequence[AnyPath] = (),
) -> list[_Record]:
    """Return the records of any `table` that `open_table` accepts. See `read_labels`.

    A file name is looked up in `directories` too. Its record has the file's `path`.
    """
    locator = FileLocator(table, directories, column)
    source = open_table_source(table, column, {**options, "key": None}, locator.select_column)
    for slot in slots:
        if slot not in source.columns:
            raise build_not_found_error("The table of labels", "column", slot, source.columns)
    names = {
        name: name.strip().lower().removesuffix("_extracted")
        for name in source.columns
        if name != options.get("key")
        and (name != source.text_column or locator.is_slot_candidate(name))
    }
    candidates = slots or [name for name in names if names[name] not in _RESERVED_COLUMNS]
    documents = _group_rows(source.read(raise_error), candidates)
    sample = [rows[0].columns for rows in documents.values()][:_SAMPLE_ROWS]
    fractional = [name for name in candidates if any(has_fraction(row[name]) for row in sample)]
    documents_by_location = {", row ".join(r[0].name.rsplit(":", 1)): r for r in documents.values()}

    def report_error(error: InputError) -> None:
        on_error(error) if on_error else warn(f"Skipped: {error}")

    flag_columns = [name for name in names if names[name] == "reviewed"]
    entries = []
    for location, rows in documents_by_location.items():
        flags = {str(row.columns[name]).strip().lower() for name in flag_columns for row in rows}
        fields: _Record = {"reviewed": bool(flags & _TRUE_VALUES), "source": location}
        try:
            if locator.has_file_names:
                fields["path"] = locator.require_file(rows[0].text, location)
            entries.append((rows, fields))
        except InputError as error:
            report_error(error)
    texts: Iterable[str | InputError] = (rows[0].text for rows, _ in entries)
    if locator.has_file_names:
        texts = iter_document_texts([fields["path"] for _, fields in entries])
    contents = []
    for (rows, fields), text in zip(entries, texts, strict=True):
        if isinstance(text, InputError):
            report_error(text)
        else:
            contents.append((text, {name: _merge_cells(rows, name) for name in candidates}, fields))

    def align_rows(columns: Sequence[str]) -> list[_Record]:
        return [
            align_row(text, {name: cells[name] for name in columns}, fractional) | fields
            for text, cells, fields in contents
        ]

    records = align_rows(candidates)
    rejected = {name: reason for name in candidates if (reason := _explain_non_slot(name, records))}
    if not slots and 0 < len(rejected) < len(candidates):
        for reason in rejected.values():
            warn(reason)
        records = align_rows([name for name in candidates if name not in rejected])
    _report_skipped_cells(records, warn)
    return records


def _group_rows(rows: Iterable[Document], slots: Sequence[str]) -> dict[str, list[Document]]:
    """Group `rows` by document. A row without one may be a further line item of the row above.

    It is one if it fills several of `slots`, but leaves some of the document's cells blank.
    """

    def get_filled_slots(row: Document) -> set[str]:
        cells = ((slot, row.columns[slot]) for slot in slots)
        return {slot for slot, cell in cells if cell is not None and str(cell).strip()}

    documents: dict[str, list[Document]] = {}
    group: list[Document] = []
    for row in rows:
        if row.text.strip():
            group = documents.setdefault(row.text, [])
            group.append(row)
        elif group and len(filled := get_filled_slots(row)) > 1:
            if filled < get_filled_slots(group[0]):
                group.append(row)
            else:
                group = []
    return documents


def _merge_cells(rows: Sequence[Document], column: str) -> Any:
    cells = [row.columns[column] for row in rows]
    return cells[0] if all(cell == cells[0] for cell in cells) else cells


def _explain_non_slot(column: str, records: Sequence[_Record]) -> str | None:
    """Return a warning if most values of `column` are not in the texts."""
    count = sum(len(record["cells"][column]) for record in records)
    absent = [(v, r["source"]) for r in records for slot, v in r["skipped"] if slot == column]
    if len(absent) < max(_MIN_ABSENT_COUNT, _MIN_ABSENT_FRACTION * count):
        return None
    value, location = absent[0]
    return (
        f"The column {column!r} is left out: the texts lack {len(absent)} of {count} of its "
        f"values, such as {str(value)[:60]!r} ({location}). If it is a slot, name it with --slot."
    )


def _report_skipped_cells(records: Sequence[_Record], warn: Callable[[str], None]) -> None:
    if skipped := [(*cell, record["source"]) for record in records for cell in record["skipped"]]:
        count = sum(len(values) for record in records for values in record["cells"].values())
        slot, value, location = skipped[0]
        warn(
            f"Skipped {len(skipped):,} of {count:,} cells because the document lacks the value, "
            f"such as {str(value)[:60]!r} in the column {slot!r} ({location})."
        )
