"""Tests whether one row is a header or a row of units, by comparing it with the rows below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from regrain.storage.formats.cell_shapes import (
    ColumnShape,
    Row,
    is_data_like,
)
from regrain.valuetypes.null_values import find_placeholders
from regrain.valuetypes.periods import is_period, is_year

_MAX_SCORED_COLUMNS = 40
_BASE_UNIT = (
    r"(?:[kMGhdcmµμun]?(?:g|m|s|l|L|Pa|bar|W|Wh|V|A|J|N|Hz|mol|B)|t|h|hrs?|min|sec|d|days?|years?"
    r"|yrs?|ft|in|mi|lbs?|oz|ha|mph|rpm|psi|pp[mb]|pcs|kcal|dB|mmHg|bpm|K|°[CF]?|deg ?[CF]?|degrees"
    r"|%|‰|percent|[$€£¥]|USD|EUR|GBP|CHF|JPY)(?:\^?-?[123]|[²³])?"
)
_UNIT = re.compile(rf"\(\D.*\)|\[\D.*\]|{_BASE_UNIT}(?:[/·* ]{_BASE_UNIT}){{0,3}}")


@dataclass
class HeaderVotes:
    """Counts of a row's cells that resemble their column's data, or strongly or weakly a name."""

    data: int = 0
    strong: int = 0
    weak: int = 0

    @property
    def is_data(self) -> bool:
        return self.data > 2 * self.strong + self.weak / 2


def count_votes(rows: Sequence[Row], index: int) -> HeaderVotes:
    """Count the evidence that the row at `index` of `rows` is a header, or is data."""
    first_row, votes = rows[index], HeaderVotes()
    if len(first_row) > 1 and list(first_row) == [str(number) for number in range(len(first_row))]:
        return HeaderVotes(strong=1)  # the default column names of pandas
    has_periods = _has_period_sequence(first_row)
    for cell, shape in zip(map(str.strip, first_row), build_shapes(rows, index), strict=False):
        values = shape.values
        if not values or find_placeholders({cell: 1}):
            continue
        if has_periods and is_period(cell) and not _is_period_column(values):
            votes.strong += 1
        elif is_year(cell) and not any(map(is_year, values)):
            votes.weak += 1
        elif cell in values or (shape.is_data_like and shape.matches(cell[:80])):
            votes.data += 1
        elif shape.is_data_like and not is_data_like(cell):
            votes.strong += 1
        elif not shape.has_mask_of(cell) and max(shape.masks.values()) >= 0.6 * len(values):
            votes.weak += 1
    return votes


def build_shapes(rows: Sequence[Row], index: int) -> list[ColumnShape]:
    """Return the shapes of the first columns below the row at `index`, without its repetitions."""
    body = [row for row in rows[index + 1 :] if len(row) == 1 or row != rows[index]]
    return [ColumnShape(body, i) for i in range(min(len(rows[index]), _MAX_SCORED_COLUMNS))]


def _has_period_sequence(row: Row) -> bool:
    """Return whether `row` has several years, months or dates, in strictly monotonic order."""
    periods = [cell for cell in row[:_MAX_SCORED_COLUMNS] if is_period(cell.strip())]
    pairs = list(pairwise(periods))
    return bool(pairs) and (all(a < b for a, b in pairs) or all(a > b for a, b in pairs))


def _is_period_column(values: Sequence[str]) -> bool:
    return sum(map(is_period, values)) >= 0.8 * len(values)


def is_units_row(rows: Sequence[Row], index: int) -> bool:
    """Return whether the row at `index` has only units or formats, all above numbers or dates."""
    if index + 1 >= len(rows) or len(rows[index]) == 1:
        return False
    cells = [cell.strip() for cell in rows[index]]
    if not any(map(_UNIT.fullmatch, cells[:_MAX_SCORED_COLUMNS])):
        return False
    unit_count = other_count = 0
    for cell, shape in zip(cells, build_shapes(rows, index), strict=False):
        if cell in ("", "-") or (cell[0] in "([" and not shape.is_data_like):
            continue
        if cell in shape.values or (shape.is_data_like and shape.matches(cell)):
            return False
        if not shape.is_data_like and not re.fullmatch(r"(?i)units?:?", cell):
            return False
        is_unit = shape.is_numeric and _UNIT.fullmatch(cell)
        unit_count += bool(is_unit)
        other_count += shape.is_numeric and not is_unit
    return unit_count > other_count
