"""Parses offset labels in JSON records, as doccano and Label Studio export them."""

from collections.abc import Sequence
from typing import Any

from regrain.errors import InputError
from regrain.storage.labels.offset_units import align_offsets, realign_utf16_records, split_words

type LabelRecord = dict[str, Any]

SPAN_FIELDS = ("entities", "label", "labels", "spans")  # doccano's versions differ
_JSON_MIN_METADATA = "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"


def parse_offset_records(
    entries: Sequence[tuple[str, Any]], column: str | None
) -> list[LabelRecord]:
    """Convert the (location, JSON value) `entries` of one file, whose texts are in `column`.

    A JSON-MIN export has an entry for each annotation, of which a task's latest is kept.
    """
    latest: dict[object, tuple[tuple[bool, str], LabelRecord]] = {}
    unverified_records = []  # their spans do not quote the text that they select
    for index, (location, data) in enumerate(entries):
        record = parse_offset_record(data, location, column)
        key = (str(data.get("id")), record["text"]) if _is_json_min(data) else index
        rank = record["reviewed"], str(data.get("updated_at") or "")
        if key not in latest or rank >= latest[key][0]:
            latest[key] = rank, record
        if not _is_json_min(data) and "annotations" not in data:
            unverified_records.append(record)
    realign_utf16_records(unverified_records)
    return [record for _, record in latest.values()]


def parse_offset_record(data: Any, location: str, column: str | None) -> LabelRecord:
    """Convert the JSON value `data`, with its text in `column`. Errors name `location`."""
    try:
        if isinstance(data.get("data"), dict):
            text = _get_text(data["data"], column, location)
            spans, reviewed = _get_label_studio_spans(data)
        elif _is_json_min(data):
            fields = {name: data[name] for name in data if name not in _JSON_MIN_METADATA}
            spans = _get_control_spans(fields)
            text = _get_text(_select_labelled_fields(fields, spans, column), column, location)
            reviewed = data["annotation_id"] not in (None, "") and not data.get("was_cancelled")
            spans = [] if data.get("was_cancelled") else spans
        else:
            text, reviewed = _get_text(data, column, location), data.get("reviewed") is True
            spans = next((data[name] for name in SPAN_FIELDS if data.get(name)), [])
            if not spans or spans == _get_control_spans({"": spans}):
                spans = _get_control_spans(data)
        if not isinstance(spans, list):
            raise TypeError
        labels = [label for span in spans for label in _convert_span(span, text, location)]
    except AttributeError, LookupError, TypeError:
        raise InputError(
            f"{location} is not a doccano or Label Studio record of spans. "
            'Expected {"text": "Ann spoke", "label": [[0, 3, "speaker"]]}.'
        ) from None
    record = {"text": text, "label": labels, "reviewed": reviewed, "source": location}
    return record | _get_ledger_fields(data)


def _get_ledger_fields(data: LabelRecord) -> LabelRecord:
    """Return `cells` and `skipped`, if `data` has both in the format of `align_row`."""
    match data:
        case {"cells": dict(cells), "skipped": list(skipped)} if all(
            isinstance(values, list) for values in (*cells.values(), *skipped)
        ) and all(len(pair) == 2 and isinstance(pair[0], str) for pair in skipped):
            return {"cells": cells, "skipped": skipped}
    return {}


def _is_json_min(data: LabelRecord) -> bool:
    return "annotation_id" in data and "annotator" in data


def _get_control_spans(fields: LabelRecord) -> list[LabelRecord]:
    """Return the Label Studio spans in `fields`. JSON-MIN has a field for each control."""
    values = [value for field in fields.values() if isinstance(field, list) for value in field]
    return list(filter(_is_control_span, values))


def _is_control_span(value: Any) -> bool:
    return isinstance(value, dict) and "labels" in value and "start" in value


def _select_labelled_fields(
    fields: LabelRecord, spans: list[LabelRecord], column: str | None
) -> LabelRecord:
    """Return the longest string that contains the quoted `spans`, as the only candidate text.

    JSON-MIN mixes the task's data with the strings of its choice and text area controls.
    """
    if column or isinstance(fields.get("text"), str):
        return fields
    words = [word for span in spans for word in split_words(span.get("text") or "")]
    texts = [v for v in fields.values() if isinstance(v, str) and all(w in v for w in words)]
    return {"text": max(texts, key=len)} if texts else fields


def _get_text(fields: LabelRecord, column: str | None, location: str) -> str:
    texts = {name: value for name, value in fields.items() if isinstance(value, str)}
    for name in [column] if column else ["text", "data", *(texts if len(texts) == 1 else ())]:
        if name in texts:
            return texts[name]
    raise InputError(
        f"{location} has no text in {column or 'text'!r}. Name the field that has it with --column."
    )


def _get_label_studio_spans(task: LabelRecord) -> tuple[list[LabelRecord], bool]:
    """Return the spans of the latest submitted annotation, and whether one exists."""
    submitted = [entry for entry in task.get("annotations", ()) if not entry.get("was_cancelled")]
    if not submitted:
        return [], False
    latest = max(submitted, key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at") or ""))
    values = [result.get("value", {}) for result in latest["result"]]
    return list(filter(_is_control_span, values)), True


def _convert_span(span: Any, text: str, location: str) -> list[Any]:
    if not isinstance(span, dict):
        return [span]
    if "start_offset" in span:
        return [[span["start_offset"], span["end_offset"], span["label"]]]
    start, end = span["start"], span["end"]
    if start % 1 == end % 1 == 0:  # a DataFrame stores 8 as 8.0
        start, end = int(start), int(end)
    if isinstance(span.get("text"), str):
        start, end = align_offsets(text, start, end, span["text"], location)
    return [[start, end, slot] for slot in span.get("labels", [span.get("label")])]
