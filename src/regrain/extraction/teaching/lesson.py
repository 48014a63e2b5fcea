"""The active learning loop: label a document, retrain, and pre-annotate the next one.

Every mutating method writes to disk before it returns, and can be undone. It trains before it
writes, so labels that cannot be trained on are never saved.
"""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

from regrain.errors import InputError
from regrain.extraction.corpus import MAX_SLOTS
from regrain.extraction.extractor import Extractor
from regrain.extraction.tables.accuracy import AccuracyEstimate
from regrain.extraction.teaching.active_learning import select_next_document
from regrain.extraction.teaching.annotations import AnnotatedDocument, Annotation
from regrain.extraction.teaching.document_pool import DocumentPool
from regrain.extraction.teaching.label_records import Cells, LabelRecord
from regrain.extraction.teaching.lesson_model import LessonModel
from regrain.extraction.teaching.lesson_table import LessonTable
from regrain.extraction.teaching.session_store import (
    Session,
    SessionStore,
    map_session_slots,
    register_slots,
)
from regrain.extraction.teaching.slot_names import find_slot, validate_slot_name
from regrain.progress import Progress, ignore_progress
from regrain.storage.atomic_write import validate_output_path
from regrain.storage.documents import Document
from regrain.storage.text_files import AnyPath
lazy from regrain.extraction.teaching.ledger_import import read_new_ledger_rows

_MAX_UNDO_STEPS = 500
_MIN_DOCUMENTS_FOR_ESTIMATES = 3  # of accuracy, and of whether a slot has only one value
_ACCURACY_SAMPLE_SIZE = 60  # unlabelled documents


