"""Records of the doccano JSON Lines file of `teach`.

An edit rewrites only the span field of a record. Other fields and lines keep their source text.
A record from a ledger also has the `cells` and `skipped` fields of `align_row`.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regrain.errors import InputError
from regrain.extraction.corpus import Label, parse_example, parse_label
from regrain.extraction.teaching.slot_names import SlotMapping, map_label_slots
from regrain.storage.documents import Document
from regrain.storage.json_records import find_value_spans, iter_json_lines
from regrain.storage.labels import SPAN_FIELDS, parse_offset_record
from regrain.storage.labels.offset_units import realign_utf16_records
from regrain.storage.text_files import TextFile

type Cells = Mapping[str, Sequence[Any]]
"""The values of each slot that a ledger or the user gave. They take precedence over labels."""

_HINT = "Give --labels a doccano export (not one of Label Studio), or a new file."


def hash_text(text: str) -> str:
    """Return the document key: a content hash, unaffected by renaming or moving the file."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]


@dataclass(frozen=True)
class LabelRecord:
    line: str
    key: str
    name: str
    text: str
    labels: tuple[Label, ...]
    finished: bool
    """Whether the record is used for training: it has spans or is marked as reviewed."""
    cells: Cells
    skipped: Sequence[Sequence[Any]]
    """The pairs of slot and ledger value that are not in the text and are not yet reviewed."""

    @property
    def fillers(self) -> list[str]:
        return [self.text[start:end] for start, end, _ in self.labels]

    @property
    def slots(self) -> list[str]:
        """The slots, in the order of the ledger's columns or else of the text."""
        return [*filter(self.cells.get, self.cells), *(slot for _, _, slot in self.labels)]

    @staticmethod
    def parse(line: str, location: str) -> LabelRecord:
        record = _parse_spans(data := json.loads(line), location)
        example = parse_example(record, 0)
        name = data["document"] if isinstance(data.get("document"), str) else location
        text, labels = example.text, example.labels
        finished = bool(labels or record["reviewed"])
        ledger_fields = example.cells, record.get("skipped", ())
        return LabelRecord(line, hash_text(text), name, text, labels, finished, *ledger_fields)

    @staticmethod
    def from_document(document: Document, **fields: Any) -> LabelRecord:
        data = {"document": document.name, "text": document.text, "label": [], **fields}
        line = json.dumps(data, ensure_ascii=False, default=str)
        return LabelRecord.parse(line + "\n", document.name)

    @staticmethod
    def from_ledger_row(row: Mapping[str, Any]) -> LabelRecord:
        """Convert a record of `read_table_labels`."""
        document = Document(row.get("path", row["source"]), row["text"])
        fields = {name: row[name] for name in ("label", "cells", "skipped")}
        record = LabelRecord.from_document(document, **fields)
        return record.map_slots({slot: slot.strip() for slot in record.cells})

    def to_example(self) -> dict[str, Any]:
        """Return the record that `train` accepts."""
        ledger_fields = {"cells": self.cells, "skipped": self.skipped}
        return {"text": self.text, "label": self.labels, "reviewed": True, **ledger_fields}

    def with_labels(self, labels: Sequence[Label], cells: Cells) -> LabelRecord:
        """Return a reviewed copy with `labels` and `cells`. Unchanged spans keep other fields."""
        field, spans, old_labels = self._read_spans()
        existing = dict(zip(old_labels, spans, strict=True))
        ids = [span.get("id") for span in spans if isinstance(span, dict)]
        last_id = max((span_id for span_id in ids if isinstance(span_id, int)), default=0)
        numbered = enumerate(sorted(labels), last_id + 1)
        updated = [existing.get(label) or _format_span(field, i, label) for i, label in numbered]
        changes = {field: updated, "reviewed": True}
        if self.cells or cells:
            changes |= {"cells": cells, "skipped": []}
        return self._update_fields(changes)

    def map_slots(self, mapping: SlotMapping) -> LabelRecord:
        """Return a copy whose slots are renamed, merged or dropped by `mapping`."""
        mapping = {old: new for old, new in mapping.items() if old != new}
        if mapping.keys().isdisjoint([*self.slots, *self.cells]):
            return self
        field, spans, labels = self._read_spans()
        pairs = zip(spans, map_label_slots(labels, mapping), strict=True)
        changes: dict[str, Any] = {field: [_update_span(span, new) for span, new in pairs if new]}
        if self.finished and not changes[field]:
            changes["reviewed"] = True
        if self.cells:
            skipped = [[new, value] for s, value in self.skipped if (new := mapping.get(s, s))]
            changes |= {"cells": map_cell_slots(self.cells, mapping), "skipped": skipped}
        return self._update_fields(changes)

    def _read_spans(self) -> tuple[str, list[Any], list[Label]]:
        """Return the name of the span field, its JSON values, and the label of each."""
        data = json.loads(self.line)
        stored = parse_offset_record(data, self.name, None)["label"]
        return *_get_spans(data), [parse_label(span, self.text, "") for span in stored]

    def _update_fields(self, changes: Mapping[str, Any]) -> LabelRecord:
        return LabelRecord.parse(_update_line(self.line, changes), self.name)


