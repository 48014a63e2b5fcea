"""Validated training documents: spans lie within their text, and those of a slot are disjoint."""

import os
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
lazy import narwhals

from regrain.errors import InputError
from regrain.extraction.features.tokenizer import Tokens
from regrain.extraction.spans import SpanArrays
from regrain.storage.labels import SPAN_FIELDS, parse_offset_record, read_labels
from regrain.storage.text_files import AnyPath
lazy from regrain.storage.labels.table_labels import read_table_labels

type Label = tuple[int, int, str]
type LabelSource = AnyPath | Iterable[Mapping[str, Any] | AnyPath]

MAX_SLOTS, _MAX_CORPUS_CHARACTERS = 200, 10_000_000
_EXPORT_FIELDS = {*SPAN_FIELDS, "annotations"}
_RECORD_EXAMPLE = '{"text": "Ann spoke", "label": [[0, 3, "speaker"]]}'


@dataclass(frozen=True, order=True)
class Example:
    text: str
    labels: tuple[Label, ...]
    cells: Mapping[str, Sequence[Any]] = field(default=frozendict(), compare=False)
    """Each slot's values in the ledger, if the labels were aligned from one."""

    def group_fillers(self) -> dict[str, list[str]]:
        """Return the labelled texts of each slot that has any."""
        fillers: dict[str, list[str]] = {}
        for start, end, slot in self.labels:
            fillers.setdefault(slot, []).append(self.text[start:end])
        return fillers


@dataclass(frozen=True)
class Corpus:
    examples: tuple[Example, ...]  # sorted, so that no result depends on the input order
    slots: tuple[str, ...]  # sorted by mean relative offset
    unlabelled_count: int = 0


def read_corpus(documents: LabelSource) -> Corpus:
    """Read and validate `documents`, which is as for `train`."""
    examples, unlabelled_count = [], 0
    for number, document in enumerate(_iter_records(documents), 1):
        example = parse_example(document, number)
        if example.labels or document.get("reviewed"):
            examples.append(example)
        else:
            unlabelled_count += 1
    if (size := sum(len(example.text) for example in examples)) > _MAX_CORPUS_CHARACTERS:
        raise InputError(
            f"The labelled documents have {size:,} characters, and the limit is "
            f"{_MAX_CORPUS_CHARACTERS:,}. Train on a subset: a few hundred usually suffice."
        )
    examples = sorted(_merge_slot_variants(examples))
    offsets: dict[str, list[float]] = {}
    for example in examples:
        for start, _, slot in example.labels:
            offsets.setdefault(slot, []).append(start / len(example.text))
    if not offsets:
        raise InputError(
            f"No document has a labelled span ({len(examples) + unlabelled_count:,} read). "
            "Label about ten, with `regrain teach` or with tags: <speaker>Ann Lee</speaker>."
        )
    if len(offsets) > MAX_SLOTS:
        raise InputError(
            f"The labels name {len(offsets):,} slots, and the limit is {MAX_SLOTS}. "
            f"A span's third element is its slot, not its text: {_RECORD_EXAMPLE}."
        )
    slots = sorted(offsets, key=lambda slot: (sum(offsets[slot]) / len(offsets[slot]), slot))
    return Corpus(tuple(examples), tuple(slots), unlabelled_count)


def _iter_records(documents: Any) -> Iterator[Any]:
    """Read paths. A DataFrame's rows are records if it has a span column, else slot values."""
    if isinstance(documents, str | os.PathLike):
        documents = read_labels([documents])
    elif hasattr(documents, "columns"):
        frame = narwhals.from_native(documents, eager_only=True, pass_through=True)
        rows = frame.rows(named=True) if isinstance(frame, narwhals.DataFrame) else []
        spans = (row.get(name) for row in rows for name in SPAN_FIELDS)
        has_spans = any(isinstance(cell, list | tuple | np.ndarray) for cell in spans)
        documents = rows if has_spans else read_table_labels(documents, None, (), {}, warnings.warn)
    if isinstance(documents, Mapping) or not isinstance(documents, Iterable):
        raise InputError(
            f"`documents` must be a path or a list of records such as {_RECORD_EXAMPLE}, "
            f"got {type(documents).__name__}."
        )
    for number, record in enumerate(documents, 1):
        # Unlike Path.exists, os.path.exists accepts a string of any length.
        if isinstance(record, os.PathLike) or (isinstance(record, str) and os.path.exists(record)):  # noqa: PTH110
            yield from read_labels([record])
        elif isinstance(record, dict) and record.keys() & _EXPORT_FIELDS and "label" not in record:
            yield parse_offset_record(record, f"Document {number}", None)
        else:
            yield record


