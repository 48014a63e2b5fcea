"""The public API: `train` and `Extractor`. A text's result is independent of its batch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
lazy import polars as pl

from regrain.display.displayable import Displayable
from regrain.display.view_models import DocumentView, Reason, TrainingView
from regrain.errors import InputError
from regrain.extraction.corpus import Label, LabelSource, read_corpus
from regrain.extraction.expert_rules import ExpertSource, read_expert_rules
from regrain.extraction.explanation import explain_spans
from regrain.extraction.grammars import collapse_slot_order, format_structure_grammar
from regrain.extraction.model import Model
from regrain.extraction.serialization import load_model, save_model
from regrain.extraction.spans import Span
from regrain.extraction.tables.accuracy import AccuracyEstimate, estimate_accuracy
from regrain.extraction.tables.columns import Column
from regrain.extraction.tables.table_model import Row
from regrain.extraction.training import fit_model
from regrain.extraction.windows import WINDOW_CHARACTERS, DecodedText, decode_in_windows
from regrain.inference import Automaton
from regrain.progress import Progress, ignore_progress
from regrain.storage.documents import MAX_DOCUMENT_LENGTH
from regrain.storage.text_files import AnyPath
lazy from regrain.extraction.tables.frames import (
    build_line_item_frame,
    build_row_frame,
    get_frame_types,
)

_BATCH_CHARACTERS = 60_000  # amortizes NumPy's call overhead and still fits the CPU cache


class Spans(Displayable, list[Span]):
    """The spans of one document, in text order."""

    __slots__ = ("_model", "reasons", "text", "uncertainty")

    _model: Model
    text: str
    uncertainty: float
    """The expected number of incorrect and missed spans. Label the highest first."""
    reasons: tuple[tuple[Reason, ...], ...]
    """The reasons for each span. Empty unless `explain` was True."""

    @property
    def unusual(self) -> bool:
        """Whether the structure grammar rejects this order of slots."""
        return not self._model.structure.accepts(collapse_slot_order(span.slot for span in self))

    def fields(self) -> dict[str, list[str]]:
        """Return every slot's distinct values, with whitespace collapsed."""
        fields: dict[str, dict[str, None]] = {slot: {} for slot in self._model.slots}
        for span in self:
            fields[span.slot][" ".join(span.text.split())] = None
        return {slot: list(values) for slot, values in fields.items()}

    def to_view(self, name: str = "") -> DocumentView:
        slots = self._model.slots
        return DocumentView(name, self.text, slots, tuple(self), self.unusual, self.reasons)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a plain list, so that a copy does not include the model."""
        return list, (list(self),)


class Extractor(Displayable):
    """Extracts slot values from documents. Created by `train` or `Extractor.load`."""

    def __init__(self, model: Model, summary: TrainingView) -> None:
        self._model, self._summary = model, summary

    @property
    def slots(self) -> tuple[str, ...]:
        return self._model.slots

    @property
    def grammars(self) -> dict[str, Automaton]:
        """Each slot's automaton over lexical classes."""
        return dict(zip(self.slots, self._model.statistics.grammars.automata, strict=True))

    @property
    def structure(self) -> Automaton:
        """The automaton of the order of slots."""
        return self._model.structure

    @property
    def columns(self) -> Mapping[str, Column]:
        """The type and cardinality of each slot."""
        return self._model.table.columns

    @property
    def column_types(self) -> dict[str, type]:
        """The Python type of each slot's cell. In a table, a float becomes an exact decimal."""
        return self._model.table.get_row_types()

    @property
    def line_item_types(self) -> dict[str, type]:
        """The Python type of each slot that repeats in line items. Empty if there are none."""
        return self._model.table.get_line_item_types()

    def require_line_item_types(self) -> dict[str, type]:
        """Return `line_item_types`, or raise InputError if it is empty."""
        if not self.line_item_types:
            raise InputError(
                "The model has no line items. Train it on documents in which two or more slots, "
                "such as a description and a price, repeat together."
            )
        return self.line_item_types

    def extract(self, text: str, *, explain: bool = False) -> Spans:
        """Return the spans of `text`. With `explain`, also compute their `reasons`."""
        return self.extract_all([text], explain=explain)[0]

    def extract_all(
        self, texts: Iterable[str], *, explain: bool = False, progress: Progress = ignore_progress
    ) -> list[Spans]:
        """Apply `extract` to each of `texts`, reporting to `progress`. None and NaN are empty."""
        return list(self.stream(texts, explain=explain, progress=progress))

    def stream(
        self, texts: Iterable[str], *, explain: bool = False, progress: Progress = ignore_progress
    ) -> Iterator[Spans]:
        """Yield the results of `extract_all`, with one batch of `texts` in memory at a time."""
        return (spans for spans, _ in self._decode_stream(texts, explain, False, progress))

    def extract_table(
        self, texts: Iterable[str], *, progress: Progress = ignore_progress
    ) -> pl.DataFrame:
        """Return a row for each of `texts`: a typed column for each slot, and `confidence`."""
        rows = (row for _, row in self.stream_rows(texts, progress=progress))
        return build_row_frame(rows, get_frame_types(self.column_types, self.columns))

    def extract_line_items(
        self, texts: Iterable[str], *, progress: Progress = ignore_progress
    ) -> pl.DataFrame:
        """Return a row for each line item of `texts`. Its `document` is the index of its text."""
        rows = (row for _, row in self.stream_rows(texts, progress=progress))
        types = get_frame_types(self.require_line_item_types(), self.columns)
        return build_line_item_frame(rows, types)

    def stream_rows(
        self, texts: Iterable[str], *, explain: bool = False, progress: Progress = ignore_progress
    ) -> Iterator[tuple[Spans, Row]]:
        """Like `stream`, but pair the spans of each text with its typed row."""
        build_row, search_grammar = self._model.table.build_row, self._model.search_grammar
        for spans, candidates in self._decode_stream(texts, explain, True, progress):
            yield spans, build_row(spans.text, spans, candidates or spans, search_grammar)

    def build_labelled_row(self, text: str, labels: Iterable[Label]) -> Row:
        """Return the typed row that the `labels` (start, end, slot) of `text` give."""
        spans = [
            Span(start, end, slot, text[start:end], 1.0) for start, end, slot in sorted(labels)
        ]
        return self._model.table.build_labelled_row(text, spans)

    def estimate_accuracy(
        self, texts: Iterable[str] = (), *, is_active: bool = False
    ) -> AccuracyEstimate | None:
        """Estimate the fraction of correct cells, from the documents held out in training.

        Unlabelled `texts` make the estimate more precise; about 50 suffice. The result is None for
        a model of one document or of format version 1. Set `is_active` if the training documents
        were selected by active learning, and so are harder than `texts`.
        """
        rows = (row for _, row in self.stream_rows(texts))
        return estimate_accuracy(self._model.table.held_out_counts, rows, is_active)

    def _decode_stream(
        self, texts: Iterable[str], explain: bool, with_candidates: bool, progress: Progress
    ) -> Iterator[tuple[Spans, Sequence[Span]]]:
        completed_count, total_count = 0, len(texts) if isinstance(texts, Sized) else None
        for batch in _iter_batches(texts):
            if len(batch[0]) > WINDOW_CHARACTERS:
                results = [self._decode_long_text(batch[0], explain)]
            else:
                results = self._decode_texts(batch, explain, with_candidates)
            for text, result in zip(batch, results, strict=True):
                spans = Spans(result.spans)
                spans._model, spans.text = self._model, text
                spans.reasons, spans.uncertainty = result.reasons, result.uncertainty
                yield spans, result.candidates
            completed_count += len(batch)
            progress("Extracting", completed_count, total_count)

    def _decode_long_text(self, text: str, explain: bool) -> DecodedText:
        once = [slot for slot, rules in self._model.expert.slots.items() if rules.once]
        return decode_in_windows(text, lambda part: self._decode_texts([part], explain)[0], once)

    def _decode_texts(
        self, texts: list[str], explain: bool, with_candidates: bool = False
    ) -> list[DecodedText]:
        decoded = self._model.decode_batch(texts)
        tokens, candidates, indices = decoded.batch.tokens, decoded.candidates, decoded.selected
        selected, is_certain = candidates.select(indices), decoded.is_certain[indices].tolist()
        spans = selected.split_by_document(tokens, self.slots)
        alternatives: Sequence[Sequence[Span]] = [()] * len(texts)
        if with_candidates:
            # Only a selected span is known to meet the constraints of its slot.
            has_patterns = np.array(list(map(self._model.expert.has_patterns, self.slots)))
            is_allowed = ~has_patterns[candidates.slot]
            is_allowed[indices] = True
            allowed = candidates.select(is_allowed).sort_by_text()
            alternatives = allowed.split_by_document(tokens, self.slots)
        reasons = tuple(explain_spans(self._model, decoded)) if explain else ()

        errors = candidates.probability.copy()
        errors[indices] = 1 - selected.probability
        totals = np.bincount(tokens.document[candidates.start], errors, len(texts)).round(3)
        bounds = pairwise(accumulate(map(len, spans), initial=0))
        results = zip(spans, bounds, totals.tolist(), alternatives, strict=True)
        return [
            DecodedText(text_spans, is_certain[i:j], reasons[i:j], uncertainty, others)
            for text_spans, (i, j), uncertainty, others in results
        ]

    def save(self, path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
        """Write the model to `path`, which must not be in `inputs`. It holds hashes of words."""
        save_model(self._model, self._summary, path, inputs)

    @staticmethod
    def load(path: AnyPath) -> Extractor:
        """Read the model file at `path`."""
        return Extractor(*load_model(path))

    def to_view(self) -> TrainingView:
        return replace(self._summary, structure=format_structure_grammar(self.structure))

    def __repr__(self) -> str:
        return f"<Extractor of {', '.join(self.slots)}>"


def train(
    documents: LabelSource, *, expert: ExpertSource = None, progress: Progress = ignore_progress
) -> Extractor:
    """Train an extractor on labelled documents.

    Args:
        documents: label files or directories, a ledger as a file or a DataFrame, or records such as
            `{"text": "Ann spoke", "label": [[0, 3, "speaker"]]}`. A record without spans is
            skipped, unless it has `"reviewed": True`.
        expert: a TOML file of keywords, word lists and constraints, or the equivalent mapping.
        progress: called with the stage name, the completed count and the total count.
    """
    corpus = read_corpus(documents)
    return Extractor(*fit_model(corpus, read_expert_rules(expert, corpus.slots), progress=progress))


def _iter_batches(texts: Iterable[Any]) -> Iterator[list[str]]:
    """Validate and batch `texts`. One longer than WINDOW_CHARACTERS forms its own batch."""
    if isinstance(texts, str):
        raise InputError("`texts` must be a list of texts, got str. For one text, call `extract`.")
    if hasattr(texts, "columns") or isinstance(texts, Mapping) or not isinstance(texts, Iterable):
        raise InputError(
            f"`texts` must be a list of texts, got {type(texts).__name__}. "
            'For a table, pass one column: table["text"].'
        )
    batch: list[str] = []
    character_count = 0
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            if text is not None and str(text) not in ("nan", "<NA>"):
                raise InputError(f"Document {number} is a {type(text).__name__}, expected str.")
            text = ""
        if len(text) > MAX_DOCUMENT_LENGTH:
            raise InputError(
                f"Document {number} exceeds {MAX_DOCUMENT_LENGTH:,} characters. Split it."
            )
        if batch and len(text) > WINDOW_CHARACTERS:
            yield batch
            batch, character_count = [], 0
        batch.append(text)
        character_count += len(text) + 8
        if character_count >= _BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch
