"""The extractor that is trained on the finished records, and its suggestions."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import combinations

from regrain.errors import InputError
from regrain.extraction.extractor import Extractor, train
from regrain.extraction.spans import Span
from regrain.extraction.tables.columns import Column
from regrain.extraction.tables.table_model import Row
from regrain.extraction.teaching.annotations import Annotation
from regrain.extraction.teaching.label_records import LabelRecord
from regrain.progress import Progress, ignore_progress


class LessonModel:
    """The result of training on `records`. It is replaced whenever they change."""

    def __init__(
        self, records: tuple[LabelRecord, ...], progress: Progress = ignore_progress
    ) -> None:
        self.records = records
        finished = [record for record in records if record.finished]
        self.finished = {record.key: record for record in finished}
        self.extractor: Extractor | None = None
        if any(record.labels for record in finished):
            self.extractor = train([r.to_example() for r in finished], progress=progress)
        self._overlapping_slots = {
            frozenset((first[2], second[2]))
            for record in finished
            for first, second in combinations(record.labels, 2)
            if second[0] < first[1]
        }

    def require_extractor(self) -> Extractor:
        if self.extractor is None:
            raise InputError("There is no model yet. Label a document and finish it first.")
        return self.extractor

    def get_column(self, slot: str) -> Column:
        """Return the column of `slot`. An untrained slot has any number of text values."""
        return self.extractor.columns.get(slot, Column()) if self.extractor else Column()

    def parse_cell(self, slot: str, text: str) -> str | int | float:
        """Return the JSON value of `text`, which must be one value of the type of `slot`."""
        column = self.get_column(slot)
        if not column.is_single:
            raise InputError(f"“{slot}” is untrained or has several values. Label it instead.")
        if (value := column.parse_value(text.strip())) is None:
            example = "2024-03-31" if column.kind == "date" else "1234"
            raise InputError(f"“{slot}” expects one unambiguous {column.kind}, such as {example}.")
        return value.isoformat() if isinstance(value, date) else value

    def can_overlap(self, first_slot: str, second_slot: str) -> bool:
        """Return whether the two slots overlap in a finished document."""
        return {first_slot, second_slot} in self._overlapping_slots

    def suggest_annotations(self, text: str) -> tuple[Annotation, ...]:
        """Return the spans that the extracted row of `text` is read from."""
        if self.extractor is None:
            return ()
        [(spans, row)] = self.extractor.stream_rows([text])
        return tuple(sorted(self._iter_suggestions(spans, row)))

    def _iter_suggestions(self, spans: Sequence[Span], row: Row) -> Iterator[Annotation]:
        for slot, cell in row.cells.items():
            column = self.get_column(slot)
            if not column.is_single:
                yield from (Annotation(*span[:3], span.confidence) for span in cell.spans)
            elif cell.spans:  # an unlabelled repetition of the value would be a negative example
                key = column.get_key(cell.spans[0].text)
                matches = [s for s in spans if s.slot == slot and column.get_key(s.text) == key]
                confidence = round(cell.confidence, 3)
                yield from (Annotation(*span[:3], confidence) for span in matches or cell.spans)