def _merge_slot_variants(examples: Sequence[Example]) -> Iterator[Example]:
    """Rename slots that differ only in case or Unicode form to their most frequent variant."""
    counts = Counter(slot for example in examples for _, _, slot in example.labels)
    keys = {slot: normalize_slot_name(slot) for slot in counts}
    canonical = {keys[slot]: slot for slot in sorted(counts, key=lambda slot: (counts[slot], slot))}
    for example in examples:
        labels = {(start, end, canonical[keys[slot]]) for start, end, slot in example.labels}
        yield replace(example, labels=tuple(sorted(labels)))


def normalize_slot_name(slot: str) -> str:
    return unicodedata.normalize("NFC", slot).casefold()


def parse_example(document: Any, number: int) -> Example:
    """Validate the record `document`. Errors cite its `source` field, or else `number`."""
    location = f"Document {number}"
    if isinstance(document, Mapping):
        location = document.get("source", location)
    if not isinstance(document, Mapping) or not isinstance(text := document.get("text"), str):
        raise InputError(f"{location} has no text. Expected a record such as {_RECORD_EXAMPLE}.")
    if (spans := document.get("label")) is None:
        spans = ()
    if isinstance(spans, str | Mapping) or not isinstance(spans, Iterable):
        raise InputError(f"{location}: `label` is not a list of spans, as in {_RECORD_EXAMPLE}.")
    labels = sorted({parse_label(span, text, location) for span in spans})
    last_ranges: dict[str, tuple[int, int]] = {}
    for start, end, slot in labels:
        previous = last_ranges.get(normalize_slot_name(slot), (0, 0))
        if start < previous[1] and (start, end) != previous:
            other, line_number = text[slice(*previous)], text.count("\n", 0, start) + 1
            raise InputError(
                f"{location}: two spans of {slot!r} overlap in line {line_number} of the text, "
                f"{other[:40]!r} and {text[start:end][:40]!r}. Keep one of them."
            )
        last_ranges[normalize_slot_name(slot)] = start, end
    cells = document.get("cells") if "skipped" in document else None  # as `align_row` writes them
    return Example(text, tuple(labels), cells if isinstance(cells, Mapping) else {})


def parse_label(span: Any, text: str, location: str) -> Label:
    """Validate `span` against `text` and trim its whitespace. Errors cite `location`."""
    match span.tolist() if isinstance(span, np.ndarray) else span:
        case [Real() as raw_start, Real() as raw_end, str() as slot, *_] if (
            slot.strip() and raw_start % 1 == raw_end % 1 == 0  # a DataFrame stores 8 as 8.0
        ):
            start, end = int(span[0]), int(span[1])
        case _:
            problem = f"{span!r:.60} is not [start, end, slot], as in {_RECORD_EXAMPLE}"
            raise InputError(f"{location}: {problem}.")
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"{location}: the span {start} to {end} of {slot!r} is empty or outside the text, "
            f"which has {len(text):,} characters. Offsets start at 0, and the end is exclusive."
        )
    if (value := text[start:end]).isspace():
        raise InputError(f"{location}: the span {start} to {end} of {slot!r} is blank. Remove it.")
    return end - len(value.lstrip()), start + len(value.rstrip()), slot.strip()


def align_labels(corpus: Corpus, tokens: Tokens) -> SpanArrays:
    """Return the labels of `corpus` in text order, widened to whole `tokens`."""
    slot_indices = {slot: index for index, slot in enumerate(corpus.slots)}
    document_offsets = np.cumsum([0, *(len(example.text) + 1 for example in corpus.examples)])
    rows = [
        (offset + start, offset + end, slot_indices[slot])
        for offset, example in zip(document_offsets.tolist(), corpus.examples, strict=False)
        for start, end, slot in example.labels
    ]
    start_offset, end_offset, slot = np.array(rows, np.int64).reshape(-1, 3).T
    offsets = document_offsets[tokens.document[1:]]
    start = np.searchsorted(offsets + tokens.end[1:], start_offset, "right") + 1
    end = np.searchsorted(offsets + tokens.start[1:], end_offset) + 1
    # If two spans of one slot split the same token, the earlier span keeps it.
    by_slot = np.lexsort((start, slot))
    start, end, slot = start[by_slot], end[by_slot], slot[by_slot]
    start[1:] = np.maximum(start[1:], end[:-1] * (slot[1:] == slot[:-1]))
    spans = SpanArrays(start, end, slot, np.ones(len(slot))).select(start < end)
    return spans.sort_by_text()