class Lesson:
    """A labelling session over `sources` that saves to the JSON Lines file `labels`.

    Args:
        ledger: a table of slot values beside texts or file names. Its rows become finished records.
        ledger_column: its column of texts or file names. By default it is detected.
        ledger_slots: its columns that are slots. By default, those whose values the texts contain.
        progress: reports reading and training.
        read_options: those of `regrain extract`.
    """

    def __init__(
        self,
        sources: Sequence[AnyPath],
        labels: AnyPath,
        *,
        ledger: AnyPath | None = None,
        ledger_column: str | None = None,
        ledger_slots: Sequence[str] = (),
        progress: Progress = ignore_progress,
        **read_options: Any,
    ) -> None:
        self.store = store = SessionStore(labels)
        self.pool = DocumentPool(sources, **read_options)
        self._source_paths = [*self.pool.source.paths, *filter(None, [ledger])]
        validate_output_path(labels, self._source_paths)
        store.reload()
        self._history: deque[Session] = deque(maxlen=_MAX_UNDO_STEPS)
        self._ledger_notes: list[str] = []
        self._accuracy: AccuracyEstimate | None = None
        new_records: tuple[LabelRecord, ...] = ()
        if ledger is not None:
            arguments = ledger, ledger_column, ledger_slots, sources, store
            new_records = read_new_ledger_rows(*arguments, self._ledger_notes.append)
        self.pool.load_documents(progress)
        records, state = register_slots((store.records + new_records, store.state))
        model = LessonModel(records if new_records else store.records, progress)
        if new_records:
            store.write(records, state)
        self._set_model(model)
        self._open_document()

    @property
    def slots(self) -> tuple[str, ...]:
        """The slot names in order of creation, which determines shortcuts, colours and columns."""
        return self.store.state.slots

    @property
    def extractor(self) -> Extractor | None:
        return self.model.extractor

    @property
    def finished(self) -> dict[str, LabelRecord]:
        return self.model.finished

    @property
    def cells(self) -> Cells:
        """The values of the open document that a ledger or `set_value` gave."""
        key = self._require_document().key
        return self.store.state.get_cells(key, self.finished.get(key))

    @property
    def notes(self) -> list[str]:
        """Messages about the excluded documents and ledger cells."""
        return [*self._ledger_notes, *self.pool.notes]

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def waiting(self) -> int:
        """The number of documents that are neither finished nor skipped."""
        return len(self.pool.offsets) - len(self.pool.offsets.keys() & self._get_used_keys())

    def count_labels(self) -> Counter[str]:
        """Return the number of labels of each slot in the finished documents."""
        return Counter(slot for record in self.finished.values() for _, _, slot in record.labels)

    def estimate_accuracy(self) -> AccuracyEstimate | None:
        """Estimate the fraction of correct cells in new documents. None with too few finished."""
        has_enough = len(self.finished) >= _MIN_DOCUMENTS_FOR_ESTIMATES
        if self._accuracy is None and self.extractor and has_enough:
            keys = self.pool.get_candidate_keys(self.finished)[:_ACCURACY_SAMPLE_SIZE]
            texts = self._read_texts(keys)
            self._accuracy = self.extractor.estimate_accuracy(texts, is_active=True)
        return self._accuracy

    def refresh(self) -> None:
        """Reload external changes, and clear the undo history, which would revert them."""
        if self.store.reload() or self.model.records is not self.store.records:
            self._history.clear()
            self._set_model(LessonModel(self.store.records))
            self._open_document()

    def label(self, start: int, end: int, slot: str, *, also: bool = False) -> None:
        """Label the tokens that overlap `start` to `end` as `slot`, which is created if new.

        The label replaces other values of a single-valued slot, and overlapping labels as in
        `AnnotatedDocument.add_label`. With `also`, it replaces only overlapping ones of `slot`.
        """
        slot = find_slot(slot, self.slots) or self._validate_new_slot(slot)
        slots, document = tuple(dict.fromkeys([*self.slots, slot])), self._require_document()
        protected = [other for other in slots if also or self.model.can_overlap(other, slot)]
        *others, new = document.add_label(start, end, slot, protected)
        kept = [old for old in others if also or not self._is_superseded(old, new)]
        self._save_draft([*kept, new], slots)

    def remove(self, start: int, end: int, slot: str | None = None) -> None:
        """Remove the labels (of `slot`, if given) at `start` to `end`, else all that overlap."""
        self._save_draft(self._require_document().remove_label(start, end, slot), self.slots)

    def set_value(self, slot: str, text: str) -> None:
        """Use the value `text` for `slot` in the open document's row, whatever its labels are.

        This corrects a misread text. An empty `text`, or a new label of `slot`, reverts it.
        """
        slot, values = self._require_slot(slot), []
        if text.strip():
            values = [self.model.parse_cell(slot, text)]
        self._save_draft(self._require_document().annotations, self.slots, {slot: values})

    def finish(self) -> None:
        """Save the open document as reviewed, suggestions included, train, and open the next."""
        document, records = self._require_document(), list(self.store.records)
        duplicates = (record for record in records if record.key == document.key)
        old = self.finished.get(document.key) or next(duplicates, None)
        if old is None:
            records.append(old := LabelRecord.from_document(Document(document.name, document.text)))
        labels = [annotation[:3] for annotation in document.annotations]
        records[records.index(old)] = old.with_labels(labels, self.cells)
        self._commit(tuple(records), opened=None, **self._exclude_draft(document.key))

    def skip(self) -> None:
        """Skip the open document. A finished one keeps its saved labels."""
        key = self._require_document().key
        if key in self.finished:
            self._commit(opened=None, **self._exclude_draft(key))
        else:
            self._commit(opened=None, skipped=(*self.store.state.skipped, key))

    def restore_skipped(self) -> None:
        self._commit(skipped=())

    def reopen(self, key: str) -> None:
        """Open the document `key`, which is in `finished` or in a row of `table`."""
        if key not in self.finished and key not in self.pool.offsets:
            raise InputError(f"Document {key!r} does not exist.")
        self._commit(opened=key, skipped=tuple(k for k in self.store.state.skipped if k != key))

    def add_slot(self, name: str) -> None:
        self._commit(slots=(*self.slots, self._validate_new_slot(name)))

    def rename_slot(self, old: str, new: str) -> None:
        """Rename slot `old` to `new` in every record and draft."""
        old = self._require_slot(old)
        if new.strip() != old:
            self._replace_slot(old, validate_slot_name(new, set(self.slots) - {old}))

    def merge_slot(self, source: str, target: str) -> None:
        """Give the labels of `source` to `target`, whose own label remains where two overlap."""
        source, target = self._require_slot(source), self._require_slot(target)
        if source == target:
            raise InputError(f"Cannot merge “{source}” into itself.")
        self._replace_slot(source, target)

    def remove_slot(self, name: str) -> None:
        """Drop slot `name` and its labels from every record and draft."""
        self._replace_slot(self._require_slot(name), None)

    def undo(self) -> None:
        if not self._history:
            raise InputError("There is nothing to undo.")
        self._save_session(self._history[-1])
        self._history.pop()

    def save_model(self, path: AnyPath) -> None:
        self.model.require_extractor().save(path, self._get_input_paths())

    def write_table(self, path: AnyPath) -> None:
        """Write a typed row per document to `path`. Labels, finished or not, take precedence."""
        self.table.write_rows(path, self._get_input_paths())

    def write_line_items(self, path: AnyPath) -> None:
        """Write a typed row per line item to `path`. See `write_table`."""
        self.table.write_line_items(path, self._get_input_paths())

    def _get_input_paths(self) -> list[AnyPath]:
        return [self.store.path, *self._source_paths]

    def _require_document(self) -> AnnotatedDocument:
        if self.sheet is None:
            raise InputError("No document is open: all are finished or skipped.")
        return self.sheet

    def _require_slot(self, name: str) -> str:
        if (slot := find_slot(name, self.slots)) is None:
            raise InputError(f"Slot {name!r} does not exist.")
        return slot

    def _validate_new_slot(self, name: str) -> str:
        name = validate_slot_name(name, self.slots)
        if len(self.slots) >= MAX_SLOTS:
            raise InputError(f"Cannot add “{name}”: the limit is {MAX_SLOTS} slots.")
        return name

    def _is_superseded(self, old: Annotation, new: Annotation) -> bool:
        """Return whether `old` is a suggested or saved value of the one-value slot of `new`."""
        document, column = self._require_document(), self.model.get_column(new.slot)
        if old.slot != new.slot or not column.is_single:
            return False
        record = self.finished.get(document.key)
        is_saved = record is not None and old[:3] in record.labels
        is_correction = is_saved and len(self.finished) >= _MIN_DOCUMENTS_FOR_ESTIMATES
        old_key, new_key = (column.get_key(document.text[a.start : a.end]) for a in (old, new))
        return old_key != new_key and (old.confidence is not None or is_correction)

    def _get_used_keys(self) -> set[str]:
        return {*self.finished, *self.store.state.skipped}

    def _read_texts(self, keys: Iterable[str]) -> list[str]:
        return [self.pool.read_document(key).text for key in keys]

    def _exclude_draft(self, key: str) -> dict[str, Any]:
        """Return the changes of the state that discard the draft of document `key`."""
        state = self.store.state
        return {
            "drafts": {other: draft for other, draft in state.drafts.items() if other != key},
            "draft_cells": {other: c for other, c in state.draft_cells.items() if other != key},
        }

    def _save_draft(
        self, annotations: Sequence[Annotation], slots: tuple[str, ...], cells: Cells = frozendict()
    ) -> None:
        """Save `annotations` and add `cells`. A slot whose labels change loses its old cell."""
        document, state = self._require_document(), self.store.state
        changed = {a[:3] for a in annotations} ^ {a[:3] for a in document.annotations}
        changed_slots = {slot for _, _, slot in changed}
        kept = {slot: cell for slot, cell in self.cells.items() if slot not in changed_slots}
        draft = tuple(sorted(annotations, key=itemgetter(0, 1, 2)))
        self._commit(
            slots=slots,
            drafts={**state.drafts, document.key: draft},
            draft_cells={**state.draft_cells, document.key: {**kept, **cells}},
        )

    def _replace_slot(self, old: str, new: str | None) -> None:
        records, state = map_session_slots((self.store.records, self.store.state), {old: new})
        self._commit(records, **vars(state) | {"opened": self.sheet and self.sheet.key})

    def _commit(self, records: tuple[LabelRecord, ...] | None = None, **changes: Any) -> None:
        old_records = self.store.records
        state = replace(self.store.state, opened=self.sheet.key if self.sheet else None)
        self._save_session((old_records if records is None else records, replace(state, **changes)))
        self._history.append((old_records, state))

    def _save_session(self, session: Session) -> None:
        records, state = session
        model = self.model if records is self.model.records else LessonModel(records)
        self.store.write(records, state)
        if model is not self.model:
            self._set_model(model)
        self._open_document()

    def _set_model(self, model: LessonModel) -> None:
        self.model, self.table = model, LessonTable(self.pool, self.store, model)
        self._accuracy = None

    def _open_document(self) -> None:
        key = self._select_key()
        self.sheet = None if key is None else self._load_document(key)

    def _select_key(self) -> str | None:
        """Return the key of the open document, else of a draft, else by active learning."""
        state = self.store.state
        for key in state.opened, *state.drafts:
            if key in self.finished or (key in self.pool.offsets and key not in state.skipped):
                return key
        if not (keys := self.pool.get_candidate_keys(self._get_used_keys())):
            return None
        labelled = [record.text for record in self.finished.values()]
        return keys[select_next_document(self._read_texts(keys), labelled, self.extractor)]

    def _load_document(self, key: str) -> AnnotatedDocument:
        source = self.pool.read_document(key) if key in self.pool.offsets else self.finished[key]
        if key in self.store.state.drafts:
            annotations = self.store.state.drafts[key]
        elif key in self.finished:
            annotations = tuple(Annotation(*label) for label in self.finished[key].labels)
        else:
            annotations = self.model.suggest_annotations(source.text)
        return AnnotatedDocument(key, source.name, source.text, annotations)
