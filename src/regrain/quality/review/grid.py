"""Selects rows of a review, and marks their findings and the changes that `clean` makes."""

from typing import NamedTuple

import polars as pl

from regrain.display.view_models import FindingView
from regrain.quality.review.column_values import contains_text
from regrain.quality.review.outcomes import Change, compute_cell_changes
from regrain.quality.review.state import ReviewState
from regrain.storage.row_locations import build_range


class GridCell(NamedTuple):
    column: str
    text: str
    finding: FindingView | None  # unless a decision has resolved it
    change: Change | None


class GridRow(NamedTuple):
    row: int
    location: str
    cells: list[GridCell]


def select_rows(
    state: ReviewState,
    substring: str = "",
    has_finding: bool = False,
    equal_to: tuple[int, str] | None = None,
) -> pl.Series:
    """Return the indices of the rows that satisfy every given condition.

    Args:
        state: The review's state.
        substring: A text that one of the row's cells contains, in any letter case.
        has_finding: Whether the row must have an unresolved finding.
        equal_to: The row and column of a cell whose value the row has in that column.
    """
    texts = state.rows.texts
    rows = build_range(0, texts.height)
    if has_finding:
        rows = pl.concat(found.cells["row"] for found in state.findings.values()).unique().sort()
    if equal_to:
        rows = rows.filter(
            (state.rows.get_column(equal_to[1]) == state.rows.get_cell(*equal_to))[rows]
        )
    if substring:
        is_match = texts.select(pl.any_horizontal(contains_text(pl.all(), substring))).to_series()
        rows = rows.filter(is_match[rows])
    return rows


def build_rows(state: ReviewState, rows: pl.Series) -> list[GridRow]:
    """Return the rows with the indices `rows`."""
    texts = state.rows.texts[rows]
    changes = compute_cell_changes(state.rules, texts)
    fields = "row", "value", "kind", "reason", "suggestion", "at", "proposal"
    findings = {
        (row, name): FindingView("", *finding)
        for name, found in state.findings.items()
        if found.cells.height
        for row, *finding in found.cells.filter(found.cells["row"].is_in(rows.implode()))[
            fields
        ].rows()
    }
    located = zip(rows, state.rows.get_locations(rows), texts.iter_rows(named=True), strict=True)
    return [
        GridRow(
            row,
            location,
            [
                GridCell(name, text, findings.get((row, name)), changes.get((index, name)))
                for name, text in cells.items()
            ],
        )
        for index, (row, location, cells) in enumerate(located)
    ]
