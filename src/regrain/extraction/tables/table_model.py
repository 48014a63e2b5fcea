"""Builds the typed row and the line items of a document from its candidate spans."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import numpy as np

from regrain.extraction.confidence import compute_confidences
from regrain.extraction.features.tokenizer import Array
from regrain.extraction.spans import Span
from regrain.extraction.tables import cells
from regrain.extraction.tables.cells import Cell
from regrain.extraction.tables.columns import PYTHON_TYPES, Column, Value
from regrain.extraction.tables.line_items import ItemSpans, LineItemLayout
from regrain.extraction.tables.mention_ranker import (
    MentionFeatures,
    MentionRanker,
    describe_mentions,
)
lazy from regrain.valuetypes.mentions import find_mentions

type GrammarSearch = Callable[[str, str, Sequence[Span]], Span | None]

CELL_PRIOR_WEIGHTS = np.array([0.0, 1.0])  # a constant, and the log-odds before calibration
CELL_PRIOR_DEVIATIONS = np.array([0.4, 0.1])


class Row(NamedTuple):
    """The cells of a document or of a line item, by slot."""

    cells: dict[str, Cell]
    line_items: tuple[Row, ...] = ()

    @property
    def values(self) -> dict[str, Value | None]:
        return {slot: cell.value for slot, cell in self.cells.items()}

    @property
    def confidence(self) -> float:
        """The probability that every cell is correct."""
        return round(prod(cell.confidence for cell in self.cells.values()), 3)


@dataclass(frozen=True)
class TableModel:
    columns: Mapping[str, Column]
    layout: LineItemLayout = LineItemLayout()  # noqa: RUF009 (frozen)
    rankers: Mapping[str, MentionRanker] = frozendict()
    confidence_weights: Array = field(default_factory=CELL_PRIOR_WEIGHTS.copy)
    held_out_counts: Mapping[str, tuple[int, int]] = frozendict()  # correct and all cells, by slot

    def get_row_types(self) -> dict[str, type]:
        return {s: PYTHON_TYPES[c.kind] if c.is_single else str for s, c in self.columns.items()}

    def get_line_item_types(self) -> dict[str, type]:
        return {slot: PYTHON_TYPES[self.columns[slot].kind] for slot in self.layout.slots}

    def build_row(
        self,
        text: str,
        selected: Sequence[Span],
        candidates: Sequence[Span],
        search_grammar: GrammarSearch | None = None,
        mention_features: Mapping[str, MentionFeatures] | None = None,
    ) -> Row:
        """Return the calibrated row of `text`.

        Args:
            text: the document.
            selected: the spans that decoding selected, in text order.
            candidates: those and their alternatives.
            search_grammar: the last chance for a required slot that has no candidate.
            mention_features: the result of `describe_ranked_slots`, if it is known.
        """
        if mention_features is None:
            mention_features = describe_ranked_slots(text, self.columns, list(self.rankers))
        by_slot, items = _group_by_slot(candidates), self.layout.group_spans(text, selected)
        row = self._join_selected(selected, by_slot, items)
        for slot, column in self.columns.items():
            if slot in self.rankers:
                ranking = mention_features[slot], self.rankers[slot]
                cell = cells.choose_best_mention(slot, text, *ranking, by_slot[slot])
                # A notation that `find_mentions` lacks, such as 20210304, can still be a span.
                if cell.value is None and any(span.slot == slot for span in selected):
                    fallback = cells.choose_best_span(column, by_slot[slot])
                    cell = cell if fallback.value is None else fallback
                row[slot] = cell
            elif column.is_single:
                # A document in which no slot is recognized is probably of another kind.
                has_last_chance = column.is_required and bool(selected)
                row[slot] = cells.choose_best_span(column, by_slot[slot], has_last_chance)
                if search_grammar and has_last_chance and not row[slot].spans:
                    span = search_grammar(slot, text, selected)
                    if span and (value := column.parse_value(span.text)) is not None:
                        row[slot] = Cell(value, (span,), span.confidence)
            if not column.can_hold(row[slot].value):
                row[slot] = Cell(None, row[slot].spans, 0.0)
        features = compute_cell_features([row[slot] for slot in self.columns])
        confidences = compute_confidences(features, self.confidence_weights).tolist()
        calibrated = {
            slot: row[slot]._replace(confidence=confidence if row[slot].confidence else 0.0)
            for slot, confidence in zip(self.columns, confidences, strict=True)
        }
        return Row(calibrated, tuple(map(self._build_line_item, items)))

    def build_labelled_row(self, text: str, spans: Sequence[Span]) -> Row:
        """Return the row that the correct `spans` of `text` give."""
        by_slot, items = _group_by_slot(spans), self.layout.group_spans(text, spans)
        row = self._join_selected(spans, by_slot, items)
        for slot, column in self.columns.items():
            if column.is_single:
                value = column.parse_value(by_slot[slot][0].text) if by_slot[slot] else None
                is_valid = value is not None or not by_slot[slot]
                row[slot] = Cell(value, tuple(by_slot[slot]), float(is_valid))
        line_items = tuple(map(self._build_line_item, items))
        return Row({slot: row[slot] for slot in self.columns}, line_items)

    def _join_selected(
        self, spans: Sequence[Span], by_slot: Mapping[str, list[Span]], items: list[ItemSpans]
    ) -> dict[str, Cell]:
        """Return the cells of the slots that may have several values."""
        row = {}
        for slot, column in self.columns.items():
            if slot in self.layout.slots:
                groups = [item[slot] for item in items if slot in item]
                row[slot] = cells.join_spans(groups, by_slot[slot], keeps_repeats=True)
            elif not column.is_single:
                groups = [[span] for span in spans if span.slot == slot]
                row[slot] = cells.join_spans(groups, by_slot[slot], keeps_repeats=False)
        return row

    def _build_line_item(self, item: ItemSpans) -> Row:
        row = {}
        for slot in self.layout.slots:
            spans = tuple(item.get(slot, ()))
            if not spans:  # where a description is known, every item has every slot
                row[slot] = Cell(None, (), 0.5 if self.layout.description else 1.0)
                continue
            value = self.columns[slot].parse_value(" ".join(span.text for span in spans))
            value = value if self.columns[slot].can_hold(value) else None
            confidence = 0.0 if value is None else prod(span.confidence for span in spans)
            row[slot] = Cell(value, spans, confidence)
        return Row(row)


def describe_ranked_slots(
    text: str, columns: Mapping[str, Column], slots: Sequence[str]
) -> dict[str, MentionFeatures]:
    """Return the mentions in `text` of each of `slots`, with their features."""
    mentions = find_mentions(text) if slots else []
    return {slot: describe_mentions(text, mentions, columns[slot]) for slot in slots}


def compute_cell_features(row: Sequence[Cell]) -> Array:
    """Return the calibration features (rows) of the cells of `row` (columns)."""
    probability = np.clip([cell.confidence for cell in row], 1e-4, 0.9995)
    return np.array([np.ones(len(row)), np.log(probability / (1 - probability))])


def _group_by_slot(spans: Sequence[Span]) -> dict[str, list[Span]]:
    by_slot = defaultdict(list)
    for span in spans:
        by_slot[span.slot].append(span)
    return by_slot