def map_cell_slots(cells: Cells, mapping: SlotMapping) -> Cells:
    """Return `cells` with their slots renamed, merged or dropped by `mapping`."""
    mapped: dict[str, list[Any]] = {}
    for slot, values in cells.items():
        if new := mapping.get(slot, slot):
            existing = mapped.get(new, [])
            mapped[new] = existing + [value for value in values if value not in existing]
    return mapped


def read_records(path: Path) -> tuple[LabelRecord, ...]:
    """Read the records of `path`, and convert offsets in UTF-16 code units to code points."""
    entries = [
        (f"{path}, line {number}", line, data)
        for number, line, data in iter_json_lines(TextFile(path).iter_lines(), str(path))
    ]
    parsed = [_parse_spans(data, location) for location, _, data in entries]
    realigned = list(map(dict, parsed))
    realign_utf16_records(realigned)
    records = []
    for (location, line, data), old, new in zip(entries, parsed, realigned, strict=True):
        line += "" if line.endswith(("\n", "\r")) else "\n"
        if new != old:
            field, spans = _get_spans(data)
            labels = (parse_label(span, new["text"], location) for span in new["label"])
            line = _update_line(line, {field: list(map(_update_span, spans, labels, strict=True))})
        records.append(LabelRecord.parse(line, location))
    return tuple(records)


def _parse_spans(data: Any, location: str) -> dict[str, Any]:
    """Apply `parse_offset_record`, and reject a format that an edit cannot be written to."""
    if isinstance(data, dict) and not isinstance(data.get("text", data.get("data")), str):
        raise InputError(f'{location} has no "text". {_HINT}')
    record = parse_offset_record(data, location, None)
    if isinstance(data.get("data"), dict) or len(_get_spans(data)[1]) != len(record["label"]):
        raise InputError(f"{location} has an unsupported span format. {_HINT}")
    return record


def _update_line(line: str, changes: Mapping[str, Any]) -> str:
    fields = {name: line[span] for name, span in find_value_spans(line).items()}
    fields |= {name: json.dumps(value, ensure_ascii=False) for name, value in changes.items()}
    pairs = (f"{json.dumps(name, ensure_ascii=False)}: {text}" for name, text in fields.items())
    return f"{{{', '.join(pairs)}}}{line[len(line.rstrip('\r\n')) :]}"


def _update_span(span: Any, label: Label) -> Any:
    """Return the JSON value `span` with the offsets and slot of `label`, and its other fields."""
    start, end, slot = label
    if isinstance(span, list):
        return [*label, *span[3:]]
    if "start_offset" in span:
        return span | {"start_offset": start, "end_offset": end, "label": slot}
    name = {"labels": [slot]} if "labels" in span else {"label": slot}
    return span | {"start": start, "end": end} | name


def _get_spans(data: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """Return the name of the span field of `data`, and its spans."""
    present = [name for name in SPAN_FIELDS if name in data] or ["label"]
    field = next((name for name in present if data.get(name)), present[0])
    return field, data.get(field) or []


def _format_span(field: str, span_id: int, label: Label) -> object:
    """Format `label` in the convention of `field`."""
    start, end, slot = label
    if field == "entities":
        return {"id": span_id, "label": slot, "start_offset": start, "end_offset": end}
    return {"start": start, "end": end, "label": slot} if field == "spans" else label
