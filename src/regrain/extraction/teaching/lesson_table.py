"""The table of a lesson. A row shows the document's draft, else its labels, else the prediction."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import prod
from typing import Any, Literal, NamedTuple

lazy import polars as pl

from regrain.extraction import output_tables
from regrain.extraction.output_tables import ExtractionResult, OutputTable
from regrain.extraction.spans import Span
from regrain.extraction.tables.cells import VALUE_SEPARATOR, Cell, join_spans
from regrain.extraction.tables.frames import get_frame_types
from regrain.extraction.tables.table_model import Row
from regrain.extraction.teaching.annotations import Annotation
from regrain.extraction.teaching.document_pool import DocumentPool
from regrain.extraction.teaching.label_records import hash_text
from regrain.extraction.teaching.lesson_model import LessonModel
from regrain.extraction.teaching.session_store import SessionStore
from regrain.storage.documents import Document
from regrain.storage.text_files import AnyPath
lazy from regrain.storage.table_writer import write_records

type RowStatus = Literal["extracted", "unfinished", "finished", "not in document"]

PAGE_ROW_COUNT = 50
_MAX_RANKED_PER_CALL = 1000  # documents


class TableRow(NamedTuple):
    key: str
    name: str
    status: RowStatus
    row: Row


class TablePage(NamedTuple):
    rows: list[TableRow]
    offset: int
    matching_count: int
    unranked_count: int
    """The documents that are not extracted yet. Each call of `get_page` extracts more."""


class LessonTable:
    """The rows of the documents in `pool`, under `model` and the drafts of `store`."""

    def __init__(self, pool: DocumentPool, store: SessionStore, model: LessonModel) -> None:
        self._pool, self._store, self._model = pool, store, model
        self._confidences: dict[str, float] = {}
        self._ranked_state = store.state

    @property
    def column_types(self) -> dict[str, type]:
        """The Python type of each slot, in the order in which the slots were created."""
        types = self._model.extractor.column_types if self._model.extractor else {}
        return {slot: types.get(slot, str) for slot in self._store.state.slots}

    def get_page(self, offset: int = 0, query: str = "") -> TablePage:
        """Return the rows from `offset` on, least confident first.

        With `query`, only documents whose name or text contains it are included, ignoring case.
        """
        old, new, keys = self._ranked_state, self._store.state, list(self._pool.offsets)
        for key in {*old.drafts, *new.drafts} if old is not new else ():
            self._confidences.pop(key, None)
        self._ranked_state = new
        if query := query.strip().casefold():
            contents = ("\n".join(self._pool.read_document(key)[:2]) for key in keys)
            keys = [k for k, text in zip(keys, contents, strict=True) if query in text.casefold()]
        unranked = islice((k for k in keys if k not in self._confidences), _MAX_RANKED_PER_CALL)
        self._confidences |= {row.key: row.row.confidence for row in self._build_rows(unranked)}
        ranked = sorted(filter(self._confidences.__contains__, keys), key=self._get_sort_key)
        offset = max(min(offset, (len(ranked) - 1) // PAGE_ROW_COUNT * PAGE_ROW_COUNT), 0)
        rows = list(self._build_rows(ranked[offset : offset + PAGE_ROW_COUNT]))
        return TablePage(rows, offset, len(keys), len(keys) - len(ranked))

    def write_rows(self, path: AnyPath, inputs: Sequence[AnyPath]) -> None:
        """Write a row per document to `path`, which must not be in `inputs`."""
        types = get_frame_types(self.column_types, self._model.require_extractor().columns)
        table = output_tables.define_document_table(types, self._pool.source.columns)
        self._write_table(table, path, inputs)

    def write_line_items(self, path: AnyPath, inputs: Sequence[AnyPath]) -> None:
        """Write a row per line item. See `write_rows`."""
        source, extractor = self._pool.source, self._model.require_extractor()
        columns = {n: dtype for n, dtype in source.columns.items() if n not in source.text_columns}
        self._write_table(output_tables.define_line_item_table(extractor, columns), path, inputs)

    def _write_table(self, table: OutputTable, path: AnyPath, inputs: Sequence[AnyPath]) -> None:
        frames = table.iter_frames(self._extract(self._pool.iter_documents()))
        # A value that the user typed may widen the decimal scale of one frame.
        write_records([pl.concat(frames, how="vertical_relaxed")], path, inputs)

    def _get_sort_key(self, key: str) -> tuple[float, bool]:
        return self._confidences[key], key in self._model.finished

    def _build_rows(self, keys: Iterable[str]) -> Iterator[TableRow]:
        for document, _, row in self._extract(map(self._pool.read_document, keys)):
            key = hash_text(document.text)
            yield TableRow(key, document.name, self._get_status(key), row)

    def _get_status(self, key: str) -> RowStatus:
        if key in self._store.state.drafts:
            return "unfinished"
        if record := self._model.finished.get(key):
            return "not in document" if record.skipped else "finished"
        return "extracted"

    def _extract(self, documents: Iterable[Document]) -> Iterator[ExtractionResult]:
        for result in output_tables.extract_documents(self._model.require_extractor(), documents):
            text, row = result.document.text, result.row
            annotations = self._store.state.drafts.get(key := hash_text(text))
            if annotations is None and (record := self._model.finished.get(key)):
                annotations = tuple(Annotation(*label) for label in record.labels)
            if annotations is not None:
                result.spans[:] = (Span(i, j, s, text[i:j], 1.0) for i, j, s, _ in annotations)
                row = self._build_annotated_row(key, text, annotations, row)
            cells = {s: row.cells.get(s, Cell(None, (), 1.0)) for s in self._store.state.slots}
            yield result._replace(row=row._replace(cells=cells))

    def _build_annotated_row(
        self, key: str, text: str, annotations: Sequence[Annotation], predicted: Row
    ) -> Row:
        labels = [annotation[:3] for annotation in annotations]
        row = self._model.require_extractor().build_labelled_row(text, labels)
        record, cells = self._model.finished.get(key), {}
        given_cells = self._store.state.get_cells(key, record)
        skipped = record.skipped if record else ()
        for slot in self._store.state.slots:
            slot_annotations = [a for a in annotations if a.slot == slot]
            cell = self._read_cell(slot, text, slot_annotations, row)
            if record is None and slot in predicted.cells:
                cell = _select_draft_cell(cell, slot_annotations, predicted.cells[slot])
            if values := given_cells.get(slot):
                cell = self._apply_given_values(slot, cell, values)
                if any([slot, value] in skipped for value in values):
                    cell = cell._replace(confidence=0.0)
            cells[slot] = cell
        return row._replace(cells=cells)

    def _read_cell(self, slot: str, text: str, annotations: Sequence[Annotation], row: Row) -> Cell:
        """Return the cell of `slot` in `row`, unless a draft has labels that `row` cannot hold."""
        column = self._model.get_column(slot)
        spans = [Span(i, j, slot, text[i:j], 1.0) for i, j, _, _ in annotations]
        has_several = column.is_single and len({column.get_key(s.text) for s in spans}) > 1
        if slot not in row.cells or (has_several and column.kind == "text"):
            return join_spans([[span] for span in spans], (), keeps_repeats=False)
        return row.cells[slot]._replace(confidence=0.0) if has_several else row.cells[slot]

    def _apply_given_values(self, slot: str, cell: Cell, values: Sequence[Any]) -> Cell:
        """Prefer the `values` of a ledger or the user to `cell`, whose text may be misread."""
        column, column_type = self._model.get_column(slot), self.column_types[slot]
        if not column.is_single and len(cell.spans) > len(values):
            return cell  # a ledger merges the equal values of line items
        if column_type is str:
            return Cell(VALUE_SEPARATOR.join(map(str, values)), cell.spans, 1.0)
        is_native = type(values[0]) is column_type
        candidates = values[:1] if is_native else column.list_values(str(values[0]))
        return Cell(candidates[0], cell.spans, 1.0) if len(candidates) == 1 else cell


def _select_draft_cell(cell: Cell, annotations: Sequence[Annotation], predicted: Cell) -> Cell:
    """Return `predicted` if the draft's `annotations` leave it as is, and otherwise `cell`."""
    confidences = [a.confidence for a in annotations if a.confidence is not None]
    if len(confidences) == len(annotations) and cell.value == predicted.value:
        return predicted
    return cell._replace(confidence=cell.confidence * prod(confidences))
