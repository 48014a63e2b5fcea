"""Compares a cell with the first values of its column, to distinguish data from other rows."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from regrain.valuetypes.masks import collapse_runs, compute_masks
lazy from regrain.valuetypes.mentions import parse_amount

type Row = Sequence[str]

COMMENT = re.compile(r"#+(\s|$)|##")

_MAX_COMPARED_LENGTH = 80


class ColumnShape:
    """The non-empty values at `index` in `rows`, and their masks."""

    def __init__(self, rows: Sequence[Row], index: int) -> None:
        cells = (row[index].strip()[:_MAX_COMPARED_LENGTH] for row in rows if index < len(row))
        self.values = [cell for cell in cells if cell]

    @cached_property
    def masks(self) -> Counter[str]:
        return Counter(collapse_runs(compute_masks(self.values)))

    @cached_property
    def is_data_like(self) -> bool:
        return sum(map(is_data_like, self.values)) >= 0.8 * len(self.values) > 0

    @property
    def is_numeric(self) -> bool:
        return len(self._numbers) >= 0.8 * len(self.values) > 0

    def has_mask_of(self, cell: str) -> bool:
        return collapse_runs(compute_masks([cell.strip()[:_MAX_COMPARED_LENGTH]]))[0] in self.masks

    def matches(self, cell: str) -> bool:
        """Return whether `cell` resembles the values. Names such as q1 must match in length too."""
        if re.fullmatch(r"[^\W\d]+[ _]?\d{1,2}", cell):
            return self.has_mask_of(cell) and any(len(value) == len(cell) for value in self.values)
        is_mostly_digits = not cell[0].isalpha() and 2 * sum(map(str.isdigit, cell)) >= len(cell)
        return is_data_like(cell) and (self.has_mask_of(cell) or is_mostly_digits)

    def is_reached_by_sum(self, number: float) -> bool:
        """Return whether `number` can be the sum of a column that starts with these values."""
        total = sum(self._numbers)
        is_sum = math.isclose(number, total, rel_tol=1e-3) or number > total > 0
        return self.is_numeric and len(self._numbers) > 1 and is_sum

    @cached_property
    def _numbers(self) -> list[float]:
        return [number for value in self.values if (number := parse_number(value)) is not None]


def parse_number(cell: str) -> float | None:
    """Return the value of a number, amount or percentage, or None. `1,234` is 1234."""
    text = cell[:_MAX_COMPARED_LENGTH].removesuffix("%")
    amount = parse_amount(text, ".") or parse_amount(text, ",")
    return float(amount.number) if amount else None


def is_data_like(cell: str) -> bool:
    """Return whether `cell` has a digit, or is an email address or URL."""
    return bool(re.search(r"\d|\w@\w|://", cell[:_MAX_COMPARED_LENGTH]))


def drop_blanks(row: Row) -> list[str]:
    return [cell for cell in row if cell and not cell.isspace()]
