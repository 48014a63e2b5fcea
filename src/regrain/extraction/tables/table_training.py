"""Fits the table model, and calibrates its cells on held-out documents."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regrain.extraction.confidence import fit_logistic_weights
from regrain.extraction.corpus import Example
from regrain.extraction.expert_rules import ExpertRules
from regrain.extraction.features.tokenizer import Array
from regrain.extraction.spans import Span
from regrain.extraction.tables import table_model
from regrain.extraction.tables.cells import Cell
from regrain.extraction.tables.columns import Column
from regrain.extraction.tables.line_items import infer_line_item_layout
from regrain.extraction.tables.mention_ranker import (
    MentionFeatures,
    MentionRanker,
    fit_mention_ranker,
)
from regrain.extraction.tables.table_model import TableModel

_MAX_RANKER_DOCUMENTS = 1000


class HeldOutDocument(NamedTuple):
    """The spans that a CRF predicts for the example at `index`, without having seen its fold."""

    index: int  # type: ignore[assignment]
    selected: Sequence[Span]
    candidates: Sequence[Span]


def fit_table_model(
    examples: Sequence[Example],
    columns: Mapping[str, Column],
    expert: ExpertRules,
    folds: Sequence[Sequence[HeldOutDocument]],
) -> TableModel:
    """Fit the rankers and the layout to `examples`, and the confidence weights to `folds`."""
    layout = infer_line_item_layout(examples, columns)
    columns = {**columns, **{s: replace(columns[s], is_single=False) for s in layout.slots}}
    ranked_slots = [
        slot
        for slot, column in columns.items()
        if column.is_single and column.kind in ("date", "number") and not expert.has_patterns(slot)
    ]
    features = [
        table_model.describe_ranked_slots(example.text, columns, ranked_slots)
        for example in examples[:_MAX_RANKER_DOCUMENTS]
    ]
    targets = [
        {slot: _mark_correct(example, slot, columns[slot], by_slot[slot]) for slot in ranked_slots}
        for example, by_slot in zip(examples, features, strict=False)
    ]

    def fit_rankers(excluded: set[int]) -> dict[str, MentionRanker]:
        indices = [index for index in range(len(features)) if index not in excluded]
        return {
            slot: fit_mention_ranker(
                [(features[i][slot], targets[i][slot]) for i in indices if targets[i][slot].any()]
            )
            for slot in ranked_slots
        }

    model = TableModel(columns, layout)
    outcomes: list[tuple[str, Cell, bool]] = []
    for fold in folds:
        fold_model = replace(model, rankers=fit_rankers({document.index for document in fold}))
        for index, selected, candidates in fold:
            example, known = examples[index], features[index] if index < len(features) else None
            row = fold_model.build_row(example.text, selected, candidates, None, known)
            fillers = example.group_fillers()
            outcomes += [
                (slot, cell, _is_correct(columns[slot], cell, fillers.get(slot, [])))
                for slot, cell in row.cells.items()
                if slot in fillers or not example.cells.get(slot)  # else the cell was skipped
            ]
    weights = fit_logistic_weights(
        table_model.compute_cell_features([cell for _, cell, _ in outcomes]),
        np.array([is_correct for _, _, is_correct in outcomes], bool),
        table_model.CELL_PRIOR_WEIGHTS,
        table_model.CELL_PRIOR_DEVIATIONS,
    )
    counts = Counter((slot, is_correct) for slot, _, is_correct in outcomes)
    held_out = {s: (counts[s, True], counts[s, True] + counts[s, False]) for s in columns}
    rankers = fit_rankers(set())
    return replace(model, rankers=rankers, confidence_weights=weights, held_out_counts=held_out)


def _mark_correct(example: Example, slot: str, column: Column, features: MentionFeatures) -> Array:
    """Return a mask of the candidates of `features` that have the labelled value of `slot`."""
    labels = [(start, end) for start, end, name in example.labels if name == slot]
    values = {column.parse_value(example.text[start:end]) for start, end in labels} - {None}
    is_correct = [
        value in values or any(start < mention.end and mention.start < end for start, end in labels)
        for mention, value in zip(features.mentions, features.values, strict=True)
    ]
    return np.array([*is_correct, not labels and not example.cells.get(slot)])


def _is_correct(column: Column, cell: Cell, fillers: Sequence[str]) -> bool:
    return {column.get_key(span.text) for span in cell.spans} == set(map(column.get_key, fillers))
