"""Converts extraction results to table rows: one per document, per line item or per span."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import tee
from typing import Any, NamedTuple

lazy import polars as pl

from regrain.extraction.extractor import Extractor, Spans
from regrain.extraction.tables.frames import build_schema, get_frame_types
from regrain.extraction.tables.table_model import Row
from regrain.storage.documents import Document
lazy from regrain.storage.documents.table_documents import iter_frames


class ExtractionResult(NamedTuple):
    document: Document
    spans: Spans
    row: Row


class OutputTable(NamedTuple):
    """The column types of a table by name, and the function that gives the rows of one result."""

    schema: dict[str, Any]
    build_rows: Callable[[ExtractionResult], Iterable[Sequence[Any]]]

    def iter_frames(self, results: Iterable[ExtractionResult]) -> Iterator[pl.DataFrame]:
        return iter_frames((*self.build_rows(result) for result in results), self.schema)


def extract_documents(
    extractor: Extractor, documents: Iterable[Document], explain: bool = False
) -> Iterator[ExtractionResult]:
    """Lazily yield the spans and the row that `extractor` finds in each of `documents`."""
    lookahead, documents_copy = tee(documents)
    extracted = extractor.stream_rows((document.text for document in lookahead), explain=explain)
    for document, (spans, row) in zip(documents_copy, extracted, strict=True):
        yield ExtractionResult(document, spans, row)


def _get_input_cells(document: Document, inputs: Mapping[str, Any]) -> tuple[Any, ...]:
    return document.name, *map(document.columns.get, inputs)


def define_document_table(types: Mapping[str, Any], inputs: Mapping[str, Any]) -> OutputTable:
    """Return the table with a row per document, and the slot `types` and copied `inputs`."""

    def build_rows(result: ExtractionResult) -> Iterator[Sequence[Any]]:
        document, spans, row = result
        yield (
            *_get_input_cells(document, inputs),
            *row.values.values(),
            row.confidence,
            spans.unusual,
        )

    outputs = [*types.items(), ("confidence", float), ("unusual", bool)]
    return OutputTable(build_schema(inputs, outputs), build_rows)


def define_line_item_table(extractor: Extractor, inputs: Mapping[str, Any]) -> OutputTable:
    """Return the table with a row per line item. See `define_document_table`."""

    def build_rows(result: ExtractionResult) -> Iterator[Sequence[Any]]:
        for item in result.row.line_items:
            yield *_get_input_cells(result.document, inputs), *item.values.values(), item.confidence

    types = get_frame_types(extractor.require_line_item_types(), extractor.columns)
    outputs = [*types.items(), ("confidence", float)]
    return OutputTable(build_schema(inputs, outputs), build_rows)


def define_span_table(inputs: Mapping[str, Any], explain: bool) -> OutputTable:
    """Return the table with a row per span, and with `explain` a column of reasons."""

    def build_rows(result: ExtractionResult) -> Iterator[Sequence[Any]]:
        prefix, spans = _get_input_cells(result.document, inputs), result.spans
        for index, (start, end, slot, text, confidence) in enumerate(spans):
            reasons = ["; ".join(map(str, spans.reasons[index]))] if explain else []
            yield *prefix, slot, text, start, end, confidence, *reasons

    outputs = [("slot", str), ("filler", str), ("start", int), ("end", int), ("confidence", float)]
    return OutputTable(build_schema(inputs, outputs + [("why", str)] * explain), build_rows)
